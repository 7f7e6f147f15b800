package render

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"tally/internal/ledger"
	"tally/internal/query"
)

// Accounts says what became of some records.
func Accounts(r ledger.Receipt) string {
	line := fmt.Sprintf("%s read: %s counted, %s skipped, %s rejected",
		Count(r.Read(), "record"), humanize.Comma(r.Counted), humanize.Comma(r.Skipped), humanize.Comma(r.Rejected))
	if r.BadValues > 0 {
		line += ", and " + Count(r.BadValues, "bad value") + " left out"
	}
	return line
}

// Remarks says what an answer's rows do not, and JSON does.
func Remarks(t *query.Totals) (lines []string) {
	if t.Window != nil {
		line := "Window: " + period(t.Window)
		if t.Previous != nil {
			line += ", against the period " + period(t.Previous)
		}
		if t.Window.IsCut {
			line += fmt.Sprintf(". Earlier buckets have expired (--keep %s)", t.Plan.Keep)
		}
		lines = append(lines, line+".")
		if t.Window.From == t.Window.To && !t.Window.IsCut && t.Times == nil {
			lines = append(lines, "That is no time at all, since a window ends before its --until.")
		}
		if t.Previous != nil && t.Previous.IsCut {
			lines = append(lines, fmt.Sprintf("The period before has partly expired (--keep %s), so what is left of it is scaled up.", t.Plan.Keep))
		}
		if t.Records.Counted > t.Records.Dated {
			lines = append(lines, fmt.Sprintf("It leaves out %s with no date.", Count(t.Records.Counted-t.Records.Dated, "record")))
		}
	}
	for _, table := range t.Unmatched {
		lines = append(lines, fmt.Sprintf("No key has a row in the table %s, so its columns have no value. Values must be spelled alike, in letter case too.", Safe(table)))
	}
	if !t.Complete {
		lines = append(lines, "Not complete: a replay is running or was left unfinished (`query sources` shows which).")
	}
	return lines
}

func period(w *query.Window) string {
	switch since, until := w.Since.Format(time.RFC3339), w.Until.Format(time.RFC3339); {
	case w.Until.IsZero():
		return "from " + since + " on"
	case w.Since.IsZero():
		return "until " + until
	default:
		return "from " + since + " until " + until
	}
}
