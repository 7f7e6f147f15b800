package query

import (
	"context"
	"slices"

	"tally/internal/expr"
	"tally/internal/job"
	"tally/internal/join"
	"tally/internal/rank"
	"tally/internal/rollup"
)

// A stream passes rows to each, until they end or it fails. A row is valid for the call.
type stream func(each func(*rank.Row) error) error

func streamOf(rows []*rank.Row) stream {
	return func(each func(*rank.Row) error) error {
		for _, row := range rows {
			if err := each(row); err != nil {
				return err
			}
		}
		return nil
	}
}

func (s stream) collect() (rows []*rank.Row, err error) {
	err = s(func(row *rank.Row) error {
		rows = append(rows, new(row.Clone()))
		return nil
	})
	return rows, err
}

// keySteps are the steps on keys that partitions cannot do. They are left to the asker, the process that asked the question.
type keySteps struct {
	// positions says which of the job's key fields the keys still have when they arrive.
	positions []int
	where     []*expr.Expr
	need      need
}

func allFields(plan *job.Plan) (positions []int) {
	for i := range plan.Key {
		positions = append(positions, i)
	}
	return positions
}

// divide splits the steps on keys between the partitions and the asker. The asker's part is nil
// if the partitions do everything. Otherwise they keep the key fields that the asker will read.
func (p *plan) divide(byStep bool) (rollup.Spec, *keySteps) {
	s := p.keyScope
	spec := rollup.Spec{Now: p.now.Unix()}
	rest := &keySteps{positions: allFields(p.job)}
	for i, condition := range p.where {
		if p.All || !s.suitsPartitions(condition) { // --all must see the keys that a condition drops
			rest.where = append(rest.where, condition)
			continue
		}
		spec.Where = append(spec.Where, p.Where[i])
		rest.where = append(rest.where, slices.DeleteFunc(condition.Conjuncts(), rollup.IsOfOneField)...)
	}
	if len(rest.where) == 0 && !p.All && !p.groupsInAsker && !slices.ContainsFunc(p.group, p.isComputed) {
		spec.IsGrouped = p.isGrouped()
		if spec.IsGrouped {
			spec.Names = p.result.Key
			spec.ByStep = byStep
			spec.CountsOnly = len(p.result.Measures) == 0
		}
		if !spec.IsGrouped && len(spec.Where) > 0 {
			spec.CountsOnly = len(p.result.Measures) == 0
		}
		for _, e := range p.group {
			spec.Group = append(spec.Group, e.Fields()[0])
		}
		return spec, nil
	}
	rest.need = s.need(slices.Concat(rest.where, p.group)...)
	if p.All {
		s.addJoinNeed(rest.need, 0)
	}
	if needed := p.keyFields(rest.need); p.isGrouped() && (p.isSeries || len(needed) < len(p.job.Key)) {
		p.groupByFields(&spec, needed)
		spec.ByStep = byStep
		spec.CountsOnly = len(p.result.Measures) == 0
		rest.positions = needed
	}
	return spec, rest
}

// keyFields returns the positions of the job's key fields that the partitions are to send.
func (p *plan) keyFields(n need) []int {
	if p.groupsInAsker {
		return allFields(p.job)
	}
	return slices.DeleteFunc(allFields(p.job), func(field int) bool { return !n.columns[field] })
}

// groupByFields makes partitions roll keys up to some of their fields.
func (p *plan) groupByFields(spec *rollup.Spec, fields []int) {
	spec.IsGrouped = true
	spec.Group = fields
	for _, field := range fields {
		spec.Names = append(spec.Names, p.job.Key[field])
	}
}

// isComputed reports whether a group's field is other than one of the key's own.
func (p *plan) isComputed(e *expr.Expr) bool { return !e.IsField() || !p.keyScope.suitsPartitions(e) }

// keys returns the keys that pass --where, or their groups. They come in order, except that those which --all adds may come last.
//
// Edges are bucket numbers. With byStep, each pair of neighbouring edges bounds a step, and a key has a row for
// each step in which it occurs. If only is not nil, the caller needs just those groups.
func (q *question) keys(ctx context.Context, edges []int64, byStep bool, only [][]byte) (stream, error) {
	spec, rest := q.divide(byStep)
	if rest == nil && spec.IsGrouped {
		spec.Only = only
	}
	keys := q.scan(ctx, spec, edges)
	if byStep && !spec.ByStep {
		keys = q.scanSteps(ctx, spec, edges)
	}
	switch {
	case rest == nil:
		return keys, nil
	case q.isGrouped():
		return q.rollUp(ctx, keys, rest, byStep)
	}
	return q.keep(keys, rest, q.All), nil
}

// filter joins keys and drops those that fail a condition, a batch at a time. With all, the first table's other rows follow as keys.
func (q *question) filter(keys stream, steps *keySteps, all bool, each func(*batch) error) error {
	b := newBatch(q.keyScope, steps.positions, steps.need)
	conditions := q.keyScope.evaluators(steps.where)
	filter := func() error {
		for _, condition := range conditions {
			if err := b.filter(condition); err != nil {
				return err
			}
		}
		return each(b)
	}
	if !all {
		return b.run(keys, filter)
	}
	first := q.keyScope.joins[0]
	table := first.Finder.(join.Lister) // the plan has checked it
	isMatched := make([]bool, table.Len()+1)
	err := b.run(keys, func() error {
		for _, row := range b.found[0] {
			isMatched[row] = true
		}
		return filter()
	})
	if err != nil {
		return err
	}
	return b.run(unmatched(table, isMatched, steps.positions, first.by.Fields()[0]), filter)
}

// unmatched returns a key for each row of a table that no key has matched. All its fields but one are empty.
func unmatched(table join.Lister, isMatched []bool, positions []int, joinedBy int) stream {
	return func(each func(*rank.Row) error) error {
		var row rank.Row
		for i := range isMatched {
			if i == join.NoRow || isMatched[i] {
				continue
			}
			row.Key = row.Key[:0]
			for n, position := range positions {
				var field []byte
				if position == joinedBy {
					field = table.Value(uint32(i))
				}
				row.Key = job.AppendField(row.Key, field, n == len(positions)-1)
			}
			if err := each(&row); err != nil {
				return err
			}
		}
		return nil
	}
}

// keep returns the keys that filter keeps, as a stream of rows.
func (q *question) keep(keys stream, steps *keySteps, all bool) stream {
	return func(each func(*rank.Row) error) error {
		return q.filter(keys, steps, all, func(b *batch) error {
			for _, i := range b.kept {
				if err := each(&b.rows[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

// asRows returns what passes records on as rows. With byStep, their keys are those of rollup.AppendStep.
func asRows(byStep bool, fields int, each func(*rank.Row) error) func(*record) error {
	var row rank.Row
	var key []byte
	return func(r *record) error {
		row.Key = r.Key
		row.Count = r.Count
		row.State = r.State
		if byStep {
			key, row.Step = rollup.CutStep(key[:0], r.Key, fields)
			row.Key = key
		}
		return each(&row)
	}
}
