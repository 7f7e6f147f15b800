package table

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strings"

	"tally/internal/format/parse"
	"tally/internal/lex"
)

func (s *sniffer) names(r row) []string {
	names := make([]string, r.filled)
	for column := range names {
		names[column] = string(s.cell(r, column))
	}
	return names
}

// placeFields finds each field's column: by the header, by --columns, or by its
// number. The row at first is the header, or the one to show for lack of it.
func (s *sniffer) placeFields(header []string, rows []row, first int) error {
	width := 0
	for _, r := range rows {
		width = max(width, len(r.cells))
	}
	s.ListNames = func() []string { return slices.Concat(header, s.Plan.Columns) }
	s.Columns = make([]int, len(s.Plan.Fields))
	for i, field := range s.Plan.Fields {
		column, err := columnNamed(header, field)
		if err != nil {
			return err
		}
		if column < 0 {
			if column = lex.IndexOfName(s.Plan.Columns, field); column >= 0 && column < len(header) {
				s.Note("the header has no %s, so column %d is used: %s", lex.Quote(field), column+1, lex.Quote(header[column]))
			}
		}
		if column < 0 {
			column = lex.Position(field)
		}
		s.Columns[i] = column
	}
	if len(rows) == 0 {
		return nil
	}
	for i, column := range s.Columns {
		switch field := s.Plan.Fields[i]; {
		case header != nil && (column < 0 || column >= width):
			return parse.NoField(field, s.names(rows[first]), "there is no column %s; the header has %s")
		case column < 0:
			err := parse.NoField(field, s.names(rows[first]),
				"there is no column %s; the first row has %s. If that is no header, name the columns with --columns or give their numbers")
			if width <= 1 && len(rows) < 4 || !s.HasWholeLine() {
				return parse.TooFewLines(err) // they may be titles
			}
			return err
		case column >= width && s.Plan.MinColumns <= column && !s.Finds(i):
			return parse.TooFewLines(parse.OtherKind(fmt.Errorf("there is no column %d, since rows have at most %d: check --format and --delimiter", column+1, width)))
		}
	}
	return nil
}

// columnNamed returns the one column of that name, or -1.
func columnNamed(header []string, field string) (int, error) {
	column := lex.IndexOfName(header, field)
	if column < 0 {
		return lex.One(len(header) > 1 && lex.SameName(string(withoutMark([]byte(header[0]))), field)) - 1, nil
	}
	for other := column + 1; other < len(header); other++ {
		if header[other] == header[column] || header[column] != field && lex.SameName(header[other], field) {
			return 0, fmt.Errorf("columns %d and %d are both named %s: give the number of the one that you mean", column+1, other+1, lex.Quote(field))
		}
	}
	return column, nil
}

// alignNames moves a header one column on if the rows start with names of their own, as R writes them.
func (s *sniffer) alignNames(names []string, header row, rows []row) ([]string, error) {
	isQuoted := s.Text(header.line)[0] == quotingOf(&s.Dialect).quote
	if len(rows) == 0 || len(rows) == 1 && !isQuoted || len(names) < len(header.cells) {
		return names, nil
	}
	// Between spaces, the surplus may be a value of two words. It is not if it is a number, or the header leaves room for names.
	if first := rows[0]; s.Delimiter == 0 && !isQuoted && !isQuantity(s.cell(first, len(names))) {
		isIndented := header.cells[0].Start > header.line.Start
		if !isIndented || header.cells[0].End-header.line.Start <= first.cells[0].End-first.line.Start {
			return names, nil
		}
	}
	seen, hasLast := map[string]bool{}, false
	for _, r := range rows {
		name := string(s.cell(r, 0))
		if len(r.cells) != len(names)+1 || name == "" || seen[name] || s.hasPunctuation(r, len(names)) {
			return names, nil
		}
		seen[name] = true
		hasLast = hasLast || r.filled == len(r.cells)
	}
	// A job that knows the first column's name knows that the header lacks its last.
	if !hasLast || len(s.Plan.Columns) > 0 && lex.SameName(s.Plan.Columns[0], names[0]) {
		return names, nil
	}
	if first := strings.ToLower(names[0]); !isQuoted && (first == "id" || strings.HasSuffix(first, "_id")) {
		if !s.NeedsHeader(len(names) + 1) {
			return names, nil
		}
		return names, parse.TooFewLines(fmt.Errorf("the header has %d names and the rows have %d columns, so the first or the last has no name: give the columns' numbers",
			len(names), len(names)+1))
	}
	s.hasRowNames = true
	s.Note("the header is one name short, so the first column is taken as the rows' names")
	return slices.Insert(names, 0, ""), nil
}

// findOtherHeaders looks in the sample for the header of a second table. It is left out
// if it has the job's columns in the same places. Otherwise the rows under it would be misread.
func (s *sniffer) findOtherHeaders() error {
	if s.header.filled < 2 || s.hasRowNames {
		return nil
	}
	for _, column := range s.Columns {
		if column < 0 {
			continue
		}
		for r := range s.rowsWith(s.cell(s.header, column)) {
			if parse.IsAmong(s.Text(r.line), s.Headings) || !s.isLikeHeader(r) {
				continue
			}
			if slices.ContainsFunc(s.Columns, func(c int) bool { return c >= 0 && !bytes.EqualFold(s.cell(r, c), s.cell(s.header, c)) }) {
				return fmt.Errorf("line %d is a second header, with other columns than the first: give each table as a file of its own",
					1+bytes.Count(s.Data[:r.line.Start], []byte{s.Newline}))
			}
			s.AddHeading(r.line)
		}
	}
	return nil
}

// rowsWith yields the first few of the sample's records that have a cell which ends in some text.
func (s *sniffer) rowsWith(text []byte) iter.Seq[row] {
	const few = 16
	return func(yield func(row) bool) {
		q := quotingOf(&s.Dialect)
		for at, found := int(s.Body), 0; found < few && len(text) > 0; {
			n := bytes.Index(s.Data[at:], text)
			if n < 0 {
				return
			}
			if at += n + len(text); q.fieldEnd(s.Data, at) == ordinary && s.Data[at] != q.quote {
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

// isLikeHeader reports whether a row has no number, and most of its cells are different names of the header.
// After a blank line, the name of one column of numbers is enough.
func (s *sniffer) isLikeHeader(r row) bool {
	unseen, known := s.names(s.header), 0
	for column := range r.filled {
		if i := lex.IndexOfName(unseen, string(s.cell(r, column))); i >= 0 && unseen[i] != "" {
			unseen = slices.Delete(unseen, i, i+1)
			known++
		} else if isQuantity(s.cell(r, column)) {
			return false
		}
	}
	above := s.Data[:lex.AfterLast(s.Data[:r.line.Start], s.Newline)]
	isSetOff := len(above) > 0 && parse.IsBlank(above[lex.AfterLast(above[:len(above)-1], s.Newline):], s.Delimiter)
	return known >= 2 && 2*known > r.filled || known == 1 && r.filled > 1 && isSetOff && s.namesAmount(r)
}

// namesAmount reports whether a row has the name of a field that the job reads as a number.
func (s *sniffer) namesAmount(r row) bool {
	for field, name := range s.Plan.Fields {
		if s.Plan.IsNumeric(field) && lex.IndexOfName(s.names(r), name) >= 0 {
			return true
		}
	}
	return false
}
