package expr

import (
	"bytes"
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"tally/internal/number"
	"tally/internal/regex"
)

// Some expressions are valid, and yet most likely not what was meant: status=5xx looks for the
// text 5xx. The checks here refuse those with an Unless, since one record can prove them right.

// suspect returns the first such refusal at or below a node.
func (ev *Evaluator) suspect(n, parent *node, names []string) *Error {
	for _, arg := range n.args {
		if err := ev.suspect(arg, n, names); err != nil {
			return err
		}
	}
	isEquality := func(n *node) bool { return n != nil && n.op == opCompare && n.outcomes == onlyEqual }
	switch _, isTraced := ev.trace[n]; {
	case !isTraced:
	case isEquality(n) && n.args[0].kind == Text:
		return cmp.Or(ev.suspectList(n), ev.suspectQuotedDate(n), ev.suspectBareText(n, names), ev.suspectEmptyText(n))
	case isEquality(n) && n.args[0].kind == Number:
		return cmp.Or(ev.suspectList(n), ev.suspectGroupedDigits(n))
	case n.op == opCompare && n.args[0].kind == Text:
		return ev.suspectQuotedDate(n)
	case n.op == opMatch:
		return ev.suspectBareRegex(n, names)
	case n.op == opCall && n.function.Name == "length":
		return ev.suspectListLength(n)
	case n.op == opCall && n.function.Name == "param":
		return ev.suspectNoQuery(n)
	case n.op == opConvert && n.args[0].isField() && n.kind != Text && n.kind != Condition && !isEquality(parent):
		return ev.suspectUnreached(n)
	}
	return nil
}

// unless returns a refusal that any record which meets a condition would lift.
func (ev *Evaluator) unless(condition, at *node, reason string) *Error {
	e := *ev.expr
	e.root = condition
	return &Error{Text: e.text, Offset: at.start, Reason: reason, Unless: &e}
}

// never returns a condition that no record meets. A refusal with it still spares a job that has counted before.
func never() *node {
	return &node{op: opCompare, kind: Condition, args: []*node{{op: opConstant}, {op: opConstant}}}
}

// anyValue reports whether a node gave any text that passes a test.
func (ev *Evaluator) anyValue(n *node, test func([]byte) bool) bool {
	return slices.ContainsFunc(ev.trace[n].rows, func(row uint32) bool { return test(ev.textOf(n, row)) })
}

// firstValue returns the first text of a node that passes a test. There must be one.
func (ev *Evaluator) firstValue(n *node, test func([]byte) bool) []byte {
	rows := ev.trace[n].rows
	return ev.textOf(n, rows[slices.IndexFunc(rows, func(row uint32) bool { return test(ev.textOf(n, row)) })])
}

// givesEachWord reports whether text has several words, and a node gave each of them as a value.
func (ev *Evaluator) givesEachWord(n *node, text []byte) bool {
	words := bytes.Fields(text)
	return len(words) > 1 && !slices.ContainsFunc(words, func(word []byte) bool { return !ev.gives(n, word) })
}

func (ev *Evaluator) gives(n *node, text []byte) bool {
	return ev.anyValue(n, func(value []byte) bool { return bytes.Equal(value, text) })
}

// suspectUnreached looks at a field that earlier conditions kept from being read in any of the rows.
func (ev *Evaluator) suspectUnreached(n *node) *Error {
	if len(ev.trace[n].rows) > 0 || n.args[0].op != opField {
		return nil
	}
	r := ev.newReader(n.args[0])
	r.takesClock = n.takesClock
	column := ev.columns[n.args[0].field]
	var example []byte
	for _, span := range column.Spans {
		text := bytes.TrimSpace(ev.text.Bytes(span))
		if _, fits := r.read(n.kind, 0, text); fits || len(column.Stamps) > 0 && n.kind == Time {
			return nil
		}
		if example == nil && !number.IsMissing(text) {
			example = text
		}
	}
	if example == nil {
		return nil
	}
	isKnown := &node{op: opCompare, kind: Condition, outcomes: onlyEqual, args: []*node{n, n}}
	return ev.unless(isKnown, n, fmt.Sprintf("%s must be %s, and none of its values is, such as %.60q", ev.written(n), n.kind, example))
}

// suspectNoQuery looks at param of a field without queries, such as an access log's path.
func (ev *Evaluator) suspectNoQuery(n *node) *Error {
	if len(ev.trace[n].rows) == 0 || ev.anyValue(n.args[0], hasQuery) {
		return nil
	}
	hasValue := &node{op: opCompare, kind: Condition, outcomes: outcomes{greater: true}, args: []*node{n, {op: opConstant}}}
	return ev.unless(hasValue, n.args[0], "no record has this parameter there. In an access log the query is part of url, and not of path")
}

// hasQuery reports whether text is a query, or a URL with one. A path may have an equals sign too.
func hasQuery(text []byte) bool {
	return bytes.IndexByte(text, '=') >= 0 && (text[0] != '/' || bytes.IndexByte(text, '?') >= 0)
}

// suspectEmptyText looks at a comparison with "" where the field has a mark for no value instead, as a log has "-".
func (ev *Evaluator) suspectEmptyText(n *node) *Error {
	left := n.args[0]
	i := slices.IndexFunc(n.args, func(arg *node) bool { return arg.isText() && len(arg.text) == 0 })
	if i < 1 || !left.isField() || ev.gives(left, nil) || !ev.anyValue(left, number.IsAbsent) {
		return nil
	}
	mark := ev.firstValue(left, number.IsAbsent)
	if ev.expr.hasConstant(mark) {
		return nil
	}
	isEmpty := &node{op: opCompare, kind: Condition, outcomes: onlyEqual, args: []*node{left, n.args[i]}}
	reason := fmt.Sprintf(`%s is empty in no record, but has %s for no value. Write that, or in ("", %[2]s) for both`, ev.written(left), QuoteText(string(mark)))
	return ev.unless(isEmpty, n.args[i], reason)
}

func (ev *Evaluator) suspectBareText(n *node, names []string) *Error {
	left := n.args[0]
	for _, bare := range n.args[1:] {
		if !bare.isText() || !bare.isBare || len(bare.text) == 0 || len(ev.trace[n].rows) == 0 || ev.gives(left, bare.text) {
			continue
		}
		if advice := ev.adviseOn(left, bare.text, names); advice != "" {
			has := &node{op: opCompare, kind: Condition, outcomes: onlyEqual, args: []*node{left, bare}}
			return ev.unless(has, bare, fmt.Sprintf("%.60q is read as text, which no record has. %s. If just this text is meant, put it in quotes", bare.text, advice))
		}
	}
	return nil
}

var (
	// separators are where bare text may have been meant to end.
	separators = regex.Lazy(`(?i)\s+(?:and|or)(?:\s+not\s+|\s+|$)|\s*(?:&&?|\|\|?|[,;]|\)$)\s*|\s.*[=<>~]`)
	wildcards  = regex.Lazy(`^(?:[*%]|\^).|.[*%$]$|.\*.`)
)

// adviseOn says what was more likely meant by text that none of the first rows has, or returns "".
func (ev *Evaluator) adviseOn(left *node, text []byte, names []string) string {
	separator := separators().FindIndex(text)
	switch {
	case namesFields(string(text), names):
		return "For a field, put its name in backquotes"
	case separator != nil && separator[0] > 0 && (ev.gives(left, bytes.TrimLeft(text[:separator[0]], "([{")) || containsFold(names, string(text[separator[1]:]))):
		return "For one of several values write in (a, b), and between whole conditions put and or or"
	case ev.givesEachWord(left, text):
		return "For one of several values write in (a, b)"
	case strings.IndexByte("=<>~", text[0]) >= 0 && text[len(text)-1] != '>':
		return "The signs are = != < <= > >= ~ and !~"
	case slices.ContainsFunc([]string{"“", "‘", "„", "«", `\"`}, func(mark string) bool { return bytes.HasPrefix(text, []byte(mark)) }):
		return `Only " and ' are quotes`
	case isNetwork(text) && !ev.anyValue(left, isNetwork):
		return "For a network, write net(ip, 24)=192.0.2.0/24"
	case wildcards().Match(text):
		return "For a pattern, use ~ and a regex"
	case containsFold([]string{"null", "nil", "none"}, string(text)) && ev.anyValue(left, number.IsAbsent):
		return fmt.Sprintf("For no value, write %s", QuoteText(string(ev.firstValue(left, number.IsAbsent))))
	case (hasDigit(text) || left.function != nil) && ev.givesQuantities(left):
		return fmt.Sprintf("%s holds numbers or times: compare it with < and >, and write a date as 2026-03-14", ev.written(left))
	}
	if other := ev.otherSpelling(left, text); other != nil && !ev.expr.hasConstant(other) {
		return fmt.Sprintf("Did you mean %.60q? For any letter case, use ~(?i)", other)
	}
	return ""
}

// otherSpelling returns a node's value that is some text in another letter case, or in other words for true or false. It returns nil for none.
func (ev *Evaluator) otherSpelling(n *node, text []byte) []byte {
	wanted, isTruth := number.Truth(text)
	areTruths := isTruth && !ev.anyValue(n, func(value []byte) bool {
		_, isTruth := number.Truth(value)
		return !isTruth && len(value) > 0
	})
	for _, row := range ev.trace[n].rows {
		value := ev.textOf(n, row)
		if truth, isTruth := number.Truth(value); bytes.EqualFold(value, text) || areTruths && isTruth && truth == wanted {
			return value
		}
	}
	return nil
}

func (e *Expr) hasConstant(text []byte) bool {
	return e.root.has(func(n *node) bool { return n.op == opConstant && bytes.Equal(n.text, text) })
}

func isNetwork(text []byte) bool {
	_, err := netip.ParsePrefix(string(text))
	return err == nil
}

// givesQuantities reports whether a node gave some numbers, times or durations, and no other values.
func (ev *Evaluator) givesQuantities(n *node) bool {
	r := ev.newReader(n)
	isText := func(value []byte) bool {
		_, kind := r.readAny(0, value)
		return kind == Text && !number.IsMissing(value)
	}
	return !ev.anyValue(n, isText) && ev.anyValue(n, hasDigit)
}

// namesFields reports whether text is one of the names as it is spelled, or arithmetic on them.
func namesFields(text string, names []string) bool {
	scope := Scope{IsOpen: true}
	e, err := scope.Parse(text)
	if err != nil || e.parsed.op != opArithmetic {
		return slices.Contains(names, strings.TrimSpace(text))
	}
	return !slices.ContainsFunc(scope.Fields, func(f Field) bool { return !containsFold(names, f.Name) })
}
