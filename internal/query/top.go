package query

import (
	"bytes"
	"context"
	"slices"

	"tally/internal/codec"
	"tally/internal/job"
	"tally/internal/measure"
	"tally/internal/rank"
	"tally/internal/rollup"
)

// Top ranks a job's keys, or their groups.
func (c *Client) Top(ctx context.Context, r Request) (*Totals, error) {
	return c.ask(ctx, r, func(q *question) error {
		if err := q.compileRows(); err != nil {
			return err
		}
		if err := q.top(ctx); err != nil {
			return err
		}
		return q.addShares(ctx)
	})
}

func (q *question) top(ctx context.Context) error {
	var err error
	if spec, rest := q.divide(false); rest == nil && q.partitionsCanRank() {
		err = q.rankInPartitions(ctx, spec)
	} else {
		err = q.rankHere(ctx)
	}
	if err != nil {
		return err
	}
	q.describe(q.totals, false)
	q.totals.By = q.ranking.By()
	q.totals.Per = q.ranking.Per()
	return nil
}

// partitionsCanRank reports whether the best of the partitions' rankings are the best of all. A
// key lives in one partition, but a group in many, and only the asker has the added columns.
func (q *question) partitionsCanRank() bool {
	return !q.ranksByAdded && len(q.having) == 0 && !q.hasTotals() && !q.Total && (!q.isGrouped() || q.client.bus.Partitions() == 1)
}

func (q *question) rankInPartitions(ctx context.Context, spec rollup.Spec) (err error) {
	var answers []*codec.Answer
	if q.totals, answers, err = q.read(ctx, codec.Read{Kind: codec.ReadTop, Rollup: spec, Question: q.Question}, q.window); err != nil {
		return err
	}
	selection := q.ranking.NewSelection(rank.Unbounded) // each partition has kept to its own budget
	for _, row := range rowsOf(answers) {
		if row.Values, err = measure.DecodeValues(row.State, len(q.result.Measures)); err != nil {
			return err
		}
		row.State = nil
		if err := selection.OfferRow(row); err != nil {
			return job.AsMistake(err)
		}
	}
	q.totals.Rows = selection.Rows()
	if len(q.added) > 0 {
		q.totals.Rows, err = q.finish(streamOf(q.totals.Rows), nil).collect()
	}
	return err
}

func (q *question) rankHere(ctx context.Context) error {
	all, err := q.allRows(ctx, false)
	if err != nil {
		return err
	}
	var sum int64
	counted := func(each func(*rank.Row) error) error {
		return all(func(row *rank.Row) error {
			sum += row.Count
			return each(row)
		})
	}
	rows, count, err := q.best(ctx, q.finish(counted, all))
	if err == nil {
		q.totals.Rows = rows
		q.totals.Keys = count
		q.totals.Sum = sum
	}
	return err
}

// allRows returns the rows of the window, before --show and --having. It can be read many times if the plan has totals.
func (q *question) allRows(ctx context.Context, needsOrder bool) (stream, error) {
	keys, err := q.keys(ctx, q.window.edges(), false, nil)
	if err == nil && (q.hasTotals() || needsOrder && q.All) {
		keys, err = q.hold(ctx, keys, false)
	}
	return q.withValues(keys), err
}

// addShares says what part each row is of all rows, or of those in its --per group. Only counts and sums have parts.
func (q *question) addShares(ctx context.Context) error {
	t := q.totals
	isCount := t.By == rank.ByCount
	if !q.Shares || q.Total || len(t.Rows) == 0 || !isCount && !q.isSum(t.By) {
		return nil
	}
	wholes := []*rank.Row{{Record: record{Count: t.Sum}}}
	if !isCount || t.Per >= 0 {
		var err error
		if wholes, err = q.readWholes(ctx); err != nil {
			return err
		}
	}
	for i, row := range t.Rows {
		part := t.Quantity(row)
		whole := t.Quantity(wholes[min(i, len(wholes)-1)])
		if part < 0 || part > whole || whole == 0 { // some amounts are negative
			t.Shares = nil
			break
		}
		t.Shares = append(t.Shares, part/whole)
	}
	return nil
}

func (p *plan) isSum(value int) bool {
	return value < len(p.result.Measures) && p.result.Measures[value].Kind == "sum"
}

// readWholes returns what shares are taken of: the total of all rows, or for each row the total of its --per group.
func (q *question) readWholes(ctx context.Context) ([]*rank.Row, error) {
	r, keys := Request{Job: q.Job, Join: q.Join, All: q.All, Where: q.Where, Total: true}, [][]byte{nil}
	if per := q.totals.Per; per >= 0 {
		r.Total = false
		r.Group = []string{q.result.Key[per]}
		keys = nil
		if q.isGrouped() {
			r.Group = []string{q.groupTexts[per]}
		}
		for _, row := range q.totals.Rows {
			keys = append(keys, []byte(q.result.SplitKey(string(row.Key))[per]))
		}
	}
	q.release() // only the best rows are left
	p, err := newPlan(q.job, r, q.now, q.client.bus.Budget().Limit())
	if err != nil {
		return nil, err
	}
	copy(p.spellings, q.spellings)
	whole := &question{plan: p, client: q.client, known: q.known, window: q.window, lease: q.lease}
	defer whole.release()
	groups, err := whole.keys(ctx, q.window.edges(), false, keysToSend(keys))
	if err != nil {
		return nil, err
	}
	return whole.pick(groups, keys, 1)
}

// keysToSend returns the keys sorted and without repeats, or nil if they are too many to send.
func keysToSend(keys [][]byte) [][]byte {
	distinct := slices.CompactFunc(slices.SortedFunc(slices.Values(keys), bytes.Compare), bytes.Equal)
	size := 0
	for _, key := range distinct {
		size += len(key)
	}
	if len(distinct) > MaxKeys || size > maxKeyBytes {
		return nil
	}
	return distinct
}
