package combine

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"tally/internal/codec"
	"tally/internal/format"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/measure"
	"tally/internal/run"
	"tally/internal/scan"
)

// A tally is a table of keys, and their measures by the keys' ids.
type tally struct {
	table
	columns *measure.Columns
}

// variableSize is the memory that the number of keys does not tell.
func (t *tally) variableSize() int { return len(t.arena) + t.columns.Size() }

func (t *tally) reset() {
	t.table.reset()
	t.columns.Resize(0)
}

// A Result is a section and its keyed records.
type Result struct {
	ledger.Section
	// Runs holds the pages of a run for each partition.
	Runs [][][]byte
}

// Flush returns all that was added, and leaves the combiner empty.
func (c *Combiner) Flush(partitions int) Result {
	if len(c.writers) != partitions {
		c.writers = make([]run.Writer, partitions)
	}
	// Each level is written in order while it is added up into the next.
	for level := byte(run.FinestLevel); c.dated.keys() > 0; level++ {
		c.sortKeys(c.dated, run.DatedPrefix, level == run.FinestLevel)
		// Within one bucket, as live lines are, every coarser level has the same keys in the same order.
		for ; level+1 < run.AllTimeLevel && c.sorter.isOneBucket(); level++ {
			c.write(c.dated, run.DatedPrefix, nil)
			c.sorter.raiseLevel()
		}
		if level+1 < run.AllTimeLevel {
			c.write(c.dated, run.DatedPrefix, c.coarser)
			c.dated, c.coarser = c.coarser, c.dated
			c.coarser.reset()
		} else {
			c.write(c.dated, run.DatedPrefix, c.allTime)
			c.dated.reset()
		}
	}
	c.sortKeys(c.allTime, 0, true)
	c.write(c.allTime, len(run.AllTime), nil)
	c.allTime.reset()

	result := Result{c.section, make([][][]byte, partitions)}
	result.Ranges = ledger.Union(c.ranges, nil)
	for i := range c.writers {
		result.Runs[i] = c.writers[i].Finish()
	}
	c.ranges, c.rejects, c.keysAdded = c.ranges[:0], 0, 0
	return result
}

// sortKeys sorts a tally's keys as they will be stored. Raw keys are normalised
// here, once for each distinct one, and so empty keys are found only now.
func (c *Combiner) sortKeys(t *tally, prefix int, raw bool) {
	s, receipt := &c.sorter, &c.section.Receipt
	var isRespelled bool
	s.reserve(t.keys(), len(t.arena))
	for id := uint32(1); int(id) < len(t.cells); id++ {
		count, start := t.cells[id].count, len(s.arena)
		if prefix == 0 {
			s.arena = append(s.arena, run.AllTimeLevel)
		}
		keyStart := len(s.arena) + prefix
		if s.arena = t.appendKey(s.arena, id); !raw || c.isPlain(s.arena[keyStart:]) {
			s.push(start, count, id)
			continue
		}
		c.rawKey = append(c.rawKey[:0], s.arena[keyStart:]...)
		s.arena = c.normalizer.Append(s.arena[:keyStart], c.rawKey)
		isRespelled = isRespelled || !bytes.Equal(s.arena[keyStart:], c.rawKey)
		if c.plan.IsEmptyKey(s.arena[keyStart:]) {
			s.arena = s.arena[:start]
			receipt.Counted -= int64(count)
			receipt.Skipped += int64(count)
			if prefix > 0 {
				receipt.Dated -= int64(count)
			}
			continue
		}
		if prefix == 0 && !utf8.Valid(s.arena[keyStart:]) {
			receipt.NotUTF8 += int64(count)
		}
		s.push(start, count, id)
	}
	if s.sort(); isRespelled {
		c.joinSpellings(t)
	}
}

// joinSpellings adds up the keys that normalise alike, which sorting has made neighbours.
func (c *Combiner) joinSpellings(t *tally) {
	s := &c.sorter
	joined := s.entries[:0]
	for _, e := range s.entries {
		if len(joined) == 0 || !bytes.Equal(s.key(e), s.key(joined[len(joined)-1])) {
			joined = append(joined, e)
			continue
		}
		first := joined[len(joined)-1]
		count, id := s.totals(first)
		more, other := s.totals(e)
		s.setCount(first, count+more)
		mustMerge(t.columns, id, t.columns.Append(c.state[:0], int(other)))
	}
	s.entries = joined
}

// isOneBucket reports whether there are sorted keys, and all have one prefix of time.
func (s *sorter) isOneBucket() bool {
	return len(s.entries) > 0 && bytes.Equal(s.key(s.entries[0])[:run.DatedPrefix], s.key(s.entries[len(s.entries)-1])[:run.DatedPrefix])
}

// raiseLevel moves the keys of one bucket to the next level.
func (s *sorter) raiseLevel() {
	first := s.key(s.entries[0])
	bucket, _ := run.Bucket(first)
	prefix := run.AppendPrefix(nil, first[0]+1, bucket)
	for _, e := range s.entries {
		copy(s.key(e), prefix)
	}
}

// isPlain reports whether normalising would plainly leave a key as it is.
func (c *Combiner) isPlain(key []byte) bool {
	return len(key) > 0 && key[0] > ' ' && key[len(key)-1] > ' ' && !c.plan.Lower && len(c.plan.KeyFields) == 1 && job.IsASCII(key)
}

// write writes the sorted keys of a tally. It also adds them to coarser, if that is not nil.
func (c *Combiner) write(t *tally, prefix int, coarser *tally) {
	s, measured := &c.sorter, len(t.columns.Each) > 0
	c.state = c.state[:0]
	for group := range slices.Chunk(s.entries, groupSize) {
		s.warm(group)
		for _, e := range group {
			key := s.key(e)
			count, id := s.totals(e)
			if measured {
				c.state = t.columns.Append(c.state[:0], int(id))
			}
			if c.writers[codec.Partition(key[prefix:], len(c.writers))].Add(key, int64(count), c.state); coarser != nil {
				c.rollUp.push(key, count, c.state, coarser != c.allTime)
			}
		}
		if coarser != nil {
			c.rollUp.addTo(coarser)
		}
	}
}

// A rollUp is records on their way to the next level of time.
type rollUp struct {
	format.Text
	keys, states []format.Span
	counts       []uint32
}

// push takes a dated record, under the next level's prefix or under none.
func (r *rollUp) push(key []byte, count uint32, state []byte, staysDated bool) {
	start := len(r.Extra)
	if staysDated {
		bucket, _ := run.Bucket(key)
		r.Extra = run.AppendPrefix(r.Extra, key[0]+1, bucket)
	}
	r.Extra = appendField(slices.Grow(r.Extra, scan.Short), key[run.DatedPrefix:])
	r.keys, r.counts = append(r.keys, r.Since(start)), append(r.counts, count)
	if start = len(r.Extra); len(state) > 0 {
		r.Extra = append(r.Extra, state...)
		r.states = append(r.states, r.Since(start))
	}
}

func (r *rollUp) addTo(t *tally) {
	ids := t.add(&r.Text, r.keys, r.counts)
	if len(t.columns.Each) > 0 {
		t.columns.Resize(len(t.cells))
		for i, id := range ids {
			mustMerge(t.columns, id, r.Bytes(r.states[i]))
		}
	}
	r.Extra, r.keys, r.states, r.counts = r.Extra[:0], r.keys[:0], r.states[:0], r.counts[:0]
}

// mustMerge merges a state that this process has just written.
func mustMerge(columns *measure.Columns, id uint32, state []byte) {
	if err := columns.Merge(int(id), state); err != nil {
		panic(err)
	}
}
