package format

import "math"

// A Span is the bytes [Start, End) of a Text. An absent field is an empty Span.
type Span struct{ Start, End uint32 }

// Text is a chunk's bytes, which nothing changes, and text derived from them,
// such as unquoted fields. Offsets from len(Data) on address Extra.
type Text struct {
	Data  []byte
	Extra []byte
}

// Bytes returns a span's bytes, which are valid as long as the batch is.
func (t *Text) Bytes(s Span) []byte {
	if n := uint32(len(t.Data)); s.End > n {
		return t.Extra[s.Start-n : s.End-n]
	}
	return t.Data[s.Start:s.End]
}

// Since returns the span of what was appended to Extra since it had that length.
func (t *Text) Since(length int) Span {
	if length == len(t.Extra) {
		return Span{}
	}
	return Span{uint32(len(t.Data) + length), uint32(len(t.Data) + len(t.Extra))}
}

// Values of Batch.Times that are not Unix times.
const (
	// Undated is a record that counts, but has no known date.
	Undated = math.MinInt64
	// BadTime is a --time field that cannot be read; its record is to be rejected.
	BadTime = math.MinInt64 + 1
)

// A Batch is about a thousand records as columns. It is valid until the parser's next batch.
type Batch struct {
	Text

	// Starts holds each row's offset in Data, in rising order.
	Starts []uint32
	// Columns holds a span per row for each of the plan's Fields. Quotes and
	// escapes are resolved, a JSON null is empty, and spaces are not trimmed.
	Columns [][]Span
	// Times holds each row's Unix time in seconds, or is empty if no row has one.
	Times []int64
	// Arrays lists, by rising row, the rows whose last key field is a JSON array.
	Arrays []Array

	// Records that are not rows: expected ones, and unreadable ones.
	Skipped int
	Rejects []Reject
}

// An Array holds the elements of one row's last key field.
type Array struct {
	Row      int
	Elements []Span
}

// A Reject is a record that could not be read.
type Reject struct {
	Offset uint32 // in Data
	Reason string
}

// add appends a row, given all of a record's fields and the plan's picks among them.
func (b *Batch) add(start uint32, fields []Span, picks []int) {
	for i, pick := range picks {
		// A span that was just stored in halves is slow to load whole.
		from, to := &fields[pick], &b.Columns[i][len(b.Starts)]
		to.Start = from.Start
		to.End = from.End
	}
	b.Starts = append(b.Starts, start)
}

func (b *Batch) reject(line Span, reason string) {
	b.Rejects = append(b.Rejects, Reject{line.Start, reason})
}

func span(start, end int) Span { return Span{uint32(start), uint32(end)} }
