package segment

import "math"

// MaxLen is the most keys that a segment holds.
const MaxLen = math.MaxUint32 - 1

// ownBlock is the size from which a page is a block of its own. Smaller ones share
// a block, the last of them with the directory, so that a small segment is one block.
const ownBlock, sharedBlock = 12 << 10, 24 << 10

// usualDirectory is room for the directory of most small segments.
const usualDirectory = 256

// A Writer joins drafts into the blocks of a segment.
type Writer struct {
	schema     Schema
	segment    Segment
	subtotaler *subtotaler // once there are subtotals
	emit       func(block []byte) error
	err        error

	blocks  int
	shared  []byte
	sharers []pagePlace // the pages in shared, whose block has no number yet
}

type pagePlace struct {
	column *column
	page   int
}

// NewWriter returns a writer that passes each block to emit, which may keep it.
func NewWriter(schema Schema, emit func(block []byte) error) *Writer {
	return &Writer{schema: schema, segment: Segment{layout: newLayout[column](schema.Fields)}, emit: emit}
}

// Write appends a draft to the segment, and leaves it empty.
func (w *Writer) Write(d *Draft) error {
	d.Finish()
	if err := w.subtotal(d); err != nil {
		return err
	}
	w.placeAll(&w.segment, d)
	return w.err
}

// placeAll moves the pages of a draft to the columns of a segment.
func (w *Writer) placeAll(s *Segment, d *Draft) {
	d.Finish()
	if d.entryRows.len > 0 {
		if s.entryRows.len == 0 {
			s.extent.From = d.extent.From
		}
		s.extent.To = d.extent.To
	}
	for i := range d.ends.pages {
		d.ends.pages[i].frame.Base += int64(s.entryRows.len)
	}
	if w.shared == nil && d.pagedSize() < sharedBlock { // most likely all of a small segment, whose block is then made once
		w.shared = make([]byte, 0, d.pagedSize()+usualDirectory)
	}
	columns := append(s.texts(), s.integers()...)
	for i, part := range append(d.texts(), d.integers()...) {
		w.place(columns[i], part)
	}
}

func (w *Writer) place(c *column, part *columnDraft) {
	for i, p := range part.pages {
		if data := part.data[i]; len(data) >= ownBlock {
			p.block = w.endBlock(data)
		} else if len(data) > 0 {
			if len(w.shared) >= sharedBlock {
				w.endShared()
			}
			p.offset = len(w.shared)
			w.shared = append(w.shared, data...)
			w.sharers = append(w.sharers, pagePlace{c, len(c.pages)})
		}
		c.add(p, p.end-p.first)
	}
	c.longest = max(c.longest, part.longest)
	c.total += part.total
	clear(part.data)
	part.data = part.data[:0]
	part.column = column{pages: part.pages[:0]}
}

// endBlock returns the number of the block.
func (w *Writer) endBlock(block []byte) int {
	if w.err == nil {
		w.err = w.emit(block)
	}
	w.blocks++
	return w.blocks - 1
}

func (w *Writer) numberSharers() {
	for _, sharer := range w.sharers {
		sharer.column.pages[sharer.page].block = w.blocks
	}
	w.sharers = w.sharers[:0]
}

func (w *Writer) endShared() {
	w.numberSharers()
	w.endBlock(w.shared)
	w.shared = make([]byte, 0, sharedBlock+ownBlock)
}

// Close emits the last block of a segment that has any rows. IsAllDated says that the rows hold just what the timeline does.
func (w *Writer) Close(isAllDated bool) error {
	if w.segment.Len() > 0 {
		w.segment.isAllDated = isAllDated
		w.closeSubtotals()
		w.numberSharers()
		w.endBlock(w.segment.appendDirectory(w.shared))
	}
	return w.err
}
