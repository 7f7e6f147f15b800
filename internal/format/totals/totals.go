// Package totals tells a table's rows of totals, subtotals and means from its records.
//
// A sheet's row of totals would double every sum, but Total is also a company. So a row is one only if it has
// a label, and one of its numbers adds up. Adding up is slow, so [Find] does it only where there is a sign of totals,
// and puts what it learns in the dialect. A [Sieve] then rejects any labelled row that the dialect does not account for.
// That is a doubt, which has the source sniffed again with all of it added up, unless it is a pipe.
package totals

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

const (
	// These bound a dialect's size.
	maxTotals, maxLabels = 256, 16

	summedColumns = 64
)

// A finder is a sniffer whose table has its header and width settled.
type finder struct {
	*parse.Sniffer
	notation number.Notation
}

// Find has a table's rows of totals skipped. It refuses a job that would count them beside their records.
func Find(s *parse.Sniffer, hasNumbers bool) error {
	if s.Width < 2 {
		return nil
	}
	if hasNumbers && !s.Sample.Whole {
		s.Subtotals = parse.SubtotalsDoubted
	}
	f := finder{Sniffer: s}
	isFootUnseen := len(s.Sample.End) == 0 && !s.Sample.Whole
	top, foot := s.Data[s.Body:], s.Foot()
	if !MayBeIn(foot) && !f.mayBeNearTop(top) && !isFootUnseen && !s.Sample.HasDoubts && len(s.Sample.Before.Totals) == 0 {
		return nil
	}
	f.notation.Mark = cmp.Or(s.Decimal, s.MarkOfTable())
	atFoot := f.findSummary(foot)
	mustReadAll := s.Sample.HasDoubts || s.Sample.IsPiped && !s.Sample.Whole && f.hasDoubts()
	if !mustReadAll && atFoot == nil && !isFootUnseen && len(s.Sample.Before.Totals) == 0 && (len(foot) == len(top) || f.findSummary(top) == nil) {
		return nil
	}
	a := f.addUp(atFoot, mustReadAll)
	sums := a.count(func(row *summary) bool { return row.isSum })
	isCategory, isCutShort := a.isCategory(), len(a.summaries) > maxTotals
	if !s.Sample.Whole {
		f.keepLabels(a, isCutShort)
	}
	if isCategory {
		return f.checkCategory(a, sums)
	}
	if isCutShort && sums < len(a.summaries) {
		return nil
	}
	isOpenEnded := isFootUnseen && (s.Sample.IsPiped || !a.isPastSample)
	if isCutShort || isOpenEnded && sums > 0 && sums == len(a.summaries) {
		s.Subtotals = parse.SubtotalsSkipped
	}
	if isOpenEnded && !isCutShort {
		s.Floors = a.floors(min(s.Width, summedColumns))
	}
	f.skipSums(a, isCutShort)
	return nil
}

// mayBeNearTop reports whether a table's first rows may have a label in any language, or the rest of its sample a common one.
func (f *finder) mayBeNearTop(top []byte) bool {
	const firstRows = 512 // bytes
	return MayBeIn(top[:lex.FindFar(top, min(firstRows, len(top)), f.Newline)]) || labelWords().common.Find(top, 0) < len(top)
}

// keepLabels lets the records count that have a label.
func (f *finder) keepLabels(a *audit, isCutShort bool) {
	f.TotalsHaveComma = f.notation.Mark == ','
	for _, row := range slices.Concat(a.summaries, a.falseMeans) {
		if !row.isSum && row.mayBeLateSum() && !slices.Contains(f.Labels, string(row.text)) {
			f.Labels = append(f.Labels, string(row.text))
		}
	}
	if len(f.Labels) > maxLabels || isCutShort {
		f.Labels, f.Subtotals = nil, parse.SubtotalsCounted
	}
}

// skipSums lists the rows that add up. Of more than a dialect holds, the first stands for all.
func (f *finder) skipSums(a *audit, isCutShort bool) {
	for i, row := range a.summaries {
		switch {
		case row.isSum || row.isGrand():
			if len(f.Totals) == 0 {
				f.Note("rows of totals are skipped, such as %s", lex.Quote(row.line))
			}
			if len(f.Totals) == 0 || !isCutShort {
				f.Totals = append(f.Totals, parse.FingerprintOf([]byte(row.line)))
			}
		case i == len(a.summaries)-1 && !row.isQualified && row.isPlain && !row.isMean && f.isLastRow(row.line):
			f.Note("the last row, %s, is counted, since it is not the sum of the others (--where leaves it out)", lex.Quote(row.line))
		}
	}
}

// checkCategory refuses a job that would add a category of totals to the rows that they sum.
func (f *finder) checkCategory(a *audit, sums int) error {
	if sums == 0 {
		return nil
	}
	row := a.summaries[slices.IndexFunc(a.summaries, func(row *summary) bool { return row.isSum })]
	addsAmounts := slices.ContainsFunc(row.amounts, func(a amount) bool {
		field := slices.Index(f.Columns, a.column)
		return field >= 0 && f.Plan.IsNumeric(field) &&
			slices.ContainsFunc(f.Plan.Inputs, func(input *expr.Expr) bool { return slices.Contains(job.FieldsOf(input), field) })
	})
	if 2*sums <= len(a.summaries) || !addsAmounts || slices.Contains(f.Columns, row.column) {
		f.Note("rows such as %s are counted, though they may be totals (--where leaves them out)", lex.Quote(row.line))
		return nil
	}
	name := fmt.Sprint(row.column + 1)
	if names := f.Names(); row.column < len(names) && names[row.column] != "" {
		name = names[row.column]
	}
	return fmt.Errorf("rows such as %s are the sums of other rows, so each amount would count twice: add --where '`%s`!=%q', or put that column in the key",
		lex.Quote(row.line), name, row.text)
}

func (f *finder) isLastRow(line string) bool {
	padding := " \r\n" + string(f.Delimiter)
	return bytes.HasSuffix(bytes.TrimRight(f.Foot(), padding), bytes.TrimRight([]byte(line), padding))
}

// firstColumns returns the layout under which every line is a row, and each of its first columns a field.
func (f *finder) firstColumns() parse.Layout {
	l := f.Layout
	l.Headings, l.Cues, l.Subtotals = nil, nil, ""
	l.Columns = make([]int, min(f.Width, summedColumns))
	for i := range l.Columns {
		l.Columns[i] = i
	}
	l.Plan = &job.Plan{Fields: make([]string, len(l.Columns)), TimeField: -1}
	return l
}

// findSummary returns a row of some whole lines that looks like totals, or failing that like means, or nil.
func (f *finder) findSummary(lines []byte) (found *summary) {
	l := f.firstColumns()
	l.Body = 0
	parse.NewParser(&l).Parse(parse.Chunk{Data: lines}, func(b *parse.Batch) {
		for row := 0; row < len(b.Starts) && (found == nil || found.isMean); row++ {
			if next := f.summaryIn(b, row); next != nil && next.statistic == "" {
				found = next
			}
		}
	})
	return found
}

// hasDoubts looks for labelled rows in all that there is of a pipe, which cannot be sniffed again once a Sieve has met one.
func (f *finder) hasDoubts() (found bool) {
	l := f.Layout
	l.Subtotals = parse.SubtotalsDoubted
	l.Floors = slices.Repeat([]float64{unknownFloor}, summedColumns)
	l.TotalsHaveComma = f.notation.Mark == ','
	f.Survey(l, func(b *parse.Batch) bool {
		found = slices.ContainsFunc(b.Rejects, func(r parse.Reject) bool { return r.Reason == parse.DoubtedTotals })
		return found
	}, func() bool { return true })
	return found
}

// addUp checks each summary against the rows above it. It reads past the sample only if it must, or there is a sign of totals.
func (f *finder) addUp(atFoot *summary, mustReadAll bool) *audit {
	a := audit{groupStarts: []tally{{}}}
	matters := mustReadAll || atFoot != nil && !atFoot.isMean
	f.Survey(f.firstColumns(), func(b *parse.Batch) bool {
		for row := range b.Starts {
			if found := f.summaryIn(b, row); found != nil && a.check(found) {
				matters = matters || found.isSum || a.all.rows == 0 && found.isPlain && !found.isMean
				if found.isSum {
					continue
				}
			}
			a.addRecord(b, row, f.notation)
		}
		return len(a.summaries) > maxTotals
	}, func() bool {
		a.isPastSample = matters || atFoot != nil && !a.isFalseMean(atFoot)
		return a.isPastSample
	})
	a.dropCoincidences()
	// Totals may also stand above their rows, and are then half of the sum so far.
	if len(a.summaries) > 0 && (matters || f.Sample.Whole) {
		if first := a.summaries[0]; !first.isSum && first.isPlain && !first.hasText && !first.isMean {
			first.isSum = a.all.addsUpTo(first, &tally{}, 2)
		}
	}
	return &a
}

// summaryIn is summaryOf for a row of firstColumns.
func (f *finder) summaryIn(b *parse.Batch, row int) *summary {
	start := int(b.Starts[row])
	end := lex.FindFar(b.Data, start, f.Newline)
	if !MayBeIn(b.Data[start:end]) {
		return nil
	}
	cells := make([]parse.Span, len(b.Columns))
	for i, column := range b.Columns {
		cells[i] = column[row]
	}
	found := summaryOf(&b.Text, cells, f.notation)
	if found != nil {
		line := parse.WithoutReturn(b.Data, lex.AfterLast(b.Data[:start], f.Newline), end) // with any indentation
		found.line = string(parse.TrimMarks(b.Bytes(line)))
	}
	return found
}
