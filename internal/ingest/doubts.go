package ingest

import (
	"context"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/ledger"
	"tally/internal/source"
)

// A source's first lines settle how it is read. What they leave in doubt is rejected, such as a late row that may be
// a subtotal. A file that has such rejects is sniffed again, all of it, and counted afresh if that settles them.

func countDoubts(s *ledger.Source) (doubts int) {
	if s.Total().Faults() == 0 {
		return 0
	}
	for _, reject := range s.Rejects() {
		if parse.IsDoubt(reject.Reason) {
			doubts++
		}
	}
	return doubts
}

// hasNewDoubts reports whether a source can be sniffed again, and has gained doubts since that was last done.
func hasNewDoubts(in *source.Input, s *ledger.Source) bool {
	doubts := countDoubts(s)
	if doubts == 0 || in.IsPiped() {
		return false
	}
	reading, err := source.ParseReading(s.Reading)
	return err == nil && doubts > reading.Doubts
}

func (t *Task) hasNewDoubts() bool {
	return slices.ContainsFunc(t.lanes, func(l *lane) bool { return !l.isForgotten && hasNewDoubts(t.Input, &l.source) })
}

// settleDoubts surveys and counts again the tasks that have new doubts. If a file has changed meanwhile, the next run does that.
func (s *Session) settleDoubts(ctx context.Context, tasks []*Task) error {
	for _, t := range tasks {
		if t.Err != nil || !t.hasNewDoubts() {
			continue
		}
		findings, err := s.Continue(ctx, t, t.Input)
		if IsOutdated(err) {
			continue
		} else if err != nil {
			return err
		}
		if err := s.countOnce(ctx, findings); err != nil {
			return err
		}
	}
	return nil
}
