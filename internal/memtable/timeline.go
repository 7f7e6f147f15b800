package memtable

import (
	"encoding/binary"
	"math"

	"tally/internal/dict"
	"tally/internal/lex"
	"tally/internal/measure"
	"tally/internal/scan"
)

// slabEntries is how many entries are worth a slab.
const slabEntries = 1 << 19

// A timeline holds entries, each of which is what a key counted in one bucket. Records that follow one
// another in one bucket are a run, in which a key has one entry. A few records out of order just make
// more runs, and where they are in no order at all, each entry is found by hashing.
type timeline struct {
	measures []measure.Measure
	open     *slab
	closed   []*slab
	// closedSize is the bytes in closed.
	closedSize int
	// spare holds the slabs of the bundle before, whose memory serves again.
	spare []*slab

	// Entries are numbered from 1 as they are counted. Latest holds each key's last, and before is the last in no open slab.
	latest []uint32
	before uint32

	// Scattered holds the entries of records in no order. Pairs numbers them from 1, by bucket and key.
	scattered *slab
	pairs     dict.Table
	text      lex.Text
	spans     []lex.Span
}

// A slab is a block of entries. A large timeline has many, so that growing it does not copy them.
type slab struct {
	keys, counts []uint32
	states       *measure.Columns
	runs         []run
	// rising lists the ranges of runs whose buckets rise, where those are many and short. See stretches.go.
	rising []runRange
	// isDatedOnly says that the entries' states are not part of those of all time.
	isDatedOnly bool
	// isView says that the slab stands for a long stretch of another.
	isView bool
}

// A run is the entries from start to the start of the next.
type run struct {
	bucket int64
	start  uint32
}

// A runRange is the runs [from, to) of a slab.
type runRange struct{ from, to int }

func (s *slab) size() int {
	const perRun = 16 + 2*24 // here, and when they are sorted
	if s == nil {
		return 0
	}
	return 8*len(s.keys) + perRun*len(s.runs) + statesSize(s.states, len(s.keys))
}

func (t *timeline) size() int {
	return t.closedSize + t.open.size() + 4*len(t.latest) + t.scattered.size() + t.pairs.Size()
}

func (t *timeline) newSlab(entries int) *slab {
	if n := len(t.spare); n > 0 {
		s := t.spare[n-1]
		t.spare = t.spare[:n-1]
		return &slab{keys: s.keys[:0], counts: s.counts[:0], runs: s.runs[:0], states: measure.NewColumns(t.measures)}
	}
	both := scan.Large[uint32](2 * entries)
	return &slab{keys: both[:0:entries], counts: both[entries:entries], states: measure.NewColumns(t.measures)}
}

// close makes all slabs closed ones.
func (t *timeline) close() {
	t.closeOpen()
	t.keep(t.scattered)
	t.scattered = nil
	t.pairs.Reset()
}

func (t *timeline) closeOpen() {
	if t.open != nil {
		t.before += uint32(len(t.open.keys))
	}
	t.keep(t.open)
	t.open = nil
}

func (t *timeline) keep(s *slab) {
	if s != nil && len(s.keys) > 0 {
		t.closed = append(t.closed, s)
		t.closedSize += s.size()
	}
}

// reserve returns the open slab, with room for n more entries.
func (t *timeline) reserve(n int, isDatedOnly bool) *slab {
	size, runs := 0, 0
	if s := t.open; s != nil && len(s.keys) > 0 {
		// A long run stays in its slab, since in another its keys would all need entries again.
		isFull := len(s.keys)+n > cap(s.keys) && cap(s.keys) >= slabEntries && 2*int(s.runs[len(s.runs)-1].start) > len(s.keys)
		if isFull {
			size = slabEntries
			runs = min(len(s.runs)+len(s.runs)/8, size)
		}
		if isFull || s.isDatedOnly != isDatedOnly {
			t.closeOpen()
		}
	}
	if t.open == nil {
		t.open = t.newSlab(size)
		t.open.runs = scan.Reserve(t.open.runs, runs)
	}
	s := t.open
	s.isDatedOnly = isDatedOnly
	s.keys = scan.Reserve(s.keys, n)
	s.counts = scan.Reserve(s.counts, n)
	return s
}

// enter makes the last run one of a bucket.
func (s *slab) enter(bucket int64) {
	if len(s.runs) == 0 || s.runs[len(s.runs)-1].bucket != bucket {
		s.runs = append(scan.Reserve(s.runs, 1), run{bucket, uint32(len(s.keys))})
	}
}

// enter finds each key's entry in the bucket beside it. It replaces each id with that entry in the slab that it returns.
func (t *timeline) enter(ids []uint32, buckets []int64, lastID int) *slab {
	if isScattered(buckets) {
		return t.enterScattered(ids, buckets)
	}
	more := lastID + 1 - len(t.latest)
	t.latest = append(scan.Reserve(t.latest, more), make([]uint32, more)...)
	scan.Prefetch(t.latest, ids)
	s := t.reserve(len(ids), false)
	s.enter(buckets[0])
	first := len(s.runs)
	s.enterRuns(ids, buckets, t.latest, t.before+1)
	s.noteRising(first)
	return s
}

// count adds weight to each of some entries, of which the last few may be new, and returns their measures.
func (s *slab) count(entries []uint32, weight uint32) *measure.Columns {
	s.counts = append(s.counts, make([]uint32, len(s.keys)-len(s.counts))...)
	for _, entry := range entries {
		s.counts[entry] += weight
	}
	s.states.Resize(len(s.keys))
	return s.states
}

// isScattered reports whether a sample of some buckets goes both up and down many times.
func isScattered(buckets []int64) bool {
	const sampled, many = 64, 8
	var ups, downs int
	for i := 1; i < min(len(buckets), sampled); i++ {
		if buckets[i] > buckets[i-1] {
			ups++
		} else if buckets[i] < buckets[i-1] {
			downs++
		}
	}
	return min(ups, downs) >= many
}

func (t *timeline) enterScattered(ids []uint32, buckets []int64) *slab {
	const pairSize = 8 + idSize
	pairs := t.text.Data[:0]
	t.spans = t.spans[:0]
	for i, id := range ids {
		pairs = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(pairs, uint64(buckets[i])), id)
		t.spans = append(t.spans, lex.Span{Start: uint32(i * pairSize), End: uint32(len(pairs))})
	}
	t.text.Data = pairs
	if t.scattered == nil {
		t.scattered = t.newSlab(0)
	}
	s := t.scattered
	for i, pair := range t.pairs.Add(&t.text, t.spans) {
		if int(pair) > len(s.keys) {
			s.enter(buckets[i])
			s.keys = append(scan.Reserve(s.keys, 1), ids[i])
		}
		ids[i] = pair - 1
	}
	return s
}

// enterRuns appends a run wherever the bucket changes, and an entry for each id that has none in its run. It replaces each id
// with its entry. First is the number of the slab's first entry. Whether a run or an entry is new cannot be predicted,
// so each is written to the next free place in any case, and kept by arithmetic and not by a branch.
func (s *slab) enterRuns(ids []uint32, buckets []int64, latest []uint32, first uint32) {
	s.runs = scan.Reserve(s.runs, len(ids))
	keys, runs := s.keys[:cap(s.keys)], s.runs[:cap(s.runs)]
	n, r := uint32(len(s.keys)), len(s.runs)
	present := runs[r-1]
	buckets = buckets[:len(ids)]
	for i, id := range ids {
		bucket := buckets[i]
		runs[r] = run{bucket, n}
		startsRun := lex.One(bucket != present.bucket)
		r += startsRun
		present.start ^= (present.start ^ n) & -uint32(startsRun)
		present.bucket = bucket

		number := latest[id]
		isNew := uint32((uint64(number) - uint64(first+present.start)) >> 63)
		number ^= (number ^ (first + n)) & -isNew
		keys[n] = id
		latest[id] = number
		ids[i] = number - first
		n += isNew
	}
	s.keys, s.runs = keys[:n], runs[:r]
}

// add appends entries for totals that were counted elsewhere.
func (t *timeline) add(bucket int64, id uint32, count int64, state []byte) error {
	for ; count > 0; count -= math.MaxUint32 {
		s := t.reserve(1, true)
		s.enter(bucket)
		s.keys = append(s.keys, id)
		s.counts = append(s.counts, uint32(min(count, math.MaxUint32)))
		s.states.Resize(len(s.keys))
		if err := s.states.Merge(len(s.keys)-1, state); err != nil {
			return err
		}
		state = nil
	}
	return nil
}

// absorb takes the slabs of another timeline, given the id here of each of its keys.
func (t *timeline) absorb(other *timeline, ids []uint32) {
	other.close()
	for _, s := range other.closed {
		for i, id := range s.keys {
			s.keys[i] = ids[id]
		}
	}
	t.closed = append(t.closed, other.closed...)
	t.closedSize += other.closedSize
}

func (t *timeline) reset() {
	*t = timeline{measures: t.measures, latest: t.latest[:0]}
}
