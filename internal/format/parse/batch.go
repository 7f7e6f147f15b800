package parse

import (
	"math"
	"slices"
	"strings"

	"tally/internal/lex"
	"tally/internal/number"
)

// A Span is one field of a batch.
type Span = lex.Span

// Text is what a batch's spans address.
type Text = lex.Text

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
	Offset int64 // of the chunk in its source

	// Starts holds each row's offset in Data, in rising order.
	Starts []uint32
	// Columns holds a span per row for each of the plan's Fields. Quotes and
	// escapes are resolved, a JSON null is empty, and spaces are not trimmed.
	Columns [][]Span
	// Times holds each row's Unix time in seconds, or is empty if no row has one.
	Times []int64
	// Stamps holds each row's own stamp, if the format lists them for the parser to read.
	Stamps []Span
	// Arrays lists, by rising row, the rows whose last key field is a JSON array.
	Arrays []Array
	// Weights holds how many records each row stands for, or is empty if each is one.
	Weights []int64

	// Records that are not rows: expected ones, and unreadable ones.
	Skipped int
	Rejects []Reject

	inside *unwrapper // set where Data is not the chunk, but the text inside its wrapper
}

// An Array holds the elements of one row's last key field.
type Array struct {
	Row      int
	Elements []Span
}

// A Reject is a record that could not be read.
type Reject struct {
	Offset uint32 // in the chunk
	Reason string
}

// DoubtedTotals is the reason for rejecting a row that the sniffer has not added up.
const DoubtedTotals = "it looks like a row of totals, which only the whole table can show: count the table as a file"

// IsDoubt reports whether a look at all of a source may settle what a record or a value was rejected for.
func IsDoubt(reason string) bool {
	return reason == DoubtedTotals || strings.Contains(reason, number.ErrAmbiguous.Error())
}

// AddPart calls read with an empty batch, and appends the rows that it puts there. They may have only columns, and no times or arrays.
func (b *Batch) AddPart(read func(part *Batch)) {
	done, part := len(b.Starts), *b
	part.Starts, part.Columns = nil, nil
	for _, column := range b.Columns {
		part.Columns = append(part.Columns, column[done:])
	}
	read(&part)
	part.Starts = append(b.Starts, part.Starts...)
	part.Columns = b.Columns
	*b = part
}

// Add appends a row, given all of a record's fields and the plan's picks among them.
func (b *Batch) Add(start uint32, fields []Span, picks []int) {
	for i, pick := range picks {
		// A span that was just stored in halves is slow to load whole.
		from, to := &fields[pick], &b.Columns[i][len(b.Starts)]
		to.Start = from.Start
		to.End = from.End
	}
	b.Starts = append(b.Starts, start)
}

// Reject lists a line that could not be read.
func (b *Batch) Reject(line Span, reason string) {
	b.Rejects = append(b.Rejects, Reject{line.Start, reason})
}

// SpanOf returns the span [start, end).
func SpanOf(start, end int) Span { return Span{Start: uint32(start), End: uint32(end)} }

// AppendStarts appends where each line starts.
func AppendStarts(starts []uint32, lines []Span) []uint32 {
	starts = slices.Grow(starts, len(lines))
	added := starts[len(starts):][:len(lines)]
	for i := range lines {
		added[i] = lines[i].Start
	}
	return starts[:len(starts)+len(lines)]
}

// OrUndated returns a time that was read, or Undated.
func OrUndated(unix int64, err error) int64 {
	if err != nil {
		return Undated
	}
	return unix
}
