package ingest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/combine"
	"tally/internal/gather"
	"tally/internal/ledger"
)

// errOvertaken says that another run changed the job's sources during a survey, which must then start again.
var errOvertaken = errors.New("another run changed the job's sources")

// A catalog caches the sources of one job that a survey has looked up, so that a run need not load them all.
type catalog struct {
	ctx    context.Context
	bus    *bus.Bus
	target *target

	asked   map[string]bool
	sources []ledger.Source
	places  map[ledger.ID]int
	isWhole bool // it was given all of the job's sources
	// early holds what the survey has counted of sources that are not registered yet.
	early []combine.Result
	// err is the first failure. Lookups after it find nothing new.
	err error
}

func newCatalog(ctx context.Context, b *bus.Bus, t *target) *catalog {
	return &catalog{ctx: ctx, bus: b, target: t, asked: map[string]bool{}, places: map[ledger.ID]int{}}
}

// isEmpty reports whether no lookup could find anything.
func (c *catalog) isEmpty() bool { return c.target.sourceCount == 0 && c.target.seen.isEmpty() }

// lookUp adds the sources that have some index keys, and returns all that it has so far.
func (c *catalog) lookUp(keys []string) []ledger.Source {
	c.fetch(codec.Read{Lookup: keys})
	return c.sources
}

func (c *catalog) fetch(read codec.Read) {
	if c.isEmpty() || c.isWhole || c.err != nil {
		return
	}
	read.Lookup = slices.DeleteFunc(slices.Clone(read.Lookup), func(key string) bool {
		wasAsked := c.asked[key]
		c.asked[key] = true
		return wasAsked
	})
	if len(read.Lookup)+len(read.Sources) == 0 {
		return
	}
	t, keys := c.target, read.Lookup
	read = t.sourcesRead(append(read.Sources, t.seen.find(keys)...))
	read.Lookup = keys
	if t.seen == nil { // a follower needs them in each answer, to tell what became of those that are missing
		read.Except = slices.Collect(maps.Keys(c.places))
	}
	answer, err := gather.Ledger(c.ctx, c.bus, read)
	if err == nil && (len(answer.Jobs) == 0 || answer.Jobs[0].ID != t.ID) {
		err = errOvertaken
	}
	if err != nil {
		c.err = err
		return
	}
	found := t.seen.withForgotten(read.Sources, answer.Sources)
	// Whatever order the store has them in, equal ledgers get equal verdicts.
	slices.SortFunc(found, func(a, b ledger.Source) int {
		return cmp.Or(cmp.Compare(a.Stamp.Modified, b.Stamp.Modified), cmp.Compare(a.ID, b.ID))
	})
	c.sources = slices.Grow(c.sources, len(found))
	for i := range found {
		if c.get(found[i].ID) == nil {
			c.places[found[i].ID] = len(c.sources)
			c.sources = append(c.sources, found[i])
		}
	}
}

// get returns a source that was looked up, or nil.
func (c *catalog) get(id ledger.ID) *ledger.Source {
	if i, isKnown := c.places[id]; isKnown {
		return &c.sources[i]
	}
	return nil
}

func byID(sources []ledger.Source) map[ledger.ID]*ledger.Source {
	index := make(map[ledger.ID]*ledger.Source, len(sources))
	for i := range sources {
		index[sources[i].ID] = &sources[i]
	}
	return index
}
