package expr

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"tally/internal/number"
)

// Some expressions are valid, and yet most likely not what was meant: status=5xx looks for the
// text 5xx. The checks here refuse those with an Unless, since one record can prove them right.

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
		return ev.suspectBareText(n, names)
	case n.op == opMatch:
		return ev.suspectSlashes(n)
	case n.op == opCall && n.function.Name == "param":
		return ev.suspectNoQuery(n)
	case n.op == opConvert && n.args[0].isField() && n.kind != Text && n.kind != Condition && !isEquality(parent):
		return ev.suspectUnreached(n)
	}
	return nil
}

func (ev *Evaluator) unless(condition, at *node, reason string) *Error {
	e := *ev.expr
	e.root = condition
	return &Error{Text: e.text, Offset: at.start, Reason: reason, Unless: &e}
}

// anyValue reports whether a node gave any text that passes a test.
func (ev *Evaluator) anyValue(n *node, test func([]byte) bool) bool {
	return slices.ContainsFunc(ev.trace[n].rows, func(row uint32) bool { return test(ev.textOf(n, row)) })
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
	r.orClock = n.orClock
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
	if len(ev.trace[n].rows) == 0 || ev.anyValue(n.args[0], func(value []byte) bool { return bytes.IndexByte(value, '=') >= 0 }) {
		return nil
	}
	hasValue := &node{op: opCompare, kind: Condition, outcomes: outcomes{greater: true}, args: []*node{n, {op: opConstant}}}
	return ev.unless(hasValue, n.args[0], "no record has this parameter there. In an access log the query is part of url, and not of path")
}

var slashedRegex = lazyRegexp(`^/\^.*/[a-z]*$|\$/[a-z]*$|^(/.+/[a-z]?)$`)

// suspectSlashes looks at a regex that is written as in awk or JavaScript, unless the field holds paths.
func (ev *Evaluator) suspectSlashes(n *node) *Error {
	parts := slashedRegex().FindSubmatch(n.args[1].text)
	hasSlash := func(value []byte) bool { return bytes.IndexByte(value, '/') >= 0 }
	if parts == nil || !n.args[1].isBare || len(ev.trace[n].rows) == 0 || parts[1] != nil && ev.anyValue(n.args[0], hasSlash) {
		return nil
	}
	return ev.unless(n, n.args[1], "no record matches this regex, whose slashes are part of it. Leave them out, or put it in quotes if they are meant")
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
	// joints are where bare text may have been meant to end.
	joints    = lazyRegexp(`(?i)\s+(?:and|or)(?:\s+not\s+|\s+|$)|\s*(?:&&?|\|\|?|[,;]|\)$)\s*|\s.*[=<>~]`)
	wildcards = lazyRegexp(`^(?:[*%]|\^).|.[*%$]$|.\*.`)
)

// adviseOn says what was more likely meant by text that none of the first rows has, or returns "".
func (ev *Evaluator) adviseOn(left *node, text []byte, names []string) string {
	joint := joints().FindIndex(text)
	switch {
	case namesFields(string(text), names):
		return "For a field, put its name in backquotes"
	case joint != nil && joint[0] > 0 && (ev.gives(left, bytes.TrimLeft(text[:joint[0]], "([{")) || containsFold(names, string(text[joint[1]:]))):
		return "For one of several values write in (a, b), and between whole conditions put and or or"
	case strings.IndexByte("=<>~", text[0]) >= 0 && text[len(text)-1] != '>':
		return "The signs are = != < <= > >= ~ and !~"
	case slices.ContainsFunc([]string{"“", "‘", "„", "«", `\"`}, func(mark string) bool { return bytes.HasPrefix(text, []byte(mark)) }):
		return `Only " and ' are quotes`
	case isNetwork(text) && !ev.anyValue(left, isNetwork):
		return "For a network, write net(ip, 24)=192.0.2.0/24"
	case wildcards().Match(text):
		return "For a pattern, use ~ and a regex"
	case containsFold([]string{"null", "nil", "none"}, string(text)) && ev.gives(left, nil):
		return `For no value, write ""`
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
	wanted, isTruth := readTruth(text)
	areTruths := isTruth && !ev.anyValue(n, func(value []byte) bool {
		_, isTruth := readTruth(value)
		return !isTruth && len(value) > 0
	})
	for _, row := range ev.trace[n].rows {
		value := ev.textOf(n, row)
		if truth, isTruth := readTruth(value); bytes.EqualFold(value, text) || areTruths && isTruth && truth == wanted {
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
