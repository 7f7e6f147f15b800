package expr

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"tally/internal/decimal"
	"tally/internal/regex"
)

// An op is what a node does with its arguments.
type op uint8

const (
	opCall  op = iota // of function, row by row
	opField           // a field's column, as it is given
	opConstant
	opConvert    // reads its argument as the node's kind; from Text to Text, it trims and normalises
	opArithmetic // by sign
	opCompare    // true if the first argument compares by outcomes with any other; all have one kind
	opCompareAny // compares two texts as whatever kind both of them spell
	opMatch      // whether regex matches
	opNot
	opAnd // of any number of arguments
	opOr
	opIf
	opCoalesce
	opTotal // function over all rows
)

// outcomes says which results of a comparison make it true.
type outcomes struct{ less, equal, greater bool }

var onlyEqual = outcomes{equal: true}

func (o outcomes) pass(order int) bool {
	return order < 0 && o.less || order == 0 && o.equal || order > 0 && o.greater
}

// A node is one operation of an expression. Each has one parent, so it runs once for a row.
type node struct {
	op         op
	kind       Kind
	args       []*node
	start, end int // in the expression's text
	depth      int

	// A field's name, its position in the scope, and what the scope's Field says of it.
	name    string
	field   int
	isLower bool
	origin  *Expr

	// A constant has its spelling in text, whatever its kind. One of kind Time
	// stands for all the seconds from number up to until, such as a whole day.
	text   []byte
	number decimal.Number
	until  int64
	isBare bool // it was written without quotes

	sign       byte
	outcomes   outcomes
	regex      *regex.Regexp
	function   *Function
	takesClock bool // a conversion to Time also takes a time of day with no date
}

// all yields the node and those below it, in the order in which they are written.
func (n *node) all() iter.Seq[*node] {
	return func(yield func(*node) bool) { n.has(func(n *node) bool { return !yield(n) }) }
}

// has reports whether the node or any below it passes a test.
func (n *node) has(test func(*node) bool) bool {
	return test(n) || slices.ContainsFunc(n.args, func(arg *node) bool { return arg.has(test) })
}

// isField reports whether the node is a field, perhaps trimmed.
func (n *node) isField() bool {
	return n.op == opField || n.op == opConvert && n.kind == Text && n.args[0].op == opField
}

func (n *node) isText() bool { return n.op == opConstant && n.kind == Text }

func (n *node) equal(m *node) bool {
	sameValue := n.number.Compare(m.number) == 0 && n.until == m.until && (n.kind != Text || bytes.Equal(n.text, m.text))
	return n.op == m.op && n.kind == m.kind && strings.EqualFold(n.name, m.name) && sameValue &&
		n.sign == m.sign && n.outcomes == m.outcomes && n.function == m.function && slices.EqualFunc(n.args, m.args, (*node).equal)
}
