package query

import (
	"context"

	"tally/internal/expr"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/rank"
	"tally/internal/rollup"
)

// rollUp reads all keys, and returns their groups.
func (q *question) rollUp(ctx context.Context, keys stream, steps *keySteps, byStep bool) (stream, error) {
	groups := q.newGroups(byStep)
	evaluators := q.keyScope.evaluators(q.group)
	columns := make([]*expr.Column, len(evaluators))
	err := q.filter(keys, steps, q.All, func(b *batch) (err error) {
		for i, e := range q.group {
			if columns[i], err = b.evalText(e, evaluators[i]); err != nil {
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
	return groups.each, err
}

// hold reads all keys, and returns them in order as a stream that can be read many times.
func (q *question) hold(ctx context.Context, keys stream, byStep bool) (stream, error) {
	if q.held != nil {
		return keys, nil
	}
	groups, b := q.newGroups(byStep), newBatch(&scope{}, nil, need{})
	err := b.run(keys, func() error {
		return groups.add(ctx, b, func(key []byte, row uint32) []byte { return append(key, b.rows[row].Key...) })
	})
	return groups.each, err
}

// groups adds up rows by key, in the question's memory. A table that has had its share of that is spilled and emptied.
type groups struct {
	table   *rollup.Table
	spilled spill
	memory  *allocation
	share   int // bytes
	byStep  bool
	fields  int // of a group's key

	key   []byte
	text  lex.Text
	spans []lex.Span
}

func (q *question) newGroups(byStep bool) *groups {
	q.held = &groups{
		table: rollup.NewTable(q.job.Measures), spilled: spill{measures: q.job.Measures}, byStep: byStep, fields: len(q.result.Key),
		memory: &allocation{question: q}, share: min(q.client.bus.Budget().Limit()/2, q.client.largestTable),
	}
	return q.held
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
	size := g.table.Size()
	if err := g.memory.resize(ctx, size+g.spilled.mergeMemory(), rollup.ErrTooManyGroups); err != nil || size < g.share {
		return err
	}
	defer g.table.Reset()
	return g.spilled.write(g.table)
}

// each is the stream of all groups, in order.
func (g *groups) each(each func(*rank.Row) error) error {
	pass := asRows(g.byStep, g.fields, each)
	if len(g.spilled.runs) == 0 {
		return g.table.Each(pass)
	}
	if err := g.spilled.write(g.table); err != nil {
		return err
	}
	g.table.Reset()
	return g.spilled.merge(g.spilled.runs, pass)
}
