package expr

import (
	"iter"
	"slices"
)

// What those who plan a job or a question need to know of an expression.

// Reads reports whether the expression may read a field's text as a Number, Time or Duration.
func (e *Expr) Reads(field int, kind Kind) bool {
	isField := func(n *node) bool {
		return n.isField() && n.has(func(n *node) bool { return n.op == opField && n.field == field })
	}
	return e.root.has(func(n *node) bool {
		return (n.op == opConvert && n.kind == kind || n.op == opCompareAny) && slices.ContainsFunc(n.args, isField)
	})
}

// GivesNumbers reports whether each value is a number, or that of a field which passes a test. An if or a coalesce may be so.
func (e *Expr) GivesNumbers(isNumber func(field int) bool) bool {
	var gives func(*node) bool
	gives = func(n *node) bool {
		if n.op == opIf || n.op == opCoalesce {
			return !slices.ContainsFunc(n.branches(), func(branch *node) bool { return !gives(branch) })
		}
		return n.kind == Number || n.op == opField && isNumber(n.field) || n.isText() && len(n.text) == 0
	}
	return gives(e.parsed)
}

// HasTotals reports whether the expression calls total or avg, and so needs Evaluator.Accumulate.
func (e *Expr) HasTotals() bool { return e.root.has(func(n *node) bool { return n.op == opTotal }) }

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
