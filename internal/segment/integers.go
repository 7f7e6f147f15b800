package segment

import (
	"sort"

	"tally/internal/bitpack"
	"tally/internal/parallel"
	"tally/internal/scan"
)

// A reader reads the columns of a segment on one goroutine, and holds the page of each that it used last.
// It remembers its first failure. What it returns after one is in bounds but means nothing, so callers check err before they use a result.
type reader struct {
	segment *Segment
	layout[columnReader]
	subtotals *reader // once it is needed
	err       error
}

// A columnReader is one column of a reader.
type columnReader struct {
	*column
	owner  *reader
	page   page // the one at hand
	data   []byte
	buffer *[]byte // from pageBuffers, once a page has been read
	texts  textDecoder
}

func (s *Segment) newReader() *reader {
	r := &reader{segment: s, layout: newLayout[columnReader](len(s.dictionaries))}
	columns := append(s.texts(), s.integers()...)
	for i, c := range append(r.texts(), r.integers()...) {
		c.column = columns[i]
		c.owner = r
	}
	return r
}

// pageBuffers saves a short read from touching new memory, which would take as long as the rest of it.
var pageBuffers parallel.Pool[[]byte]

// release gives up the pages at hand, so that other readers can use their memory. It need not be called.
func (r *reader) release() {
	for _, c := range append(r.texts(), r.integers()...) {
		if c.buffer != nil {
			pageBuffers.Put(c.buffer)
		}
		c.page, c.data, c.buffer = page{}, nil, nil
	}
	if r.subtotals != nil {
		r.subtotals.release()
	}
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// turnTo makes the page that holds an item the one at hand, and reports whether it could.
func (c *columnReader) turnTo(item int) bool {
	if item < 0 || item >= c.len {
		c.owner.fail(ErrCorrupt)
	}
	if c.owner.err != nil {
		return false
	}
	c.page = c.pages[c.pageOf(item)]
	if c.buffer == nil {
		c.buffer = pageBuffers.Get()
	}
	c.data, c.owner.err = c.owner.segment.load(&c.page, c.buffer)
	if c.owner.err != nil {
		c.page = page{}
	}
	return c.owner.err == nil
}

// at returns one integer.
func (c *columnReader) at(item int) int64 {
	if !c.page.holds(item) && !c.turnTo(item) {
		return 0
	}
	return c.page.frame.At(c.data, item-c.page.first)
}

// readIntegers returns the items [from, to) in the memory of dst.
func readIntegers[T bitpack.Integer](dst []T, c *columnReader, from, to int) []T {
	dst = scan.Resize(dst, to-from)
	for at := from; at < to; at = c.page.end {
		if !c.page.holds(at) && !c.turnTo(at) {
			break
		}
		bitpack.Unpack(dst[at-from:min(to, c.page.end)-from], c.page.frame, c.data, at-c.page.first)
	}
	return dst
}

// pickIntegers returns some items, which are distinct and in order, in the memory of dst.
func pickIntegers[T bitpack.Integer](dst []T, c *columnReader, items []uint32) []T {
	const denseEnough = 4 // items that are unpacked in the time of one lookup
	if n := len(items); n > 0 && int(items[n-1]-items[0]) < denseEnough*n {
		first := items[0]
		dst = readIntegers(dst, c, int(first), int(items[n-1])+1)
		for i := 0; i < n && n < len(dst); i++ {
			dst[i] = dst[items[i]-first]
		}
		return dst[:n]
	}
	dst = scan.Resize(dst, len(items))
	for i, item := range items {
		dst[i] = T(c.at(int(item)))
	}
	return dst
}

// requireBelow fails the reader unless all numbers are below a limit.
func (r *reader) requireBelow(numbers []uint32, limit int) {
	if len(numbers) > 0 && int64(bitpack.Max(numbers)) >= int64(limit) {
		r.fail(ErrCorrupt)
	}
	if r.err != nil {
		clear(numbers)
	}
}

// search returns the first of the items [from, to) that is at least target, or to. Those items must be in order.
func (c *columnReader) search(from, to int, target int64) int {
	// A page that lies wholly among them starts with its base, so the directory tells which page to read.
	whole := c.pages[min(c.pageOf(from-1)+min(from, 1), len(c.pages)):]
	whole = whole[:sort.Search(len(whole), func(i int) bool { return whole[i].end > to })]
	above := sort.Search(len(whole), func(i int) bool { return whole[i].frame.Base >= target })
	if above > 0 {
		from = whole[above-1].first
	}
	if above < len(whole) {
		to = whole[above].first
	}
	return from + sort.Search(to-from, func(i int) bool { return c.at(from+i) >= target })
}

// entriesIn returns where the entries of a window start and end.
func (r *reader) entriesIn(w Window) (from, to int) {
	from = r.entriesBefore(w.From)
	return from, max(from, r.entriesBefore(w.To))
}

func (r *reader) entriesBefore(bucket int64) int {
	switch {
	case bucket <= r.segment.extent.From:
		return 0
	case bucket >= r.segment.extent.To:
		return r.entryRows.len
	}
	return r.endOf(r.buckets.search(0, r.buckets.len, bucket) - 1)
}

// endOf returns where the entries of the nth bucket end. Those of the first start at endOf(-1).
func (r *reader) endOf(n int) int {
	if n < 0 {
		return 0
	}
	return int(max(0, min(r.ends.at(n), int64(r.entryRows.len))))
}
