// Package rank orders keys and keeps the best. A key lives in one partition, so
// the same selection serves a partition and the merge of all partitions.
package rank

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tally/internal/job"
	"tally/internal/measure"
	"tally/internal/regex"
	"tally/internal/run"
)

// MaxRows bounds the rows of one ranking.
const MaxRows = 1_000_000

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
