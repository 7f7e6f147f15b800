package file

import (
	"maps"
	"slices"
	"time"

	"tally/internal/identity"
	"tally/internal/ledger"
	"tally/internal/source"
)

// A lostFile is what is kept of a file that no longer holds its source, to tell whether its successor has the same lines.
type lostFile struct {
	lastRead source.Bytes
	at       time.Time
}

func (f *follower) noteLoss(t *tracker) {
	for _, id := range t.task.Sources() {
		if _, isNoted := f.lost[id]; !isNoted {
			f.lost[id] = lostFile{t.LastRead(), time.Now()}
		}
	}
}

// EndingOf implements ingest.OpenFiles. A source that was replaced before any of it was counted has the ending of the one before it.
func (f *follower) EndingOf(s *ledger.Source, successor *source.Input) (ending identity.Ending, err error) {
	t := f.bySource[s.ID]
	if t != nil && t.IsIntact() {
		// The old file is still read, and its writer may have gone on since the copy was made.
		if ending.Text, err = t.EndOfCopy(successor); ending.Text == nil {
			ending.Text = slices.Clone(t.LastRead().Before(s.End()))
		}
	} else {
		if t != nil {
			f.noteLoss(t)
		}
		lost := f.lost[s.ID]
		ending = identity.Ending{Text: lost.lastRead.Before(s.End()), IsJustLost: time.Since(lost.at) < pollInterval}
	}
	if s.End() == 0 {
		ending.Text = f.endings[s.Name()]
	}
	f.endings[s.Name()] = ending.Text
	return ending, err
}

// forgetEndings frees what is too old to be asked for.
func (f *follower) forgetEndings() {
	maps.DeleteFunc(f.lost, func(_ ledger.ID, file lostFile) bool { return time.Since(file.at) > strayTime })
	if len(f.stale) == 0 {
		clear(f.endings)
	}
}
