package segment

import (
	"slices"
	"sync"
	"sync/atomic"

	"tally/internal/job"
	"tally/internal/scan"
)

// A dictionaryCache holds a whole dictionary for the readers of one view, once they have looked up enough to make that the quicker way.
type dictionaryCache struct {
	lookups atomic.Int64
	load    func() (Values, error)
}

func newDictionaryCache(s *Segment, field int) *dictionaryCache {
	return &dictionaryCache{load: sync.OnceValues(func() (Values, error) { return s.Dictionary(field) })}
}

// A keyReader turns rows into their keys.
type keyReader struct {
	*reader
	caches []*dictionaryCache // by field; nil where there is no room for one
	// With a vocabulary, keys are read as packed numbers. Input is the segment's place in it.
	vocabulary *vocabulary
	input      int

	columns [][]uint32
	fields  []Values
	picked  []uint32
	ordered []uint64
	found   Values
}

func newKeyReader(s *Segment, caches []*dictionaryCache) *keyReader {
	return &keyReader{reader: s.newReader(), caches: caches}
}

// readKeys makes dst the keys of some rows, which are distinct and in order.
func (r *keyReader) readKeys(dst *Values, rows []uint32) {
	if r.vocabulary != nil {
		r.readPacked(dst, rows)
		return
	}
	if n := len(rows); len(r.numbers) == 0 && n > 0 && int(rows[n-1]-rows[0]) == n-1 {
		r.dictionaries[0].readTexts(dst, int(rows[0]), int(rows[0])+n)
		return
	}
	if len(r.numbers) == 0 {
		r.dictionaries[0].pickTexts(dst, rows)
		return
	}
	r.fields = scan.Resize(r.fields, len(r.numbers))
	for field := range r.fields {
		r.readField(field, rows)
	}
	dst.reset()
	for i := range rows {
		start := len(dst.Text)
		for field := range r.fields {
			dst.Text = append(scan.Append(dst.Text, r.fields[field].At(i)), job.FieldEnd)
		}
		dst.Text = dst.Text[:len(dst.Text)-1]
		dst.end(start)
	}
	// It is far quicker to find afterwards that nothing needed an escape than to look at each field.
	if job.HasEscapes(dst.Text, len(rows)*(len(r.fields)-1)) {
		r.joinWithEscapes(dst, len(rows))
	}
}

func (r *keyReader) joinWithEscapes(dst *Values, n int) {
	dst.reset()
	last := len(r.fields) - 1
	for i := range n {
		start := len(dst.Text)
		for _, field := range r.fields[:last] {
			dst.Text = job.AppendLeadingField(dst.Text, field.At(i))
		}
		dst.Text = scan.Append(dst.Text, r.fields[last].At(i))
		dst.end(start)
	}
}

// readField fills r.fields[field].
func (r *keyReader) readField(field int, rows []uint32) {
	values, dictionary := &r.fields[field], &r.dictionaries[field]
	r.picked = pickIntegers(r.picked, &r.numbers[field], rows)
	r.requireBelow(r.picked, dictionary.len)
	if field == 0 { // whose numbers are in order
		dictionary.pickTexts(values, r.picked)
		return
	}
	values.Spans = scan.Resize(values.Spans, len(rows))
	if whole, isCached := r.cached(field, len(rows)); isCached {
		values.Text = whole.Text
		scan.Prefetch(whole.Spans, r.picked)
		for i, number := range r.picked {
			values.Spans[i] = whole.Spans[number]
			r.picked[i] = whole.Spans[number].Start
		}
		scan.Prefetch(whole.Text, r.picked)
		return
	}
	// In the order of their numbers, the values take no page to be read twice.
	r.ordered = r.ordered[:0]
	for i, number := range r.picked {
		r.ordered = append(r.ordered, uint64(number)<<32|uint64(i))
	}
	slices.Sort(r.ordered)
	for i, pair := range r.ordered {
		r.picked[i] = uint32(pair >> 32)
	}
	sorted := Values{values.Text, r.found.Spans}
	dictionary.pickTexts(&sorted, r.picked)
	values.Text, r.found.Spans = sorted.Text, sorted.Spans
	for i, pair := range r.ordered {
		values.Spans[uint32(pair)] = sorted.Spans[i]
	}
}

// cached returns a whole dictionary if some more lookups make it worth loading. From then on it always does.
func (r *keyReader) cached(field, lookups int) (whole Values, isCached bool) {
	const worth = 32 // values that can be loaded in the time of one lookup
	if r.caches == nil || r.caches[field] == nil || worth*r.caches[field].lookups.Add(int64(lookups)) < int64(r.dictionaries[field].len) {
		return Values{}, false
	}
	whole, err := r.caches[field].load()
	r.fail(err)
	return whole, err == nil
}
