package segment

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"tally/internal/scan"
)

// MaxMerged is the most segments that are worth one Merge.
const MaxMerged = 512

const (
	// draftSize is how much a merge holds before it writes.
	draftSize = 2 << 20
	// joinerSize is the size at which a merge writes part of a bucket, and so may leave a row with several entries there.
	joinerSize = 16 << 20
	// mergeBatchSize bounds the text of each input's batch.
	mergeBatchSize = 64 << 10
	// inputMemory is the most that a merge holds to read one input.
	inputMemory = 320 << 10
)

// MergeMemory estimates the bytes that Merge holds. Unless keys have one field and no dates, that grows with their number.
func MergeMemory(segments []*Segment) int {
	var size, joined int
	var total int64
	isDated := Extent(segments) != Window{}
	for _, s := range segments {
		size += min(8*int(s.Size()), inputMemory)
		total += s.Size()
		for i := 0; i < len(s.numbers); i++ {
			size += 4 * s.dictionaries[i].len
		}
		if isDated {
			size += 4 * s.Len()
			joined += 32*s.Len() + s.states.total
		}
	}
	return size + min(joined, joinerSize) + int(min(total, draftSize))
}

// A compaction writes the merge of some segments.
type compaction struct {
	Schema
	ctx     context.Context
	inputs  []*reader
	draft   *Draft
	writer  *Writer
	written int // items since the draft's size was looked at
}

// Merge passes to emit the blocks of one segment that holds all that some segments do, but for the buckets before a horizon.
// Emit may keep a block.
func Merge(ctx context.Context, schema Schema, segments []*Segment, horizon int64, emit func(block []byte) error) error {
	c := &compaction{Schema: schema, ctx: ctx, draft: NewDraft(schema), writer: NewWriter(schema, emit)}
	isAllDated, keys := true, int64(0)
	for _, s := range segments {
		if !s.fits(schema) {
			return ErrCorrupt
		}
		c.inputs = append(c.inputs, s.newReader())
		isAllDated = isAllDated && s.isAllDated && s.extent.From >= horizon
		keys += int64(s.Len())
	}
	if keys > MaxLen {
		return errors.New("the segments have too many keys to be merged")
	}
	extent := Extent(segments)
	isDated := extent != Window{} && extent.To > horizon
	rows, err := c.mergeRows(isDated)
	if err == nil && isDated {
		err = c.mergeTimelines(rows, horizon)
	}
	if err != nil {
		return err
	}
	if err := c.writer.Write(c.draft); err != nil {
		return err
	}
	return c.writer.Close(isAllDated)
}

// A renumbering holds, for each input, the new number of each of its values or rows.
type renumbering [][]uint32

// wrote notes that some items were added to the draft, and writes that when it is large.
func (c *compaction) wrote(items int, isLarge bool) error {
	c.written += items
	if c.written < pageItems && !isLarge {
		return nil
	}
	c.written = 0
	if c.draft.pagedSize() < draftSize {
		return c.ctx.Err()
	}
	return cmp.Or(c.ctx.Err(), c.writer.Write(c.draft))
}

// merge merges one column of all inputs, which of picks, and passes each record to add. Read fills the keys of a batch with an
// input's items [from, to). HasTotals says that the items are rows. If isRenumbered, it returns where each item went.
func (c *compaction) merge(of func(*reader) *columnReader, hasTotals, isRenumbered bool, read func(input int, b *batch, from, to int), add func(*Record)) (renumbering, error) {
	var numbers renumbering
	sources := make([]source, len(c.inputs))
	for i, r := range c.inputs {
		column := of(r)
		if isRenumbered {
			numbers = append(numbers, make([]uint32, 0, column.len))
		}
		sources[i] = inBatches(r, column.len, column.longest+r.states.longest, func(b *batch, from, to int) {
			read(i, b, from, to)
			if hasTotals {
				r.readTotals(b, from, to)
			} else {
				b.counts = scan.Resize(b.counts, to-from)
			}
		})
	}
	measures := c.Measures
	if !hasTotals {
		measures = nil
	}
	sources = united(sources, measures, numbers)
	isUnited := len(sources) < len(c.inputs) // and then renumbered by the union
	m := newMerger(sources, measures)
	c.written = 0 // so that drafts end with full pages of rows
	for next := uint32(0); m.Next(); next++ {
		add(&m.Record)
		for i := 0; i < len(m.members) && isRenumbered && !isUnited; i++ {
			numbers[m.members[i]] = append(numbers[m.members[i]], next)
		}
		if err := c.wrote(1, len(m.Key)+len(m.State) > 1<<10); err != nil {
			return nil, err
		}
	}
	return numbers, m.Err()
}

// inBatches returns a source of some items of a reader, none longer than longest. Read fills a batch with the items [from, to).
func inBatches(r *reader, items, longest int, read func(b *batch, from, to int)) source {
	at, step := 0, itemsWithin(mergeBatchSize, 32+longest)
	return func(b *batch) error {
		from := at
		at = min(at+step, items)
		read(b, from, at)
		return r.err
	}
}

func (r *reader) readTotals(b *batch, from, to int) {
	b.counts = readIntegers(b.counts, &r.counts, from, to)
	if r.states.len > 0 {
		r.states.readTexts(&b.states, from, to)
	}
}

// mergeDictionary merges the values of a field. If that is the whole key, they are the rows too.
func (c *compaction) mergeDictionary(field int, isRenumbered bool) (renumbering, error) {
	of := func(r *reader) *columnReader { return &r.dictionaries[field] }
	read := func(input int, b *batch, from, to int) { of(c.inputs[input]).readTexts(&b.keys, from, to) }
	return c.merge(of, c.Fields == 1, isRenumbered, read, func(record *Record) {
		c.draft.AddValue(field, record.Key)
		if c.Fields == 1 {
			c.draft.AddRow(record.Count, record.State)
		}
	})
}

// mergeRows writes the dictionaries and the rows. If isRenumbered, it returns where each row went.
func (c *compaction) mergeRows(isRenumbered bool) (renumbering, error) {
	if c.Fields == 1 {
		return c.mergeDictionary(0, isRenumbered)
	}
	merged := &vocabulary{}
	for field := range c.Fields {
		numbers, err := c.mergeDictionary(field, true)
		if err != nil {
			return nil, err
		}
		merged.add(numbers)
	}
	keys := &keyReader{vocabulary: merged}
	var rows []uint32
	read := func(input int, b *batch, from, to int) {
		keys.reader, keys.input = c.inputs[input], input
		rows = sequence(rows, from, to)
		keys.readPacked(&b.keys, rows)
	}
	key := make([]uint32, c.Fields)
	return c.merge(func(r *reader) *columnReader { return &r.counts }, true, isRenumbered, read, func(record *Record) {
		merged.Read(key, record.Key)
		c.draft.AddNumbers(key)
		c.draft.AddRow(record.Count, record.State)
	})
}

// A timelineCursor is at one bucket of an input.
type timelineCursor struct {
	*reader
	rows   []uint32 // their new numbers
	at     int
	bucket int64
}

// moveTo reports whether the timeline has an nth bucket.
func (t *timelineCursor) moveTo(n int) bool {
	t.at = n
	if n < t.buckets.len {
		t.bucket = t.buckets.at(n)
	}
	return n < t.buckets.len
}

func (c *compaction) mergeTimelines(rows renumbering, horizon int64) error {
	var waiting []*timelineCursor // the next one last
	wait := func(t *timelineCursor) {
		i, _ := slices.BinarySearchFunc(waiting, t, func(a, b *timelineCursor) int { return cmp.Compare(b.bucket, a.bucket) })
		waiting = slices.Insert(waiting, i, t)
	}
	for i, r := range c.inputs {
		if t := (&timelineCursor{reader: r, rows: rows[i]}); t.moveTo(r.buckets.search(0, r.buckets.len, horizon)) {
			wait(t)
		}
	}
	joiner := &timelineJoiner{compaction: c, Joiner: NewJoiner(c.Schema)}
	for len(waiting) > 0 {
		t := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		bucket := t.bucket
		if err := joiner.add(t); err != nil {
			return err
		}
		if t.moveTo(t.at + 1) {
			wait(t)
		}
		if len(waiting) == 0 || waiting[len(waiting)-1].bucket != bucket {
			if err := joiner.flush(bucket); err != nil {
				return err
			}
		}
	}
	for _, r := range c.inputs {
		if r.err != nil {
			return r.err
		}
	}
	return nil
}

type timelineJoiner struct {
	*compaction
	*Joiner
	slots, counts []uint32
}

// add joins the entries of a cursor's bucket.
func (j *timelineJoiner) add(t *timelineCursor) error {
	step := itemsWithin(stateBatchSize, t.entryStates.longest)
	for from, end := t.endOf(t.at-1), t.endOf(t.at); from < end; from += step {
		to := min(from+step, end)
		j.counts = readIntegers(j.counts, &t.entryCounts, from, to)
		j.slots = readIntegers(j.slots, &t.entryRows, from, to)
		t.requireBelow(j.slots, len(t.rows))
		for i, row := range j.slots {
			j.slots[i] = t.rows[row]
		}
		j.Add(j.slots, j.counts)
		for i := 0; i < len(j.slots) && len(j.Measures) > 0; i++ {
			t.fail(j.States.Merge(int(j.slots[i]), t.entryStates.text(from+i)))
		}
		if j.Size() > joinerSize {
			t.fail(j.flush(t.bucket))
		}
	}
	return t.err
}

func (j *timelineJoiner) flush(bucket int64) error {
	entries, isLarge := len(j.rows), j.States.Size() > 1<<10
	j.Flush(j.draft, bucket)
	return j.wrote(entries, isLarge)
}
