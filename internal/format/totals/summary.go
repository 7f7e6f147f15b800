package totals

import (
	"bytes"
	"math"

	"tally/internal/decimal"
	"tally/internal/format/parse"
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
	var before, counts []amount
	for column, span := range cells {
		cell := bytes.TrimSpace(t.Bytes(span))
		switch n, present, err := notation.Read(cell); {
		case present && found.text == nil:
			found.isQualified = true
			if a := amountOf(column, n); !a.isSmall() && !parse.IsYear(cell) {
				before = append(before, a)
			}
			counts = append(counts, amountOf(column, n))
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
		if string(found.text) == "total" { // as wc and du write it
			found.amounts = counts
		}
		found.isQualified = len(found.amounts) < len(counts)
	}
	if len(found.amounts) == 0 || found.hasText && (!found.isPlain || found.isCommon) || found.isMean && (found.isQualified || !found.isBare) {
		return nil
	}
	return &found
}

// isTotal reports whether a row has been found to be a sum, and not a mean.
func (s *summary) isTotal() bool { return s.isSum && !s.isMean }

// mayBeLateSum reports whether a row looks so much like totals that it must not count unless it has been added up.
func (s *summary) mayBeLateSum() bool { return s.isPlain && !s.isQualified && s.statistic == "" }

// isSmall reports whether an amount is so plain a number that it may well equal another by chance.
func (a amount) isSmall() bool { return a.lastDigit >= 1 && math.Abs(a.value) < 100 }
