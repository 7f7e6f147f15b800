package expr

import (
	"time"

	"tally/internal/lex"
	"tally/internal/number"
	"tally/internal/scan"
)

// A Reading is how a source writes its values. The zero Reading takes whatever can be read in only one way.
type Reading struct {
	Notation  func(field int) number.Notation
	NewStamps func() StampReader
	// IsDistinct says that no value comes twice, so that none is worth remembering.
	IsDistinct bool
}

// A StampReader returns the Unix time of a text that is one stamp.
type StampReader interface {
	Read(text []byte) (unix int64, err error)
}

// A Fault is a value that could not be read or computed. It was taken as no value.
type Fault struct {
	Row uint32
	Of  string // the field, or other part of the expression, as it is written
	Err error
	// IsDoubt marks a value that is of the right kind, but that has two readings
	// or another currency. A condition on it is neither true nor false.
	IsDoubt bool
}

// An Evaluator runs one expression over batches of rows. It is for one goroutine.
//
// Each node is a step: a loop over the rows that it is given, into a column of its
// own that the next batch reuses. The branches of and, or, if and coalesce are given only
// the rows that they decide. What is costly and depends on one field is remembered by its text.
type Evaluator struct {
	expr    *Expr
	reading Reading
	zone    *time.Location
	root    step
	totals  []*total

	memos    Memos
	rootMemo *memo // nil unless the whole expression is remembered

	// The batch at hand.
	text    *lex.Text
	columns []Column
	size    int // all rows are below it
	faults  []Fault

	// trace holds what each node came to. Only Check keeps one.
	trace map[*node]traced
}

// A step evaluates a node for some rows. Its result is valid until it runs again.
type step func(rows []uint32) *Column

// NewEvaluator returns an evaluator for the rows of one source.
func (e *Expr) NewEvaluator(reading Reading) *Evaluator {
	ev := &Evaluator{expr: e, reading: reading, zone: e.zone}
	ev.root = ev.step(e.root, !reading.IsDistinct)
	return ev
}

// Eval returns the values of some rows, which are given in rising order. The
// result may be one of the batch's columns, and is valid until the next call.
func (ev *Evaluator) Eval(batch Batch, rows []uint32) *Column {
	ev.begin(batch, rows)
	return ev.root(rows)
}

// Filter returns the rows for which a Condition holds, in the memory of rows.
func (ev *Evaluator) Filter(batch Batch, rows []uint32) []uint32 {
	return Keep(rows, rows, ev.Eval(batch, rows).Truths, true)
}

// Faults returns those of the last call. A row may have several.
func (ev *Evaluator) Faults() []Fault { return ev.faults }

// Accumulate adds rows to the expression's total and avg. It must see all rows before Eval sees any.
func (ev *Evaluator) Accumulate(batch Batch, rows []uint32) {
	ev.begin(batch, rows)
	for _, t := range ev.totals {
		t.add(rows)
	}
}

func (ev *Evaluator) begin(batch Batch, rows []uint32) {
	ev.text = batch.Text
	ev.columns = batch.Columns
	ev.faults = ev.faults[:0]
	ev.size = 0
	if len(rows) > 0 {
		ev.size = int(rows[len(rows)-1]) + 1
	}
}

func (ev *Evaluator) fault(n *node, row uint32, err error, isDoubt bool) {
	ev.faults = append(ev.faults, Fault{Row: row, Of: ev.written(n), Err: err, IsDoubt: isDoubt})
}

func (ev *Evaluator) written(n *node) string { return printable(ev.expr.text[n.start:n.end]) }

func (ev *Evaluator) bytes(c *Column, row uint32) []byte { return ev.text.Bytes(c.Spans[row]) }

// spansOf returns some rows of a column of Text, one after another. Unless they are all, they are in the memory of buffer.
func (ev *Evaluator) spansOf(c *Column, rows []uint32, buffer *[]lex.Span) []lex.Span {
	if len(rows) == ev.size {
		return c.Spans[:ev.size]
	}
	*buffer = scan.Pick(*buffer, c.Spans, rows)
	return *buffer
}

// add returns the span of a copy of text.
func (ev *Evaluator) add(text []byte) lex.Span {
	start := len(ev.text.Extra)
	ev.text.Extra = scan.Append(ev.text.Extra, text)
	return ev.text.Since(start)
}

// Keep puts into dst the rows whose flag is as wanted. It has no branch to mispredict.
//
//go:noinline
func Keep(dst, rows []uint32, flags []bool, wanted bool) []uint32 {
	dst = scan.Resize(dst, len(rows))
	n := 0
	for _, row := range rows {
		dst[n] = row
		n += lex.One(flags[row] == wanted)
	}
	return dst[:n]
}

// step builds the step of a node. If mayRemember, no step above it remembers its results.
func (ev *Evaluator) step(n *node, mayRemember bool) step {
	if field, isWorth := n.worthRemembering(); isWorth && mayRemember {
		return ev.remember(n, field, ev.step(n, false))
	}
	args := make([]step, len(n.args))
	for i, arg := range n.args {
		args[i] = ev.step(arg, mayRemember)
	}
	fill := ev.loop(n, args)
	out := new(Column)
	run := func(rows []uint32) *Column {
		if n.op == opField {
			return &ev.columns[n.field]
		}
		out.Resize(n.kind, ev.size)
		fill(out, rows)
		return out
	}
	if ev.trace != nil {
		return ev.traced(n, run)
	}
	return run
}

// A loop fills some rows of a node's column.
type loop func(out *Column, rows []uint32)

func (ev *Evaluator) loop(n *node, args []step) loop {
	switch n.op {
	case opConstant:
		return ev.constantLoop(n)
	case opConvert:
		return ev.convertLoop(n, args[0])
	case opArithmetic:
		return ev.arithmeticLoop(n, args[0], args[1])
	case opCompare:
		return ev.compareLoop(n, args)
	case opCompareAny:
		return ev.compareAnyLoop(n, args[0], args[1])
	case opMatch:
		return ev.matchLoop(n, args[0])
	case opNot:
		return notLoop(args[0])
	case opAnd, opOr:
		return logicLoop(n.op == opAnd, args)
	case opIf:
		return ifLoop(n.kind, args[0], args[1], args[2])
	case opCoalesce:
		return ev.coalesceLoop(n.kind, args)
	case opCall:
		return ev.callLoop(n, args)
	case opTotal:
		return ev.totalLoop(n, args[0])
	}
	return nil // a field needs none
}
