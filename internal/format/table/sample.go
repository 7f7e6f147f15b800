package table

import (
	"bytes"
	"iter"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/number"
	"tally/internal/stamp"
)

// The sniffer sees a sample as its first rows, split as the reader would split them.

const fewRows, manyCells = 12, 256

// areEnough reports whether some first rows tell what a table is like. Of a wide one, fewer do.
func areEnough(rows, cells int) bool {
	return rows == parse.HeadLines || rows >= fewRows && cells > manyCells
}

// A row is one of the first of a table.
type row struct {
	line   parse.Span
	cells  []parse.Span // in the sniffer's cells
	filled int          // the number of cells up to the last that is not empty
}

func (s *sniffer) newRow(line parse.Span, cells []parse.Span) row {
	r := row{line: line, cells: cells, filled: len(cells)}
	for r.filled > 0 && len(s.cell(r, r.filled-1)) == 0 {
		r.filled--
	}
	return r
}

func (s *sniffer) cell(r row, column int) []byte {
	if column < 0 || column >= len(r.cells) {
		return nil
	}
	return bytes.TrimSpace(s.cells.Bytes(r.cells[column]))
}

func (s *sniffer) lineNumber(r row) int {
	return 1 + bytes.Count(s.Data[:r.line.Start], []byte{s.Newline})
}

// commonest returns the commonest size of a row, the larger of equals, and how many have it.
func commonest(rows []row, size func(row) int) (usual, count int) {
	counts := map[int]int{}
	for _, r := range rows {
		n := size(r)
		counts[n]++
		if counts[n] > count || counts[n] == count && n > usual {
			usual, count = n, counts[n]
		}
	}
	return usual, count
}

// usualWidth leaves lone cells out of account unless most rows are such,
// since in a ragged table titles could outvote any one width.
func usualWidth(rows []row) int {
	if wide := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.filled < 2 }); 2*len(wide) >= len(rows) {
		rows = wide
	}
	usual, _ := commonest(rows, func(r row) int { return r.filled })
	return usual
}

// quotingWith returns the quoting so far under a delimiter, while the table's width is not known.
func (s *sniffer) quotingWith(delimiter byte) quoting {
	q := quotingOf(&s.Dialect)
	q.delimiter, q.width = delimiter, 0
	return q
}

// delimitedRows returns the sample's first rows under a delimiter, after any comments.
func (s *sniffer) delimitedRows(delimiter byte) []row {
	return s.firstRows(s.quotingWith(delimiter))
}

// firstRows is rowsOf for the sample after any comments. Most questions are asked under one quoting, so it keeps the last answer.
func (s *sniffer) firstRows(q quoting) []row {
	key := q
	if bytes.IndexByte(s.Data, q.quote) < 0 && bytes.IndexByte(s.Data, '#') < 0 && s.mark == "" {
		key.width = 0 // it matters only to stray quotes and comments
	}
	key.quotesFields = key.quotesFields && key.width > 0
	if s.rows == nil || key != s.rowsQuoting {
		s.rows, s.rowsQuoting = s.rowsOf(q, s.Data, s.start), key
	}
	return s.rows
}

// rowsOf returns enough rows from data[start] on to tell a table by, without the comments between them.
func (s *sniffer) rowsOf(q quoting, data []byte, start int) []row {
	rows := make([]row, 0, parse.HeadLines)
	cells := 0
	for r := range s.eachRow(q, data, start) {
		rows = append(rows, r)
		if cells += len(r.cells); areEnough(len(rows), cells) {
			break
		}
	}
	return rows
}

// eachRow splits part of the sample as the reader would. It takes ever larger pieces, since most callers stop early.
func (s *sniffer) eachRow(q quoting, data []byte, start int) iter.Seq[row] {
	l := parse.Layout{Dialect: parse.Dialect{Newline: s.Newline, Delimiter: q.delimiter, Width: q.width, Comment: s.Comment}, Syntax: s.Syntax}
	return func(yield func(row) bool) {
		fields := splitter{quoting: q}
		cells := make([]parse.Span, 0, manyCells)
		for at, size := start, 4<<10; at < len(data); size *= 4 {
			piece := data
			if at+size < len(data) {
				piece = data[:at+q.cut(data[at:at+size])]
			}
			breaks := fields.splitAlone(piece, at)
			for at < len(piece) {
				end := breaks.Next(at)
				line, isRecord := l.Tidy(piece, parse.WithoutReturn(piece, at, end))
				isRow := isRecord && (at == start || !isComment(&l.Dialect, s.Text(line)))
				if first := len(cells); isRow {
					if cells = fields.appendCells(cells, &s.cells, line); !yield(s.newRow(line, cells[first:])) {
						return
					}
				}
				at = end + 1
			}
		}
	}
}

// cellsOf yields the cells of those of some rows that are records.
func (s *sniffer) cellsOf(rows []row) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, r := range rows {
			for column := range r.filled {
				if int64(r.line.Start) >= s.Body && !yield(s.cell(r, column)) {
					return
				}
			}
		}
	}
}

// hasNumbers reports whether one of some records has a number.
func (s *sniffer) hasNumbers(rows []row) bool {
	for cell := range s.cellsOf(rows) {
		if slices.ContainsFunc(cell, lex.IsDigit) && number.Is(cell) {
			return true
		}
	}
	return false
}

func isQuantity(cell []byte) bool {
	if bytes.IndexFunc(cell, func(r rune) bool { return '0' <= r && r <= '9' }) < 0 {
		return false
	}
	if number.Is(cell) {
		return true
	}
	var date stamp.Stamp
	return date.Scan(cell) == len(cell)
}
