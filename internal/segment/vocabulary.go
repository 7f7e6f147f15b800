package segment

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"tally/internal/job"
	"tally/internal/parallel"
	"tally/internal/scan"
)

// A vocabulary is one sorted dictionary for each field of several segments. Their keys can then be merged
// as packed numbers, and text is read once for each value of a segment, and not once for each row.
type vocabulary struct {
	Packing
	numbers []renumbering // by field
	values  []Values      // by field. A compaction writes them, and keeps none.
}

// add appends a field that has some values.
func (v *vocabulary) add(numbers renumbering) {
	values := 0
	for _, own := range numbers {
		values = max(values, int(own[len(own)-1])+1)
	}
	v.Packing = v.With(values)
	v.numbers = append(v.numbers, numbers)
}

// shareVocabulary gives a view's parts their vocabulary, if that is worth making and fits the bytes that the view expects to use.
func (v View) shareVocabulary(ctx context.Context, parts []*part, memory int) error {
	const rowsWorthAValue, numberSize = 2, 4
	if v.Fields == 1 || len(parts) < 2 || len(v.From) > 0 {
		return nil
	}
	var rows, values int
	for _, p := range parts {
		rows += min(p.work(), p.Len())
		for _, c := range p.dictionaries {
			values += c.len
		}
	}
	var room atomic.Int64
	room.Store(int64(memory - numberSize*values))
	if room.Load() < 0 || rows < rowsWorthAValue*values {
		return nil
	}
	if v.Filter != nil {
		if kept, err := v.Filter.estimateKept(parts); err != nil || kept < rowsWorthAValue*values {
			return err
		}
	}
	merged := &vocabulary{values: make([]Values, v.Fields)}
	numbers, errs := make([]renumbering, v.Fields), make([]error, v.Fields)
	parallel.For(v.Fields, func(field int) {
		numbers[field], errs[field] = mergeValues(ctx, &merged.values[field], parts, field, &room)
	})
	if err := cmp.Or(errs...); err != nil || room.Load() < 0 {
		return err
	}
	for _, own := range numbers {
		merged.add(own)
	}
	for _, p := range parts {
		p.vocabulary = merged
	}
	return nil
}

// estimateKept tries the filter on a sample of the parts' rows, and returns about how many of all it keeps.
func (f *Filter) estimateKept(parts []*part) (kept int, err error) {
	const sampled = 32
	for _, p := range parts {
		c := &cursor{keyReader: newKeyReader(p.Segment, nil), filter: f, position: p.position}
		for row := 0; row < p.Len(); row += p.Len()/sampled + 1 {
			c.rows = append(c.rows, uint32(row))
		}
		tried := len(c.rows)
		c.applyFilter(&batch{counts: make([]int64, tried)})
		c.release()
		if c.err != nil {
			return 0, c.err
		}
		kept += min(p.work(), p.Len()) * len(c.rows) / tried
	}
	return kept, nil
}

// mergeValues appends to dst the distinct values that some parts have in a field. It takes their bytes from room, and stops if none is left.
func mergeValues(ctx context.Context, dst *Values, parts []*part, field int, room *atomic.Int64) (renumbering, error) {
	var numbers renumbering
	var sources []source
	for _, p := range parts {
		r := p.newReader()
		c := &r.dictionaries[field]
		numbers = append(numbers, make([]uint32, 0, c.len))
		sources = append(sources, inBatches(r, c.len, c.longest, func(b *batch, from, to int) {
			c.readTexts(&b.keys, from, to)
			b.counts = scan.Resize(b.counts, to-from)
		}))
	}
	merged := input{fill: newUnion(sources, nil, numbers).fill}
	for {
		if err := cmp.Or(ctx.Err(), merged.nextBatch()); err != nil || len(merged.keys.Spans) == 0 {
			return numbers, err
		}
		if room.Add(-int64(len(merged.keys.Text)+spanSize*len(merged.keys.Spans))) < 0 {
			return nil, nil
		}
		for i := range merged.keys.Spans {
			dst.add(merged.keys.At(i))
		}
	}
}

// readPacked is readKeys for a reader that has a vocabulary.
func (r *keyReader) readPacked(dst *Values, rows []uint32) {
	r.columns = scan.Resize(r.columns, len(r.numbers))
	for field := range r.columns {
		renumbered := r.vocabulary.numbers[field][r.input]
		r.picked = pickIntegers(r.picked, &r.numbers[field], rows)
		r.requireBelow(r.picked, len(renumbered))
		r.columns[field] = scan.Pick(r.columns[field], renumbered, r.picked)
	}
	dst.reset()
	dst.Text = slices.Grow(dst.Text, 4*len(r.columns)*len(rows)+scan.Slack)
	key := scan.Resize(r.picked, len(r.columns))
	for i := range rows {
		for field, column := range r.columns {
			key[field] = column[i]
		}
		start := len(dst.Text)
		dst.Text = r.vocabulary.Append(dst.Text, key)
		dst.end(start)
	}
}

// speller returns a function that turns a packed key into its text, which is valid until the next call.
func (v *vocabulary) speller() func(packed []byte) []byte {
	var key []byte
	numbers, last := make([]uint32, len(v.values)), len(v.values)-1
	return func(packed []byte) []byte {
		v.Read(numbers, packed)
		key = key[:0]
		for field, number := range numbers[:last] {
			key = job.AppendLeadingField(key, v.values[field].At(int(number)))
		}
		key = scan.Append(key, v.values[last].At(int(numbers[last])))
		return key
	}
}
