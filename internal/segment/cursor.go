package segment

import (
	"context"
	"slices"

	"tally/internal/scan"
)

// A cursor feeds a Merger with a range of one segment's rows. Text is the costliest part of a row to read,
// so it first drops from each batch the rows that fail the filter, or that cannot be in a ranking.
type cursor struct {
	*keyReader
	ctx       context.Context
	row, end  int // the rows that are left
	step      int // how many make a batch
	hasStates bool

	window     *windowTotals // nil for all time
	windowRows int           // how many rows are added up at once
	windowAt   int           // the next of window.rows

	filter   *Filter
	position int                     // of the segment, for the filter
	largest  *largest                // see Merger.KeepLargest
	screen   func(state []byte) bool // see Merger.Screen
	census   Census                  // of the rows that passed the filter

	// The batch at hand: rows, and in a window where each is in window.rows.
	rows, places []uint32
	kept         []uint32
	filtered     [][]uint32
}

func (c *cursor) fill(b *batch) error {
	for len(b.keys.Spans) == 0 && c.err == nil && c.take(b) {
		if c.segment.hasGaps {
			c.dropGaps(b)
		}
		if c.filter != nil {
			c.applyFilter(b)
		}
		c.census.Keys += int64(len(c.rows))
		var sum int64
		for _, count := range b.counts {
			sum += count
		}
		c.census.Sum += sum
		if c.largest != nil {
			c.kept = c.largest.sift(c.kept[:0], b.counts)
			c.keep(b)
		}
		c.readStates(b)
		if c.screen != nil && c.err == nil {
			c.applyScreen(b)
		}
		c.readKeys(&b.keys, c.rows)
		c.fail(c.ctx.Err())
	}
	if len(b.keys.Spans) == 0 {
		c.release()
	}
	return c.err
}

// take reads the next rows and their counts, and reports whether there were any.
func (c *cursor) take(b *batch) bool {
	if c.window == nil {
		to := min(c.row+c.step, c.end)
		c.rows = sequence(c.rows, c.row, to)
		b.counts = readIntegers(b.counts, &c.counts, c.row, to)
		c.row = to
		return len(c.rows) > 0
	}
	w := c.window
	for c.windowAt == len(w.rows) && c.row < c.end && c.err == nil {
		to := min(c.row+c.windowRows, c.end)
		w.add(c.ctx, c.reader, c.row, to)
		c.row = to
		c.windowAt = 0
	}
	to := min(c.windowAt+c.step, len(w.rows))
	c.rows = append(c.rows[:0], w.rows[c.windowAt:to]...)
	c.places = sequence(c.places, c.windowAt, to)
	b.counts = scan.Resize(b.counts, len(c.rows))
	for i := range b.counts {
		b.counts[i] = w.counts[w.slotOf(c.windowAt+i)]
	}
	c.windowAt = to
	return len(c.rows) > 0 && c.err == nil
}

func (c *cursor) applyFilter(b *batch) {
	c.filtered = scan.Resize(c.filtered, len(c.dictionaries))
	for _, field := range c.filter.Fields {
		if len(c.numbers) == 0 {
			c.filtered[field] = c.rows
			continue
		}
		c.filtered[field] = pickIntegers(c.filtered[field], &c.numbers[field], c.rows)
		c.requireBelow(c.filtered[field], c.dictionaries[field].len)
	}
	c.kept = c.kept[:0]
	if c.err == nil {
		c.kept = c.filter.Keep(c.position, c.filtered, c.kept)
	}
	c.keep(b)
}

func (c *cursor) applyScreen(b *batch) {
	c.kept = c.kept[:0]
	for i := range b.counts {
		if c.screen(b.states.At(i)) {
			c.kept = append(c.kept, uint32(i))
		}
	}
	c.keep(b)
	b.states.Spans = compact(b.states.Spans, c.kept)
}

// keep leaves the batch with the items at the positions in c.kept.
func (c *cursor) keep(b *batch) {
	c.rows = compact(c.rows, c.kept)
	b.counts = compact(b.counts, c.kept)
	if c.window != nil {
		c.places = compact(c.places, c.kept)
	}
}

func compact[T any](items []T, kept []uint32) []T {
	for i, position := range kept {
		items[i] = items[position]
	}
	return items[:len(kept)]
}

func (c *cursor) readStates(b *batch) {
	if !c.hasStates {
		return
	}
	if c.window == nil {
		c.states.pickTexts(&b.states, c.rows)
		return
	}
	b.states.reset()
	b.states.Text = slices.Grow(b.states.Text, min(len(c.places)*c.states.longest, windowStates(c.segment, c.window.to-c.window.from)))
	for _, place := range c.places {
		start := len(b.states.Text)
		text, err := c.window.states.append(b.states.Text, c.window.slotOf(int(place)))
		c.fail(err)
		b.states.Text = text
		b.states.end(start)
	}
}

// keepLargest drops the rows that cannot have one of the n largest counts. Where it can, it first reads all counts to find
// the least of those, since otherwise each row that is only among the largest so far may cost a page of text.
func (c *cursor) keepLargest(n int) {
	c.largest = &largest{n: n}
	if c.window != nil || c.filter != nil || c.end-c.row <= n {
		return
	}
	var counts []int64
	for row := c.row; row < c.end && c.err == nil; row += batchItems {
		counts = readIntegers(counts, &c.counts, row, min(row+batchItems, c.end))
		c.kept = c.largest.sift(c.kept[:0], counts)
		c.fail(c.ctx.Err())
	}
	for i, least := 0, slices.Min(c.largest.counts); i < len(c.largest.counts); i++ {
		c.largest.counts[i] = least - 1
	}
}
