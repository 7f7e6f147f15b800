package segment

import (
	"cmp"
	"context"
	"math"
	"sync"

	"tally/internal/measure"
	"tally/internal/scan"
)

// batchItems is the most rows or entries that are worked on together. Their columns stay in a core's cache.
const batchItems = 2048

// NoSlot is the slot of an item that is left out.
const NoSlot = math.MaxUint32

// A Selection names the columns that a Scan reads.
type Selection struct {
	Fields []int
	// Window is nil for the rows, which are in order. Otherwise the scan is of entries, and a key may come many times.
	Window  *Window
	States  bool
	Buckets bool // needs a window
}

// A Scan reads some columns of one segment as numbers, with no merging and no text. It is safe for concurrent use.
type Scan struct {
	Selection
	segment  *Segment
	from, to int
	keys     func() ([][][]byte, error) // in a window, the pages of each field's numbers
}

// A Batch is some rows or entries. It is valid until the function that was given it returns.
type Batch struct {
	// Numbers holds, for each field that was asked for, the position of each item's value in the segment's dictionary.
	Numbers [][]uint32
	Counts  []int64
	Buckets []int64

	rows   []uint32
	states Values
	// The states are read only when they are needed: the items [first, first+len(Counts)) of column.
	column *columnReader
	first  int
}

func (b *Batch) readStates() error {
	if b.column == nil {
		return nil
	}
	b.column.readTexts(&b.states, b.first, b.first+len(b.Counts))
	return b.column.owner.err
}

// Fold adds each item's state to the slot beside it.
func (b *Batch) Fold(columns *measure.Columns, slots []uint32) error {
	if err := b.readStates(); err != nil {
		return err
	}
	for i := range b.states.Spans {
		if slots[i] == NoSlot {
			continue
		}
		if err := columns.Merge(int(slots[i]), b.states.At(i)); err != nil {
			return err
		}
	}
	return nil
}

// FoldSome is Fold for the items at some positions.
func (b *Batch) FoldSome(columns *measure.Columns, positions, slots []uint32) error {
	for i := 0; i < len(positions) && b.column != nil; i++ {
		state := b.column.text(b.first + int(positions[i]))
		if err := cmp.Or(b.column.owner.err, columns.Merge(int(slots[i]), state)); err != nil {
			return err
		}
	}
	return nil
}

// isWithin reports whether the rows hold just what a window does.
func (s *Segment) isWithin(w *Window) bool {
	return w == nil || s.isAllDated && w.From <= s.extent.From && s.extent.To <= w.To
}

// Scan prepares to read a selection.
func (s *Segment) Scan(selection Selection) (*Scan, error) {
	if !selection.Buckets && s.isWithin(selection.Window) {
		selection.Window = nil
		return &Scan{Selection: selection, segment: s, to: s.Len()}, nil
	}
	r := s.newReader()
	sc := &Scan{Selection: selection, segment: s}
	sc.from, sc.to = r.entriesIn(*selection.Window)
	sc.keys = sync.OnceValues(sc.loadKeys)
	return sc, r.err
}

// Len returns how many items there are to read.
func (s *Scan) Len() int { return s.to - s.from }

// Size returns the bytes that the scan holds once it is read.
func (s *Scan) Size() (size int) {
	for i := 0; i < len(s.Fields) && s.Window != nil && len(s.segment.numbers) > 0; i++ {
		size += int(s.segment.numbers[s.Fields[i]].size)
	}
	return size
}

// loadKeys reads whole columns, since entries name rows in no order.
func (s *Scan) loadKeys() ([][][]byte, error) {
	keys := make([][][]byte, len(s.segment.numbers))
	for i := 0; i < len(s.Fields) && len(keys) > 0; i++ {
		for _, p := range s.segment.numbers[s.Fields[i]].pages {
			data, err := s.segment.load(&p, new([]byte))
			if err != nil {
				return nil, err
			}
			keys[s.Fields[i]] = append(keys[s.Fields[i]], data)
		}
	}
	return keys, nil
}

// Read passes the items [from, to) to each, a batch at a time.
func (s *Scan) Read(ctx context.Context, from, to int, each func(*Batch) error) error {
	r := s.segment.newReader()
	defer r.release()
	b := &Batch{Numbers: make([][]uint32, len(r.dictionaries))}
	readRun := func(r *reader, from, to int) {
		read, states := s.readRows, &r.states
		if s.Window != nil {
			read, states = s.readEntries, &r.entryStates
		}
		step := batchItems
		if s.States {
			step = itemsWithin(stateBatchSize, states.longest)
		}
		for ; from < to && r.err == nil; from += step {
			read(r, b, from, min(from+step, to))
			if s.States && states.len > 0 {
				b.column, b.first = states, from
			}
			r.fail(ctx.Err())
			if r.err == nil {
				r.fail(each(b))
			}
		}
	}
	if s.Window != nil && !s.Buckets {
		r.cover(s.from+from, s.from+to, readRun)
	} else {
		readRun(r, s.from+from, s.from+to)
	}
	return r.err
}

// stateBatchSize bounds the states in a batch, of which each may be a large sketch.
const stateBatchSize = 1 << 20

// itemsWithin returns how many items of a size make a batch that stays within some bytes.
func itemsWithin(memory, itemSize int) int { return max(1, min(batchItems, memory/max(itemSize, 1))) }

func (s *Scan) readRows(r *reader, b *Batch, from, to int) {
	b.Counts = readIntegers(b.Counts, &r.counts, from, to)
	for _, field := range s.Fields {
		if len(r.numbers) == 0 {
			b.Numbers[field] = sequence(b.Numbers[field], from, to)
			continue
		}
		b.Numbers[field] = readIntegers(b.Numbers[field], &r.numbers[field], from, to)
		r.requireBelow(b.Numbers[field], r.dictionaries[field].len)
	}
}

// sequence returns the numbers [from, to) in the memory of dst.
func sequence(dst []uint32, from, to int) []uint32 {
	dst = scan.Resize(dst, to-from)
	for i := range dst {
		dst[i] = uint32(from + i)
	}
	return dst
}

func (s *Scan) readEntries(r *reader, b *Batch, from, to int) {
	r.readEntries(b, from, to)
	if s.Buckets {
		b.Buckets = b.Buckets[:0]
		for n := r.ends.search(0, r.ends.len, int64(from)+1); len(b.Buckets) < to-from && r.err == nil; n++ {
			for bucket, end := r.buckets.at(n), min(r.endOf(n), to); from+len(b.Buckets) < end; {
				b.Buckets = append(b.Buckets, bucket)
			}
		}
	}
	keys, err := s.keys()
	r.fail(err)
	for i := 0; i < len(s.Fields) && r.err == nil; i++ {
		field := s.Fields[i]
		if len(r.numbers) == 0 {
			b.Numbers[field] = b.rows
			continue
		}
		b.Numbers[field] = r.numbers[field].gather(b.Numbers[field], keys[field], b.rows)
		r.requireBelow(b.Numbers[field], r.dictionaries[field].len)
	}
}

// readEntries fills the rows and counts of a batch.
func (r *reader) readEntries(b *Batch, from, to int) {
	b.Counts = readIntegers(b.Counts, &r.entryCounts, from, to)
	b.rows = readIntegers(b.rows, &r.entryRows, from, to)
	r.requireBelow(b.rows, r.counts.len)
}

// gather returns items in any order, given the bytes of every page.
func (c *column) gather(dst []uint32, data [][]byte, items []uint32) []uint32 {
	dst = scan.Resize(dst, len(items))
	for i, item := range items {
		n := int(item / pageItems) // pages are nearly always full
		if !c.pages[n].holds(int(item)) {
			n = c.pageOf(int(item))
		}
		dst[i] = uint32(c.pages[n].frame.At(data[n], int(item)-c.pages[n].first))
	}
	return dst
}
