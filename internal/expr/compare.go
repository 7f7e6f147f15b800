package expr

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"tally/internal/decimal"
	"tally/internal/lex"
	"tally/internal/scan"
)

// A shortcut decides most rows of a comparison cheaply, given truths that are all false. It returns the rows that are left.
type shortcut func(truths []bool, rows []uint32) []uint32

func (ev *Evaluator) compareLoop(n *node, args []step) loop {
	var narrow shortcut
	if ev.trace == nil {
		if narrow = ev.wholeNumberShortcut(n); narrow == nil {
			narrow = ev.firstByteShortcut(n)
		}
	}
	return func(out *Column, rows []uint32) {
		clear(out.Truths)
		if narrow != nil {
			rows = narrow(out.Truths, rows)
		}
		a := args[0](rows)
		for i, arg := range args[1:] {
			b := arg(rows)
			switch left, right := n.args[0], n.args[i+1]; left.kind {
			case Text:
				for _, row := range rows {
					out.Truths[row] = out.Truths[row] || n.outcomes.pass(bytes.Compare(ev.bytes(a, row), ev.bytes(b, row)))
				}
			case Time:
				for _, row := range rows {
					order := right.orderOf(a.Numbers[row], b.Numbers[row])
					if left.op == opConstant {
						order = -left.orderOf(b.Numbers[row], a.Numbers[row])
					}
					out.Truths[row] = out.Truths[row] || a.Known[row] && b.Known[row] && n.outcomes.pass(order)
				}
			default:
				compareNumbers(out.Truths, rows, a, b, n.outcomes)
			}
		}
	}
}

// compareNumbers sets the truths of the rows that pass. It has no branch on the outcome.
func compareNumbers(truths []bool, rows []uint32, a, b *Column, o outcomes) {
	passes := [4]int{lex.One(o.less), lex.One(o.equal), lex.One(o.greater)}
	xs, ys, xKnown, yKnown := a.Numbers, b.Numbers, a.Known, b.Known
	for _, row := range rows {
		if !xKnown[row] || !yKnown[row] {
			continue
		}
		order, isQuick := xs[row].CompareQuickly(&ys[row])
		if !isQuick {
			order = xs[row].Compare(ys[row])
		}
		truths[row] = lex.One(truths[row])|passes[(order+1)&3] != 0
	}
}

// firstByteShortcut returns the shortcut of a field that is to equal some text, or nil. Its
// first byte rules out most rows before they are trimmed and normalised.
func (ev *Evaluator) firstByteShortcut(n *node) shortcut {
	left, constants := n.args[0], n.args[1:]
	isLookup := n.outcomes == onlyEqual && left.op == opConvert && left.isField() && left.args[0].kind == Text &&
		!slices.ContainsFunc(constants, func(c *node) bool { return !c.isText() || len(c.text) == 0 || c.text[0] >= utf8.RuneSelf })
	if !isLookup {
		return nil
	}
	var mayStart [256]uint8
	for c := range mayStart {
		mayStart[c] = uint8(lex.One(c <= ' ' || c >= utf8.RuneSelf))
	}
	for _, constant := range constants {
		mayStart[constant.text[0]] = 1
	}
	var buffer []uint32
	return func(_ []bool, rows []uint32) []uint32 {
		buffer = scan.Resize(buffer, len(rows))
		kept, count := buffer, 0
		spans, data := ev.columns[left.args[0].field].Spans, ev.text.Data
		for _, row := range rows {
			kept[count] = row
			if start := int(spans[row].Start); start < len(data) {
				count += int(mayStart[data[start]])
			} else {
				count++
			}
		}
		return kept[:count]
	}
}

// orderOf compares a time with the node's own. Any time within a constant's day or month is equal to it.
func (n *node) orderOf(time, own decimal.Number) int {
	order := time.Compare(own)
	if order > 0 && n.op == opConstant && time.Compare(decimal.Int(n.until)) < 0 {
		return 0
	}
	return order
}

func (ev *Evaluator) compareAnyLoop(n *node, left, right step) loop {
	x, y := ev.newReader(n.args[0]), ev.newReader(n.args[1])
	return func(out *Column, rows []uint32) {
		a, b := left(rows), right(rows)
		for _, row := range rows {
			textA, textB := ev.bytes(a, row), ev.bytes(b, row)
			valueA, kindA := x.readAny(row, textA)
			valueB, kindB := y.readAny(row, textB)
			if kindA == kindB && kindA != Text {
				out.Truths[row] = n.outcomes.pass(valueA.Compare(valueB))
			} else {
				out.Truths[row] = n.outcomes == onlyEqual && bytes.Equal(textA, textB)
			}
		}
	}
}
