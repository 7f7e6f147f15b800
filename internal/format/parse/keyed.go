package parse

import (
	"slices"

	"tally/internal/lex"
)

// Values holds the plan's fields for one record of a format whose records name their own.
type Values struct {
	spans []Span
	exact []bool // whether the record spells the name as the plan does
	picks []int  // all of spans, for Batch.Add
}

// NewValues returns room for so many fields.
func NewValues(n int) Values {
	v := Values{make([]Span, n), make([]bool, n), make([]int, n)}
	for i := range v.picks {
		v.picks[i] = i
	}
	return v
}

// AddTo appends the record to a batch.
func (v *Values) AddTo(b *Batch, start uint32) { b.Add(start, v.spans, v.picks) }

// Reset starts a record.
func (v *Values) Reset() {
	for i := range v.picks {
		v.spans[i], v.exact[i] = Span{}, false
	}
}

// Set reports whether it took the value. The last one wins, but an exact name wins over others.
func (v *Values) Set(field int, value Span, exact bool) bool {
	if v.exact[field] && !exact {
		return false
	}
	v.spans[field], v.exact[field] = value, exact
	return true
}

// RequireKeys refuses a source in which no record has one of the key fields,
// given a way to list a line's names. For other fields it leaves a note.
func (s *Sniffer) RequireKeys(namesIn func(line []byte, add func(name string))) error {
	found, rows := make([]bool, len(s.Plan.Fields)), 0
	lacksKey := func() bool {
		return slices.ContainsFunc(s.Plan.KeyFields, func(field int) bool { return !found[field] })
	}
	s.Survey(s.Layout, func(b *Batch) bool {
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
	for _, line := range s.Head {
		namesIn(s.Text(line), func(name string) {
			if len(seen) < most && !slices.Contains(seen, name) {
				seen = append(seen, name)
			}
		})
	}
	for field, name := range s.Plan.Fields {
		switch {
		case found[field] || lex.IndexOfName(seen, name) >= 0:
		case slices.Contains(s.Plan.KeyFields, field):
			return TooFewLines(NoField(name, seen, "no record has the field %s; the first ones have %s"))
		default:
			s.Note("the first records have no field %s, only %s", lex.Quote(name), lex.List(seen))
		}
	}
	return nil
}
