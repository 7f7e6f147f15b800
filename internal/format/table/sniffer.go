package table

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"tally/internal/format/parse"
	"tally/internal/format/totals"
)

// A sniffer looks at a sample as rows of cells.
type sniffer struct {
	*parse.Sniffer
	cells parse.Text // the sample, and the cells that had to be unquoted

	// The rows begin at start, after any comments. Those begin with mark.
	start       int
	mark        string
	lastComment parse.Span

	rows        []row // see firstRows
	rowsQuoting quoting

	header      row // empty if there is none
	hasRowNames bool
}

func newSniffer(core *parse.Sniffer) *sniffer {
	s := &sniffer{Sniffer: core, cells: parse.Text{Data: core.Data}}
	s.findComments()
	return s
}

func sniffDelimited(s *sniffer, usual byte) error {
	declared, start := s.separatorLine()
	if declared != 0 {
		s.start = start
		s.AddHeading(s.Head[0])
	}
	if s.Delimiter = cmp.Or(s.Options.Delimiter, declared); s.Delimiter == 0 {
		s.Delimiter = s.chooseDelimiter(usual)
	}
	if s.mark != "" {
		s.rows = nil // they have the comments between them
	}
	if s.Delimiter != usual && s.Options.Delimiter == 0 {
		s.Note("columns are separated by %s (--delimiter)", strconv.QuoteRune(rune(s.Delimiter)))
	}
	s.Comment = s.mark
	if s.Apostrophes = s.hasApostrophes(); s.Apostrophes {
		s.Note("fields are quoted with '")
	}
	if s.Escapes = s.hasEscapes(); s.Escapes {
		s.Note("a backslash escapes a quote, a delimiter or a line break")
	}
	s.Body = int64(s.start)
	s.Width, _ = commonest(s.delimitedRows(s.Delimiter), func(r row) int { return len(r.cells) })
	s.QuotesFields = s.Delimiter != '\t' && s.quotesFields()
	q := quotingOf(&s.Dialect)
	rows := s.withCommentedHeader(q, s.firstRows(q))
	if err := s.sniffHeader(rows, true); err != nil {
		return err
	}
	if s.Delimiter != usual && s.Options.Delimiter == 0 && s.isAnotherTable(rows) {
		return parse.OtherKind(fmt.Errorf("this is not the job's table: it has no header, more than its %d columns, %s between them and numbers for the key. If it is, give --delimiter",
			len(s.Plan.Columns), strconv.QuoteRune(rune(s.Delimiter))))
	}
	s.settleEvenness(rows)
	if err := s.settleCues(rows); err != nil {
		return err
	}
	if err := s.refuseStackedTable(rows); err != nil {
		return err
	}
	err := s.findTotals(rows)
	s.findFootnotes()
	s.findClosingLines()
	return err
}

// isAnotherTable reports whether rows with no header fit the job's --columns in nothing but being wide enough.
func (s *sniffer) isAnotherTable(rows []row) bool {
	return s.Body == 0 && len(s.Plan.KeyFields) > 0 && len(s.Plan.Columns) > 0 && usualWidth(rows) > len(s.Plan.Columns) && !slices.ContainsFunc(rows, func(r row) bool {
		key := s.cell(r, s.Columns[s.Plan.KeyFields[0]])
		return len(key) > 0 && !isQuantity(key)
	})
}

// findTotals has the rows of totals skipped, given the table's first rows.
func (s *sniffer) findTotals(rows []row) error {
	s.FirstCells = s.cellsOf(rows)
	return totals.Find(s.Sniffer, s.hasNumbers(rows))
}
