package format

import (
	"fmt"
	"slices"
)

// values holds the plan's fields for one record of a format whose records name their own.
type values struct {
	spans []Span
	exact []bool // whether the record spells the name as the plan does
	picks []int  // all of spans, for Batch.add
}

func newValues(n int) values {
	v := values{make([]Span, n), make([]bool, n), make([]int, n)}
	for i := range v.picks {
		v.picks[i] = i
	}
	return v
}

func (v *values) reset() {
	for i := range v.picks {
		v.spans[i], v.exact[i] = Span{}, false
	}
}

// set reports whether it took the value. The last one wins, but an exact name wins over others.
func (v *values) set(field int, value Span, exact bool) bool {
	if v.exact[field] && !exact {
		return false
	}
	v.spans[field], v.exact[field] = value, exact
	return true
}

// requireKeys refuses a source in which no record has one of the key fields,
// given a way to list a line's names. For other fields it leaves a note.
func (s *sniffer) requireKeys(namesIn func(line []byte, add func(name string))) error {
	found, rows := make([]bool, len(s.plan.Fields)), 0
	lacksKey := func() bool {
		return slices.ContainsFunc(s.plan.KeyFields, func(field int) bool { return !found[field] })
	}
	s.survey(s.layout, func(b *Batch) bool {
		rows += len(b.Starts)
		for field, column := range b.Columns {
			found[field] = found[field] || slices.ContainsFunc(column, func(value Span) bool { return value != Span{} })
		}
		return !slices.Contains(found, false) || !lacksKey() && rows > batchLines
	}, func() bool { return rows > 0 && lacksKey() })
	if rows == 0 || !slices.Contains(found, false) {
		return nil
	}

	const most = 500
	var seen []string
	for _, line := range s.head {
		namesIn(s.text(line), func(name string) {
			if len(seen) < most && !slices.Contains(seen, name) {
				seen = append(seen, name)
			}
		})
	}
	for field, name := range s.plan.Fields {
		switch {
		case found[field] || indexOfName(seen, name) >= 0:
		case slices.Contains(s.plan.KeyFields, field):
			return tooFewLines{fmt.Errorf("no record has the field %s; the first ones have %s", quote(name), list(seen))}
		default:
			s.note("the first records have no field %s, only %s", quote(name), list(seen))
		}
	}
	return nil
}
