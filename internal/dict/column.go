package dict

import (
	"tally/internal/lex"
	"tally/internal/scan"
)

// A Column is a value for each of some rows: a span of their text or, if there is a Book, a code in that.
type Column struct {
	Spans []lex.Span
	Codes []uint32
	Book  *Codebook
}

// A Codebook lists values by number. It only grows, so whoever has seen a code of it before need not read that value again.
type Codebook struct {
	Text    lex.Text
	Spans   []lex.Span // by code
	Longest uint32     // no value has more bytes
}

// Len returns how many rows there are.
func (c *Column) Len() int {
	if c.Book != nil {
		return len(c.Codes)
	}
	return len(c.Spans)
}

// Value returns a row's value.
func (c *Column) Value(text *lex.Text, row int) []byte {
	if c.Book != nil {
		return c.Book.Text.Bytes(c.Book.Spans[c.Codes[row]])
	}
	return text.Bytes(c.Spans[row])
}

// A decoder holds a table's id for each code that it has met in one book.
type decoder struct {
	book *Codebook
	ids  []uint32 // by code, or 0

	rows, found []uint32 // of the codes in one call that are new
	spans       []lex.Span
}

// AddColumn is Add for a column.
func (t *Table) AddColumn(text *lex.Text, c Column) []uint32 {
	if c.Book == nil {
		return t.Add(text, c.Spans)
	}
	d := &t.decoder
	if d.book != c.Book {
		d.book, d.ids = c.Book, d.ids[:0]
	}
	more := len(c.Book.Spans) - len(d.ids)
	d.ids = append(scan.Reserve(d.ids, more), make([]uint32, more)...)
	scan.Prefetch(d.ids, c.Codes)
	d.found = scan.Resize(d.found, len(c.Codes))
	d.rows = decode(d.found, scan.Resize(d.rows, len(c.Codes)), c.Codes, d.ids)
	d.spans = d.spans[:0]
	for _, row := range d.rows {
		d.spans = append(d.spans, c.Book.Spans[c.Codes[row]])
	}
	for i, id := range t.Add(&c.Book.Text, d.spans) {
		row := d.rows[i]
		d.found[row], d.ids[c.Codes[row]] = id, id
	}
	t.Prefetch(d.found) // as Add has done for its own
	return d.found
}

// decode sets the id of each code, and lists in unknown the rows that have none yet.
//
//go:noinline
func decode(found, unknown, codes, ids []uint32) []uint32 {
	found = found[:len(codes)]
	n := 0
	for row, code := range codes {
		id := ids[code]
		found[row], unknown[n] = id, uint32(row)
		n += lex.One(id == 0)
	}
	return unknown[:n]
}
