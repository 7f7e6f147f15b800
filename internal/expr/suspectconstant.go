package expr

import (
	"bytes"
	"fmt"
	"slices"

	"tally/internal/lex"
	"tally/internal/number"
)

// The checks of a comparison whose constant is written in another way than the field's values.

// fieldAmong returns the first of some arguments that is a plain field of text, or nil.
func fieldAmong(args []*node) *node {
	for _, arg := range args {
		if arg.op == opConvert && arg.args[0].op == opField && arg.args[0].kind == Text {
			return arg.args[0]
		}
	}
	return nil
}

// suspectQuotedDate looks at a date in quotes, as SQL writes it. That is text, so it
// gives the answer that a date would only if the field's values are written like it.
func (ev *Evaluator) suspectQuotedDate(n *node) *Error {
	field := fieldAmong(n.args)
	if field == nil || !ev.givesQuantities(field) {
		return nil
	}
	isEquality := n.outcomes == onlyEqual
	for _, date := range n.args {
		if !date.isText() || date.isBare || !isoDate().Match(date.text) && (isEquality || KindOf(date.text) != Time) {
			continue
		}
		isUnlike := func(value []byte) bool {
			return !number.IsMissing(value) && (!sortsLike(value, date.text) || isEquality && len(value) > len(date.text))
		}
		if !ev.anyValue(field, isUnlike) || isEquality && ev.gives(field, date.text) {
			continue
		}
		return ev.unless(never(), date, fmt.Sprintf("in quotes this is text, and cannot be compared with %.60q. Write a date without them, as 2026-03-14",
			ev.firstValue(field, isUnlike)))
	}
	return nil
}

// sortsLike reports whether a date has its year first, and a value starts with digits and marks in just the same places.
func sortsLike(value, date []byte) bool {
	if lex.SkipDigits(date, 0) != len("2006") || len(value) < len(date) {
		return false
	}
	return slices.EqualFunc(value[:len(date)], date, func(a, b byte) bool { return a == b || lex.IsDigit(a) && lex.IsDigit(b) })
}

// suspectGroupedDigits looks at a number that is more likely a list, as in status=200,304.
func (ev *Evaluator) suspectGroupedDigits(n *node) *Error {
	field, grouped := fieldAmong(n.args), n.args[1]
	if field == nil || !isGrouped(grouped) {
		return nil
	}
	parts := bytes.Split(grouped.text, []byte(","))
	// A group such as 000 is no value of its own.
	isList := !slices.ContainsFunc(parts, func(part []byte) bool { return part[0] == '0' })
	isLong := func(value []byte) bool { return len(value) > len("200") && !number.IsMissing(value) }
	if !isList || !ev.anyValue(field, hasDigit) || ev.anyValue(field, isLong) {
		return nil
	}
	return ev.unless(n, grouped, fmt.Sprintf("%s is read as one number, which no record has. For one of several values write in (%s), and for that number leave out its commas",
		grouped.text, bytes.Join(parts, []byte(", "))))
}
