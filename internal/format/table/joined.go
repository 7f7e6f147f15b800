package table

import (
	"bytes"
	"fmt"
	"iter"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
)

// Files that were joined, as by cat, have a header each. One with the job's columns in the same places
// is left out. Under any other the rows would be misread, so the source is refused if the sample
// has one. Past the sample it is rejected as parse.SecondHeader, which fails the run.

// countKnown returns how many cells are different names of a header. It is 0 if another cell is a number or a date.
func countKnown(header, cells []string) (known int) {
	unseen := slices.Clone(header)
	for _, cell := range cells {
		if i := lex.IndexOfName(unseen, cell); i >= 0 && cell != "" {
			unseen[i] = ""
			known++
		} else if isQuantity([]byte(cell)) {
			return 0
		}
	}
	return known
}

// isLikeHeader reports whether most cells are names of a header.
func isLikeHeader(header, cells []string) bool {
	known := countKnown(header, cells)
	return known >= 2 && 2*known > min(len(header), len(cells))
}

// movesColumns reports whether a second header has another name than the first for one of some columns.
func movesColumns(first, second []string, columns []int) bool {
	return slices.ContainsFunc(columns, func(c int) bool {
		return c >= min(len(first), len(second)) || c >= 0 && !lex.SameName(first[c], second[c])
	})
}

// findOtherHeaders looks for a second header in the sample, and gives the dialect the names by which the reader knows a later one.
func (s *sniffer) findOtherHeaders() error {
	if s.header.filled < 2 || s.hasRowNames {
		return nil
	}
	header := s.names(s.header)
	for _, column := range s.Columns {
		for r := range s.rowsWith(column) {
			names := s.names(r)
			if parse.IsAmong(s.Text(r.line), s.Headings) || !isLikeHeader(header, names) && !s.startsTable(r, header) {
				continue
			}
			if movesColumns(header, names, s.Columns) {
				return fmt.Errorf("line %d is a second header, with other columns than the first: give each table as a file of its own", s.lineNumber(r))
			}
			s.AddHeading(r.line)
		}
	}
	const room = 1 << 10 // bounds a dialect's size
	size := 0
	for _, name := range header {
		if size += len(name) + 1; size <= room {
			s.Header = append(s.Header, name)
		}
	}
	return nil
}

// rowsWith yields the first few of the sample's records that have a cell which ends in a column's name.
func (s *sniffer) rowsWith(column int) iter.Seq[row] {
	const few = 16
	return func(yield func(row) bool) {
		q, name := quotingOf(&s.Dialect), s.cell(s.header, column)
		for at, found := int(s.Body), 0; found < few && len(name) > 0; {
			n := bytes.Index(s.Data[at:], name)
			if n < 0 {
				return
			}
			if at += n + len(name); q.fieldEnd(s.Data, at) == ordinary && s.Data[at] != q.quote {
				continue
			}
			found++
			start := lex.AfterLast(s.Data[:at], s.Newline)
			at = s.AfterLine(at)
			if rows := s.rowsOf(q, s.Data[:at], start); len(rows) == 1 && !yield(rows[0]) {
				return
			}
		}
	}
}

// startsTable reports whether a row follows a blank line, has no number, and names a field that the job reads as a number.
func (s *sniffer) startsTable(r row, header []string) bool {
	above, names := s.Data[:lex.AfterLast(s.Data[:r.line.Start], s.Newline)], s.names(r)
	isSetOff := len(above) > 0 && parse.IsBlank(above[lex.AfterLast(above[:len(above)-1], s.Newline):], s.Delimiter)
	return isSetOff && len(names) > 1 && countKnown(header, names) > 0 && slices.ContainsFunc(names, func(name string) bool {
		field := lex.IndexOfName(s.Plan.Fields, name)
		return field >= 0 && s.Plan.IsNumeric(field)
	})
}

// A lateHeaders takes the headers that start with one of the first header's names out of a batch.
type lateHeaders struct {
	layout *parse.Layout
	starts startSet
	cells  []parse.Span
}

// newLateHeaders returns nil if a table has no header.
func newLateHeaders(l *parse.Layout) *lateHeaders {
	if len(l.Header) < 2 {
		return nil
	}
	h := &lateHeaders{layout: l}
	for _, name := range l.Header {
		if name == "" || lex.IsDigit(name[0]) { // many rows would start as it does
			continue
		}
		h.starts.add(`"` + name + `"`)
		if len(name) > 1 {
			h.starts.add(name + string(l.Delimiter))
			continue
		}
		for _, next := range l.Header {
			h.starts.add(name + string(l.Delimiter) + next + string(l.Delimiter))
		}
	}
	return h
}

// sift returns the rows that are no headers.
func (h *lateHeaders) sift(b *parse.Batch, rows []parse.Span, fields *splitter) []parse.Span {
	for i := h.starts.find(b.Data, rows, 0); i < len(rows); i = h.starts.find(b.Data, rows, i) {
		names := h.namesIn(&b.Text, rows[i], fields)
		if names == nil || !isLikeHeader(h.layout.Header, names) {
			i++
			continue
		}
		if movesColumns(h.layout.Header, names, h.layout.Columns) {
			b.Reject(rows[i], parse.SecondHeader)
		}
		rows = slices.Delete(rows, i, i+1)
	}
	return rows
}

// namesIn returns a row's cells, or nil unless the first is one of the header's names.
func (h *lateHeaders) namesIn(t *parse.Text, row parse.Span, fields *splitter) (names []string) {
	first := lex.View(bytes.Trim(t.Data[row.Start:min(fields.ends.Next(int(row.Start)), int(row.End))], `" `))
	if !slices.ContainsFunc(h.layout.Header, func(name string) bool { return len(name) == len(first) && lex.SameName(name, first) }) {
		return nil
	}
	h.cells = fields.appendCells(h.cells[:0], t, row)
	for _, cell := range h.cells {
		names = append(names, lex.View(bytes.TrimSpace(t.Bytes(cell))))
	}
	return names
}
