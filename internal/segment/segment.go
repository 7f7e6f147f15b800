// Package segment holds totals in the one form that they have from a mapper
// through the log to the store. A segment is immutable, and a job's totals are
// always the merge of some segments.
//
// Text is stored once, in a sorted dictionary for each field of the key. All else
// is columns of numbers, in two tables:
//
//   - A row is a key with its totals of all time. It names the key by a number in
//     each dictionary, so rows in the order of their numbers are in the order of their keys.
//   - An entry of the timeline is what a row counted in one time bucket. Entries are
//     in the order of their buckets. Within one they have no order, and a row may have several.
//
// A column is cut into pages, which are read one at a time. docs/formats.md draws the bytes.
package segment

import (
	"errors"
	"slices"

	"tally/internal/job"
	"tally/internal/measure"
)

// ErrCorrupt is a segment or a page that cannot be read.
var ErrCorrupt = errors.New("corrupt segment of totals")

// A Record is a key's totals.
type Record struct {
	Key   []byte // its fields, joined as package job does
	Count int64
	State []byte // see measure.Columns
}

// A Census is how many keys there are, and their counts together.
type Census struct{ Keys, Sum int64 }

// Plus returns the census of two sets of keys that have none in common.
func (c Census) Plus(other Census) Census { return Census{c.Keys + other.Keys, c.Sum + other.Sum} }

// A Window is the buckets [From, To).
type Window struct{ From, To int64 }

// FirstBucket and EndBucket bound all buckets. Years 1 to 9999 fit even in buckets of a second.
const (
	FirstBucket = -1 << 39
	EndBucket   = 1<<39 - 1<<25
)

// A Schema is what a job's segments have in common.
type Schema struct {
	Fields   int // of the key
	Measures []measure.Measure
}

// SchemaOf returns the schema of a job's segments.
func SchemaOf(plan *job.Plan) Schema { return Schema{len(plan.Key), plan.Measures} }

// A layout is a C for each column of a segment.
type layout[C any] struct {
	dictionaries []C
	// The rows. With one field there is no column of numbers, since row n has value n.
	numbers        []C
	counts, states C
	// Each bucket of the timeline, and where its entries end.
	buckets, ends C
	// The entries.
	entryRows, entryCounts, entryStates C
}

func newLayout[C any](fields int) layout[C] {
	if fields == 1 {
		return layout[C]{dictionaries: make([]C, 1)}
	}
	return layout[C]{dictionaries: make([]C, fields), numbers: make([]C, fields)}
}

// texts and integers list the columns of each kind in the order of the directory.
func (l *layout[C]) texts() []*C {
	return append(pointers(l.dictionaries), &l.states, &l.entryStates)
}

func (l *layout[C]) integers() []*C {
	return append(pointers(l.numbers), &l.counts, &l.buckets, &l.ends, &l.entryRows, &l.entryCounts)
}

func pointers[C any](columns []C) []*C {
	const others = 5
	all := make([]*C, len(columns), len(columns)+others)
	for i := range columns {
		all[i] = &columns[i]
	}
	return all
}

// A ReadBlock returns a block of a segment, which it may copy into *buffer.
type ReadBlock func(i int, buffer *[]byte) ([]byte, error)

// A Segment is safe for concurrent use.
type Segment struct {
	layout[column]
	extent Window
	// isAllDated says that the rows hold just what the timeline does, and so can stand in for the whole of it.
	isAllDated bool
	// hasGaps says that rows with a count of 0 are no keys; see Projection.
	hasGaps bool
	// subtotals has the same rows and a shorter timeline, or is nil; see subtotals.go.
	subtotals *Segment

	read      ReadBlock
	lastIndex int
	last      []byte // the block that ends with the directory
}

// Open reads the directory of a segment that has some blocks.
func Open(blocks int, read ReadBlock) (*Segment, error) {
	if blocks < 1 {
		return nil, ErrCorrupt
	}
	last, err := read(blocks-1, new([]byte))
	if err != nil {
		return nil, err
	}
	s := &Segment{read: read, lastIndex: blocks - 1, last: last}
	if err := s.decodeDirectory(); err != nil {
		return nil, err
	}
	return s, nil
}

// FromBlocks opens a segment that is in memory.
func FromBlocks(blocks [][]byte) (*Segment, error) {
	return Open(len(blocks), func(i int, _ *[]byte) ([]byte, error) { return blocks[i], nil })
}

// Len returns how many keys there are.
func (s *Segment) Len() int { return s.counts.len }

// Size returns the bytes in all pages.
func (s *Segment) Size() (size int64) {
	for _, c := range slices.Concat(s.texts(), s.integers()) {
		size += c.size
	}
	return size
}

// Extent returns the least window that holds the timeline. It is zero if that is empty.
func (s *Segment) Extent() Window { return s.extent }

// Extent returns the least window that holds all the timelines. It is zero if they are empty.
func Extent(segments []*Segment) (extent Window) {
	for _, s := range segments {
		switch {
		case extent == Window{}:
			extent = s.extent
		case s.extent != Window{}:
			extent = Window{min(extent.From, s.extent.From), max(extent.To, s.extent.To)}
		}
	}
	return extent
}

// LongestRecord returns a length that no key and its state exceed in any one of the segments. It is 1 or more.
func LongestRecord(segments []*Segment) int {
	longest := 1
	for _, s := range segments {
		length := s.states.longest
		for _, c := range s.dictionaries {
			length += c.longest + 1
		}
		longest = max(longest, length)
	}
	return longest
}

// fits reports whether the segment is of a job with that schema.
func (s *Segment) fits(schema Schema) bool {
	return len(s.dictionaries) == schema.Fields && (s.states.len > 0) == (len(schema.Measures) > 0)
}

// load returns the bytes of a page, which it may copy into *buffer.
func (s *Segment) load(p *page, buffer *[]byte) (data []byte, err error) {
	if p.size == 0 {
		return nil, nil
	}
	data = s.last
	if p.block != s.lastIndex {
		data, err = s.read(p.block, buffer)
	}
	if err != nil {
		return nil, err
	}
	if p.offset+p.size > len(data) {
		return nil, ErrCorrupt
	}
	return data[p.offset : p.offset+p.size], nil
}
