package table

import (
	"bytes"
	"fmt"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/number"
)

// A sheet may have another table under the job's, such as a summary of it. Its rows must not count as the first one's.

// refuseStackedTable looks for such a table in the sample and at the source's end, given the first rows.
func (s *sniffer) refuseStackedTable(rows []row) error {
	if s.header.filled < 2 {
		return nil
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return int64(r.line.Start) < s.Body })
	quote := []byte{quotingOf(&s.Dialect).quote}
	// Neither the body's start nor the source's end is inside quotes, so the quotes up to there tell a row from a line of a cell.
	body, foot := s.Data[s.Body:], s.Foot()
	header := s.stackedHeader(body, rows, func(at int) bool { return bytes.Count(body[:at], quote)%2 == 0 })
	if header == nil && !s.Sample.Whole {
		header = s.stackedHeader(foot, rows, func(at int) bool { return bytes.Count(foot[at:], quote)%2 == 0 })
	}
	if header == nil {
		return nil
	}
	return fmt.Errorf("another table starts under a blank row, with the header %s: give each table as a file or a sheet of its own", lex.Quote(header))
}

// stackedHeader returns the first line that heads another table, and has a blank row above it or above its title.
func (s *sniffer) stackedHeader(text []byte, rows []row, startsRow func(at int) bool) []byte {
	isSetOff := false
	for at := 0; at < len(text); {
		line, rest := s.cutLine(text[at:])
		switch {
		case parse.IsBlank(line, s.Delimiter):
			isSetOff = true
		case isSetOff && !s.isTitle(line):
			isSetOff = false
			if s.headsAnotherTable(line, rest, rows) && startsRow(at) {
				return line
			}
		}
		at = len(text) - len(rest)
	}
	return nil
}

func (s *sniffer) cutLine(text []byte) (line, rest []byte) {
	line, rest, _ = bytes.Cut(text, []byte{s.Newline})
	return bytes.TrimSuffix(line, []byte("\r")), rest
}

// isTitle reports whether a line has only a first cell.
func (s *sniffer) isTitle(line []byte) bool {
	return bytes.IndexByte(bytes.TrimRight(line, " "+string(s.Delimiter)), s.Delimiter) < 0
}

// headsAnotherTable reports whether a line is a header that the job cannot use. It has words above numbers.
// So has a record with one bad value, and it takes one more sign: a second such word, a name of
// the first header, or a number under it in a column that has none in the first table.
func (s *sniffer) headsAnotherTable(line, under []byte, rows []row) bool {
	first, rest := s.cutLine(under)
	if parse.IsBlank(first, s.Delimiter) {
		return false
	}
	second, _ := s.cutLine(rest)
	hasQuantity := func(line []byte, column int) bool {
		cells := cellsOfLine(&s.Dialect, line)
		return column < len(cells) && isQuantity([]byte(cells[column]))
	}
	var words []string
	hasSign := false
	for column, name := range cellsOfLine(&s.Dialect, line) {
		switch {
		case name == "" || isYear(name):
		case isQuantity([]byte(name)) || isMissing(name):
			return false
		case hasQuantity(first, column) && (hasQuantity(second, column) || parse.IsBlank(second, s.Delimiter)):
			hasSign = hasSign || len(words) > 0 && !slices.Contains(words, name) || s.holdsOnlyText(rows, column)
			words = append(words, name)
		}
		hasSign = hasSign || name != "" && lex.IndexOfName(s.names(s.header), name) >= 0
	}
	return len(words) > 0 && hasSign && !s.isLaterHeader(line)
}

// holdsOnlyText reports whether a column starts with several values, none of them a number or a date.
func (s *sniffer) holdsOnlyText(rows []row, column int) bool {
	texts := 0
	for i, r := range rows {
		if i > 0 && s.AfterLine(int(rows[i-1].line.End)) < int(r.line.Start) { // the table may end at this gap
			break
		}
		if cell := s.cell(r, column); isQuantity(cell) {
			return false
		} else if !number.IsMissing(cell) {
			texts++
		}
	}
	return texts > 1
}

// isLaterHeader reports whether a line is the header of a joined file, under which the job's columns are found again.
func (s *sniffer) isLaterHeader(line []byte) bool {
	h := newHeaderFinder(&s.Layout)
	return parse.IsAmong(parse.TrimMarks(line), s.Headings) || h != nil && h.headerAt(line, parse.SpanOf(0, len(line))) != nil
}
