package expr

import "slices"

// Conjuncts returns the conditions that must all hold for a Condition to hold: the
// operands of its outermost and, or else itself. Each reads only its own fields.
func (e *Expr) Conjuncts() []*Expr {
	if e.root.op != opAnd {
		return []*Expr{e}
	}
	var all []*Expr
	for _, operand := range e.root.args {
		part := &Expr{text: e.text, parsed: operand, root: operand, zone: e.zone}
		for n := range operand.all() {
			if n.op == opField && !slices.Contains(part.fields, n.field) {
				part.fields = append(part.fields, n.field)
			}
		}
		all = append(all, part.Conjuncts()...)
	}
	return all
}
