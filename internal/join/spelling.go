package join

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"slices"

	"tally/internal/expr"
	"tally/internal/number"
	"tally/internal/stamp"
)

// A Spelling is how a column writes numbers and dates. The zero Spelling takes whatever can be read in only one way.
type Spelling struct {
	Notation number.Notation
	Order    stamp.Order
	// RanksAs is the kind as which the values must be read to put them in order, as 1,200 or 31/01/2026 must.
	// It is Text if they are in order as they stand, as plain numbers and ISO dates are.
	RanksAs expr.Kind
	// RanksInAnyOrder says that dates which show no Order rank alike whether the day or the month is first.
	RanksInAnyOrder bool
}

// IsPlain reports whether the values can be read without the spelling.
func (s Spelling) IsPlain() bool { return s.Notation == number.Notation{} && s.Order == "" }

// SpellingOf returns what some of a column's values show.
func SpellingOf(values iter.Seq[[]byte]) (s Spelling) {
	var poll number.Poll
	for value := range values {
		poll.Add(value)
		if unit := number.Unit(value); unit != nil && !s.Notation.OneUnit {
			s.Notation.OneUnit, s.Notation.Unit = true, string(unit)
		}
		if s.Order == "" {
			var date stamp.Stamp
			date.Scan(value)
			s.Order, _ = date.Order()
		}
	}
	s.Notation.Mark = poll.Mark()
	s.Notation.PointMayGroup = poll.Commas > 0 // which matters if as many have shown a point
	s.RanksAs = kindToRank(values)
	s.RanksInAnyOrder = s.RanksAs == expr.Time && s.Order == "" && ranksInAnyOrder(values)
	return s
}

// ranksInAnyOrder reports whether some dates have two readings, and all come in one order under both, as the first days of months do.
func ranksInAnyOrder(values iter.Seq[[]byte]) bool {
	var days [][2]int64
	isAmbiguous := false
	for value := range values {
		var date stamp.Stamp
		date.Scan(value)
		_, err := date.Days("")
		isAmbiguous = isAmbiguous || errors.Is(err, stamp.ErrAmbiguous)
		dayFirst, _ := date.Days(stamp.DayFirst) // text that is no date is 0 under both
		monthFirst, _ := date.Days(stamp.MonthFirst)
		days = append(days, [2]int64{dayFirst, monthFirst})
	}
	slices.SortFunc(days, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	return isAmbiguous && slices.IsSortedFunc(days, func(a, b [2]int64) int { return cmp.Compare(a[1], b[1]) })
}

// kindToRank returns the kind that most values spell, or Text if all of that kind are in order as they stand.
func kindToRank(values iter.Seq[[]byte]) expr.Kind {
	var counts [expr.Condition]int
	var needsReading [expr.Condition]bool
	all := 0
	for value := range values {
		if number.IsMissing(value) {
			continue
		}
		kind := expr.KindOf(value)
		all++
		counts[kind]++
		needsReading[kind] = needsReading[kind] || !isInOrder(value, kind)
	}
	for kind, count := range counts {
		if 2*count > all && needsReading[kind] {
			return expr.Kind(kind)
		}
	}
	return expr.Text
}

// isInOrder reports whether a value ranks rightly among those of its kind without being read as its column spells them.
func isInOrder(value []byte, kind expr.Kind) bool {
	const isoDate = "2006-01-02"
	switch kind {
	case expr.Number:
		return bytes.IndexByte(value, ',') < 0
	case expr.Time:
		return len(value) == len(isoDate) && value[4] == '-' && value[7] == '-'
	}
	return kind == expr.Text
}
