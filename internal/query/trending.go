package query

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"tally/internal/decimal"
	"tally/internal/expr"
	"tally/internal/job"
	"tally/internal/measure"
	"tally/internal/rank"
)

// The steps that a trend reads.
const (
	stepBefore     = iota // the period before, but for its last bucket if that is weighted
	stepLastBucket        // the last bucket of the period before, which is compared with the bucket that is still filling
	stepBetween           // the time between the two periods, which is not used
	stepWindow
)

// A comparison is two periods, and how to make them cover the same length of time.
type comparison struct {
	window, previous *Window
	edges            []int64
	// Counts and sums of the period before are weighted: (whole*wholeWeight + last*lastWeight) / divisor.
	wholeWeight, lastWeight, divisor decimal.Number
	isEstimate                       bool
}

// Trending returns the keys whose count, or the measure that By starts with, changed most against the period before the window.
func (c *Client) Trending(ctx context.Context, r Request) (*Totals, error) {
	r.Since = cmp.Or(r.Since, "1h")
	return c.ask(ctx, r, func(q *question) error {
		periods, err := q.comparison()
		if err != nil {
			return err
		}
		q.window = periods.window
		compared, err := q.compileTrend()
		if err != nil {
			return err
		}
		keys, err := q.keys(ctx, periods.edges, true, nil)
		if err == nil && q.hasTotals() {
			keys, err = q.hold(ctx, keys, true)
		}
		if err != nil {
			return err
		}
		trend := &trend{comparison: periods, plan: q.plan, compared: compared}
		rows, _, err := q.best(ctx, q.finish(trend.changes(keys), trend.changes(keys)))
		if err != nil {
			return err
		}
		t := q.totals
		isSketch := compared != rank.ByCount && q.job.Measures[compared].Approximate
		q.describe(t, isSketch || periods.isEstimate && trend.isAdditive(), "previous", "change")
		t.Rows = rows
		t.Keys = trend.keys
		t.Sum = 0
		t.Previous = periods.previous
		t.By = len(q.result.Measures) + 1
		t.Per = q.ranking.Per()
		return nil
	})
}

// compileTrend makes the rows have the measure that is compared, if it is not the count, and returns its position in the job.
// They rank by the size of the change, unless --by starts with another column.
func (p *plan) compileTrend() (compared int, err error) {
	compared = rank.ByCount
	var measures []measure.Measure
	p.By = p.newRowScope(p.result, p.resultKey).list(p.By)
	if len(p.By) == 0 {
		p.By = []string{"count"}
	}
	if by, found := rank.Find(p.result, p.By[0]); found && by >= rank.ByCount {
		compared = by
		p.By[0] = "abs(change) as `size of change`"
	}
	if compared != rank.ByCount {
		measures = p.job.Measures[compared:][:1]
	}
	p.result = p.result.WithMeasures(measures)
	if err := p.compileRows("previous", "change"); err != nil || p.Total {
		return compared, err
	}
	hasChanged, err := p.rowScope.parse("--having", "abs(change) > 0", expr.Condition)
	if err != nil {
		return compared, err
	}
	p.having = slices.Insert(p.having, 0, hasChanged)
	return compared, nil
}

// comparison returns the two periods of a trend. A window that reaches into the future is cut
// off at the present, and the period before is cut to the same length.
func (q *question) comparison() (*comparison, error) {
	j, calendar := q.known, q.job.Calendar
	present := calendar.Bucket(q.now.Unix())
	window := q.window
	if window.Until.IsZero() {
		window = j.newWindow(window.From, present+1)
	}
	from, to := j.before(window)
	if window.From <= present && present+1 < window.To {
		window = j.newWindow(window.From, present+1)
		to = min(to, from+window.To-window.From)
	}
	previous := j.newWindow(from, to)
	if q.window.IsCut || previous.IsCut && previous.From == previous.To {
		return nil, job.Mistakef("all of the period before %s has expired (--keep %s): ask for a shorter one", q.Since, q.job.Keep)
	}
	// The present bucket is only partly over. So the last bucket of the period before is weighted by passed/length.
	passed, length, last := int64(1), int64(1), previous.To
	if window.From <= present && present < window.To {
		start := calendar.Start(present).Unix()
		passed = q.now.Unix() + 1 - start
		length = calendar.Start(present+1).Unix() - start
		last = previous.To - 1
	}
	// If part of the period before has expired, the rest is scaled up by asked/kept.
	asked, kept := decimal.Int(1), decimal.Int(1)
	if previous.IsCut {
		lacking := length - passed
		asked = decimal.Int((to-from)*length - lacking)
		kept = decimal.Int((to-previous.From)*length - lacking)
	}
	return &comparison{
		window: window, previous: previous, edges: []int64{previous.From, last, previous.To, window.From, window.To},
		wholeWeight: asked.Mul(decimal.Int(length)), lastWeight: asked.Mul(decimal.Int(passed)), divisor: kept.Mul(decimal.Int(length)),
		isEstimate: passed < length || previous.IsCut,
	}, nil
}

// before returns the buckets of the period of the same length that ends where a window starts. Whole days are the calendar's.
func (j *knownJob) before(w *Window) (from, to int64) {
	days, _ := job.NewCalendar("1d", j.plan.Timezone) // the job's own zone
	// Where the clock skips midnight, a day starts later.
	if first, end := days.Bucket(w.Since.Unix()), days.Bucket(w.Until.Unix()); days.Start(first).Equal(w.Since) && days.Start(end).Equal(w.Until) {
		return j.plan.Calendar.Bucket(days.Start(2*first - end).Unix()), w.From
	}
	return 2*w.From - w.To, w.From
}

// weigh returns what the period before comes to, with as many digits as its parts have.
func (c *comparison) weigh(whole, last decimal.Number) decimal.Number {
	sum := whole.Add(last)
	if !c.isEstimate {
		return sum
	}
	_, digits, _ := sum.Unscaled()
	weighted, _ := whole.Mul(c.wholeWeight).Add(last.Mul(c.lastWeight)).Div(c.divisor) // which is above 0
	return weighted.Round(digits)
}

// A trend makes one row of each key's steps.
type trend struct {
	*comparison
	plan     *plan
	compared int   // a measure, or rank.ByCount
	keys     int64 // in the window

	row      rank.Row
	counts   [stepWindow + 1]int64
	measures *measure.Columns // with a slot for each step
}

func (t *trend) isAdditive() bool {
	return t.compared == rank.ByCount || t.plan.job.Measures[t.compared].Kind == "sum"
}

// changes takes rows that come by key and then by step.
func (t *trend) changes(steps stream) stream {
	return func(each func(*rank.Row) error) error {
		t.keys = 0
		t.measures = measure.NewColumns(t.plan.job.Measures)
		t.begin(nil)
		hasKey := t.plan.Total // whose one row is always there
		err := steps(func(step *rank.Row) error {
			if step.Step == stepBetween {
				return nil
			}
			if !hasKey || !bytes.Equal(step.Key, t.row.Key) {
				if hasKey {
					if err := each(t.end()); err != nil {
						return err
					}
				}
				t.begin(step.Key)
			}
			hasKey = true
			t.counts[step.Step] = step.Count
			if t.compared == rank.ByCount {
				return nil
			}
			return t.measures.Merge(step.Step, step.State)
		})
		if err != nil || !hasKey {
			return err
		}
		return each(t.end())
	}
}

func (t *trend) begin(key []byte) {
	t.row.Key = append(t.row.Key[:0], key...)
	clear(t.counts[:])
	if t.compared != rank.ByCount {
		t.measures.Resize(0)
		t.measures.Resize(len(t.counts))
	}
}

// end returns the key's row. A sum with no value is 0 here, but any other measure then has no change.
func (t *trend) end() *rank.Row {
	t.row.Count = t.counts[stepWindow]
	t.row.Values = t.row.Values[:0]
	if t.row.Count > 0 {
		t.keys++
	}
	quantity := func(step int) measure.Value { return measure.Exact(decimal.Int(t.counts[step])) }
	if t.compared != rank.ByCount {
		quantity = t.measures.Each[t.compared].Value
		t.row.Values = append(t.row.Values, quantity(stepWindow))
	}
	var previous, change measure.Value
	if t.isAdditive() {
		previous = measure.Exact(t.weigh(quantity(stepBefore).Number(), quantity(stepLastBucket).Number()))
	} else {
		t.measures.Fold(stepBefore, t.measures, stepLastBucket)
		previous = quantity(stepBefore)
	}
	if present := quantity(stepWindow); t.isAdditive() || !present.IsNull() && !previous.IsNull() {
		change = measure.Exact(present.Number().Sub(previous.Number()))
	}
	t.row.Values = append(t.row.Values, previous, change)
	return &t.row
}
