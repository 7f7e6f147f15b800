package expr

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"tally/internal/decimal"
	"tally/internal/lex"
	"tally/internal/number"
	"tally/internal/stamp"
)

// traced holds the values that a node gave for a sample, and the rows that it was asked about.
type traced struct {
	rows   []uint32
	result *Column
}

func (ev *Evaluator) traced(n *node, run step) step {
	return func(rows []uint32) *Column {
		result := run(rows)
		ev.trace[n] = traced{slices.Clone(rows), result}
		return result
	}
}

// traceRows evaluates some rows, and keeps what each node gave.
func (e *Expr) traceRows(reading Reading, batch Batch, rows []uint32) *Evaluator {
	ev := &Evaluator{expr: e, reading: reading, zone: e.zone, trace: map[*node]traced{}}
	ev.root = ev.step(e.root, false)
	ev.Eval(batch, rows)
	return ev
}

// Check refuses an expression that makes no sense of a source's first rows: one
// with a comparison or function that most of their values do not fit, or with
// bare text that was surely not meant as text. It takes the names of all the source's fields.
func (e *Expr) Check(reading Reading, batch Batch, rows []uint32, names []string) error {
	if err := e.checkNumberedColumns(names); err != nil {
		return err
	}
	ev := e.traceRows(reading, batch, rows)
	if err := ev.checkNode(e.root, nil); err != nil {
		return err
	}
	if err := ev.suspect(e.root, nil, names); err != nil {
		return err
	}
	return nil
}

// checkNumberedColumns refuses a number that is also a column's name, as in a sheet with a column for each year.
// Short numbers pass, and so do all where the columns are simply numbered from 1.
func (e *Expr) checkNumberedColumns(names []string) error {
	const shortest = 3
	if slices.Contains(names, "1") {
		return nil
	}
	for n := range e.root.all() {
		if n.op == opConstant && n.isBare && len(n.text) >= shortest && every(n.text, lex.IsDigit) && slices.Contains(names, string(n.text)) {
			reason := fmt.Sprintf("%s is both a number and the name of a column: write `%[1]s` for the column, or %[1]s.0 for the number", n.text)
			return &Error{Text: e.text, Offset: n.start, Reason: reason}
		}
	}
	return nil
}

// checkNode looks at a node's arguments first, since a misfit there is the cause of any above it.
func (ev *Evaluator) checkNode(n, parent *node) *Error {
	for _, arg := range n.args {
		if err := ev.checkNode(arg, n); err != nil {
			return err
		}
	}
	result := ev.trace[n].result
	switch {
	case result == nil: // within a total
	case n.op == opConvert && n.args[0].kind == Text && n.kind != Text:
		return ev.checkReading(n, parent)
	case n.op == opCall && n.function.needs != "":
		return ev.checkValues(n, n.args[0], n.function.needs, "", func(row uint32) bool {
			if n.function.fits != nil {
				return n.function.fits(ev.textOf(n.args[0], row))
			}
			return len(ev.bytes(result, row)) > 0
		})
	case n.op == opCompareAny && n.outcomes != onlyEqual:
		x, y := ev.newReader(n.args[0]), ev.newReader(n.args[1])
		needs := "a number, time or duration that compares with " + ev.written(n.args[1])
		return ev.checkValues(n, n.args[0], needs, textAdvice, func(row uint32) bool {
			other := ev.textOf(n.args[1], row)
			_, kind := x.readAny(row, ev.textOf(n.args[0], row))
			_, otherKind := y.readAny(row, other)
			return kind == otherKind && kind != Text || number.IsMissing(other)
		})
	case n.op == opCompare && n.args[0].kind == Number:
		return ev.checkUnits(n)
	}
	return nil
}

const textAdvice = ". Text to compare with goes in quotes"

func (ev *Evaluator) textOf(n *node, row uint32) []byte {
	if n.kind != Text {
		return ev.trace[n].result.appendText(nil, n.kind, row, ev.zone)
	}
	return bytes.TrimSpace(ev.bytes(ev.trace[n].result, row))
}

func (ev *Evaluator) checkReading(n, parent *node) *Error {
	result, arg := ev.trace[n].result, n.args[0]
	if n.kind == Condition {
		return ev.checkValues(n, arg, "true or false", ". A condition is a comparison, such as status>=500", func(row uint32) bool {
			_, isTruth := number.Truth(ev.textOf(arg, row))
			return isTruth
		})
	}
	advice, isEquality := "", false
	if parent != nil && parent.op == opCompare {
		advice, isEquality = textAdvice, parent.outcomes == onlyEqual
	} else if parent != nil && parent.kind == Number && parent.isDifference() {
		advice = ". For the time between two stamps, write (a - b)/1s"
	}
	r := ev.newReader(arg)
	refusal := ev.checkValues(n, arg, n.kind.String(), advice, func(row uint32) bool {
		if result.Known[row] || !isEquality {
			return result.Known[row]
		}
		// Plain text is surely unequal, as most titles are to 1917. But 500ms may or may not be 500, and true may be 1.
		text := ev.textOf(arg, row)
		_, kind := r.readAny(row, text)
		_, isTruth := number.Truth(text)
		return kind == Text && !isTruth
	})
	if doubt := ev.explainDoubt(arg); refusal != nil && doubt != "" {
		refusal.Reason = doubt
		refusal.IsDoubt = true
	}
	return refusal
}

// explainDoubt describes the first of a node's values that has two readings, or returns "".
func (ev *Evaluator) explainDoubt(n *node) string {
	i := slices.IndexFunc(ev.faults, func(f Fault) bool { return f.IsDoubt && f.Of == ev.written(n) })
	switch {
	case i < 0:
		return ""
	case errors.Is(ev.faults[i].Err, stamp.ErrAmbiguous):
		return ev.faults[i].Err.Error() + ": count it with --time-format, such as '%d/%m/%Y' or '%m/%d/%Y'"
	}
	return ev.faults[i].Err.Error()
}

// checkValues refuses a node if most of the values that an argument gave it do not fit.
// A field that is to be true or false may have no other value at all, or a count of 0, 1 or 2 would pass for one.
func (ev *Evaluator) checkValues(n, arg *node, needs, advice string, fits func(row uint32) bool) *Error {
	var values, misfits int
	var example []byte
	for _, row := range ev.trace[n].rows {
		text := ev.textOf(arg, row)
		if number.IsMissing(text) {
			continue
		}
		values++
		if fits(row) {
			continue
		}
		misfits++
		if example == nil {
			example = text
		}
	}
	if isStrict := n.op == opConvert && n.kind == Condition; misfits == 0 || 2*misfits <= values && !isStrict {
		return nil
	}
	reason := fmt.Sprintf("%s must be %s, and %d of its first %d values are not, such as %.60q%s", ev.written(arg), needs, misfits, values, example, advice)
	return &Error{Text: ev.expr.text, Offset: arg.start, Reason: reason}
}

// checkUnits refuses to compare $5 with euros, or 5% with fractions of 1.
func (ev *Evaluator) checkUnits(n *node) *Error {
	left, constant := n.args[0], n.args[1]
	unit := number.Unit(constant.text)
	if len(unit) == 0 || left.op != opConvert || left.args[0].kind != Text {
		return nil
	}
	values := ev.trace[left].result
	isLarge := func(row uint32) bool { return values.Known[row] && values.Numbers[row].Compare(decimal.Int(1)) > 0 }
	areFractions := string(unit) == "%" && !slices.ContainsFunc(ev.trace[n].rows, isLarge)
	return ev.checkValues(n, left.args[0], "in "+string(unit), ". Write the number as the field would have it", func(row uint32) bool {
		own := number.Unit(ev.textOf(left.args[0], row))
		return bytes.HasSuffix(own, unit) || len(own) == 0 && !areFractions || len(own) > 0 && lex.IsLetter(own[0])
	})
}
