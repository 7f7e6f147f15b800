package table

import (
	"fmt"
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
			return parse.Unproven(fmt.Errorf("there is no column %d, since rows have at most %d: check --format and --delimiter", column+1, width))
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
