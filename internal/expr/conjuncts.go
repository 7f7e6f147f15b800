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

// HasInequality reports whether the expression asks if one value is more or less than another.
func (e *Expr) HasInequality() bool {
	for n := range e.root.all() {
		if n.op == opCompare && n.outcomes.less != n.outcomes.greater {
			return true
		}
	}
	return false
}

// Alternatives returns the texts of a condition that only asks whether a field is one of them, or nil.
// A sorted list of the field's values can then be searched, if they are trimmed and in NFC as keys are.
func (e *Expr) Alternatives() (texts [][]byte) {
	n := e.root
	if n.op != opCompare || n.outcomes != onlyEqual || n.args[0].kind != Text || !n.args[0].isField() {
		return nil
	}
	for _, other := range n.args[1:] {
		if other.op != opConstant {
			return nil
		}
		texts = append(texts, other.text)
	}
	return texts
}
