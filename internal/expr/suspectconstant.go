package expr

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tally/internal/lex"
	"tally/internal/number"
)

// The checks of a comparison whose constant is written in another way than the field's values.

// comparedField returns the field that a comparison reads on one of its sides, or nil.
func comparedField(n *node) *node {
	for _, arg := range n.args {
		if arg.op == opConvert && arg.args[0].op == opField && arg.args[0].kind == Text {
			return arg.args[0]
		}
	}
	return nil
}

// suspectQuotedDate looks at a date in quotes, as SQL writes it. That is text, so it
// gives the answer that a date would only if the field's values are written like it.
func (ev *Evaluator) suspectQuotedDate(n *node) *Error {
	field := comparedField(n)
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
		never := &node{op: opCompare, kind: Condition, args: n.args}
		return ev.unless(never, date, fmt.Sprintf("in quotes this is text, and cannot be compared with %.60q. Write a date without them, as 2026-03-14",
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

// suspectList looks at a field of JSON arrays that is to equal a single value, as in tags=go.
func (ev *Evaluator) suspectList(n *node) *Error {
	isList := func(text []byte) bool { return bytes.HasPrefix(text, []byte("[")) && json.Valid(text) }
	field, item := comparedField(n), n.args[len(n.args)-1]
	if field == nil || item.op != opConstant || len(item.text) == 0 || item.text[0] == '[' {
		return nil
	}
	if !ev.anyValue(field, isList) || ev.anyValue(field, func(text []byte) bool { return !isList(text) && !number.IsAbsent(text) }) {
		return nil
	}
	pattern := `"` + regexp.QuoteMeta(string(item.text)) + `"`
	if item.kind == Number {
		pattern = `\b` + regexp.QuoteMeta(string(item.text)) + `\b`
	}
	return ev.unless(n, item, fmt.Sprintf("%s holds lists, such as %.60s, and a list equals none of its items. To look for one, write %[1]s~'%[3]s'",
		ev.written(field), ev.firstValue(field, isList), strings.ReplaceAll(pattern, "'", "''")))
}

// suspectGroupedDigits looks at a number that is more likely a list, as in status=200,304.
func (ev *Evaluator) suspectGroupedDigits(n *node) *Error {
	field, grouped := comparedField(n), n.args[1]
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
