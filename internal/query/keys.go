package query

import (
	"context"
	"slices"

	"tally/internal/codec"
	"tally/internal/expr"
	"tally/internal/job"
	"tally/internal/join"
	"tally/internal/lex"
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

// keySteps are the steps on keys that are left to the asker.
type keySteps struct {
	// positions says which of the job's key fields the keys still have when they arrive.
	positions []int
	where     []*expr.Expr
}

func allFields(plan *job.Plan) (positions []int) {
	for i := range plan.Key {
		positions = append(positions, i)
	}
	return positions
}

// divide returns what the partitions do, and what is left if that is not all. They keep the fields that the asker will read.
func (p *plan) divide(byStep bool) (rollup.Spec, *keySteps) {
	s, spec, rest := p.keyScope, rollup.Spec{Now: p.now.Unix()}, &keySteps{positions: allFields(p.job)}
	for i, condition := range p.where {
		if p.All || !s.readsOnlyKey(condition) { // --all must see the keys that a condition drops
			rest.where = append(rest.where, condition)
			continue
		}
		spec.Where = append(spec.Where, p.Where[i])
		rest.where = append(rest.where, slices.DeleteFunc(condition.Conjuncts(), rollup.IsOfOneField)...)
	}
	if len(rest.where) == 0 && !p.All && !slices.ContainsFunc(p.group, p.isComputed) {
		if spec.IsGrouped = p.isGrouped(); spec.IsGrouped {
			spec.Names, spec.ByStep, spec.CountsOnly = p.result.Key, byStep, len(p.result.Measures) == 0
		}
		for _, e := range p.group {
			spec.Group = append(spec.Group, e.Fields()[0])
		}
		return spec, nil
	}
	for _, e := range slices.Concat(rest.where, p.group) {
		s.use(e)
	}
	if p.All {
		s.useJoin(s.joins[0])
	}
	needed := slices.DeleteFunc(allFields(p.job), func(field int) bool { return !s.origins[field].isUsed })
	if p.isGrouped() && (p.isSeries || len(needed) < len(p.job.Key)) {
		spec.IsGrouped, spec.Group, spec.ByStep, rest.positions = true, needed, byStep, needed
		spec.CountsOnly = len(p.result.Measures) == 0
		for _, field := range needed {
			spec.Names = append(spec.Names, p.job.Key[field])
		}
	}
	return spec, rest
}

// isComputed reports whether a group's field is other than one of the key's own.
func (p *plan) isComputed(e *expr.Expr) bool { return !e.IsField() || !p.keyScope.readsOnlyKey(e) }

// keys returns the keys that pass --where, or their groups. They come in order, except that those which --all adds may
// come last. With byStep, each two edges in a row are a step, and a key has a row for each step in which it occurs.
// Only, if not nil, lists the groups that are needed.
func (q *question) keys(ctx context.Context, edges []int64, byStep bool, only [][]byte) (stream, error) {
	spec, rest := q.divide(byStep)
	if err := q.checkKeySteps(ctx); err != nil {
		return nil, err
	}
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

// checkKeySteps tries --where and --group on the job's commonest keys.
func (q *question) checkKeySteps(ctx context.Context) error {
	const sampled = 100
	if len(q.where) == 0 && !slices.ContainsFunc(q.group, func(e *expr.Expr) bool { return !e.IsField() }) {
		return nil
	}
	_, answers, err := q.read(ctx, codec.Read{Kind: codec.ReadTop, Question: rank.Question{N: sampled}}, nil)
	if err != nil {
		return err
	}
	var sample []*rank.Row
	for _, answer := range answers {
		for _, record := range answer.Records {
			sample = append(sample, &rank.Row{Record: record})
		}
	}
	b := newBatch(q.keyScope, allFields(q.job))
	return b.run(streamOf(sample[:min(len(sample), batchRows)]), func() error {
		for _, condition := range q.where {
			if err := b.check("--where", condition); err != nil {
				return err
			}
			if err := b.filter(q.keyScope.evaluator(condition)); err != nil {
				return err
			}
		}
		for _, e := range q.group {
			if err := b.check("--group", e); err != nil {
				return err
			}
		}
		return nil
	})
}

// filter joins keys and drops those that fail a condition, a batch at a time. With all, the first table's other rows follow as keys.
func (q *question) filter(keys stream, steps *keySteps, all bool, each func(*batch) error) error {
	b, conditions := newBatch(q.keyScope, steps.positions), q.keyScope.evaluators(steps.where)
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
	isMatched := make([]bool, table.Len())
	err := b.run(keys, func() error {
		for _, row := range b.found[0] {
			if row != noRow {
				isMatched[row] = true
			}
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
			if isMatched[i] {
				continue
			}
			row.Key = row.Key[:0]
			for n, position := range positions {
				var field []byte
				if position == joinedBy {
					field = []byte(table.Value(i))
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

// keep is filter, row by row.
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

// rollUp reads all keys, and returns their groups.
func (q *question) rollUp(ctx context.Context, keys stream, steps *keySteps, byStep bool) (stream, error) {
	groups, evaluators := q.newGroups(byStep), q.keyScope.evaluators(q.group)
	columns := make([]*expr.Column, len(evaluators))
	err := q.filter(keys, steps, q.All, func(b *batch) (err error) {
		for i, e := range q.group {
			if e.IsField() {
				columns[i] = &b.Columns[e.Fields()[0]]
			} else if columns[i], err = b.eval(evaluators[i]); err != nil {
				return err
			}
		}
		return groups.add(ctx, b, func(key []byte, row uint32) []byte {
			for i, column := range columns {
				key = job.AppendField(key, b.Text.Bytes(column.Spans[row]), i == len(columns)-1)
			}
			return key
		})
	})
	q.isHeld = true
	return groups.each, err
}

// hold reads all keys, and returns them in order as a stream that can be read many times.
func (q *question) hold(ctx context.Context, keys stream, byStep bool) (stream, error) {
	groups, b := q.newGroups(byStep), newBatch(&scope{}, nil)
	err := b.run(keys, func() error {
		return groups.add(ctx, b, func(key []byte, row uint32) []byte { return append(key, b.rows[row].Key...) })
	})
	q.isHeld = true
	return groups.each, err
}

// groups is a table of groups that is paid for from the question's memory.
type groups struct {
	table  *rollup.Table
	memory *allocation
	byStep bool
	fields int // of a group's key

	key   []byte
	text  lex.Text
	spans []lex.Span
}

func (q *question) newGroups(byStep bool) *groups {
	return &groups{table: rollup.NewTable(q.job.Measures), memory: &allocation{question: q}, byStep: byStep, fields: len(q.result.Key)}
}

// add folds each row that a batch has kept into the group whose key appendKey gives.
func (g *groups) add(ctx context.Context, b *batch, appendKey func(key []byte, row uint32) []byte) error {
	g.text.Extra, g.spans = g.text.Extra[:0], g.spans[:0]
	for _, row := range b.kept {
		start := len(g.text.Extra)
		if g.byStep {
			g.key = appendKey(g.key[:0], row)
			g.text.Extra = rollup.AppendStep(g.text.Extra, g.key, g.fields, b.rows[row].Step)
		} else {
			g.text.Extra = appendKey(g.text.Extra, row)
		}
		g.spans = append(g.spans, g.text.Since(start))
	}
	slots, err := g.table.Slots(&g.text, g.spans)
	for i := 0; i < len(slots) && err == nil; i++ {
		err = g.table.Add(slots[i], &b.rows[b.kept[i]].Record)
	}
	if err != nil {
		return err
	}
	return g.memory.resize(ctx, g.table.Size(), rollup.ErrTooManyGroups)
}

func (g *groups) each(each func(*rank.Row) error) error {
	return g.table.Each(asRows(g.byStep, g.fields, each))
}

// asRows returns what passes records on as rows. With byStep, their keys are those of rollup.AppendStep.
func asRows(byStep bool, fields int, each func(*rank.Row) error) func(*record) error {
	var row rank.Row
	var key []byte
	return func(r *record) error {
		if row.Record = *r; byStep {
			key, row.Step = rollup.CutStep(key[:0], r.Key, fields)
			row.Key = key
		}
		return each(&row)
	}
}
