package ingest

import (
	"slices"

	"tally/internal/codec"
	"tally/internal/ledger"
	"tally/internal/source"
)

// A memory holds the sources that a follower has seen in one job. One that is
// forgotten meanwhile still takes part in surveys, so that its file is known
// through rotation and is not counted anew. The zero memory knows none.
type memory struct {
	counted, forgotten map[ledger.ID]ledger.Source
}

// recall returns the ledger's sources, and after them those that it has lost. It tells lost of each, once.
func (m *memory) recall(stored []ledger.Source, lost func(*ledger.Source)) []ledger.Source {
	if m.forgotten == nil {
		m.forgotten = map[ledger.ID]ledger.Source{}
	}
	missing := m.counted
	m.counted = make(map[ledger.ID]ledger.Source, len(stored))
	for _, s := range stored {
		m.counted[s.ID] = s
		delete(missing, s.ID)
	}
	for id, s := range missing {
		m.forgotten[id] = s
	}
	for id, s := range m.forgotten {
		isCountedAgain := slices.ContainsFunc(stored, func(other ledger.Source) bool {
			return other.Stamp.SameInode(s.Stamp) && other.Born == s.Born && other.Head.Start == s.Head.Start && !other.Gone
		})
		if _, isNews := missing[id]; isCountedAgain || source.IsBlank(&s) {
			delete(m.forgotten, id)
		} else if isNews {
			lost(&s)
		}
	}
	for _, s := range m.forgotten {
		stored = append(stored, s)
	}
	return stored
}

func (m *memory) isForgotten(id ledger.ID) bool {
	_, is := m.forgotten[id]
	return is
}

// note takes in a source as the ledger has it now.
func (m *memory) note(s *ledger.Source) {
	if m.counted != nil && !m.isForgotten(s.ID) {
		m.counted[s.ID] = *s
	}
}

// split returns the part of an update that is for the ledger, and the part that is for apply.
func (m *memory) split(update codec.Update) (stored, own codec.Update) {
	stored, own = update, codec.Update{Forget: update.Forget}
	stored.Describe = nil
	for _, d := range update.Describe {
		if m.isForgotten(d.ID) {
			own.Describe = append(own.Describe, d)
		} else {
			stored.Describe = append(stored.Describe, d)
		}
	}
	return stored, own
}

// apply takes in the follower's own update, once the ledger has it, and the sources as that left them.
func (m *memory) apply(own codec.Update, sources []ledger.Source) {
	for i := range sources {
		m.note(&sources[i])
	}
	for _, d := range own.Describe {
		s := m.forgotten[d.ID]
		s.Description = d
		m.forgotten[d.ID] = s
	}
	for _, id := range own.Forget {
		delete(m.counted, id)
		delete(m.forgotten, id)
	}
}

func (v *survey) sayForgotten(t *target) func(*ledger.Source) {
	return func(s *ledger.Source) {
		if v.followed[s.ID] != nil {
			v.bus.Log().Warn().Msgf("%s was forgotten in job %s, so this run counts no more of it", s.Name(), t.Name)
		}
	}
}
