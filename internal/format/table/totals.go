package table

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/number"
)

// A sheet's row of totals would double every sum, but Total is also a company.
// So a row is one only if it has a label, and one of the numbers after that adds up.

const (
	maxTotals     = 256 // bounds a dialect's size
	summedColumns = 64
)

// A summary is a row that looks like totals.
type summary struct {
	label
	line    string
	column  int // of the label
	amounts []amount
	// isQualified says that it has other text than labels, or a number before its label, such as a year.
	isQualified bool
	hasText     bool
	isSum       bool
}

type amount struct {
	column    int
	value     float64
	lastDigit float64 // the worth of one
}

// summaryOf returns a row that has numbers after a label, or nil.
func summaryOf(t *parse.Text, cells []parse.Span, notation number.Notation) *summary {
	var found summary
	for column, span := range cells {
		cell := bytes.TrimSpace(t.Bytes(span))
		switch n, present, err := notation.Read(cell); {
		case present && found.text == nil:
			found.isQualified = true
		case present:
			_, scale, _ := n.Unscaled()
			found.amounts = append(found.amounts, amount{column, n.Over(1), math.Pow10(-int(scale))})
		case err == nil:
		case labelOf(cell).text == nil:
			found.hasText = true
			found.isQualified = true
		case found.text == nil:
			found.label, found.column = labelOf(cell), column
		}
	}
	if len(found.amounts) == 0 || found.hasText && (!found.isPlain || found.isCommon) {
		return nil
	}
	return &found
}

// A tally holds each column's sum over some rows.
type tally struct {
	sums [summedColumns]float64
	rows int
}

// addsUpTo reports whether a summary, times a factor, has a column's sum over
// the rows that were added since an earlier tally. Each row's number may have been rounded.
func (t *tally) addsUpTo(s *summary, since *tally, factor float64) bool {
	rows := t.rows - since.rows
	// That it repeats the only row above it proves little.
	return (rows > 1 || since.rows > 0 || s.isPlain && (!s.hasText || !s.isBare)) && slices.ContainsFunc(s.amounts, func(a amount) bool {
		slack := min(a.lastDigit*float64(rows)/2, math.Abs(a.value)/1000)
		return a.value != 0 && math.Abs(t.sums[a.column]-since.sums[a.column]-factor*a.value) <= slack
	})
}

// An audit is what comes of adding up a table.
type audit struct {
	summaries   []*summary
	all         tally // of the rows that are no sums
	hasNegative [summedColumns]bool
}

func (a *audit) count(test func(*summary) bool) (n int) {
	for _, row := range a.summaries {
		n += lex.One(test(row))
	}
	return n
}

// findTotals has a table's rows of totals and subtotals skipped.
func (s *sniffer) findTotals() error {
	if s.Width < 2 {
		return nil
	}
	// Totals stand at a table's top or foot, and so does the last of its subtotals.
	const topSize = 1 << 10
	top, foot := s.Data[s.Body:], s.foot()
	isFootUnseen := len(s.Sample.End) == 0 && !s.Sample.Whole
	if !isFootUnseen && len(top) > topSize {
		top = top[:lex.FindFar(top, topSize, s.Newline)]
	}
	isAtFoot := s.hasSummary(foot)
	if !isAtFoot && !isFootUnseen && len(s.Sample.Before.Totals) == 0 && (len(foot) == len(s.Data[s.Body:]) || !s.hasSummary(top)) {
		return nil
	}
	a := s.addUp(isAtFoot)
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
		case i == len(a.summaries)-1 && !row.isQualified && row.isPlain && s.isLastRow(row.line):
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
		return field >= 0 && s.Plan.IsNumeric(field)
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

// hasSummary reports whether some whole lines have a row that looks like totals.
func (s *sniffer) hasSummary(lines []byte) (found bool) {
	if !MayHaveTotals(lines) {
		return false
	}
	l := s.firstColumns()
	l.Body = 0
	notation := s.notation()
	parse.NewParser(&l).Parse(parse.Chunk{Data: lines}, func(b *parse.Batch) {
		for row := 0; row < len(b.Starts) && !found; row++ {
			found = s.summaryIn(b, row, notation) != nil
		}
	})
	return found
}

func (s *sniffer) notation() number.Notation {
	return number.Notation{Mark: cmp.Or(s.Decimal, s.MarkOfTable(), '.')}
}

// addUp checks each summary against the rows since the table's start, and since each
// earlier sum, so that subtotals may nest. It reads past the sample only if there is a sign of totals.
func (s *sniffer) addUp(isAtFoot bool) *audit {
	var a audit
	matters := isAtFoot
	groupStarts := []tally{{}}
	notation := s.notation()
	s.Survey(s.firstColumns(), func(b *parse.Batch) bool {
		for row := range b.Starts {
			if found := s.summaryIn(b, row, notation); found != nil {
				a.summaries = append(a.summaries, found)
				for i := 0; i < len(groupStarts) && !found.isSum; i++ {
					found.isSum = a.all.addsUpTo(found, &groupStarts[i], 1)
				}
				matters = matters || found.isSum || a.all.rows == 0 && found.isPlain
				if found.isSum {
					groupStarts = append(groupStarts, a.all)
					continue
				}
			}
			a.all.rows++
			for column, cells := range b.Columns {
				if n, present, _ := notation.Read(b.Bytes(cells[row])); present {
					a.all.sums[column] += n.Over(1)
					a.hasNegative[column] = a.hasNegative[column] || n.Sign() < 0
				}
			}
		}
		return len(a.summaries) > maxTotals
	}, func() bool { return matters })
	// Totals may also stand above their rows, and are then half of the sum so far.
	if len(a.summaries) > 0 && !a.summaries[0].isSum && a.summaries[0].isPlain && !a.summaries[0].hasText && (matters || s.Sample.Whole) {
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
