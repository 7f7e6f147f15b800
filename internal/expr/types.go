package expr

import (
	"fmt"
	"slices"
	"time"

	"tally/internal/decimal"
	"tally/internal/regex"
)

var tooDeep = fmt.Sprintf("an expression has at most %d levels", MaxDepth)

// A checker is the type checker: it builds nodes, and converts their arguments to the kinds that they need. It
// remembers its first failure, so that its callers look once, at the end.
type checker struct {
	source string
	zone   *time.Location
	err    *Error
}

// fail returns a node that stands in for the one that could not be built.
func (c *checker) fail(at int, format string, arguments ...any) *node {
	if c.err == nil {
		c.err = &Error{Text: c.source, Offset: at, Reason: fmt.Sprintf(format, arguments...)}
	}
	return &node{op: opField}
}

func (c *checker) written(n *node) string { return printable(c.source[n.start:n.end]) }

// operation returns a node whose place in the text is that of its arguments.
func (c *checker) operation(op op, kind Kind, args ...*node) *node {
	n := &node{op: op, kind: kind, args: args, start: args[0].start}
	for _, arg := range args {
		n.end = max(n.end, arg.end)
		n.depth = max(n.depth, arg.depth)
	}
	if op != opConvert {
		n.depth++
	}
	if n.depth > MaxDepth {
		return c.fail(n.start, "%s", tooDeep)
	}
	return n
}

// convert returns a node that gives n's value as a kind.
func (c *checker) convert(n *node, kind Kind) *node {
	switch {
	case n.op == opField && n.kind == Text:
	case n.op == opIf || n.op == opCoalesce:
		return c.convertBranches(n, kind)
	case n.kind == kind:
		return n
	case kind == Duration && n.isDifference():
		return c.timeBetween(n)
	case n.op == opConstant && (kind == Text || n.kind == Text):
		return c.convertConstant(n, kind)
	case n.kind == Number && kind == Time && n.op != opConstant:
		return c.convert(c.convert(n, Text), Time) // seconds since 1970, or a finer unit
	case n.kind != Text && kind != Text && (n.kind != Condition || kind != Number):
		return c.fail(n.start, "%s is %s, and %s is needed here", c.written(n), n.kind, kind)
	}
	return c.operation(opConvert, kind, n)
}

func (c *checker) convertAll(nodes []*node, kind Kind) []*node {
	converted := make([]*node, len(nodes))
	for i, n := range nodes {
		converted[i] = c.convert(n, kind)
	}
	return converted
}

// isDifference reports whether the node subtracts one text from another, both read as numbers.
func (n *node) isDifference() bool {
	isRead := func(n *node) bool { return n.op == opConvert && n.args[0].kind == Text }
	return n.op == opArithmetic && n.sign == '-' && isRead(n.args[0]) && isRead(n.args[1])
}

// timeBetween returns a difference that reads its texts as times, as end - start>1h needs.
func (c *checker) timeBetween(n *node) *node {
	between := *n
	between.kind = Duration
	between.args = []*node{c.convert(n.args[0].args[0], Time), c.convert(n.args[1].args[0], Time)}
	return &between
}

// branches returns the arguments of an if or a coalesce that may be its value.
func (n *node) branches() []*node {
	if n.op == opIf {
		return n.args[1:]
	}
	return n.args
}

// convertBranches converts each branch of a choice by itself, so that a number
// in one need not be written out and read again because another holds text.
func (c *checker) convertBranches(n *node, kind Kind) *node {
	converted := *n
	converted.kind = kind
	converted.args = slices.Clone(n.args)
	for i, branch := range n.branches() {
		converted.branches()[i] = c.convert(branch, kind)
	}
	return &converted
}

// convertConstant gives a constant's spelling as Text, or reads quoted text as another kind.
func (c *checker) convertConstant(n *node, kind Kind) *node {
	converted := *n
	converted.kind = kind
	if kind == Text || len(n.text) == 0 && kind != Condition {
		return &converted
	}
	p := newParser(&Scope{Zone: c.zone}, string(n.text))
	if literal := p.literal(true); literal != nil && p.err == nil && literal.kind == kind && p.rest() == "" {
		converted.number, converted.until = literal.number, literal.until
		return &converted
	}
	if n.isBare {
		return c.fail(n.start, "%s is text, and %s is needed here: after = or in a list, a field's name needs backquotes", c.written(n), kind)
	}
	return c.fail(n.start, "%s is text, and %s is needed here", c.written(n), kind)
}

func (c *checker) logic(op op, operands ...*node) *node {
	return c.operation(op, Condition, c.convertAll(operands, Condition)...)
}

// arithmetic is on numbers, except that a duration may be divided by a unit, as in took/1ms.
func (c *checker) arithmetic(sign byte, left, right *node) *node {
	kind := Number
	if sign == '/' && right.kind == Duration {
		kind = Duration
	}
	c.refusePercent(left, right)
	n := c.operation(opArithmetic, Number, c.convert(left, kind), c.convert(right, kind))
	n.sign = sign
	return n
}

// refusePercent refuses 5% beside a computed number, where it could mean 0.05. In a field, and beside one, it is 5.
func (c *checker) refusePercent(operands ...*node) {
	for _, n := range operands {
		if n.op == opConstant && n.kind == Number && slices.Contains(n.text, '%') {
			c.fail(n.start, "%s could mean %s or %s here: write one of those", n.text, n.number, n.number.Mul(decimal.Scaled(1, 2)))
		}
	}
}

// likelyKind is n's kind. But an if or a coalesce of fields and numbers, such as coalesce(price, 0), is taken for a number, and so for other kinds.
func (n *node) likelyKind() Kind {
	if n.op != opIf && n.op != opCoalesce || n.kind != Text || slices.ContainsFunc(n.branches(), (*node).isText) {
		return n.kind
	}
	kind := Text
	for _, branch := range n.branches() {
		kind = max(kind, branch.likelyKind())
	}
	return kind
}

func (c *checker) compare(o outcomes, left *node, others ...*node) *node {
	operands := append([]*node{left}, others...)
	kind := kindToCompare(operands)
	op := opCompare
	if kind == Text && len(others) == 1 && left.kind == Text && left.op != opConstant && others[0].op != opConstant {
		op = opCompareAny
	}
	if o == onlyEqual {
		c.checkPossible(left, others)
		lowerConstants(left, others)
	} else if f := left.producer().function; f != nil && f.values != nil && !slices.IsSorted(f.values) {
		c.fail(left.start, "what %s gives has no order here: write in (a, b)", f.Name)
	}
	if !slices.ContainsFunc(operands, func(n *node) bool { return n.kind == Text }) {
		c.refusePercent(operands...)
	}
	n := c.operation(op, Condition, c.convertAll(operands, kind)...)
	n.outcomes = o
	if o == onlyEqual && kind == Time {
		widenMinutes(n.args)
	}
	return n
}

var endsWithMinute = regex.Lazy(`[T ]\d\d:\d\d(?:$|[-+Z])`)

// widenMinutes makes a constant such as 2026-03-14T09:30 equal to every second of its minute.
func widenMinutes(operands []*node) {
	for _, n := range operands {
		if n.op == opConstant && endsWithMinute().Match(n.text) {
			n.until += 59
		}
	}
}

// kindToCompare returns the kind as which the operands of a comparison are all read.
func kindToCompare(operands []*node) Kind {
	var computed, constant Kind
	var hasText, hasEmpty bool
	for _, n := range operands {
		switch {
		case n.isText():
			hasText = true
			hasEmpty = hasEmpty || len(n.text) == 0
		case n.op == opConstant:
			constant = max(constant, n.kind)
		default:
			computed = max(computed, n.likelyKind())
		}
	}
	switch {
	case hasEmpty || hasText && (computed == Text || computed == Condition):
		return Text
	case computed == Condition:
		return Number
	}
	return max(computed, constant)
}

// lowerConstants puts texts in lower case if the field that they are to equal is.
func lowerConstants(left *node, others []*node) {
	for _, n := range others {
		if left.isLower && n.isText() {
			c := call{args: []value{{text: n.text}}}
			lower(&c)
			n.text = c.out
		}
	}
}

func (c *checker) match(text, pattern *node) *node {
	n := c.operation(opMatch, Condition, c.convert(text, Text), pattern)
	n.regex = c.compile(pattern)
	return n
}

func (c *checker) compile(pattern *node) *regex.Regexp {
	if !pattern.isText() {
		c.fail(pattern.start, "a regex in quotes is needed here")
		return nil
	}
	compiled, err := regex.Compile(string(pattern.text))
	if err != nil {
		c.fail(pattern.start, "%v", err)
	}
	return compiled
}

// apply checks a call, which spans the text from start to end.
func (c *checker) apply(f *Function, args []*node, start, end int) *node {
	if len(args) < len(f.params)-f.optional || len(args) > len(f.params) && f.op != opCoalesce {
		reason := "write " + f.Usage()
		if slices.ContainsFunc(args, func(arg *node) bool { return arg.has(isGrouped) }) {
			reason += ", with a space after each comma that does not group digits"
		}
		return c.fail(start, "%s", reason)
	}
	if f.op == opTotal && args[0].has(func(n *node) bool { return n.op == opTotal }) {
		return c.fail(start, "%s cannot range over another total", f.Name)
	}
	n := c.operation(f.op, f.kind, args...)
	if c.err != nil {
		return n
	}
	n.start, n.end = start, end
	n.function = f
	if f.op == opIf || f.op == opCoalesce {
		return c.choice(n)
	}
	for i, arg := range args {
		args[i] = c.argument(n, f.params[i], arg)
	}
	return n
}

func isGrouped(n *node) bool {
	return n.op == opConstant && n.kind == Number && slices.Contains(n.text, ',')
}

// choice gives an if or a coalesce the kind that all its branches have, or else
// Text. The branches are converted only when the choice itself is.
func (c *checker) choice(n *node) *node {
	if n.op == opIf {
		n.args[0] = c.convert(n.args[0], Condition)
	}
	n.kind = n.branches()[0].kind
	if slices.ContainsFunc(n.branches(), func(branch *node) bool { return branch.kind != n.kind }) {
		n.kind = Text
	}
	return n
}

func (c *checker) argument(call *node, p param, arg *node) *node {
	arg = c.convert(arg, p.kind)
	switch {
	case p.isRegex:
		call.regex = c.compile(arg)
	case p.takesClock && arg.op == opConvert:
		arg.takesClock = true
	case p.accepts != nil && arg.op == opConstant && !p.accepts(value{text: arg.text, number: arg.number}):
		return c.fail(arg.start, "in %s, %s must be %s", call.function.Usage(), p.name, p.rule)
	}
	return arg
}
