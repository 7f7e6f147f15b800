package memtable

import (
	"cmp"
	"math"
	"slices"
)

// A flush writes the runs of all slabs in the order of their buckets. A quiet log has millions of runs of a record or two, which are
// nearly in order already. So those that one call of Count has added are sorted and written as one, if no other run belongs among them.

// A stretch is some entries of a slab. It is one run, unless it is long.
type stretch struct {
	bucket   int64 // of its first run
	slab     *slab
	from, to uint32
}

// isLong reports whether the stretch is many runs. Its slab is then a view, which has just those runs and the next.
func (s stretch) isLong() bool { return s.slab.isView }

func (s stretch) lastBucket() int64 {
	if s.isLong() {
		return s.slab.runs[len(s.slab.runs)-2].bucket
	}
	return s.bucket
}

// noteRising lists the runs from one on, if they are many and their buckets rise. It leaves out the last, which may go on.
func (s *slab) noteRising(from int) {
	const many = 16
	to := len(s.runs) - 1
	if to-from < many {
		return
	}
	for i := from; i < to; i++ {
		if s.runs[i].bucket >= s.runs[i+1].bucket {
			return
		}
	}
	s.rising = append(s.rising, runRange{from, to})
}

// appendRuns appends a stretch for each of some runs.
func (s *slab) appendRuns(all []stretch, from, to int) []stretch {
	for i := from; i < to; i++ {
		end := uint32(len(s.keys))
		if i+1 < len(s.runs) {
			end = s.runs[i+1].start
		}
		all = append(all, stretch{s.runs[i].bucket, s, s.runs[i].start, end})
	}
	return all
}

// stretches returns a stretch for each run, in the order of their buckets.
func (t *timeline) stretches() []stretch {
	t.close()
	var n int
	for _, s := range t.closed {
		n += len(s.runs)
	}
	all := make([]stretch, 0, n)
	for _, s := range t.closed {
		all = s.appendRuns(all, 0, len(s.runs))
	}
	return sortByBucket(all)
}

// longStretches is stretches, but keeps rising runs together where it can.
func (t *timeline) longStretches() []stretch {
	t.close()
	var all []stretch
	for _, s := range t.closed {
		done := 0
		for _, r := range s.rising {
			all = s.appendRuns(all, done, r.from)
			view := &slab{keys: s.keys, counts: s.counts, states: s.states, runs: s.runs[r.from : r.to+1], isView: true}
			all = append(all, stretch{s.runs[r.from].bucket, view, s.runs[r.from].start, s.runs[r.to].start})
			done = r.to
		}
		all = s.appendRuns(slices.Grow(all, len(s.runs)-done), done, len(s.runs))
	}
	return sortByBucket(cutOverlapping(sortByBucket(all)))
}

// cutOverlapping cuts into runs each long one of some sorted stretches that overlaps another. It leaves them in no order.
func cutOverlapping(all []stretch) []stretch {
	reached := int64(math.MinInt64)
	var cut []stretch
	for i, s := range all {
		last := s.lastBucket()
		if s.isLong() && (s.bucket <= reached || i+1 < len(all) && all[i+1].bucket <= last) {
			plain := *s.slab
			plain.isView = false
			cut = plain.appendRuns(cut, 1, len(plain.runs)-1)
			all[i] = stretch{s.bucket, &plain, s.from, plain.runs[1].start}
		}
		reached = max(reached, last)
	}
	return append(all, cut...)
}

// sortByBucket is a radix sort from the lowest digit up, since records in no order make a run each.
func sortByBucket(all []stretch) []stretch {
	const digitBits = 11
	byBucket := func(a, b stretch) int { return cmp.Compare(a.bucket, b.bucket) }
	if slices.IsSortedFunc(all, byBucket) {
		return all
	}
	least, most := slices.MinFunc(all, byBucket).bucket, slices.MaxFunc(all, byBucket).bucket
	sorted := make([]stretch, len(all))
	for shift := 0; (most-least)>>shift > 0; shift += digitBits {
		digit := func(s stretch) int64 { return (s.bucket - least) >> shift & (1<<digitBits - 1) }
		var starts [1<<digitBits + 1]int
		for _, s := range all {
			starts[digit(s)+1]++
		}
		for i := 1; i < len(starts); i++ {
			starts[i] += starts[i-1]
		}
		for _, s := range all {
			sorted[starts[digit(s)]] = s
			starts[digit(s)]++
		}
		all, sorted = sorted, all
	}
	return all
}
