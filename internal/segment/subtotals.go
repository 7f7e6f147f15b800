package segment

import (
	"slices"
	"sort"

	"tally/internal/measure"
)

// The state of a percentile or a distinct count grows with its inputs, up to the size of a sketch. So a busy key's
// timeline can be hundreds of times larger than its row, and a long window would merge all of it. Such a segment has
// subtotals: the timeline is cut into spans of entries, and each row's entries in a span are also stored as one.
// A read takes the subtotals of the spans that it covers whole, and single entries only at its two ends.
//
// Subtotals have the form of a second timeline, in which a span is a bucket, numbered by the position of its first entry.
// No subtotal is larger than its row, so the size of the rows tells in advance which spans pay.
const (
	// spanRatio is how many times larger a span is than all rows together.
	spanRatio = 8
	// A smaller span is read too soon to matter. With larger ones, most keys have too few inputs to gain.
	leastSpan, largestSpan = 256 << 10, 16 << 20
	// entryWeight is the cost of an entry or a row besides its state, in bytes of state.
	entryWeight = 16
)

// A subtotaler adds up the entries that pass through a Writer.
type subtotaler struct {
	segment Segment
	draft   *Draft
	joiner  *Joiner
	// The open span: its entries, and their weight.
	from, to, weight int
}

func hasSketches(measures []measure.Measure) bool {
	return slices.ContainsFunc(measures, func(m measure.Measure) bool { return m.Approximate })
}

func weightOf(states ...*column) (weight int) {
	for _, c := range states {
		weight += c.total + entryWeight*c.len
	}
	return weight
}

// subtotal adds up the entries of a finished draft that is about to be placed, if subtotals pay.
func (w *Writer) subtotal(d *Draft) error {
	s := &w.segment
	span := max(leastSpan, spanRatio*weightOf(&s.states, &d.states.column))
	if w.subtotaler == nil {
		if !hasSketches(w.schema.Measures) || span > largestSpan || weightOf(&s.entryStates, &d.entryStates.column) < span {
			return nil
		}
		w.subtotaler = &subtotaler{draft: NewDraft(w.schema), joiner: NewJoiner(w.schema), from: s.entryRows.len, to: s.entryRows.len}
		w.subtotaler.segment.layout = newLayout[column](w.schema.Fields)
	}
	t := w.subtotaler
	if err := t.add(d.timeline().newReader(), span); err != nil || t.draft.pagedSize() < draftSize {
		return err
	}
	w.placeAll(&t.segment, t.draft)
	return nil
}

// timeline returns a segment that has only the entries of a finished draft.
func (d *Draft) timeline() *Segment {
	var blocks [][]byte
	asBlocks := func(c *columnDraft) column {
		own := c.column
		own.pages = slices.Clone(c.pages)
		for i := range own.pages {
			own.pages[i].block = len(blocks) + i
		}
		blocks = append(blocks, c.data...)
		return own
	}
	s := &Segment{lastIndex: -1, read: func(i int, _ *[]byte) ([]byte, error) { return blocks[i], nil }}
	s.entryRows, s.entryCounts, s.entryStates = asBlocks(&d.entryRows), asBlocks(&d.entryCounts), asBlocks(&d.entryStates)
	return s
}

// add joins all entries of a reader, and ends a span whenever it has some weight.
func (t *subtotaler) add(r *reader, span int) error {
	var slots, counts []uint32
	step := itemsWithin(span/4, r.entryStates.longest)
	for from := 0; from < r.entryRows.len && r.err == nil; from += step {
		to := min(from+step, r.entryRows.len)
		slots = readIntegers(slots, &r.entryRows, from, to)
		counts = readIntegers(counts, &r.entryCounts, from, to)
		t.joiner.Add(slots, counts)
		for i, slot := range slots {
			state := r.entryStates.text(from + i)
			r.fail(t.joiner.States.Merge(int(slot), state))
			t.weight += len(state) + entryWeight
		}
		t.to += len(slots)
		if t.weight >= span {
			t.endSpan()
		}
	}
	return r.err
}

func (t *subtotaler) endSpan() {
	t.joiner.Flush(t.draft, int64(t.from))
	t.from = t.to
	t.weight = 0
}

// closeSubtotals ends the last span, and gives the segment its subtotals.
func (w *Writer) closeSubtotals() {
	if t := w.subtotaler; t != nil {
		t.endSpan()
		w.placeAll(&t.segment, t.draft)
		t.segment.extent.To = int64(t.to)
		w.segment.subtotals = &t.segment
	}
}

// cover passes to use the fewest entries that add up to the entries [from, to): runs of r's own, and of its subtotals.
func (r *reader) cover(from, to int, use func(r *reader, from, to int)) {
	if r.segment.subtotals == nil {
		use(r, from, to)
		return
	}
	if r.subtotals == nil {
		r.subtotals = r.segment.subtotals.newReader()
	}
	spans := r.subtotals
	startOf := func(span int) int {
		if span == spans.buckets.len {
			return int(spans.segment.extent.To)
		}
		return int(spans.buckets.at(span))
	}
	first := sort.Search(spans.buckets.len+1, func(span int) bool { return startOf(span) >= from })
	end := sort.Search(spans.buckets.len+1, func(span int) bool { return startOf(span) > to }) - 1
	if first < end {
		use(r, from, startOf(first))
		use(spans, spans.endOf(first-1), spans.endOf(end-1))
		from = startOf(end)
	}
	r.fail(spans.err)
	use(r, from, to)
}
