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
	"tally/internal/lex"
	"tally/internal/measure"
	"tally/internal/regex"
	"tally/internal/segment"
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
	segment.Record
	Values []measure.Value
	// Step is the row's place among the periods of a series.
	Step int
}

// Clone returns a row that shares no memory with r.
func (r Row) Clone() Row {
	return Row{segment.Record{Key: bytes.Clone(r.Key), Count: r.Count, State: bytes.Clone(r.State)}, slices.Clone(r.Values), r.Step}
}

// What a ranking can go by, besides the position of one of a row's Values.
const (
	ByCount = -1
	byKey   = -2 // all its fields in turn
	byField = -3 // the first of the key; the next is one less, and so on
)

// A Ranking is a checked Question. It is immutable.
type Ranking struct {
	plan           *job.Plan
	n              int
	by             []int
	proxies        []int // nil, or for each of by the value that stands in for its text, or -1
	asc            bool
	per            int // a key field, or -1
	match, exclude *regex.Regexp
	// keepsStates says that rows keep a record's state beside its values. A sketch is large.
	keepsStates bool
}

// Compile checks a question against its job. Added names the Values that rows have after the job's measures.
func Compile(plan *job.Plan, q Question, added ...string) (r *Ranking, err error) {
	r = &Ranking{plan: plan, n: q.N, asc: q.Asc, per: -1}
	if q.N < 1 {
		return nil, fmt.Errorf("the number of rows must be 1 or more, not %d", q.N)
	}
	if q.N > MaxRows {
		return nil, ErrTooManyRows
	}
	for _, name := range q.By {
		by, found := Find(plan, name, added...)
		if !found {
			return nil, fmt.Errorf("--by %q: the job has %s", name, strings.Join(append([]string{"count"}, plan.MeasureNames()...), ", "))
		}
		if by != byKey {
			r.by = append(r.by, by)
			continue
		}
		for field := range plan.Key {
			r.by = append(r.by, byField-field)
		}
	}
	if len(r.by) == 0 {
		r.by = defaultOrder(plan)
	}
	if q.Per != "" {
		r.per = lex.IndexOfName(plan.Key, q.Per)
		if r.per < 0 {
			return nil, fmt.Errorf("--per %q: the job's key fields are %s. For another, name it in --group too", q.Per, strings.Join(plan.Key, ", "))
		}
	}
	if r.match, err = compilePattern("--match", q.Match); err != nil {
		return nil, err
	}
	r.exclude, err = compilePattern("--exclude", q.Exclude)
	return r, err
}

// Find returns what a name in --by stands for.
func Find(plan *job.Plan, name string, added ...string) (by int, found bool) {
	if i := plan.MeasureIndex(name); i >= 0 {
		return i, true
	}
	if lex.SameName(name, "count") {
		return ByCount, true
	}
	if i := lex.IndexOfName(added, name); i >= 0 {
		return len(plan.Measures) + i, true
	}
	if i := lex.IndexOfName(plan.Key, name); i >= 0 {
		return byField - i, true
	}
	return byKey, lex.SameName(name, "key")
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

// Default returns the ranking of the n best keys with no other flag. Its rows keep their states.
func Default(plan *job.Plan, n int) *Ranking {
	return &Ranking{plan: plan, n: n, by: defaultOrder(plan), per: -1, keepsStates: true}
}

// WithProxies returns a ranking that orders some text by other values, such as dates by their Unix times.
// Proxy is asked about each key field and value that the ranking goes by. It returns the position of the value to use instead, or -1.
func (r *Ranking) WithProxies(proxy func(position int, isKeyField bool) int) *Ranking {
	changed := *r
	changed.proxies = make([]int, len(r.by))
	for i, by := range r.by {
		switch {
		case by == ByCount:
			changed.proxies[i] = -1
		case by <= byField:
			changed.proxies[i] = proxy(byField-by, true)
		default:
			changed.proxies[i] = proxy(by, false)
		}
	}
	return &changed
}

// By returns the first quantity that the ranking goes by, or else the job's usual one: a value's position, or ByCount.
func (r *Ranking) By() int {
	if i := slices.IndexFunc(r.by, func(by int) bool { return by >= ByCount }); i >= 0 {
		return r.by[i]
	}
	return defaultOrder(r.plan)[0]
}

// Values returns the positions of the values that the ranking goes by.
func (r *Ranking) Values() []int {
	return slices.DeleteFunc(slices.Clone(r.by), func(by int) bool { return by < 0 })
}

// Per returns the key field that groups the ranking, or -1.
func (r *Ranking) Per() int { return r.per }

// Compare is negative if a ranks before b. Null ranks last, keys always rise, and ties go by the keys' bytes.
func (r *Ranking) Compare(a, b *Row) int {
	direction := -1
	if r.asc {
		direction = 1
	}
	for i, by := range r.by {
		var order int
		switch {
		case by == ByCount:
			order = direction * cmp.Compare(a.Count, b.Count)
		case r.proxies != nil && r.proxies[i] >= 0 && by <= byField:
			order = cmp.Or(compareValues(&a.Values[r.proxies[i]], &b.Values[r.proxies[i]], 1), r.compareField(a, b, byField-by))
		case r.proxies != nil && r.proxies[i] >= 0:
			order = compareValues(&a.Values[r.proxies[i]], &b.Values[r.proxies[i]], direction)
		case by <= byField:
			order = r.compareField(a, b, byField-by)
		default:
			order = compareValues(&a.Values[by], &b.Values[by], direction)
		}
		if order != 0 {
			return order
		}
	}
	return bytes.Compare(a.Key, b.Key)
}

func (r *Ranking) compareField(a, b *Row, field int) int {
	return compareText(r.plan.KeyField(a.Key, field), r.plan.KeyField(b.Key, field), 1)
}

func compareValues(a, b *measure.Value, direction int) int {
	switch {
	case a.IsNull() || b.IsNull():
		return lex.One(a.IsNull()) - lex.One(b.IsNull())
	case a.IsText() && b.IsText() && !a.IsTime():
		return compareText([]byte(a.String()), []byte(b.String()), direction)
	}
	return direction * a.Compare(*b)
}

// Sort puts rows in the ranking's order, and ignores --per.
func (r *Ranking) Sort(rows []*Row) { slices.SortFunc(rows, r.Compare) }

func (r *Ranking) admits(key []byte) bool {
	if r.match == nil && r.exclude == nil {
		return true
	}
	last := r.plan.KeyField(key, len(r.plan.Key)-1)
	return (r.match == nil || r.match.Match(last)) && (r.exclude == nil || !r.exclude.Match(last))
}

// FromBest answers from the first rows of the default ranking, if they prove the answer.
func (r *Ranking) FromBest(best []*Row, isEveryKey bool) (rows []*Row, proven bool) {
	if r.asc || r.per >= 0 || !slices.Equal(r.by, defaultOrder(r.plan)) {
		return nil, false
	}
	for _, row := range best {
		if r.admits(row.Key) {
			rows = append(rows, row)
			if len(rows) == r.n {
				return rows, true
			}
		}
	}
	return rows, isEveryKey
}
