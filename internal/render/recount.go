package render

import (
	"fmt"
	"time"

	"tally/internal/ingest"
	"tally/internal/recount"
)

// Losses returns a line for each source that cannot be read again.
func Losses(losses []ingest.Loss) (lines []string) {
	for _, loss := range losses {
		lines = append(lines, fmt.Sprintf("%s, with %s: %s", loss.Source.Name(), Count(loss.Source.Total().Counted, "counted record"), loss.Reason))
	}
	return lines
}

// Recount returns the lines that end a recount.
func Recount(r *recount.Result, took time.Duration) []string {
	if r.Report == nil {
		lines := []string{r.After.Name + ": --keep is set, and nothing was read."}
		if r.HasExpiredEarly {
			lines = append(lines, fmt.Sprintf("  Buckets that had expired stay so: `ingest recount --job %s` counts them again.", r.After.Name))
		}
		return lines
	}
	lines := Receipt(r.Report, took, true)
	for _, line := range Losses(r.Dropped) {
		lines = append(lines, "  dropped: "+line)
	}
	if before, after := r.Before.Receipt, r.After.Receipt; after.Dated < before.Dated && (after.Counted-after.Dated > before.Counted-before.Dated || after.Dated == 0 && after.Counted > 0) {
		lines = append(lines, fmt.Sprintf("  With no time now, and only in the all-time totals: %s.", Count(after.Counted-after.Dated, "record")))
	}
	return lines
}
