package expr

import (
	"bytes"
	"time"

	"golang.org/x/text/cases"

	"tally/internal/decimal"
	"tally/internal/lex"
	"tally/internal/regex"
)

// A value is one argument of a call.
type value struct {
	text   []byte
	number decimal.Number
}

func (v value) isWhole(least, most int64) bool {
	n, isWhole := v.number.Int64()
	return isWhole && least <= n && n <= most
}

// int returns a number that was accepted as whole.
func (v value) int() int {
	n, _ := v.number.Int64()
	return int(n)
}

// A call is one function's arguments and result, for one row after another.
type call struct {
	args  []value
	regex *regex.Regexp
	zone  *time.Location

	// A function appends its Text to out, or sets its Number.
	out    []byte
	number decimal.Number

	// These last from row to row.
	caser   *cases.Caser
	groups  []int // of a regex's match
	domains domainCache
}

func (c *call) text() []byte    { return c.args[0].text }
func (c *call) time() time.Time { return timeIn(c.args[0].number, c.zone) }

// give appends a function's Text.
func give[Text string | []byte](c *call, text Text) bool {
	c.out = append(c.out, text...)
	return true
}

func (c *call) giveNumber(n decimal.Number) bool {
	c.number = n
	return true
}

func (ev *Evaluator) callLoop(n *node, args []step) loop {
	f := n.function
	c := &call{args: make([]value, len(args)), regex: n.regex, zone: ev.zone}
	columns := make([]*Column, len(args))
	return func(out *Column, rows []uint32) {
		for i, arg := range args {
			columns[i] = arg(rows)
		}
		for _, row := range rows {
			c.out = c.out[:0]
			gives := c.load(f, ev.text, columns, row) && f.apply(c)
			switch {
			case f.kind == Condition:
				out.Truths[row] = gives
			case f.kind == Number:
				out.Numbers[row] = c.number
				out.Known[row] = gives && !c.number.Overflows()
			case gives:
				out.Spans[row] = ev.add(bytes.TrimSpace(c.out))
			default:
				out.Spans[row] = lex.Span{}
			}
		}
	}
}

// load sets a row's arguments, and reports whether the function applies to them.
func (c *call) load(f *Function, text *lex.Text, columns []*Column, row uint32) bool {
	for i, column := range columns {
		switch p, arg := &f.params[i], &c.args[i]; {
		case p.kind == Text:
			arg.text = text.Bytes(column.Spans[row])
		case column.Known[row]:
			arg.number = column.Numbers[row]
		default:
			return false
		}
		if accepts := f.params[i].accepts; accepts != nil && !accepts(c.args[i]) {
			return false
		}
	}
	return f.params[0].kind != Text || len(c.text()) > 0 || f.takesEmpty
}
