package combine

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"tally/internal/codec"
	"tally/internal/ledger"
	"tally/internal/measure"
	"tally/internal/run"
	"tally/internal/scan"
)

// A Result is a section and its keyed records.
type Result struct {
	ledger.Section
	// Runs holds the pages of a run for each partition.
	Runs [][][]byte
}

// flushState is the memory that each flush reuses.
type flushState struct {
	sorter
	writers []run.Writer

	// order holds the keys' ids in the order of the keys, and ranks each id's place in that, or noRank.
	order, ranks []uint32

	slots                   []uint32
	spelling, stored, state []byte
}

const noRank = idMask

// Flush returns all that was added, and leaves the combiner empty.
func (c *Combiner) Flush(partitions int) Result {
	if len(c.writers) != partitions {
		c.writers = make([]run.Writer, partitions)
	}
	keys := c.rankKeys()
	if len(c.timeline.entries) > 0 {
		c.writeTimeline()
	}
	c.write(run.AllTimeLevel, keys, c.columns)
	c.keys.reset()
	c.columns.Resize(0)
	c.timeline.reset()

	result := Result{c.section, make([][][]byte, partitions)}
	result.Ranges = ledger.Union(c.ranges, nil)
	for i := range c.writers {
		result.Runs[i] = c.writers[i].Finish()
	}
	c.ranges, c.rejects, c.keysAdded = c.ranges[:0], 0, 0
	return result
}

// rankKeys returns an entry for each key as it will be stored, in order, with its rank for a word.
func (c *Combiner) rankKeys() []entry {
	entries, isRespelled := c.respell()
	c.sortKeys(&c.keys, entries)
	c.order, c.ranks = scan.Resize(c.order, len(entries))[:0], scan.Resize(c.ranks, len(c.keys.cells))
	for i, e := range entries {
		if !isRespelled || i == 0 || !bytes.Equal(c.keys.key(e.id), c.keys.key(entries[i-1].id)) {
			c.order = append(c.order, e.id)
		}
		entries[i].word = uint64(len(c.order) - 1)
	}
	if len(c.timeline.entries) > 0 {
		for id := range c.ranks {
			c.ranks[id] = noRank
		}
		for _, e := range entries {
			c.ranks[e.id] = uint32(e.word)
		}
	}
	if isRespelled {
		return c.join(entries, c.columns)
	}
	return entries
}

// respell normalises each distinct key, and so only now finds those that are empty. It returns an entry for each of the others.
func (c *Combiner) respell() (entries []entry, isRespelled bool) {
	t, receipt := &c.keys, &c.section.Receipt
	keepsASCII := !c.plan.Lower && len(c.plan.Key) == 1
	entries = scan.Resize(c.entries, t.size())[:0]
	for id := uint32(1); int(id) < len(t.cells); id++ {
		key, count := t.key(id), t.cells[id].count
		if !keepsASCII || len(key) == 0 || key[0] <= ' ' || key[len(key)-1] <= ' ' || !t.cells[id].isShortASCII() && !scan.IsASCII(key) {
			if c.spelling = c.normalizer.Append(c.spelling[:0], key); c.plan.IsEmptyKey(c.spelling) {
				receipt.Counted, receipt.Skipped = receipt.Counted-int64(count), receipt.Skipped+int64(count)
				continue
			}
			if !utf8.Valid(c.spelling) {
				receipt.NotUTF8 += int64(count)
			}
			if !bytes.Equal(c.spelling, key) {
				t.overwrite(id, c.spelling)
				isRespelled = true
			}
		}
		entries = append(entries, entry{id: id, count: count})
	}
	c.entries = entries
	return entries, isRespelled
}

// writeTimeline writes each level of time, adds it up into the next, and at last adds its measures to those of all time.
func (c *Combiner) writeTimeline() {
	t := &c.timeline
	entries := t.entries[:0]
	for _, e := range t.entries {
		if rank := c.ranks[e.word&idMask]; rank != noRank {
			e.word = e.word&^idMask | uint64(rank)
			entries = append(entries, e)
		} else {
			c.section.Receipt.Dated -= int64(e.count)
		}
	}
	for level := byte(run.FinestLevel); level < run.AllTimeLevel; level++ {
		for i, finer := 0, uint64(run.Width(level)-1)<<idBits; i < len(entries); i++ {
			entries[i].word &^= finer
		}
		c.sortByWord(entries)
		entries = c.join(entries, t.columns)
		c.write(level, entries, t.columns)
	}
	for i := 0; i < len(entries) && len(c.columns.Each) > 0; i++ {
		c.columns.Fold(int(c.order[entries[i].word&idMask]), t.columns, int(entries[i].id))
	}
}

// join adds up neighbours that have the same word.
func (c *Combiner) join(entries []entry, columns *measure.Columns) []entry {
	joined := entries[:min(len(entries), 1)]
	for i := len(joined); i < len(entries); i++ {
		if i%fetchGroup == 0 {
			c.fetchStates(entries, i+fetchGroup, columns)
		}
		e := entries[i]
		if first := &joined[len(joined)-1]; e.word != first.word {
			joined = append(joined, e)
		} else if first.count += e.count; len(columns.Each) > 0 {
			columns.Fold(int(first.id), columns, int(e.id))
		}
	}
	return joined
}

// fetchGroup is how many entries are worked on while the keys and states of as many more, which lie all over memory, are fetched.
const fetchGroup = 16

// groupAt returns the entries of a group, which are none past the end.
func groupAt(entries []entry, start int) []entry {
	return entries[min(start, len(entries)):min(start+fetchGroup, len(entries))]
}

func (c *Combiner) fetchStates(entries []entry, start int, columns *measure.Columns) {
	if len(columns.Each) == 0 {
		return
	}
	c.slots = c.slots[:0]
	for _, e := range groupAt(entries, start) {
		c.slots = append(c.slots, e.id)
	}
	for _, column := range columns.Each {
		column.Prefetch(c.slots)
	}
}

// write writes one level's entries, whose words are buckets above ranks.
func (c *Combiner) write(level byte, entries []entry, columns *measure.Columns) {
	var ids [2][fetchGroup]uint32
	var ends [fetchGroup]int
	var padded [scan.Short]byte
	prefix, bucket := append(padded[:0], run.AllTime...), uint64(noRank) // which no bucket's word is
	fetch := func(start int) {
		group, next := groupAt(entries, start), &ids[start/fetchGroup%2]
		for i, e := range group {
			if next[i] = e.id; level != run.AllTimeLevel {
				next[i] = c.order[e.word&idMask]
			}
		}
		scan.Prefetch(c.keys.cells, next[:len(group)])
		c.fetchStates(entries, start, columns)
	}
	fetch(0)
	for start := 0; start < len(entries); start += fetchGroup {
		fetch(start + fetchGroup)
		some, stored := groupAt(entries, start), c.stored[:0]
		for i, e := range some {
			if e.word&^idMask != bucket && level != run.AllTimeLevel {
				prefix, bucket = run.AppendPrefix(prefix[:0], level, bucketOf(e.word)), e.word&^idMask
			}
			stored = appendField(appendField(slices.Grow(stored, 2*scan.Short), prefix), c.keys.key(ids[start/fetchGroup%2][i]))
			ends[i] = len(stored)
		}
		c.stored = slices.Grow(stored, run.KeyRoom)
		from, state := 0, c.state[:0]
		for i, e := range some {
			if len(columns.Each) > 0 {
				state = columns.Append(state[:0], int(e.id))
			}
			key := c.stored[from:ends[i]]
			c.writers[codec.Partition(key[len(prefix):], len(c.writers))].Add(key, int64(e.count), state)
			from = ends[i]
		}
		c.state = state
	}
}
