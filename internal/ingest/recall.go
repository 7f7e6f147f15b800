package ingest

import (
	"reflect"
	"slices"

	"tally/internal/codec"
	"tally/internal/ledger"
)

// A recollection holds the sources that a follower has seen in one job. One that is
// forgotten meanwhile still takes part in surveys, so that its file is known
// through rotation and is not counted anew. A nil recollection, a replay's, holds none.
type recollection struct {
	sources map[ledger.ID]*recalled
	byKey   map[string][]ledger.ID
	// lost is told of each source that is found to be forgotten.
	lost func(*ledger.Source)
}

type recalled struct {
	ledger.Source
	keys        []string
	isForgotten bool
}

func newRecollection(lost func(*ledger.Source)) *recollection {
	return &recollection{sources: map[ledger.ID]*recalled{}, byKey: map[string][]ledger.ID{}, lost: lost}
}

func (r *recollection) isEmpty() bool { return r == nil || len(r.sources) == 0 }

func (r *recollection) isForgotten(id ledger.ID) bool {
	return r != nil && r.sources[id] != nil && r.sources[id].isForgotten
}

// find returns the sources that have some index keys.
func (r *recollection) find(keys []string) (ids []ledger.ID) {
	if r == nil {
		return nil
	}
	for _, key := range keys {
		ids = append(ids, r.byKey[key]...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// recall returns the sources that the ledger gave, and after them those that were asked for and that it has lost.
func (r *recollection) recall(asked []ledger.ID, stored []ledger.Source) []ledger.Source {
	if r == nil {
		return stored
	}
	given := byID(stored)
	for _, id := range asked {
		s := r.sources[id]
		if s == nil || given[id] != nil {
			continue
		}
		isCountedAgain := slices.ContainsFunc(stored, func(other ledger.Source) bool {
			return other.Stamp.SameInode(s.Stamp) && other.Born == s.Born && other.Head.Start == s.Head.Start && !other.Gone
		})
		if isCountedAgain || s.IsBlank() {
			r.remove(id)
			continue
		}
		if !s.isForgotten {
			s.isForgotten = true
			r.lost(&s.Source)
		}
		stored = append(stored, s.Source)
	}
	return stored
}

// note takes in a source as it is now.
func (r *recollection) note(s *ledger.Source) {
	if r == nil {
		return
	}
	if known := r.sources[s.ID]; known != nil && reflect.DeepEqual(&known.Description, &s.Description) {
		known.Source = *s
		return
	}
	now := &recalled{Source: *s, keys: s.IndexKeys(), isForgotten: r.isForgotten(s.ID)}
	r.remove(s.ID)
	r.sources[s.ID] = now
	for _, key := range now.keys {
		r.byKey[key] = append(r.byKey[key], s.ID)
	}
}

func (r *recollection) remove(id ledger.ID) {
	if r == nil || r.sources[id] == nil {
		return
	}
	for _, key := range r.sources[id].keys {
		r.byKey[key] = slices.DeleteFunc(r.byKey[key], func(other ledger.ID) bool { return other == id })
		if len(r.byKey[key]) == 0 {
			delete(r.byKey, key)
		}
	}
	delete(r.sources, id)
}

// releaseFiles lets go of the files that are not known to be forgotten, so that a job which lacks them counts them anew.
// It reports whether there were any.
func (r *recollection) releaseFiles() (hasReleased bool) {
	if r == nil {
		return false
	}
	for id, s := range r.sources {
		if s.Kind == ledger.File && !s.isForgotten {
			r.remove(id)
			hasReleased = true
		}
	}
	return hasReleased
}

// forLedger returns an update without what it says of forgotten sources.
func (r *recollection) forLedger(update codec.Update) codec.Update {
	update.Describe = slices.DeleteFunc(slices.Clone(update.Describe), func(d ledger.Description) bool { return r.isForgotten(d.ID) })
	return update
}

// apply takes in the follower's own update, once the ledger has it. A source that is gone is of no more interest.
func (r *recollection) apply(update codec.Update) {
	for _, id := range update.Forget {
		r.remove(id)
	}
	for _, d := range update.Describe {
		if d.Gone {
			r.remove(d.ID)
		}
	}
}
