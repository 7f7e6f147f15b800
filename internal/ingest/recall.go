package ingest

import (
	"slices"

	"tally/internal/codec"
	"tally/internal/identity"
	"tally/internal/ledger"
)

// A recollection holds the sources that a follower has seen in one job. One that is
// forgotten meanwhile still takes part in surveys, so that its file is known
// through rotation and is not counted anew. The zero recollection knows none.
type recollection struct {
	counted, forgotten map[ledger.ID]ledger.Source
}

// recall returns the ledger's sources, and after them those that it has lost. It tells lost of each, once.
func (r *recollection) recall(stored []ledger.Source, lost func(*ledger.Source)) []ledger.Source {
	if r.forgotten == nil {
		r.forgotten = map[ledger.ID]ledger.Source{}
	}
	missing := r.counted
	r.counted = make(map[ledger.ID]ledger.Source, len(stored))
	for _, s := range stored {
		r.counted[s.ID] = s
		delete(missing, s.ID)
	}
	for id, s := range missing {
		r.forgotten[id] = s
	}
	for id, s := range r.forgotten {
		isCountedAgain := slices.ContainsFunc(stored, func(other ledger.Source) bool {
			return other.Stamp.SameInode(s.Stamp) && other.Born == s.Born && other.Head.Start == s.Head.Start && !other.Gone
		})
		if _, isNews := missing[id]; isCountedAgain || identity.IsBlank(&s) {
			delete(r.forgotten, id)
		} else if isNews {
			lost(&s)
		}
	}
	for _, s := range r.forgotten {
		stored = append(stored, s)
	}
	return stored
}

func (r *recollection) isForgotten(id ledger.ID) bool {
	_, is := r.forgotten[id]
	return is
}

// note takes in a source as the ledger has it now.
func (r *recollection) note(s *ledger.Source) {
	if r.counted != nil && !r.isForgotten(s.ID) {
		r.counted[s.ID] = *s
	}
}

// split returns the part of an update that is for the ledger, and the part that is for apply.
func (r *recollection) split(update codec.Update) (stored, own codec.Update) {
	stored, own = update, codec.Update{Forget: update.Forget}
	stored.Describe = nil
	for _, d := range update.Describe {
		if r.isForgotten(d.ID) {
			own.Describe = append(own.Describe, d)
		} else {
			stored.Describe = append(stored.Describe, d)
		}
	}
	return stored, own
}

// apply takes in the follower's own update, once the ledger has it, and the sources as that left them.
func (r *recollection) apply(own codec.Update, sources []ledger.Source) {
	for i := range sources {
		r.note(&sources[i])
	}
	for _, d := range own.Describe {
		s := r.forgotten[d.ID]
		s.Description = d
		r.forgotten[d.ID] = s
	}
	for _, id := range own.Forget {
		delete(r.counted, id)
		delete(r.forgotten, id)
	}
}

func (v *survey) sayForgotten(t *target) func(*ledger.Source) {
	return func(s *ledger.Source) {
		if v.followed[s.ID] != nil {
			v.bus.Log().Warn().Msgf("%s was forgotten in job %s, so this run counts no more of it", s.Name(), t.Name)
		}
	}
}
