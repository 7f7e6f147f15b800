package query

import (
	"cmp"
	"context"

	"tally/internal/decimal"
	"tally/internal/expr"
	"tally/internal/job"
	"tally/internal/measure"
	"tally/internal/rank"
	"tally/internal/rollup"
	"tally/internal/stamp"
)

// withValues computes each key's measures from its state. Under --total it gives one row even if there is no key.
func (p *plan) withValues(keys stream) stream {
	return func(each func(*rank.Row) error) error {
		columns, isEmpty := measure.NewColumns(p.result.Measures), true
		var values []measure.Value
		pass := func(key *rank.Row) (err error) {
			isEmpty = false
			if len(columns.Each) > 0 {
				if values, err = columns.Values(values[:0], key.State); err != nil {
					return err
				}
			}
			key.Values = values
			return each(key)
		}
		if err := keys(pass); err != nil || !isEmpty || !p.Total {
			return err
		}
		return pass(&rank.Row{})
	}
}

// A rowStep is one added column or one condition of --having.
type rowStep struct {
	column
	*expr.Evaluator
	isCondition, isChecked bool
	// refusal is what the first rows suggest. It is withdrawn if a later row meets the condition proof.
	refusal error
	proof   *expr.Evaluator
}

// finish adds the columns of --show and --by to rows, and drops those that fail --having. The functions total
// and avg range over the stream all, which is read once for each expression that calls them.
func (p *plan) finish(rows, all stream) stream {
	if len(p.added)+len(p.having) == 0 {
		return rows
	}
	return func(each func(*rank.Row) error) error {
		var steps []*rowStep
		for _, c := range p.added {
			reading := p.rowScope.reading(c.Expr)
			if c.isProxy && p.rowScope.spelling(c.Fields()[0]).RanksInAnyOrder {
				reading.NewStamps = p.rowScope.stampsIn(stamp.MonthFirst)
			}
			steps = append(steps, &rowStep{column: c, Evaluator: c.NewEvaluator(reading), isChecked: c.isProxy})
		}
		for _, e := range p.having {
			steps = append(steps, &rowStep{column: column{Expr: e, flag: "--having"}, Evaluator: p.rowScope.evaluator(e), isCondition: true})
		}
		n := p.rowScope.need()
		for _, step := range steps {
			p.rowScope.addNeed(n, step.Expr)
		}
		b := newBatch(p.rowScope, allFields(p.result), n)
		for i, step := range steps {
			if !step.HasTotals() {
				continue
			}
			err := b.run(all, func() error {
				err := b.apply(steps[:min(i, len(p.added))])
				step.Accumulate(b.Batch, b.kept)
				return cmp.Or(err, rollup.Doubt(step.Evaluator))
			})
			if err != nil {
				return err
			}
		}
		var values []measure.Value
		err := b.run(rows, func() error {
			if err := b.apply(steps); err != nil {
				return err
			}
			for _, i := range b.kept {
				row := &b.rows[i]
				values = append(values[:0], row.Values...)
				for _, c := range p.added {
					values = append(values, b.value(c, i))
				}
				row.Values = values
				if err := each(row); err != nil {
					return err
				}
			}
			return nil
		})
		for _, step := range steps {
			err = cmp.Or(err, step.refusal)
		}
		return err
	}
}

// check tries a step on the first rows that it gets, and on later ones while it is in doubt.
func (step *rowStep) check(b *batch) error {
	if step.refusal != nil && b.anyMeets(step.proof) {
		step.refusal = nil
	}
	if step.isChecked || len(b.kept) == 0 {
		return nil
	}
	step.isChecked = true
	unless, refusal := b.check(step.flag, step.Expr)
	if unless == nil {
		return refusal
	}
	step.refusal = refusal
	step.proof = b.scope.evaluator(unless)
	return nil
}

// apply takes some steps.
func (b *batch) apply(steps []*rowStep) error {
	for _, step := range steps {
		if err := step.check(b); err != nil {
			return err
		}
		if step.isCondition {
			if err := b.filter(step.Evaluator); err != nil {
				return err
			}
			continue
		}
		values, err := b.eval(step.Evaluator)
		if err != nil {
			return err
		}
		b.Columns[step.field] = *values
	}
	return nil
}

func (b *batch) value(c column, row uint32) measure.Value {
	switch values := &b.Columns[c.field]; {
	case c.Kind() == expr.Text:
		text := b.Text.Bytes(values.Spans[row])
		if c.givesNumbers {
			if number, err := decimal.Parse(text); err == nil {
				return measure.Exact(number)
			}
		}
		return measure.Text(string(text))
	case values.Known[row]:
		return measure.Exact(values.Numbers[row])
	}
	return measure.Value{}
}

// best ranks rows within the question's memory, and counts them.
func (q *question) best(ctx context.Context, rows stream) (best []*rank.Row, count int64, err error) {
	selection := q.ranking.NewSelection(rank.Unbounded)
	memory := &allocation{question: q}
	err = rows(func(row *rank.Row) error {
		count++
		if err := selection.OfferRow(row); err != nil {
			return job.AsMistake(err)
		}
		return memory.resize(ctx, selection.Size(), job.AsMistake(rank.ErrTooManyRows))
	})
	return selection.Rows(), count, err
}

// describe names the answer's columns: the measures, then those named by values, then those of --show.
// AreEstimates marks the ones in values as approximate.
func (q *question) describe(t *Totals, areEstimates bool, values ...string) {
	t.Plan = q.result
	t.Columns = q.result.MeasureNames()
	t.Approximate = nil
	t.Unmatched = q.unmatched
	for _, m := range q.result.Measures {
		t.Approximate = append(t.Approximate, m.Approximate)
	}
	for _, name := range values {
		t.Columns = append(t.Columns, name)
		t.Approximate = append(t.Approximate, areEstimates)
	}
	for _, c := range q.added[:q.shown] {
		t.Columns = append(t.Columns, c.name)
		t.Approximate = append(t.Approximate, q.isApproximate(c.field, t.Approximate))
	}
}
