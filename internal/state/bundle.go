package state

import (
	"slices"

	"tally/internal/codec"
	"tally/internal/ledger"
	"tally/internal/measure"
	"tally/internal/memtable"
	"tally/internal/segment"
)

// A bundle stands in for the shares of many small sources. Its first member, the keeper, names its
// segments, and the others name the keeper. When one member's share is needed on its own, to be
// forgotten or to expire, the bundle is unpacked, and each member has an ordinary share from then on.

// countBundle counts all of a bundle's sections, or none. Its segments are pairs of totals and their breakdown.
func (j *jobChange) countBundle(bundle codec.Bundle, segments []codec.Blocks) error {
	members := make([]*sourceState, len(bundle.Sections))
	stored := &codec.StoredBundle{Measures: bundle.Measures}
	for i, section := range bundle.Sections {
		source, err := j.source(section.Source)
		if source == nil || !source.Admits(section) {
			return err
		}
		members[i] = source
		stored.Members = append(stored.Members, source.ID)
	}
	keeper, isTail := members[0], bundle.Sections[0].IsTail
	for i, source := range members {
		if err := j.count(bundle.Sections[i], nil, 0); err != nil {
			return err
		}
		if err := j.unpack(source, isTail); err != nil { // a source is in one bundle of each kind at most
			return err
		}
	}
	if len(segments) == 0 {
		return nil
	}
	for pair := range slices.Chunk(segments, 2) {
		totals, err := j.newSegment(keeper.ID, pair[0])
		if err != nil {
			return err
		}
		breakdown, err := j.newSegment(keeper.ID, pair[len(pair)-1])
		if err != nil {
			return err
		}
		j.addToTotals(totals, isTail)
		stored.Totals = append(stored.Totals, totals.Segment)
		stored.Breakdowns = append(stored.Breakdowns, breakdown.Segment)
	}
	for _, source := range members {
		source.Bundled(isTail).Keeper = keeper.ID
	}
	keeper.Bundled(isTail).Bundle = stored
	return nil
}

// unpack takes apart the bundle, if any, that has a source's tail or else its settled records. The job's totals stay as they are.
func (j *jobChange) unpack(source *sourceState, isTail bool) error {
	if source.Bundled(isTail).Keeper == 0 {
		return nil
	}
	keeper, err := j.member(source.Bundled(isTail).Keeper)
	if err != nil {
		return err
	}
	bundle := keeper.Bundled(isTail).Bundle
	members := map[ledger.ID]*sourceState{}
	for _, id := range bundle.Members {
		if members[id], err = j.member(id); err != nil {
			return err
		}
		*members[id].Bundled(isTail) = codec.Membership{}
		j.touch(members[id])
	}
	j.released = slices.Concat(j.released, bundle.Totals, bundle.Breakdowns)

	var shares []*handle
	err = eachBundledShare(bundle, j.handleOf, func(id ledger.ID, blocks codec.Blocks) error {
		h, err := j.newSegment(id, blocks)
		if err == nil {
			list := members[id].Share.List(isTail)
			*list = append(*list, h.Segment)
			shares = append(shares, h)
		}
		return err
	})
	if err != nil {
		return err
	}
	return j.writeAhead(shares)
}

// member returns a source that a bundle names.
func (j *jobChange) member(id ledger.ID) (*sourceState, error) {
	source, err := j.source(id)
	if source == nil && err == nil {
		return nil, segment.ErrCorrupt
	}
	return source, err
}

// writeAhead moves small fresh segments out of memory if they are enough for a table, since a transaction may unpack many bundles.
func (j *jobChange) writeAhead(handles []*handle) error {
	handles = slices.DeleteFunc(handles, func(h *handle) bool { return h.IsLarge })
	if (&difference{gained: handles}).size() < tableBytes {
		return nil
	}
	err := j.store.blocks.write(j.batch, j.ID, handles, func() {})
	for _, h := range handles {
		j.fresh[h.ID] = j.store.blocks.handle(j.ID, h.Segment)
	}
	return err
}

// unpackExpired unpacks the bundles of touched sources that have buckets before the horizon.
func (j *jobChange) unpackExpired() error {
	for _, source := range j.touched {
		for _, isTail := range []bool{false, true} {
			if bundle := source.Bundled(isTail).Bundle; bundle == nil || len(expired(bundle.Totals, j.Horizon)) == 0 {
				continue
			}
			if err := j.unpack(source, isTail); err != nil {
				return err
			}
		}
	}
	return nil
}

// eachBundledShare passes on the segments that a bundle's members would have had on their own.
func eachBundledShare(bundle *codec.StoredBundle, handleOf func(codec.Segment) *handle, use func(source ledger.ID, blocks codec.Blocks) error) error {
	measures := make([]measure.Measure, len(bundle.Measures))
	for i, spec := range bundle.Measures {
		var err error
		if measures[i], err = measure.Parse(spec); err != nil {
			return err
		}
	}
	for _, ref := range bundle.Breakdowns {
		opened, err := openAll([]*handle{handleOf(ref)})
		if err != nil {
			return err
		}
		err = memtable.Unbundle(opened[0], measures, func(member int, blocks codec.Blocks) error {
			if member >= len(bundle.Members) {
				return segment.ErrCorrupt
			}
			return use(bundle.Members[member], blocks)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// stackOf returns the segments that a source accounts for in the job's totals: its share, and the bundles whose keeper it is.
func stackOf(stored *codec.StoredShare) codec.Stack {
	all := stored.Share
	for _, isTail := range []bool{false, true} {
		if bundle := stored.Bundled(isTail).Bundle; bundle != nil {
			*all.List(isTail) = slices.Concat(*all.List(isTail), bundle.Totals)
		}
	}
	return all
}

// namedBy returns all the segments that a source refers to, which must not be deleted.
func namedBy(stored *codec.StoredShare) []codec.Segment {
	all := segmentsOf(stored.Share)
	for _, isTail := range []bool{false, true} {
		if bundle := stored.Bundled(isTail).Bundle; bundle != nil {
			all = slices.Concat(all, bundle.Totals, bundle.Breakdowns)
		}
	}
	return all
}
