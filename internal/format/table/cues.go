package table

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/scan"
)

// settleCues gives the dialect the names by which a later header is known. It refuses a source whose sample has one that the job cannot use.
func (s *sniffer) settleCues(rows []row) error {
	if s.header.filled < 2 || s.hasRowNames || len(s.Columns) == 0 || slices.Min(s.Columns) < 0 || s.Plan.Multiline != "" {
		return nil
	}
	header := s.names(s.header)
	const room = 1 << 10 // bounds a dialect's size
	size := 0
	for _, name := range header {
		if size += len(name) + 1; size <= room {
			s.Header = append(s.Header, asName([]byte(name)))
		}
	}
	for _, column := range s.Columns {
		s.ColumnNames = append(s.ColumnNames, asName(s.cell(s.header, column)))
	}
	s.Cues = s.chooseCues()
	if len(s.Cues) == 0 {
		return nil
	}
	h, body := newHeaderFinder(&s.Layout), s.Data[s.Body:]
	later := slices.Collect(h.headersIn(body))
	if !s.hasNumbers(rows) && s.areValues(h, rows, later) {
		s.Header, s.ColumnNames, s.Cues = nil, nil, nil
		return nil
	}
	isNoted := false
	for _, header := range later {
		p := s.PlacingOf(h.contextOf(header))
		if slices.Equal(p.Columns, s.Columns) {
			continue
		}
		line := 1 + bytes.Count(s.Data[:int(s.Body)+int(header.line.Start)], []byte{s.Newline})
		if why := misfit(&s.Layout, p); why != "" {
			return fmt.Errorf("line %d is a second header, which %s", line, why)
		}
		if !isNoted {
			s.Note("line %d is a second header, and the rows under it are read by its names", line)
			isNoted = true
		}
	}
	return nil
}

// chooseCues returns a part of a name of the job's, which any header that it can use has, and one of the longest other name.
func (s *sniffer) chooseCues() (cues [][]byte) {
	own := s.ColumnNames[0]
	for field, name := range s.ColumnNames {
		if s.Plan.IsNumeric(field) {
			own = name
		}
	}
	other := ""
	for _, name := range s.Header {
		if len(name) > len(other) && name != own && !isQuantity([]byte(name)) {
			other = name
		}
	}
	for _, name := range []string{own, other} {
		if name != "" && !strings.ContainsAny(name, "\r\n\ufffd") {
			cues = append(cues, s.rarePart(name))
		}
	}
	return cues
}

// rarePart returns a cue for a name that the first records do not have, if there is one.
func (s *sniffer) rarePart(name string) []byte {
	const enough = 32 << 10
	cell, records := "\n"+name+"\n", s.Data[s.Body:]
	records = records[:min(len(records), enough)]
	twin := strings.Map(otherCase, cell)
	cueAt := func(start int) []byte {
		end := min(start+scan.NeedleSize, len(cell))
		if twin[start:end] == cell[start:end] {
			return []byte(cell[start:end])
		}
		return []byte(cell[start:end] + twin[start:end])
	}
	last := max(len(cell)-scan.NeedleSize, 0)
	for start := last; start >= 0; start-- {
		var needles scan.Needles
		cue := cueAt(start)
		setCue(&needles, 0, cue, s.Delimiter)
		if needles.Find(records, 0) == len(records) {
			return cue
		}
	}
	return cueAt(last)
}

// otherCase changes the case of a letter outside ASCII, if that keeps its length.
func otherCase(r rune) rune {
	other := unicode.ToUpper(r)
	if other == r {
		other = unicode.ToLower(r)
	}
	if r < utf8.RuneSelf || utf8.RuneLen(other) != utf8.RuneLen(r) {
		return r
	}
	return other
}

// setCue makes a needle of a cue, which is a few bytes of a name. A newline in it stands for the edge of a cell.
// Where they have letters outside ASCII, the same bytes of the name in its other case follow.
func setCue(needles *scan.Needles, needle int, cue []byte, delimiter byte) {
	var classes [scan.NeedleSize]string
	for at, c := range cue {
		switch i := at % len(classes); {
		case c == '\n':
			classes[i] += "\n\r\" " + usualDelimiters + string(cmp.Or(delimiter, '\t'))
		case lex.IsLetter(c):
			classes[i] += string([]byte{c, c ^ 0x20})
		default:
			classes[i] += string([]byte{c})
		}
	}
	needles.Set(needle, classes)
}

// areValues reports whether lines that read as headers are rather records, in a table whose names are also its values.
func (s *sniffer) areValues(h *headerFinder, rows []row, later []laterHeader) bool {
	for i := 1; i < len(later); i++ {
		isAdjacent := later[i].line.Start <= later[i-1].line.End+2
		if isAdjacent && !slices.Equal(later[i].names, later[i-1].names) && later[i-1].names != nil {
			return true
		}
	}
	return s.namesAmong(h, rows) > 1
}

// namesAmong returns how many of the header's names are the values of some records: the first rows, and the sample's lines that have a cue.
func (s *sniffer) namesAmong(h *headerFinder, rows []row) int {
	body := s.Data[s.Body:]
	lines := slices.Collect(h.cuedLines(body))
	for _, r := range rows {
		if int64(r.line.Start) >= s.Body {
			lines = append(lines, parse.SpanOf(int(r.line.Start)-int(s.Body), int(r.line.End)-int(s.Body)))
		}
	}
	found := map[string]bool{}
	for _, line := range lines {
		if h.headerAt(body, line) != nil {
			continue
		}
		for _, cell := range cellsOfLine(&s.Dialect, body[line.Start:line.End]) {
			if cell != "" && !lex.IsDigit(cell[0]) && slices.Contains(s.Header, cell) {
				found[cell] = true
			}
		}
	}
	return len(found)
}
