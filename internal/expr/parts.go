package expr

import "iter"

// Parts yields what a Condition compares, but for plain fields and constants, and then itself.
// Each comes as it is written, with an expression that gives it as Text.
func (e *Expr) Parts() iter.Seq2[string, *Expr] {
	var parts []*node
	for n := range e.root.all() {
		for _, arg := range n.args {
			if arg.op == opConvert {
				arg = arg.args[0]
			}
			if isTest := n.op == opCompare || n.op == opCompareAny || n.op == opMatch; isTest && len(arg.args) > 0 {
				parts = append(parts, arg)
			}
		}
	}
	return func(yield func(string, *Expr) bool) {
		c := checker{source: e.text, zone: e.zone}
		for _, n := range append(parts, e.root) {
			part, written := *e, c.written(n)
			part.root = c.convert(n, Text)
			if n == e.root {
				written = printable(e.text)
			}
			if !yield(written, &part) {
				return
			}
		}
	}
}
