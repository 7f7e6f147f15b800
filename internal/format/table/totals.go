package table

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"tally/internal/expr"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/number"
)

// A sheet's row of totals would double every sum, but Total is also a company.
// So a row is one only if it has a label, and one of its numbers adds up.

const (
	maxTotals     = 256 // bounds a dialect's size
	summedColumns = 64
)

// findTotals has a table's rows of totals and subtotals skipped.
func (s *sniffer) findTotals() error {
	if s.Width < 2 {
		return nil
	}
	// Totals stand at a table's top or foot, and so does the last of its subtotals, unless rows were added under it.
	const topSize = 1 << 10
	top, foot := s.Data[s.Body:], s.foot()
	isFootUnseen := len(s.Sample.End) == 0 && !s.Sample.Whole
	if !bytes.Contains(top, []byte("otal")) && !bytes.Contains(top, []byte("OTAL")) { // a quicker search than for all the labels
		top = top[:lex.FindFar(top, min(topSize, len(top)), s.Newline)]
	}
	atFoot := s.findSummary(foot)
	if atFoot == nil && !isFootUnseen && len(s.Sample.Before.Totals) == 0 && (len(foot) == len(s.Data[s.Body:]) || s.findSummary(top) == nil) {
		return nil
	}
	a := s.addUp(atFoot)
	isCutShort := len(a.summaries) > maxTotals
	sums := a.count(func(row *summary) bool { return row.isSum })
	switch {
	case a.isCategory():
		return s.checkCategory(a, sums)
	case isCutShort && sums < len(a.summaries):
		return nil
	case isCutShort:
		s.Subtotals = parse.SubtotalsSkipped
	case isFootUnseen && (s.Sample.IsPiped || a.all.rows <= bytes.Count(s.Data, []byte{s.Newline})):
		s.expectLateTotals(a, sums)
	}
	if s.Floors != nil || s.Subtotals != "" {
		s.FloorsMark = s.notation().Mark
	}
	for i, row := range a.summaries {
		switch {
		case row.isSum || row.isGrand():
			if len(s.Totals) == 0 {
				s.Note("rows of totals are skipped, such as %s", lex.Quote(row.line))
			}
			if len(s.Totals) == 0 || !isCutShort {
				s.Totals = append(s.Totals, parse.FingerprintOf([]byte(row.line)))
			}
		case i == len(a.summaries)-1 && !row.isQualified && row.isPlain && !row.isMean && s.isLastRow(row.line):
			s.Note("the last row, %s, is counted, since it is not the sum of the others (--where leaves it out)", lex.Quote(row.line))
		}
	}
	return nil
}

// isCategory reports whether "Total" is one of a column's values, as in statistics that
// have one for each year or place. A grand total would show such rows to be a sheet's subtotals.
func (a *audit) isCategory() bool {
	return a.count(func(row *summary) bool { return row.isQualified && row.isBare }) > 1 &&
		a.count(func(row *summary) bool { return row.isSum && !row.isQualified }) == 0
}

// checkCategory refuses a job that would add a category of totals to the rows that they sum.
func (s *sniffer) checkCategory(a *audit, sums int) error {
	if sums == 0 {
		return nil
	}
	row := a.summaries[slices.IndexFunc(a.summaries, func(row *summary) bool { return row.isSum })]
	addsAmounts := slices.ContainsFunc(row.amounts, func(a amount) bool {
		field := slices.Index(s.Columns, a.column)
		return field >= 0 && s.Plan.IsNumeric(field) &&
			slices.ContainsFunc(s.Plan.Inputs, func(input *expr.Expr) bool { return slices.Contains(job.FieldsOf(input), field) })
	})
	if 2*sums <= len(a.summaries) || !addsAmounts || slices.Contains(s.Columns, row.column) {
		s.Note("rows such as %s are counted, though they may be totals (--where leaves them out)", lex.Quote(row.line))
		return nil
	}
	name := fmt.Sprint(row.column + 1)
	if names := s.Names(); row.column < len(names) && names[row.column] != "" {
		name = names[row.column]
	}
	return fmt.Errorf("rows such as %s are the sums of other rows, so each amount would count twice: add --where '`%s`!=%q', or put that column in the key",
		lex.Quote(row.line), name, row.text)
}

// foot returns the last whole lines of the table, if they are at hand.
func (s *sniffer) foot() []byte {
	end := s.Sample.End
	if s.Sample.Whole {
		if end = s.Data[s.Body:]; len(end) <= parse.EndSize {
			return end
		}
		end = end[len(end)-parse.EndSize:]
	}
	return end[lex.FindFar(end, 0, s.Newline):]
}

func (s *sniffer) isLastRow(line string) bool {
	padding := " \r\n" + string(s.Delimiter)
	return bytes.HasSuffix(bytes.TrimRight(s.foot(), padding), bytes.TrimRight([]byte(line), padding))
}

// firstColumns returns the layout under which each of the table's first columns is a field.
func (s *sniffer) firstColumns() parse.Layout {
	l := s.Layout
	l.Columns = make([]int, min(s.Width, summedColumns))
	for i := range l.Columns {
		l.Columns[i] = i
	}
	l.Plan = &job.Plan{Fields: make([]string, len(l.Columns)), TimeField: -1}
	return l
}

// findSummary returns a row of some whole lines that looks like totals, or failing that like means, or nil.
func (s *sniffer) findSummary(lines []byte) (found *summary) {
	if !MayHaveTotals(lines) {
		return nil
	}
	l := s.firstColumns()
	l.Body = 0
	notation := s.notation()
	parse.NewParser(&l).Parse(parse.Chunk{Data: lines}, func(b *parse.Batch) {
		for row := 0; row < len(b.Starts) && (found == nil || found.isMean); row++ {
			found = cmp.Or(s.summaryIn(b, row, notation), found)
		}
	})
	return found
}

func (s *sniffer) notation() number.Notation {
	return number.Notation{Mark: cmp.Or(s.Decimal, s.MarkOfTable())}
}

// addUp checks each summary against the rows since the table's start, and since each
// earlier sum, so that subtotals may nest. It reads past the sample only if there is a sign of totals.
func (s *sniffer) addUp(atFoot *summary) *audit {
	a := audit{groupStarts: []tally{{}}}
	matters := atFoot != nil && !atFoot.isMean
	notation := s.notation()
	s.Survey(s.firstColumns(), func(b *parse.Batch) bool {
		for row := range b.Starts {
			if found := s.summaryIn(b, row, notation); found != nil && a.check(found) {
				matters = matters || found.isSum || a.all.rows == 0 && found.isPlain && !found.isMean
				if found.isSum {
					continue
				}
			}
			a.addRecord(b, row, notation)
		}
		return len(a.summaries) > maxTotals
	}, func() bool { return matters || atFoot != nil && !a.isMeanAName })
	a.dropCoincidences()
	// Totals may also stand above their rows, and are then half of the sum so far.
	if len(a.summaries) > 0 && !a.summaries[0].isSum && a.summaries[0].isPlain && !a.summaries[0].hasText && !a.summaries[0].isMean && (matters || s.Sample.Whole) {
		a.summaries[0].isSum = a.all.addsUpTo(a.summaries[0], &tally{}, 2)
	}
	return &a
}

// summaryIn is summaryOf for a row of firstColumns.
func (s *sniffer) summaryIn(b *parse.Batch, row int, notation number.Notation) *summary {
	start := int(b.Starts[row])
	line := b.Bytes(parse.WithoutReturn(b.Data, start, lex.FindFar(b.Data, start, s.Newline)))
	if !MayHaveTotals(line) {
		return nil
	}
	cells := make([]parse.Span, len(b.Columns))
	for i, column := range b.Columns {
		cells[i] = column[row]
	}
	found := summaryOf(&b.Text, cells, notation)
	if found != nil {
		found.line = string(line)
	}
	return found
}
