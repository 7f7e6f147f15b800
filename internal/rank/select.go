package rank

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"unsafe"

	"tally/internal/lex"
	"tally/internal/measure"
	"tally/internal/segment"
)

// ErrTooManyRows is a ranking past MaxRows, or past its memory.
var ErrTooManyRows = fmt.Errorf("a ranking holds at most %d rows, within a quarter of --memory: ask for fewer, or use `query dump` for every key", MaxRows)

// Unbounded is the memory of a selection whose size is bounded by something else.
const Unbounded = math.MaxInt

// A Selection keeps the best of the distinct keys that it is offered.
type Selection struct {
	*Ranking
	columns   *measure.Columns
	candidate Row
	only      group
	groups    map[string]*group

	ranked       int // rows that are sure to be in the answer
	size, memory int // in bytes: what is held, and the most that may be
}

// A group gathers up to 2n rows and then drops the worse half, which costs less than a heap.
type group struct {
	rows  []*Row
	worst *Row // nothing that ranks after it can be among the best
}

// NewSelection returns an empty selection that may hold some bytes.
func (r *Ranking) NewSelection(memory int) *Selection {
	return &Selection{Ranking: r, columns: measure.NewColumns(r.plan.Measures), groups: map[string]*group{}, memory: memory}
}

// Offer considers a record, and copies it if it may be among the best.
func (s *Selection) Offer(record *segment.Record) (err error) {
	if worst := s.only.worst; worst != nil && record.Count < worst.Count && s.by[0] == ByCount && !s.asc {
		return nil
	}
	row := &s.candidate
	row.Record = *record
	if len(s.plan.Measures) > 0 {
		if row.Values, err = s.columns.Values(row.Values[:0], record.State); err != nil {
			return err
		}
	}
	if !s.keepsStates {
		row.State = nil
	}
	return s.OfferRow(row)
}

// IsByValue reports whether one of a row's values decides first, among all keys alike.
func (r *Ranking) IsByValue() bool { return r.by[0] >= 0 && r.per < 0 }

// MayKeep reports whether any key with some state could be among the best of a ranking that IsByValue.
func (s *Selection) MayKeep(state []byte) bool {
	worst, by := s.only.worst, s.by[0]
	if worst == nil {
		return true
	}
	values, err := s.columns.Values(s.candidate.Values[:0], state)
	s.candidate.Values = values
	return err != nil || compareValues(&values[by], &worst.Values[by], 2*lex.One(s.asc)-1) <= 0 // Offer reports the error
}

// OfferRow is Offer for a record whose values are known.
func (s *Selection) OfferRow(row *Row) error {
	if s.isBeaten(row) || !s.admits(row.Key) {
		return nil
	}
	return s.keep(new(row.Clone()))
}

// Size returns the bytes that the selection holds.
func (s *Selection) Size() int { return s.size }

// Absorb takes the rows of a selection of other keys, and leaves that empty but for the row to beat.
func (s *Selection) Absorb(other *Selection) error {
	for _, row := range other.Rows() {
		if s.isBeaten(row) {
			continue
		}
		if err := s.keep(row); err != nil {
			return err
		}
	}
	clear(other.groups)
	other.only = group{worst: s.only.worst}
	other.ranked, other.size = 0, 0
	return nil
}

// Largest reports whether the ranking is just the n keys with the largest counts.
func (r *Ranking) Largest() (n int, isByCount bool) {
	return r.n, slices.Equal(r.by, []int{ByCount}) && !r.asc && r.per < 0 && r.match == nil && r.exclude == nil
}

// groupOf returns nil for the first row of its group.
func (s *Selection) groupOf(row *Row) *group {
	if s.per < 0 {
		return &s.only
	}
	return s.groups[string(s.plan.KeyField(row.Key, s.per))]
}

func (s *Selection) isBeaten(row *Row) bool {
	g := s.groupOf(row)
	return g != nil && g.worst != nil && s.Compare(row, g.worst) > 0
}

func (s *Selection) keep(row *Row) error {
	const groupSize = 96 // with its entry in the map
	g := s.groupOf(row)
	if g == nil {
		name := string(s.plan.KeyField(row.Key, s.per))
		g = &group{}
		s.size += groupSize + len(name)
		s.groups[name] = g
	}
	g.rows = append(g.rows, row)
	s.size += row.size()
	if len(g.rows) <= s.n {
		s.ranked++
	} else if len(g.rows) >= 2*s.n {
		g.worst = s.trim(g)[s.n-1]
	}
	if s.ranked > MaxRows || s.size > s.memory {
		return ErrTooManyRows
	}
	return nil
}

func (r *Row) size() int {
	return int(unsafe.Sizeof(r)+unsafe.Sizeof(*r)) + cap(r.Key) + cap(r.State) + cap(r.Values)*int(unsafe.Sizeof(measure.Value{}))
}

func (s *Selection) trim(g *group) []*Row {
	s.Sort(g.rows)
	for len(g.rows) > s.n {
		last := len(g.rows) - 1
		s.size -= g.rows[last].size()
		g.rows[last], g.rows = nil, g.rows[:last]
	}
	return g.rows
}

// Rows returns the best rows in order, group after group.
func (s *Selection) Rows() []*Row {
	rows := s.trim(&s.only)
	for _, name := range slices.Sorted(maps.Keys(s.groups)) {
		rows = append(rows, s.trim(s.groups[name])...)
	}
	return rows
}
