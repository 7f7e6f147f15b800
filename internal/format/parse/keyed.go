package parse

import (
	"slices"
	"sync"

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
		v.spans[i] = Span{}
		v.exact[i] = false
	}
}

// Set reports whether it took the value. The last one wins, but an exact name wins over others.
func (v *Values) Set(field int, value Span, exact bool) bool {
	if v.exact[field] && !exact {
		return false
	}
	v.spans[field] = value
	v.exact[field] = exact
	return true
}

// RequireKeys refuses a source in which no record has one of the plan's fields, given a way to
// list a line's names. Once the job is proven only the key's are required, and others get a note.
func (s *Sniffer) RequireKeys(namesIn func(line []byte, add func(name string))) error {
	s.ListNames = sync.OnceValue(func() (seen []string) {
		const most = 500
		for _, line := range s.Head {
			namesIn(s.Text(line), func(name string) {
				if len(seen) < most && !slices.Contains(seen, name) {
					seen = append(seen, name)
				}
			})
		}
		return seen
	})
	var missing []int
	for field := range s.Plan.Fields {
		missing = append(missing, field)
	}
	isRequired := func(field int) bool {
		name := s.Plan.Fields[field]
		return (!s.Sample.IsJobProven || s.Plan.IsKey(field) || s.Plan.Misread(name) != nil) && lex.IndexOfName(s.Names(), name) < 0
	}
	rows := 0
	s.Survey(s.Layout, func(b *Batch) bool {
		rows += len(b.Starts)
		missing = slices.DeleteFunc(missing, func(field int) bool {
			return slices.ContainsFunc(b.Columns[field], func(value Span) bool { return value != Span{} })
		})
		return len(missing) == 0 || rows > batchLines && !slices.ContainsFunc(missing, isRequired)
	}, func() bool { return rows > 0 && slices.ContainsFunc(missing, isRequired) })
	if rows == 0 {
		return nil
	}
	for _, field := range missing {
		name := s.Plan.Fields[field]
		refusal := NoField(name, s.Names(), "no record has the field %s; the first ones have %s")
		switch {
		case isRequired(field) && s.Plan.IsKey(field):
			return TooFewLines(refusal)
		case isRequired(field):
			return &UnseenError{Err: TooFewLines(refusal)}
		case lex.IndexOfName(s.Names(), name) < 0:
			s.Note("the first records have no field %s, only %s", lex.Quote(name), lex.List(s.Names()))
		}
	}
	return nil
}
