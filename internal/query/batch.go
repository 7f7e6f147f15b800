package query

import (
	"tally/internal/decimal"
	"tally/internal/expr"
	"tally/internal/job"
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

// noRow is a key that a table does not have.
const noRow = -1

// A batch holds copies of some rows, and their columns in a scope.
type batch struct {
	expr.Batch
	scope *scope
	// fields has, for each field of the rows' keys, its column.
	fields []int

	rows []rank.Row
	// kept lists the rows that no condition has dropped.
	kept []uint32
	// found holds, for each of the scope's joins, the table's row for each row.
	found [][]int

	keys   []lex.Span
	states []byte
	values []measure.Value
	bys    []*expr.Evaluator
}

// newBatch returns a batch for keys that have some of a plan's key fields, by position.
func newBatch(s *scope, positions []int) *batch {
	b := &batch{Batch: expr.Batch{Text: &lex.Text{}, Columns: make([]expr.Column, len(s.Fields))}, scope: s, found: make([][]int, len(s.joins))}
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
		if b.add(row); len(b.rows) < batchRows && len(b.Text.Data)+len(b.states) < batchBytes {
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

func (b *batch) add(row *rank.Row) {
	copied := *row
	start := len(b.Text.Data)
	b.Text.Data, copied.Key = appendCopy(b.Text.Data, row.Key)
	b.states, copied.State = appendCopy(b.states, row.State)
	b.values, copied.Values = appendCopy(b.values, row.Values)
	b.keys = append(b.keys, lex.Span{Start: uint32(start), End: uint32(len(b.Text.Data))})
	b.rows = append(b.rows, copied)
}

func appendCopy[T any](all, some []T) (grown, copied []T) {
	all = append(all, some...)
	return all, all[len(all)-len(some) : len(all) : len(all)]
}

// fill sets the columns that are in use, and keeps all rows.
func (b *batch) fill() error {
	b.kept = b.kept[:0]
	for i := range b.rows {
		b.kept = append(b.kept, uint32(i))
	}
	for field, from := range b.scope.origins {
		if from.isUsed || from.kind == fromKey {
			b.Columns[field].Resize(b.scope.Fields[field].Kind, len(b.rows))
		}
		if from.isUsed && (from.kind == fromCount || from.kind == fromValue) {
			b.fillValues(field, from)
		}
	}
	b.fillKeys()
	for i, j := range b.scope.joins {
		if !j.isUsed {
			continue
		}
		if err := b.fillJoin(i, j); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) fillKeys() {
	for row, rest := range b.keys {
		for i, field := range b.fields {
			span := rest
			if i < len(b.fields)-1 {
				span, rest = job.CutField(b.Text, rest)
			}
			b.Columns[field].Spans[row] = span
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
			column.Numbers[i], column.Known[i] = value.Number(), !value.IsNull()
			continue
		}
		start := len(b.Text.Extra)
		if !value.IsNull() {
			b.Text.Extra = append(b.Text.Extra, value.String()...)
		}
		column.Spans[i] = b.Text.Since(start)
	}
}

func (b *batch) fillJoin(i int, j *joining) error {
	values, err := b.eval(b.bys[i])
	if err != nil {
		return err
	}
	b.found[i] = scan.Resize(b.found[i], len(b.rows))
	for row := range b.rows {
		found, isFound := j.Find(b.Text.Bytes(values.Spans[row]))
		if b.found[i][row] = found; !isFound {
			b.found[i][row] = noRow
		}
	}
	for field, from := range b.scope.origins {
		if from.join != j || !from.isUsed {
			continue
		}
		for row, found := range b.found[i] {
			start := len(b.Text.Extra)
			if found != noRow {
				b.Text.Extra = j.AppendCell(b.Text.Extra, found, from.position)
			}
			b.Columns[field].Spans[row] = b.Text.Since(start)
		}
	}
	return nil
}

// eval returns an expression's values for the rows that are kept.
func (b *batch) eval(ev *expr.Evaluator) (*expr.Column, error) {
	return ev.Eval(b.Batch, b.kept), rollup.Doubt(ev)
}

// filter drops the rows for which a condition does not hold.
func (b *batch) filter(condition *expr.Evaluator) error {
	b.kept = condition.Filter(b.Batch, b.kept)
	return rollup.Doubt(condition)
}

// check refuses an expression that makes no sense of the rows that are kept.
func (b *batch) check(flag string, e *expr.Expr) error {
	if err := e.Check(b.scope.reading(e), b.Batch, b.kept, b.scope.names()); err != nil {
		return job.Mistakef("%s: %w", flag, err)
	}
	return nil
}
