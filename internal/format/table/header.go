package table

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/number"
)

// countNames returns how many of the job's fields a row names. A small number is
// no evidence, since any row may hold one.
func (s *sniffer) countNames(r row) int {
	const smallNumbers = 100
	count := 0
	for _, field := range s.Plan.Fields {
		if !parse.IsName(field, max(len(r.cells), smallNumbers)) {
			continue
		}
		for column := range r.filled {
			cell := s.cell(r, column)
			if lex.SameName(lex.View(cell), field) || column == 0 && lex.HasPrefix(cell, "#") && s.isMarkedName(r, field) {
				count++
				break
			}
		}
	}
	return count
}

// isMarkedName reports whether a field is the first name of a header such as "#id,name". In a later row that is a hashtag.
func (s *sniffer) isMarkedName(r row, field string) bool {
	return int(r.line.Start) <= max(s.start, int(s.Head[0].Start)) && len(r.cells) > 1 && lex.SameName(lex.View(withoutMark(s.cell(r, 0))), field)
}

// sniffHeader finds the header among a table's first rows, and places the job's
// fields. Only if mayInfer does text above numbers make a header.
func (s *sniffer) sniffHeader(rows []row, mayInfer bool) error {
	usual := usualWidth(rows)
	// Rows that are narrower than most are titles, if a header follows them.
	firstFull := slices.IndexFunc(rows, func(r row) bool { return r.filled >= usual })
	header := -1
	if !s.Options.NoHeader && len(rows) > 0 {
		header = s.namingRow(rows, firstFull, usual)
		if header < 0 && (mayInfer || s.Options.Header) {
			header = s.rowAboveNumbers(rows, firstFull)
		}
		if header < 0 && s.Options.Header {
			header = s.firstNames(rows, firstFull)
		}
	}
	if header < 0 {
		if mayInfer && !s.Options.NoHeader && usual > 1 {
			s.skipTitles(rows)
		}
		return s.placeFields(nil, rows, firstFull)
	}

	s.header = rows[header]
	names := s.names(s.header)
	for _, title := range rows[:header] {
		if title.filled < s.header.filled && hasNames(parse.TrimMarks(s.Text(title.line)), names) {
			return fmt.Errorf("lines %d and %d are one header with two delimiters: give each table as a file of its own", s.lineNumber(title), s.lineNumber(s.header))
		}
	}
	if header > 0 {
		s.Note("the header is line %d, and what is above it is left out", s.lineNumber(s.header))
	}
	if !s.Options.Header && s.countNames(rows[header]) == 0 {
		s.Note("%s is taken as the header (--no-header counts it)", lex.Quote(s.Text(rows[header].line)))
	}
	last := header
	if last+1 < len(rows) && isRule(s.Text(rows[last+1].line), s.Delimiter) {
		last++
	}
	if last+2 < len(rows) && lex.ContainsAny(s.Text(rows[last+2].line), `{""ImportId"":`) {
		last += 2 // Qualtrics has its questions and their ids under the names
	}
	for ; last+2 < len(rows) && s.continuesHeader(rows[last+1], rows[last+2:]); last++ {
		s.Note("%s is taken as a part of the header", lex.Quote(s.Text(rows[last+1].line)))
	}
	s.leaveOut(rows[:last+1])
	names, doubt := s.alignNames(names, rows[header], rows[last+1:])
	if s.Delimiter != 0 {
		s.Width = max(len(names), len(rows[header].cells))
	}
	return cmp.Or(s.placeFields(names, rows, header), doubt)
}

// firstNames returns the header that --header promises: the first full row, or a narrower
// one right above it that is not padded with empty cells as a sheet's title is.
func (s *sniffer) firstNames(rows []row, firstFull int) int {
	for i, r := range rows[:firstFull] {
		isAdjacent := s.AfterLine(int(r.line.End)) == int(rows[i+1].line.Start)
		if r.filled == len(r.cells) && isAdjacent && (r.filled > 2 || r.filled == 2 && rows[firstFull].filled == 3) {
			return i
		}
	}
	return firstFull
}

// leaveOut starts the body after some first rows, and leaves them out wherever they recur.
func (s *sniffer) leaveOut(rows []row) {
	for _, r := range slices.Backward(rows) {
		s.AddHeading(r.line)
	}
	s.Body = int64(s.AfterLine(int(rows[len(rows)-1].line.End)))
}

// skipTitles leaves out the lone phrases above a table that has no header, if
// they are marked as comments or a blank row sets them off.
func (s *sniffer) skipTitles(rows []row) {
	first := slices.IndexFunc(rows, func(r row) bool { return r.filled > 1 })
	if first <= 0 || rows[first].filled < 3 {
		return
	}
	titles := rows[:first]
	setOff := s.AfterLine(int(titles[first-1].line.End)) < int(rows[first].line.Start)
	for _, r := range titles {
		if text := s.cell(r, 0); r.filled != 1 || !lex.ContainsAny(text, " ") || !setOff && text[0] != '#' {
			return
		}
	}
	s.Note("%s is taken as a title (--no-header counts it)", lex.Quote(s.cell(titles[0], 0)))
	s.leaveOut(titles)
}

// namingRow returns the row that names most of the job's fields, or -1. A job that
// can do without a header looks no further than the first full row.
func (s *sniffer) namingRow(rows []row, firstFull, usual int) int {
	if !s.NeedsHeader(len(rows[firstFull].cells)) {
		rows = rows[:firstFull+1]
	}
	best, most := -1, 0
	for i, r := range rows {
		n := s.countNames(r)
		if n > most && i > firstFull && s.isData(r, rows[i+1:]) {
			continue
		}
		// A title may hold a name too, but it is narrower than the header.
		if n > most || n == most && n > 0 && i <= firstFull && 2*rows[best].filled <= usual {
			best, most = i, n
		}
	}
	return best
}

// isData reports whether a late row that holds a field's name is a record with
// that value: it has numbers, or later rows that are not copies of it hold the name too.
func (s *sniffer) isData(r row, later []row) bool {
	for column := range r.filled {
		if cell := s.cell(r, column); isQuantity(cell) && !parse.IsYear(cell) {
			return true
		}
	}
	return slices.ContainsFunc(later, func(other row) bool {
		return s.countNames(other) >= s.countNames(r) && !bytes.Equal(s.Text(other.line), s.Text(r.line))
	})
}

// rowAboveNumbers returns the first full row, or a narrower one before it, if
// it has text in columns where later rows have numbers or dates. Else -1.
func (s *sniffer) rowAboveNumbers(rows []row, firstFull int) int {
	for i := firstFull; i >= 0; i-- {
		// A narrow row could be a title, so it takes more.
		least := 1 + lex.One(i < firstFull-1 || 2*rows[i].filled <= rows[firstFull].filled)
		if s.isAboveNumbers(rows[i], rows[i+1:], least) {
			return i
		}
	}
	return -1
}

// isAboveNumbers tells a header from a first row with one bad value among its numbers.
func (s *sniffer) isAboveNumbers(first row, later []row, leastNames int) bool {
	names, numbers := 0, 0
	for column := range first.filled {
		switch cell := s.cell(first, column); {
		case number.IsAbsent(cell) || parse.IsYear(cell):
		case isQuantity(cell):
			numbers++
		case s.holdsQuantities(later, column, cell):
			names++
		}
	}
	return names >= leastNames && names >= numbers
}

// holdsQuantities reports whether a column has numbers or dates, but for a rare stray.
func (s *sniffer) holdsQuantities(rows []row, column int, name []byte) bool {
	quantities, strays := 0, 0
	for _, r := range rows {
		switch cell := s.cell(r, column); {
		case number.IsAbsent(cell) || bytes.Equal(cell, name):
		case isQuantity(cell):
			quantities++
		case 4*(strays+1) > len(rows):
			return false
		default:
			strays++
		}
	}
	return quantities > 0 && quantities >= 3*strays
}
