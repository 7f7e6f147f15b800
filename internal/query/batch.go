package query

import (
	"errors"
	"slices"

	"tally/internal/decimal"
	"tally/internal/expr"
	"tally/internal/job"
	"tally/internal/join"
	"tally/internal/lex"
	"tally/internal/measure"
	"tally/internal/rank"
	"tally/internal/rollup"
	"tally/internal/scan"
)

// A batch ends at either of these.
const (
	batchRows  = 1024
	batchBytes = 1 << 20
)

// A batch holds copies of some rows, and their columns in a scope.
type batch struct {
	expr.Batch
	scope *scope
	need  need
	// fields has, for each field of the rows' keys, its column.
	fields []int

	rows []rank.Row
	// kept lists the rows that no condition has dropped.
	kept []uint32
	// found holds, for each of the scope's joins, the table's row for each row.
	found [][]uint32

	keys   []lex.Span // what is left of each, once fields are cut off
	states []byte
	values []measure.Value
	bys    []*expr.Evaluator
}

// newBatch returns a batch for keys that have some of a plan's key fields, by position.
func newBatch(s *scope, positions []int, n need) *batch {
	b := &batch{Batch: expr.Batch{Text: &lex.Text{}, Columns: make([]expr.Column, len(s.Fields))}, scope: s, need: n, found: make([][]uint32, len(s.joins))}
	for _, position := range positions {
		for field, from := range s.origins {
			if from.kind == fromKey && from.position == position {
				b.fields = append(b.fields, field)
			}
		}
	}
	for _, j := range s.joins {
		b.bys = append(b.bys, s.evaluator(j.by))
	}
	return b
}

// run passes a stream's rows to each, a batch at a time.
func (b *batch) run(rows stream, each func() error) error {
	flush := func() error {
		defer b.reset()
		if len(b.rows) == 0 {
			return nil
		}
		if err := b.fill(); err != nil {
			return err
		}
		return each()
	}
	err := rows(func(row *rank.Row) error {
		b.add(row)
		if len(b.rows) < batchRows && len(b.Text.Data)+len(b.states) < batchBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

func (b *batch) reset() {
	b.rows, b.keys, b.states, b.values = b.rows[:0], b.keys[:0], b.states[:0], b.values[:0]
	b.Text.Data, b.Text.Extra = b.Text.Data[:0], b.Text.Extra[:0]
}

// add copies a row field by field, since a whole one is slow to read just after it was written.
func (b *batch) add(row *rank.Row) {
	b.rows = slices.Grow(b.rows, 1)[:len(b.rows)+1]
	copied, start := &b.rows[len(b.rows)-1], len(b.Text.Data)
	copied.Count, copied.Step = row.Count, row.Step
	b.Text.Data = scan.Append(b.Text.Data, row.Key)
	copied.Key = slices.Clip(b.Text.Data[start:])
	b.keys = append(b.keys, lex.Span{Start: uint32(start), End: uint32(len(b.Text.Data))})
	if len(row.State)+len(row.Values)+len(copied.State)+len(copied.Values) > 0 {
		b.states, copied.State = appendCopy(b.states, row.State)
		b.values, copied.Values = appendCopy(b.values, row.Values)
	}
}

func appendCopy[T any](all, some []T) (grown, copied []T) {
	all = append(all, some...)
	return all, all[len(all)-len(some) : len(all) : len(all)]
}

// fill sets the columns that are needed, and keeps all rows.
func (b *batch) fill() error {
	b.kept = b.kept[:0]
	for i := range b.rows {
		b.kept = append(b.kept, uint32(i))
	}
	for field, from := range b.scope.origins {
		if b.need.columns[field] || from.kind == fromKey {
			b.Columns[field].Resize(b.scope.Fields[field].Kind, len(b.rows))
		}
		if b.need.columns[field] && (from.kind == fromCount || from.kind == fromValue) {
			b.fillValues(field, from)
		}
	}
	b.fillKeys()
	for i, isNeeded := range b.need.joins {
		if !isNeeded {
			continue
		}
		if err := b.fillJoin(i); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) fillKeys() {
	for i, field := range b.fields {
		spans := b.Columns[field].Spans
		if i == len(b.fields)-1 {
			copy(spans, b.keys)
			return
		}
		for row, rest := range b.keys {
			spans[row], b.keys[row] = job.CutField(b.Text, rest)
		}
	}
}

func (b *batch) fillValues(field int, from origin) {
	column := &b.Columns[field]
	for i := range b.rows {
		value := measure.Exact(decimal.Int(b.rows[i].Count))
		if from.kind == fromValue {
			value = b.rows[i].Values[from.position]
		}
		if b.scope.Fields[field].Kind == expr.Number {
			column.Numbers[i] = value.Number()
			column.Known[i] = !value.IsNull()
			continue
		}
		start := len(b.Text.Extra)
		if !value.IsNull() {
			b.Text.Extra = append(b.Text.Extra, value.String()...)
		}
		column.Spans[i] = b.Text.Since(start)
	}
}

func (b *batch) fillJoin(i int) error {
	j := b.scope.joins[i]
	values, err := b.evalText(j.by, b.bys[i])
	if err != nil {
		return err
	}
	b.found[i] = scan.Resize(b.found[i], len(b.rows))
	j.Find(b.found[i], b.Text, values.Spans)
	for field, from := range b.scope.origins {
		if from.kind == fromTable && from.join == i && b.need.columns[field] {
			j.Cells(b.Columns[field].Spans, b.Text, from.position, b.found[i])
		}
	}
	return nil
}

// evalText is eval for an expression of text, which may be a column as it stands.
func (b *batch) evalText(e *expr.Expr, ev *expr.Evaluator) (*expr.Column, error) {
	if e.IsField() && b.scope.Fields[e.Fields()[0]].Kind == expr.Text {
		return &b.Columns[e.Fields()[0]], nil
	}
	return b.eval(ev)
}

// eval returns an expression's values for the rows that are kept.
func (b *batch) eval(ev *expr.Evaluator) (*expr.Column, error) {
	values := ev.Eval(b.Batch, b.kept)
	return values, rollup.Doubt(ev)
}

// filter drops the rows for which a condition does not hold.
func (b *batch) filter(condition *expr.Evaluator) error {
	b.kept = condition.Filter(b.Batch, b.kept)
	return rollup.Doubt(condition)
}

// check refuses an expression that makes no sense of the rows that are kept. If another row could
// still prove it right, it returns the condition that such a row meets.
func (b *batch) check(flag string, e *expr.Expr) (unless *expr.Expr, refusal error) {
	var mistake *expr.Error
	if !errors.As(e.Check(b.scope.reading(e), b.Batch, b.kept, b.scope.FieldNames()), &mistake) {
		return nil, nil
	}
	if mistake.IsDoubt {
		return nil, rollup.Unsettled(flag, mistake)
	}
	return mistake.Unless, job.Mistakef("%s: %w", flag, mistake)
}

// anyMeets reports whether a condition holds for one of the rows that are kept.
func (b *batch) anyMeets(condition *expr.Evaluator) bool {
	return len(condition.Filter(b.Batch, slices.Clone(b.kept))) > 0
}

// hasMatch reports whether the table of a join has one of the rows.
func (b *batch) hasMatch(j int) bool {
	return slices.ContainsFunc(b.found[j], func(row uint32) bool { return row != join.NoRow })
}
