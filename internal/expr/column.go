package expr

import (
	"strconv"
	"time"

	"tally/internal/decimal"
	"tally/internal/lex"
	"tally/internal/scan"
)

// A Batch is what expressions read: a column for each of the scope's Fields, of that field's kind.
type Batch struct {
	// Text holds the bytes of all spans. Evaluating adds computed text to its Extra, which the caller empties.
	Text    *lex.Text
	Columns []Column
}

// A Column holds values of one kind, by row. Only the rows that were asked for are filled.
type Column struct {
	// Spans holds Text. Empty text is no value.
	Spans []lex.Span
	// Numbers holds a Number, Time or Duration for each row that is Known.
	Numbers []decimal.Number
	Known   []bool
	// Truths holds a Condition.
	Truths []bool

	// Stamps may stand beside a field's Spans, if its format has already dated them.
	// It holds Unix times, or for a row that it does not date, less than Undated.
	Stamps []int64
}

// Undated is earlier than any time stamp.
const Undated = -1 << 62

// Resize makes room for n rows of a kind. It keeps the rows that there were.
func (c *Column) Resize(kind Kind, n int) {
	switch kind {
	case Text:
		c.Spans = resize(c.Spans, n)
	case Condition:
		c.Truths = resize(c.Truths, n)
	default:
		c.Numbers = resize(c.Numbers, n)
		c.Known = resize(c.Known, n)
	}
}

func resize[T any](s []T, n int) []T { return scan.Reserve(s, n-len(s))[:n] }

// copyRows sets each of some rows to the row of another column that is beside it in fromRows.
func (c *Column) copyRows(kind Kind, rows []uint32, from *Column, fromRows []uint32) {
	switch kind {
	case Text:
		scatter(c.Spans, rows, from.Spans, fromRows)
	case Condition:
		scatter(c.Truths, rows, from.Truths, fromRows)
	default:
		scatter(c.Numbers, rows, from.Numbers, fromRows)
		scatter(c.Known, rows, from.Known, fromRows)
	}
}

func scatter[T any](to []T, rows []uint32, from []T, fromRows []uint32) {
	for i, row := range rows {
		to[row] = from[fromRows[i]]
	}
}

// appendText appends the value of a row that is not Text, as a key has it. No value is no text.
func (c *Column) appendText(dst []byte, kind Kind, row uint32, zone *time.Location) []byte {
	switch {
	case kind == Condition:
		return strconv.AppendBool(dst, c.Truths[row])
	case !c.Known[row]:
		return dst
	case kind == Time:
		return timeIn(c.Numbers[row], zone).AppendFormat(dst, time.RFC3339)
	case kind == Duration:
		return append(c.Numbers[row].AppendText(dst), 's')
	}
	return c.Numbers[row].AppendText(dst)
}

func timeIn(unix decimal.Number, zone *time.Location) time.Time {
	seconds, _ := unix.Int64()
	return time.Unix(seconds, 0).In(zone)
}
