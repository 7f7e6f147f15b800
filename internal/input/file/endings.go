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

// endingOf returns the last bytes that this follower counted of a source, if it still has them.
// A source that was replaced before any of it was counted has the ending of the one before it.
func (f *follower) endingOf(s *ledger.Source) identity.Ending {
	t := f.bySource[s.ID]
	if t != nil && !t.IsIntact() {
		f.noteLoss(t)
	}
	file := f.lost[s.ID]
	if t != nil {
		file.lastRead = t.LastRead()
	}
	if s.End() > 0 {
		f.endings[s.Name()] = slices.Clone(file.lastRead.Before(s.End()))
	}
	return identity.Ending{Text: f.endings[s.Name()], IsJustLost: time.Since(file.at) < pollInterval}
}

// forgetEndings frees what is too old to be asked for.
func (f *follower) forgetEndings() {
	maps.DeleteFunc(f.lost, func(_ ledger.ID, file lostFile) bool { return time.Since(file.at) > strayTime })
	if len(f.stale) == 0 {
		clear(f.endings)
	}
}
