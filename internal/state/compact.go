package state

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"tally/internal/codec"
	"tally/internal/segment"
)

// A transaction does only the merges that take no time, or that cannot wait. The compactor does the
// others in the background, and a command that ends abandons them.
const (
	// mostSegments bounds a list, even if no process lives long enough to compact it.
	mostSegments = 48
	// manySegments is the number from which a job is compacted during a load. With fewer, that waits until it has been quiet for quietTime,
	// since one scan of them all costs less than a merge that takes a core from the load.
	manySegments = 40
	quietTime    = 5 * time.Second
	// liveTails is how many of the newest tails are left unmerged. One that is replaced can then be taken out, with no rebuild of the list.
	liveTails = 16
)

func bySize(a, b codec.Segment) int { return cmp.Compare(a.Size, b.Size) }

// tier returns the longest prefix of a list, sorted by size, in which the smaller segments together are at least ratio
// times the largest. Merging only such prefixes rewrites a record once each time that the totals grow by that ratio.
func tier(sorted []codec.Segment, ratio int64) (due []codec.Segment) {
	var smaller int64
	for i, ref := range sorted {
		if i > 0 && smaller >= ratio*ref.Size {
			due = sorted[:i+1]
		}
		smaller += ref.Size
	}
	return due
}

// urgent returns the groups of segments that a transaction must merge.
func urgent(sorted []codec.Segment) (groups [][]codec.Segment) {
	if len(sorted) > mostSegments {
		excess := sorted[:len(sorted)-mostSegments/4]
		count := (len(excess)-1)/segment.MaxMerged + 1
		groups = slices.Collect(slices.Chunk(excess, (len(excess)-1)/count+1))
	} else if due := tier(sorted[:countSmall(sorted)], 2); due != nil {
		groups = append(groups, due)
	}
	return groups
}

func countSmall(sorted []codec.Segment) int {
	count, _ := slices.BinarySearchFunc(sorted, codec.Segment{Size: smallSegment}, bySize)
	return count
}

// expired returns the segments that have buckets before the horizon, each as a group.
func expired(list []codec.Segment, horizon int64) (groups [][]codec.Segment) {
	for _, ref := range list {
		if ref.Oldest < horizon {
			groups = append(groups, []codec.Segment{ref})
		}
	}
	return groups
}

// mergeable returns a list sorted by size, without the spared segments and those that the compactor is merging.
func (j *jobState) mergeable(list, spared []codec.Segment) []codec.Segment {
	list = slices.DeleteFunc(slices.Clone(list), func(ref codec.Segment) bool {
		return slices.Contains(j.merging, ref) || slices.Contains(spared, ref)
	})
	slices.SortStableFunc(list, bySize)
	return list
}

func newestTails(tails []codec.Segment) []codec.Segment {
	tails = slices.DeleteFunc(slices.Clone(tails), func(ref codec.Segment) bool { return ref.Source == 0 })
	slices.SortFunc(tails, func(a, b codec.Segment) int { return cmp.Compare(b.ID, a.ID) })
	return tails[:min(len(tails), liveTails)]
}

// compact does the urgent merges of the totals and of the touched shares, and frees their expired buckets.
func (j *jobChange) compact() error {
	plan, err := j.plan()
	if err != nil {
		return nil //nolint:nilerr // reads report it, and the segments wait as they are
	}
	if j.hasExpired {
		if err := j.touchExpired(); err != nil {
			return err
		}
	}
	if err := j.unpackExpired(); err != nil {
		return err
	}
	schema := segment.SchemaOf(plan)
	for _, source := range j.touched {
		if err := j.compactStack(schema, &source.Share); err != nil {
			return err
		}
		if len(source.Share.Settled) > 1 {
			j.longShares[source.ID] = true
		}
	}
	if len(j.gained) > 0 {
		j.store.wake()
	}
	return j.compactStack(schema, &j.Totals)
}

func (j *jobChange) compactStack(schema segment.Schema, stack *codec.Stack) error {
	err := j.mergeWhile(schema, func() [][]codec.Segment {
		return append(urgent(j.mergeable(stack.Settled, nil)), urgent(j.mergeable(stack.Tail, newestTails(stack.Tail)))...)
	})
	if err != nil {
		return err
	}
	return j.mergeWhile(schema, func() [][]codec.Segment { return expired(j.mergeable(segmentsOf(*stack), nil), j.Horizon) })
}

// mergeWhile merges the groups that pick returns, side by side, until it returns none that fit in memory.
func (j *jobChange) mergeWhile(schema segment.Schema, pick func() [][]codec.Segment) error {
	room := int64(j.store.mergeMemory() / 2) // for the outputs that stay in memory until the transaction ends
	for hasMerged := true; hasMerged; {
		hasMerged = false
		groups := pick()
		heldBytes := max(room/int64(max(len(groups), 1)), smallSegment)
		cores := min(runtime.GOMAXPROCS(0), max(len(groups), 1))
		for together := range slices.Chunk(groups, cores) {
			var merges []*merge
			for _, group := range together {
				m, err := j.planMerge(schema, group, j.store.mergeMemory()/cores)
				if err != nil {
					return err
				} else if m != nil {
					m.heldBytes = min(m.heldBytes, heldBytes)
					merges = append(merges, m)
				}
			}
			if err := j.runAll(merges); err != nil {
				return err
			}
			for _, m := range merges {
				hasMerged = true
				if !m.ref.IsLarge {
					room -= m.ref.Size
				}
			}
		}
	}
	return nil
}

func (j *jobChange) runAll(merges []*merge) error {
	var running errgroup.Group
	for _, m := range merges {
		running.Go(func() error { return m.run(context.Background(), &j.store.blocks) })
	}
	err := running.Wait()
	for i := 0; i < len(merges) && err == nil; i++ {
		err = j.install(merges[i])
	}
	return err
}

// mergeMemory is what merges may hold. Even the smallest store must be able to merge its small segments.
func (s *Store) mergeMemory() int { return max(s.options.Memory/2, 8<<20) }
