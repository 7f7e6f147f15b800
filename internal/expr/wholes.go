package expr

import (
	"math"

	"tally/internal/lex"
	"tally/internal/scan"
)

// Most comparisons of numbers are of fields that hold a few digits, and of their sums and products. Those are
// first tried as floats, which hold whole numbers exactly below wholeLimit. NaN stands for any other value,
// and spreads to all that depends on it. Such rows are left to the usual steps, which also find their faults.
const wholeLimit = 1 << 53

// A wholeStep returns a node's value for each of some rows, in their order. Its result is valid until it runs again.
type wholeStep func(rows []uint32) []float64

// wholeNumberShortcut returns the shortcut that decides the rows whose operands are whole numbers, or nil if the comparison has other operands.
func (ev *Evaluator) wholeNumberShortcut(n *node) shortcut {
	if len(n.args) != 2 {
		return nil
	}
	left, right := ev.wholeStep(n.args[0]), ev.wholeStep(n.args[1])
	if left == nil || right == nil {
		return nil
	}
	var others []uint32
	var pause int // how many batches are not tried, since one had mostly other numbers
	return func(truths []bool, rows []uint32) []uint32 {
		if pause > 0 {
			pause--
			return rows
		}
		others = compareWholes(others[:0], truths, rows, left(rows), right(rows), n.outcomes)
		if len(others) > len(rows)/2 {
			pause = 15
		}
		return others
	}
}

// wholeStep returns nil for a node that is not made of fields, whole constants, sums and products.
func (ev *Evaluator) wholeStep(n *node) wholeStep {
	var out []float64
	switch whole, isWhole := n.number.Int64(); {
	case n.kind != Number:
	case n.op == opConstant && len(n.text) > 0 && isWhole && -wholeLimit < whole && whole < wholeLimit:
		return func(rows []uint32) []float64 {
			for len(out) < len(rows) {
				out = append(out, float64(whole))
			}
			return out[:len(rows)]
		}
	case n.op == opConvert && n.args[0].op == opField && n.args[0].kind == Text:
		var picked []lex.Span
		return func(rows []uint32) []float64 {
			out = scan.Wholes(out, ev.text.Data, ev.spansOf(&ev.columns[n.args[0].field], rows, &picked))
			return out
		}
	case n.op == opArithmetic && n.sign != '/':
		if left, right := ev.wholeStep(n.args[0]), ev.wholeStep(n.args[1]); left != nil && right != nil {
			return func(rows []uint32) []float64 {
				out = scan.Resize(out, len(rows))
				computeWholes(out, left(rows), right(rows), n.sign)
				return out
			}
		}
	}
	return nil
}

func computeWholes(out, xs, ys []float64, sign byte) {
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := range out {
		var result float64
		switch sign {
		case '+':
			result = xs[i] + ys[i]
		case '-':
			result = xs[i] - ys[i]
		default:
			result = xs[i] * ys[i]
		}
		if math.Abs(result) >= wholeLimit {
			result = math.NaN()
		}
		out[i] = result
	}
}

// compareWholes appends to others the rows that it cannot decide. It has no branch on the outcome.
func compareWholes(others []uint32, truths []bool, rows []uint32, xs, ys []float64, o outcomes) []uint32 {
	passes := [4]bool{1: o.less, 2: o.greater, 3: o.equal}
	xs, ys = xs[:len(rows)], ys[:len(rows)]
	for i, row := range rows {
		order := lex.One(xs[i] <= ys[i]) | lex.One(xs[i] >= ys[i])<<1
		truths[row] = passes[order&3]
		if order == 0 {
			others = append(others, row)
		}
	}
	return others
}
