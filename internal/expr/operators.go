package expr

import (
	"errors"

	"tally/internal/decimal"
	"tally/internal/number"
)

func (ev *Evaluator) constantLoop(n *node) loop {
	if n.kind == Text {
		return func(out *Column, rows []uint32) {
			span := ev.add(n.text)
			for _, row := range rows {
				out.Spans[row] = span
			}
		}
	}
	filled := 0
	return func(out *Column, _ []uint32) {
		for ; filled < len(out.Numbers); filled++ {
			out.Numbers[filled] = n.number
			out.Known[filled] = len(n.text) > 0
		}
		filled = len(out.Numbers)
	}
}

var errTooManyDigits = errors.New("the result has over 400 digits on one side of its point")

func (ev *Evaluator) arithmeticLoop(n *node, left, right step) loop {
	return func(out *Column, rows []uint32) {
		a, b := left(rows), right(rows)
		xs, ys, results := a.Numbers, b.Numbers, out.Numbers
		for _, row := range rows {
			x, y, result := &xs[row], &ys[row], &results[row]
			known := a.Known[row] && b.Known[row]
			out.Known[row] = known
			switch {
			case !known || n.sign == '*' && result.MulQuickly(x, y):
				continue
			case n.sign == '*':
				*result = x.Mul(*y)
			case n.sign == '+':
				*result = x.Add(*y)
			case n.sign == '-':
				*result = x.Sub(*y)
			default:
				*result, known = x.Div(*y)
			}
			if known && result.Overflows() {
				ev.fault(n, row, errTooManyDigits, true)
				known = false
			}
			out.Known[row] = known
		}
	}
}

func (ev *Evaluator) matchLoop(n *node, text step) loop {
	return func(out *Column, rows []uint32) {
		in := text(rows)
		for _, row := range rows {
			out.Truths[row] = n.regex.Match(ev.bytes(in, row))
		}
	}
}

func notLoop(condition step) loop {
	return func(out *Column, rows []uint32) {
		in := condition(rows)
		for _, row := range rows {
			out.Truths[row] = !in.Truths[row]
		}
	}
}

// logicLoop asks each condition about the rows that the ones before it left undecided.
func logicLoop(isAnd bool, conditions []step) loop {
	var undecided []uint32
	return func(out *Column, rows []uint32) {
		for i, condition := range conditions {
			truths := condition(rows).Truths
			if i == 0 {
				copy(out.Truths, truths)
			} else {
				scatter(out.Truths, rows, truths, rows)
			}
			if i < len(conditions)-1 {
				undecided = Keep(undecided, rows, truths, isAnd)
				rows = undecided
			}
		}
	}
}

func ifLoop(kind Kind, condition, yes, no step) loop {
	var chosen []uint32
	return func(out *Column, rows []uint32) {
		truths := condition(rows).Truths
		chosen = Keep(chosen, rows, truths, true)
		out.copyRows(kind, chosen, yes(chosen), chosen)
		chosen = Keep(chosen, rows, truths, false)
		out.copyRows(kind, chosen, no(chosen), chosen)
	}
}

func (ev *Evaluator) coalesceLoop(kind Kind, branches []step) loop {
	var lacking []uint32
	return func(out *Column, rows []uint32) {
		for _, branch := range branches {
			in := branch(rows)
			out.copyRows(kind, rows, in, rows)
			lacking = lacking[:0]
			for _, row := range rows {
				if kind == Text && number.IsAbsent(ev.bytes(in, row)) || kind != Text && kind != Condition && !in.Known[row] {
					lacking = append(lacking, row)
				}
			}
			rows = lacking
		}
	}
}

// A total is the sum and the number of the values that a step has given.
type total struct {
	of    step
	sum   decimal.Number
	count int64
}

func (t *total) add(rows []uint32) {
	in := t.of(rows)
	for _, row := range rows {
		if in.Known[row] {
			t.sum = t.sum.Add(in.Numbers[row])
			t.count++
		}
	}
}

func (ev *Evaluator) totalLoop(n *node, of step) loop {
	t := &total{of: of}
	ev.totals = append(ev.totals, t)
	return func(out *Column, rows []uint32) {
		result := t.sum
		if n.function.isMean {
			result, _ = t.sum.Div(decimal.Int(t.count))
		}
		for _, row := range rows {
			out.Numbers[row] = result
			out.Known[row] = t.count > 0
		}
	}
}
