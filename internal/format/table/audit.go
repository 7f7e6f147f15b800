package table

import (
	"bytes"
	"math"
	"slices"

	"tally/internal/decimal"
	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/number"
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
	isSum       bool // or the mean, if its label says so
	above       int  // how many records come before it
}

type amount struct {
	column    int
	value     float64
	lastDigit float64 // the worth of one
}

func amountOf(column int, n decimal.Number) amount {
	_, scale, _ := n.Unscaled()
	return amount{column, n.Over(1), math.Pow10(-int(scale))}
}

// summaryOf returns a row that has a label and numbers, or nil. Those before the label are more
// likely a year or a rank, so they are its amounts only if it has nothing else.
func summaryOf(t *parse.Text, cells []parse.Span, notation number.Notation) *summary {
	var found summary
	var before []amount
	for column, span := range cells {
		cell := bytes.TrimSpace(t.Bytes(span))
		switch n, present, err := notation.Read(cell); {
		case present && found.text == nil:
			found.isQualified = true
			if a := amountOf(column, n); !a.isSmall() && !parse.IsYear(cell) {
				before = append(before, a)
			}
		case present:
			found.amounts = append(found.amounts, amountOf(column, n))
		case err == nil:
		case labelOf(cell).text == nil:
			found.hasText = true
			found.isQualified = true
		case found.text == nil:
			found.label, found.column = labelOf(cell), column
		}
	}
	if len(found.amounts) == 0 && found.isPlain && !found.isCommon && !found.hasText {
		found.amounts = before
	}
	if len(found.amounts) == 0 || found.hasText && (!found.isPlain || found.isCommon) || found.isMean && (found.isQualified || !found.isBare) {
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

// hasMean reports whether a summary has a column's mean. Among a few small whole numbers, a record has that by chance.
func (t *tally) hasMean(s *summary) bool {
	return t.rows > 1 && slices.ContainsFunc(s.amounts, func(a amount) bool {
		return (!a.isSmall() || t.rows > fewRows) && math.Abs(t.sums[a.column]/float64(t.rows)-a.value) <= a.lastDigit/2+1e-9
	})
}

// isSmall reports whether an amount is so plain a number that it may well equal another by chance.
func (a amount) isSmall() bool { return a.lastDigit >= 1 && math.Abs(a.value) < 100 }

// An audit is what comes of adding up a table.
type audit struct {
	summaries   []*summary
	all         tally   // of the rows that are no sums
	groupStarts []tally // all, at the start and after each sum
	isMeanAName bool    // a row such as "Average" was not the mean

	hasNegative [summedColumns]bool
	peaks       [summedColumns]float64 // the largest number in each column
}

func (a *audit) count(test func(*summary) bool) (n int) {
	for _, row := range a.summaries {
		n += lex.One(test(row))
	}
	return n
}

// check settles whether a row adds up. It reports whether the row is kept among the summaries.
func (a *audit) check(row *summary) bool {
	if row.isMean {
		a.isMeanAName = a.isMeanAName || !a.all.hasMean(row)
		if a.isMeanAName {
			return false
		}
	}
	row.above = a.all.rows
	row.isSum = row.isMean || slices.ContainsFunc(a.groupStarts, func(start tally) bool { return a.all.addsUpTo(row, &start, 1) })
	if row.isSum {
		a.groupStarts = append(a.groupStarts, a.all)
	}
	a.summaries = append(a.summaries, row)
	return true
}

func (a *audit) addRecord(b *parse.Batch, row int, notation number.Notation) {
	a.all.rows++
	for column, cells := range b.Columns {
		if n, present, _ := notation.Read(b.Bytes(cells[row])); present {
			value := n.Over(1)
			a.all.sums[column] += value
			a.hasNegative[column] = a.hasNegative[column] || value < 0
			a.peaks[column] = max(a.peaks[column], value)
		}
	}
}

// dropCoincidences makes records again of the rows that add up, but that the rest of the table speaks against.
func (a *audit) dropCoincidences() {
	votes, sums := map[string]int{}, 0 // by label: how many more of its rows add up than do not
	for _, row := range a.summaries {
		votes[string(row.text)] += 2*lex.One(row.isSum) - 1
		sums += lex.One(row.isSum)
	}
	var records []*summary
	for _, row := range a.summaries {
		recordsBelow := a.all.rows - row.above - a.count(func(other *summary) bool { return !other.isSum && other.above >= row.above })
		areSmall := !slices.ContainsFunc(row.amounts, func(a amount) bool { return !a.isSmall() })
		isWeak := areSmall && sums == 1 && (!row.isPlain || row.hasText || votes[string(row.text)] == 0)
		isName := votes[string(row.text)] < 0 && !row.isQualified
		if recordsBelow > 0 && (isName || isWeak || row.isMean) {
			records = append(records, row)
		}
	}
	for _, row := range records {
		row.isSum = false
	}
}
