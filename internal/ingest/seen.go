package ingest

import (
	"reflect"
	"slices"

	"tally/internal/codec"
	"tally/internal/ledger"
)

// A seenSources holds the sources that a follower has seen in one job. One that is
// forgotten meanwhile still takes part in surveys, so that its file is known
// through rotation and is not counted anew. A nil seenSources, a replay's, holds none.
type seenSources struct {
	sources map[ledger.ID]*seenSource
	byKey   map[string][]ledger.ID
	// lost is told of each source that is found to be forgotten.
	lost func(*ledger.Source)
}

type seenSource struct {
	ledger.Source
	keys        []string
	isForgotten bool
}

func newSeenSources(lost func(*ledger.Source)) *seenSources {
	return &seenSources{sources: map[ledger.ID]*seenSource{}, byKey: map[string][]ledger.ID{}, lost: lost}
}

func (seen *seenSources) isEmpty() bool { return seen == nil || len(seen.sources) == 0 }

func (seen *seenSources) isForgotten(id ledger.ID) bool {
	return seen != nil && seen.sources[id] != nil && seen.sources[id].isForgotten
}

// find returns the sources that have some index keys.
func (seen *seenSources) find(keys []string) (ids []ledger.ID) {
	if seen == nil {
		return nil
	}
	for _, key := range keys {
		ids = append(ids, seen.byKey[key]...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// withForgotten returns the sources that the ledger gave, and after them those that were asked for and that it has lost.
func (seen *seenSources) withForgotten(asked []ledger.ID, stored []ledger.Source) []ledger.Source {
	if seen == nil {
		return stored
	}
	given := byID(stored)
	for _, id := range asked {
		s := seen.sources[id]
		if s == nil || given[id] != nil {
			continue
		}
		isCountedAgain := slices.ContainsFunc(stored, func(other ledger.Source) bool {
			return other.Stamp.SameInode(s.Stamp) && other.Born == s.Born && other.Head.Start == s.Head.Start && !other.Gone
		})
		if isCountedAgain || s.IsBlank() {
			seen.remove(id)
			continue
		}
		if !s.isForgotten {
			s.isForgotten = true
			seen.lost(&s.Source)
		}
		stored = append(stored, s.Source)
	}
	return stored
}

// note takes in a source as it is now.
func (seen *seenSources) note(s *ledger.Source) {
	if seen == nil {
		return
	}
	if known := seen.sources[s.ID]; known != nil && reflect.DeepEqual(&known.Description, &s.Description) {
		known.Source = *s
		return
	}
	now := &seenSource{Source: *s, keys: s.IndexKeys(), isForgotten: seen.isForgotten(s.ID)}
	seen.remove(s.ID)
	seen.sources[s.ID] = now
	for _, key := range now.keys {
		seen.byKey[key] = append(seen.byKey[key], s.ID)
	}
}

func (seen *seenSources) remove(id ledger.ID) {
	if seen == nil || seen.sources[id] == nil {
		return
	}
	for _, key := range seen.sources[id].keys {
		seen.byKey[key] = slices.DeleteFunc(seen.byKey[key], func(other ledger.ID) bool { return other == id })
		if len(seen.byKey[key]) == 0 {
			delete(seen.byKey, key)
		}
	}
	delete(seen.sources, id)
}

// releaseFiles lets go of the files that are not known to be forgotten, so that a job which lacks them counts them anew.
// It reports whether there were any.
func (seen *seenSources) releaseFiles() (hasReleased bool) {
	if seen == nil {
		return false
	}
	for id, s := range seen.sources {
		if s.Kind == ledger.File && !s.isForgotten {
			seen.remove(id)
			hasReleased = true
		}
	}
	return hasReleased
}

// forLedger returns an update without what it says of forgotten sources.
func (seen *seenSources) forLedger(update codec.Update) codec.Update {
	update.Describe = slices.DeleteFunc(slices.Clone(update.Describe), func(d ledger.Description) bool { return seen.isForgotten(d.ID) })
	return update
}

// apply records an update that the follower has committed. It stops tracking the sources that are forgotten or gone.
func (seen *seenSources) apply(update codec.Update) {
	for _, id := range update.Forget {
		seen.remove(id)
	}
	for _, d := range update.Describe {
		if d.Gone {
			seen.remove(d.ID)
		}
	}
}
