package expr

import (
	"slices"
	"strings"
)

// producer returns the node that computes n's values. For a field of a job's key, that is the job's own expression.
func (n *node) producer() *node {
	if n.origin != nil {
		return n.origin.parsed
	}
	return n
}

// checkPossible refuses to look for a value that a function never gives, such as Saturday for Sat.
// Text in quotes may be anything beside a stored field, since a source may have had a column of the function's name.
func (c *checker) checkPossible(left *node, others []*node) {
	f := left.producer().function
	for _, n := range others {
		switch {
		case f == nil || n.op != opConstant || len(n.text) == 0 || left.origin != nil && !n.isBare:
		case f.values != nil && !slices.Contains(f.values, string(n.text)):
			c.fail(n.start, "%s gives one of %s", f.Name, strings.Join(f.values, ", "))
		case f.isIdempotent && (f.kind == Text || n.kind == f.kind):
			c.checkUnchanged(left, n)
		}
	}
}

// checkUnchanged refuses a constant that an idempotent call would change, since the call then never gives it.
func (c *checker) checkUnchanged(left, constant *node) {
	n, again := left.producer(), &call{}
	for _, arg := range append([]*node{constant}, n.args[1:]...) {
		if arg.op != opConstant {
			return
		}
		again.args = append(again.args, value{text: arg.text, number: arg.number})
	}
	hasValue := n.function.apply(again)
	result, wanted := string(again.out), string(constant.text)
	if n.kind == Number {
		result, wanted = again.number.String(), constant.number.String()
	}
	switch {
	case hasValue && result != wanted:
		c.fail(constant.start, "%s never gives this: did you mean %q?", c.written(left), result)
	case !hasValue && n.function.Name != "host": // which takes a name without a dot only from a whole URL
		c.fail(constant.start, "%s never gives this, but values such as %s", c.written(left), n.function.Summary)
	}
}
