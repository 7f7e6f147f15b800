package totals

import (
	"math"
	"slices"
)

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
		return (!a.isSmall() || t.rows > 12) && math.Abs(t.sums[a.column]/float64(t.rows)-a.value) <= a.lastDigit/2+1e-9
	})
}

// statistics are a tally with each column's range.
type statistics struct {
	tally
	hasNumber   [summedColumns]bool
	least, most [summedColumns]float64
}

func (s *statistics) add(column int, value float64) {
	s.sums[column] += value
	if !s.hasNumber[column] {
		s.hasNumber[column] = true
		s.least[column], s.most[column] = value, value
	}
	s.least[column], s.most[column] = min(s.least[column], value), max(s.most[column], value)
}

// bearOut reports whether a row has what its label says of a column. A median need only lie within its range.
func (s *statistics) bearOut(row *summary) bool {
	if row.statistic == "" {
		return s.hasMean(row)
	}
	return s.rows > 1 && slices.ContainsFunc(row.amounts, func(n amount) bool {
		least, most := s.least[n.column], s.most[n.column]
		switch row.statistic {
		case "max", "maximum":
			return n.value == most
		case "min", "minimum":
			return n.value == least
		case "count":
			return n.value == float64(s.rows)
		}
		return least <= n.value && n.value <= most
	})
}
