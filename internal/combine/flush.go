package combine

import (
	"bytes"
	"unicode/utf8"

	"tally/internal/codec"
	"tally/internal/format"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/measure"
	"tally/internal/run"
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
		if level+1 < run.AllTimeLevel {
			c.write(c.dated, run.DatedPrefix, c.coarser)
			c.dated, c.coarser = c.coarser, c.dated
		} else {
			c.write(c.dated, run.DatedPrefix, c.allTime)
		}
	}
	c.sortKeys(c.allTime, 0, true)
	c.write(c.allTime, len(run.AllTime), nil)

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
	var buffer [inlineKey + 1]byte
	s.reserve(t.keys(), len(t.arena))
	for id := uint32(1); int(id) < len(t.cells); id++ {
		key, count, start := t.key(&t.cells[id], &buffer), t.cells[id].count, len(s.arena)
		if prefix == 0 {
			s.arena = append(s.arena, run.AllTimeLevel)
		}
		if !raw || c.isPlain(key[prefix:]) {
			s.arena = append(s.arena, key...)
			s.push(start, count, id)
			continue
		}
		s.arena = append(s.arena, key[:prefix]...)
		keyStart := len(s.arena)
		c.rawKey = append(c.rawKey[:0], key[prefix:]...)
		s.arena = c.normalizer.Append(s.arena, c.rawKey)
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
	s.sort()
}

// isPlain reports whether normalising would plainly leave a key as it is.
func (c *Combiner) isPlain(key []byte) bool {
	return len(key) > 0 && key[0] > ' ' && key[len(key)-1] > ' ' && !c.plan.Lower && len(c.plan.KeyFields) == 1 && job.IsASCII(key)
}

// write writes the sorted keys of a tally and empties it. It also adds them to coarser, if that is not nil.
func (c *Combiner) write(t *tally, prefix int, coarser *tally) {
	s, up := &c.sorter, &c.rollUp
	for entries, warm := s.entries, len(s.entries); len(entries) > 0; {
		if len(entries) <= warm {
			warm = len(entries) - s.warm(entries)
		}
		key := s.key(entries[0])
		count, id := s.totals(entries[0])
		// Spellings that normalise alike are neighbours now.
		for entries = entries[1:]; len(entries) > 0 && entries[0].end-entries[0].start == uint32(len(key)) && bytes.Equal(s.key(entries[0]), key); entries = entries[1:] {
			more, other := s.totals(entries[0])
			count += more
			mustMerge(t.columns, id, t.columns.Append(c.state[:0], int(other)))
		}
		c.state = t.columns.Append(c.state[:0], int(id))
		c.writers[codec.Partition(key[prefix:], len(c.writers))].Add(key, int64(count), c.state)
		if coarser == nil {
			continue
		}
		start := len(up.Extra)
		if coarser != c.allTime {
			bucket, _ := run.Bucket(key)
			up.Extra = run.AppendPrefix(up.Extra, key[0]+1, bucket)
		}
		up.Extra = append(up.Extra, key[prefix:]...)
		up.keys, up.counts = append(up.keys, up.Since(start)), append(up.counts, count)
		start = len(up.Extra)
		up.Extra = append(up.Extra, c.state...)
		if up.states = append(up.states, up.Since(start)); len(up.keys) == groupSize || len(entries) == 0 {
			up.addTo(coarser)
		}
	}
	t.reset()
}

// A rollUp is records on their way to the next level of time.
type rollUp struct {
	format.Text
	keys, states []format.Span
	counts       []uint32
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
