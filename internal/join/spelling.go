package join

import (
	"iter"

	"tally/internal/number"
	"tally/internal/stamp"
)

// A Spelling is how a column writes numbers and dates. The zero Spelling takes whatever can be read in only one way.
type Spelling struct {
	Notation number.Notation
	Order    stamp.Order
}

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
	return s
}
