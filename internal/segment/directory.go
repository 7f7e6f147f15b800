package segment

import (
	"encoding/binary"
	"math"
	"slices"
	"sort"

	"tally/internal/bitpack"
	"tally/internal/varint"
)

// A column is a list of integers or of texts, as the directory describes it.
type column struct {
	pages []page
	len   int
	size  int64 // of the pages
	// Of texts: the length of the longest, and of all together.
	longest, total int
}

// A page is the items [first, end) of a column.
type page struct {
	first, end          int
	block, offset, size int
	frame               bitpack.Frame // of integers
	least               []byte        // in a dictionary, the first value
}

func (p *page) holds(item int) bool { return p.first <= item && item < p.end }

// pageOf returns the position of the page that holds an item.
func (c *column) pageOf(item int) int {
	return sort.Search(len(c.pages), func(i int) bool { return c.pages[i].end > item })
}

// add appends a page of some items.
func (c *column) add(p page, items int) {
	p.first = c.len
	p.end = c.len + items
	c.pages = append(c.pages, p)
	c.len = p.end
	c.size += int64(p.size)
}

// The flags of a directory.
const (
	allDatedFlag = 1 << iota
	subtotalsFlag
)

// appendDirectory appends what Open needs to find the pages, and then the length of that. The subtotals' directory comes before.
func (s *Segment) appendDirectory(dst []byte) []byte {
	flags := 0
	if s.isAllDated {
		flags |= allDatedFlag
	}
	if s.subtotals != nil {
		flags |= subtotalsFlag
		dst = s.subtotals.appendDirectory(dst)
	}
	start := len(dst)
	put := func(numbers ...int) {
		for _, n := range numbers {
			dst = binary.AppendUvarint(dst, uint64(n))
		}
	}
	put(len(s.dictionaries), flags)
	dst = binary.AppendVarint(binary.AppendVarint(dst, s.extent.From), s.extent.To)
	for _, c := range s.texts() {
		put(len(c.pages), c.longest, c.total)
		for _, p := range c.pages {
			put(p.end-p.first, p.block, p.offset, p.size, len(p.least))
			dst = append(dst, p.least...)
		}
	}
	for _, c := range s.integers() {
		put(len(c.pages))
		for _, p := range c.pages {
			put(p.end-p.first, p.block, p.offset, int(p.frame.Width))
			dst = binary.AppendVarint(dst, p.frame.Base)
		}
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(len(dst)-start))
}

func (s *Segment) decodeDirectory() error {
	before, flags, isSound := s.decodeColumns(s.last)
	if !isSound || !s.isConsistent() {
		return ErrCorrupt
	}
	s.isAllDated = flags&allDatedFlag != 0
	if flags&subtotalsFlag == 0 {
		return nil
	}
	t := &Segment{read: s.read, lastIndex: s.lastIndex, last: s.last}
	_, _, isSound = t.decodeColumns(before)
	t.dictionaries, t.numbers, t.counts, t.states = s.dictionaries, s.numbers, s.counts, s.states
	if !isSound || !t.isConsistent() {
		return ErrCorrupt
	}
	s.subtotals = t
	return nil
}

// decodeColumns reads the directory with which some data ends, and returns the data before it.
func (s *Segment) decodeColumns(data []byte) (before []byte, flags int, isSound bool) {
	end := len(data) - 4
	if end < 0 || int64(binary.LittleEndian.Uint32(data[end:])) > int64(end) {
		return nil, 0, false
	}
	before = data[:end-int(binary.LittleEndian.Uint32(data[end:]))]
	d := varint.Decoder{Rest: data[len(before):end]}
	s.layout = newLayout[column](max(d.Count(), 1))
	flags = d.UpTo(allDatedFlag | subtotalsFlag)
	s.extent = Window{d.Signed(), d.Signed()}
	for _, c := range s.texts() {
		c.pages = make([]page, 0, d.Count())
		c.longest = d.UpTo(math.MaxInt32)
		c.total = d.UpTo(math.MaxInt)
		for range cap(c.pages) {
			items, p := s.decodePlace(&d)
			p.size = d.UpTo(math.MaxInt32)
			p.least = d.Bytes()
			c.add(p, items)
		}
	}
	for _, c := range s.integers() {
		c.pages = make([]page, 0, d.Count())
		for range cap(c.pages) {
			items, p := s.decodePlace(&d)
			p.frame = bitpack.Frame{Width: uint8(d.UpTo(64)), Base: d.Signed()}
			p.size = p.frame.Size(items)
			d.Require(p.frame.IsValid())
			c.add(p, items)
		}
	}
	return before, flags, d.IsDone()
}

func (s *Segment) decodePlace(d *varint.Decoder) (items int, p page) {
	items = d.UpTo(pageItems)
	d.Require(items > 0)
	return items, page{block: d.UpTo(s.lastIndex), offset: d.UpTo(math.MaxInt32)}
}

// isConsistent reports whether the columns of each table have one length.
func (s *Segment) isConsistent() bool {
	rows, entries, states := s.counts.len, s.entryRows.len, min(s.states.len, 1)
	return rows > 0 && int64(rows) <= MaxLen && s.states.len == states*rows &&
		(len(s.dictionaries) > 1 || s.dictionaries[0].len == rows) &&
		!slices.ContainsFunc(s.dictionaries, func(c column) bool { return c.len == 0 }) &&
		!slices.ContainsFunc(s.numbers, func(c column) bool { return c.len != rows }) &&
		s.ends.len == s.buckets.len && s.entryCounts.len == entries && s.entryStates.len == states*entries
}
