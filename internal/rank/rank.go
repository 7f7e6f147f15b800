// Package rank orders keys and keeps the best. A key lives in one partition, so
// the same selection serves a partition and the merge of all partitions.
package rank

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"tally/internal/job"
	"tally/internal/measure"
	"tally/internal/regex"
	"tally/internal/run"
)

// MaxRows bounds the rows of one ranking.
const MaxRows = 1_000_000

// ErrTooManyRows is a ranking past MaxRows.
var ErrTooManyRows = fmt.Errorf("a ranking holds at most %d rows: ask for fewer, or use `query dump` for every key", MaxRows)

// A Question says which keys are best, in the user's words.
type Question struct {
	N              int
	By             []string
	Asc            bool
	Per            string
	Match, Exclude string
}

// A Row is a record with the values of its measures.
type Row struct {
	run.Record
	Values []measure.Value
}

// Clone returns a row that shares no memory with r.
func (r Row) Clone() Row {
	return Row{run.Record{Key: bytes.Clone(r.Key), Count: r.Count, State: bytes.Clone(r.State)}, slices.Clone(r.Values)}
}

// ByCount stands for the count among the positions of measures.
const ByCount = -1

// A Ranking is a checked Question. It is immutable.
type Ranking struct {
	plan           *job.Plan
	n              int
	by             []int
	asc            bool
	per            int // a key field, or -1
	match, exclude *regex.Regexp
}

// Compile checks a question against its job.
func Compile(plan *job.Plan, q Question) (r *Ranking, err error) {
	r = &Ranking{plan: plan, n: q.N, asc: q.Asc, per: -1}
	if q.N < 1 {
		return nil, fmt.Errorf("the number of rows must be 1 or more, not %d", q.N)
	}
	if q.N > MaxRows {
		return nil, ErrTooManyRows
	}
	for _, name := range q.By {
		i := plan.MeasureIndex(name)
		if i < 0 && !strings.EqualFold(strings.TrimSpace(name), "count") {
			return nil, fmt.Errorf("--by %q: the job has %s", name, strings.Join(append([]string{"count"}, plan.MeasureNames()...), ", "))
		}
		r.by = append(r.by, i)
	}
	if len(r.by) == 0 {
		r.by = defaultOrder(plan)
	}
	if q.Per != "" {
		r.per = slices.IndexFunc(plan.Key, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), q.Per) })
		if r.per < 0 {
			return nil, fmt.Errorf("--per %q: the job's key fields are %s", q.Per, strings.Join(plan.Key, ", "))
		}
	}
	if r.match, err = compilePattern("--match", q.Match); err != nil {
		return nil, err
	}
	r.exclude, err = compilePattern("--exclude", q.Exclude)
	return r, err
}

func compilePattern(flag, pattern string) (compiled *regex.Regexp, err error) {
	if pattern == "" {
		return nil, nil
	}
	if compiled, err = regex.Compile(pattern); err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return compiled, nil
}

func defaultOrder(plan *job.Plan) []int {
	if len(plan.Measures) > 0 {
		return []int{0}
	}
	return []int{ByCount}
}

// Default returns the ranking of the n best keys with no other flag.
func Default(plan *job.Plan, n int) *Ranking {
	return &Ranking{plan: plan, n: n, by: defaultOrder(plan), per: -1}
}

// By returns what the ranking goes by first: a measure's position, or ByCount.
func (r *Ranking) By() int { return r.by[0] }

// Per returns the key field that groups the ranking, or -1.
func (r *Ranking) Per() int { return r.per }

// Compare is negative if a ranks before b. Null ranks last, and ties go by key.
func (r *Ranking) Compare(a, b *Row) int {
	for _, by := range r.by {
		var order int
		switch {
		case by == ByCount:
			order = cmp.Compare(b.Count, a.Count)
		case a.Values[by].IsNull() && b.Values[by].IsNull():
		case a.Values[by].IsNull():
			return 1
		case b.Values[by].IsNull():
			return -1
		default:
			order = b.Values[by].Compare(a.Values[by])
		}
		if order != 0 && r.asc {
			return -order
		} else if order != 0 {
			return order
		}
	}
	return bytes.Compare(a.Key, b.Key)
}

// Sort puts rows in the ranking's order, groups aside.
func (r *Ranking) Sort(rows []*Row) { slices.SortFunc(rows, r.Compare) }

func (r *Ranking) admits(key []byte) bool {
	if r.match == nil && r.exclude == nil {
		return true
	}
	last := r.plan.KeyField(key, len(r.plan.KeyFields)-1)
	return (r.match == nil || r.match.Match(last)) && (r.exclude == nil || !r.exclude.Match(last))
}

// FromBest answers from the first rows of the default ranking, if they prove the answer.
func (r *Ranking) FromBest(best []*Row, isEveryKey bool) (rows []*Row, proven bool) {
	if r.asc || r.per >= 0 || !slices.Equal(r.by, defaultOrder(r.plan)) {
		return nil, false
	}
	for _, row := range best {
		if r.admits(row.Key) {
			if rows = append(rows, row); len(rows) == r.n {
				return rows, true
			}
		}
	}
	return rows, isEveryKey
}

// Scan ranks a whole view, and counts its keys.
func (r *Ranking) Scan(view run.View) (rows []*Row, census run.Census, err error) {
	all := r.NewSelection()
	var worst atomic.Pointer[Row] // spares a slice the rows that earlier ones have beaten
	err = run.Scan(view, func(m *run.Merger) (*Selection, error) {
		slice := r.NewSelection()
		slice.only.worst = worst.Load()
		for m.Next() {
			if err := slice.Offer(&m.Record); err != nil {
				return nil, err
			}
		}
		return slice, nil
	}, func(slice *Selection) error {
		census.Keys, census.Sum = census.Keys+slice.offered.Keys, census.Sum+slice.offered.Sum
		for _, row := range slice.Rows() {
			if err := all.Offer(&row.Record); err != nil {
				return err
			}
		}
		worst.Store(all.only.worst)
		return nil
	})
	return all.Rows(), census, err
}

// A Selection keeps the best of the distinct keys that it is offered.
type Selection struct {
	*Ranking
	columns   *measure.Columns
	candidate Row
	only      group
	groups    map[string]*group
	offered   run.Census
	ranked    int // rows that are sure to be in the answer
}

// A group gathers up to 2n rows and then drops the worse half, which costs less than a heap.
type group struct {
	rows  []*Row
	worst *Row // nothing that ranks after it can be among the best
}

// NewSelection returns an empty selection.
func (r *Ranking) NewSelection() *Selection {
	return &Selection{Ranking: r, columns: measure.NewColumns(r.plan.Measures), groups: map[string]*group{}}
}

// Offer considers a record, and copies it if it may be among the best.
func (s *Selection) Offer(record *run.Record) (err error) {
	s.offered.Keys++
	s.offered.Sum += record.Count
	if worst := s.only.worst; worst != nil && record.Count < worst.Count && s.by[0] == ByCount && !s.asc {
		return nil
	}
	row := &s.candidate
	if row.Record = *record; len(s.plan.Measures) > 0 {
		if row.Values, err = s.columns.Values(row.Values[:0], record.State); err != nil {
			return err
		}
	}
	g := &s.only
	if s.per >= 0 {
		g = s.groups[string(s.plan.KeyField(row.Key, s.per))]
	}
	if g != nil && g.worst != nil && s.Compare(row, g.worst) > 0 || !s.admits(row.Key) {
		return nil
	}
	if g == nil {
		g = &group{}
		s.groups[string(s.plan.KeyField(row.Key, s.per))] = g
	}
	if g.rows = append(g.rows, new(row.Clone())); len(g.rows) <= s.n {
		if s.ranked++; s.ranked > MaxRows {
			return ErrTooManyRows
		}
	} else if len(g.rows) >= 2*s.n {
		g.worst = s.trim(g)[s.n-1]
	}
	return nil
}

func (s *Selection) trim(g *group) []*Row {
	s.Sort(g.rows)
	g.rows = g.rows[:min(s.n, len(g.rows))]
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
