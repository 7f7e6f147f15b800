package expr

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"tally/internal/lex"
)

// A parser reads one expression by recursive descent. From the loosest, the
// operators are or, and, not, the comparisons, + -, and * /.
type parser struct {
	cursor
	checker
	scope *Scope
	names []string // that are matched whole

	nesting int
	closers string // the characters that end a bare value here: none, a bracket, or in a list also a comma
	phrases []string
}

func newParser(scope *Scope, text string) *parser {
	p := &parser{cursor: cursor{text: text}, checker: checker{source: text, zone: scope.zone()}, scope: scope, names: scope.Names}
	if !scope.IsOpen {
		p.names = scope.FieldNames()
	}
	return p
}

// fail also moves to the end of the text, which ends every loop of the parser.
func (p *parser) fail(at int, format string, arguments ...any) *node {
	p.at = len(p.text)
	return p.checker.fail(at, format, arguments...)
}

func (p *parser) whole() *node {
	if len(p.text) > MaxLength {
		return p.fail(0, "an expression has at most %d bytes", MaxLength)
	}
	n := p.expression()
	if p.rest() != "" {
		return p.unexpected("an operator")
	}
	p.notePhrase(n, p.text)
	if field := FieldOf(p.text); p.err == nil && !n.has(func(n *node) bool { return n.op == opField && n.name == field }) {
		p.notePhrase(n, field)
	}
	// A job has no use for a constant. So 2 is a column's number, and "Last, First" is a name.
	if p.scope.IsOpen && n.op == opConstant {
		return p.field(string(n.text), n.start, n.end)
	}
	// Nor for a comparison of constants, which is what awk's $2>1 would be.
	for part := range n.all() {
		if p.scope.IsOpen && (part == n || part.op == opCompare) && !part.has(func(n *node) bool { return n.op == opField }) {
			return p.fail(part.start, "this names no field: put a column's number in backquotes, as `2`")
		}
	}
	return n
}

// notePhrase adds the text of a node to Expr.Phrases, unless it is just a field or a constant.
func (p *parser) notePhrase(n *node, text string) {
	text = strings.TrimSpace(text)
	isSimple := len(n.args) == 0 && text == p.text[n.start:n.end]
	if !isSimple && text != "" && !slices.Contains(p.phrases, text) {
		p.phrases = append(p.phrases, text)
	}
}

func (p *parser) unexpected(wanted string) *node {
	rest := p.rest()
	if rest == "" {
		return p.fail(p.at, "%s is missing", wanted)
	}
	return p.fail(p.at, "expected %s, not %.40q", wanted, rest[:tokenLength(rest)])
}

func (p *parser) expression() *node {
	return p.chain(opOr, func() *node { return p.chain(opAnd, p.negation, "and", "&&") }, "or", "||")
}

func (p *parser) chain(op op, operand func() *node, signs ...string) *node {
	operands := []*node{operand()}
	for p.take(signs...) != "" {
		operands = append(operands, operand())
	}
	if len(operands) == 1 {
		return operands[0]
	}
	return p.logic(op, operands...)
}

// nested parses what is one level deeper.
func (p *parser) nested(parse func() *node) *node {
	if p.nesting >= MaxDepth {
		return p.fail(p.at, "%s", tooDeep)
	}
	p.nesting++
	n := parse()
	p.nesting--
	return n
}

func (p *parser) negation() *node {
	start := p.place()
	after := p.cursor
	if p.knownName() > 0 || after.take("not", "!") == "" || after.rest() == "" || after.seesComparison() {
		return p.comparison()
	}
	p.cursor = after
	n := p.logic(opNot, p.nested(p.negation))
	n.start = start
	return n
}

func (p *parser) comparison() *node {
	left := p.sum(false)
	sign := p.takeComparison()
	if sign != "" && left.isText() && !left.isBare {
		return p.fail(left.start, "%s is text, and a comparison starts with a field: put its name in backquotes", p.written(left))
	}
	switch sign {
	case "":
		return left
	case "in", "not in":
		return p.negated(sign == "not in", p.compare(onlyEqual, p.column(left), p.values()...))
	case "=", "==", "!=", "<>":
		right := p.value(true)
		return p.negated(sign[0] != '=', p.compare(onlyEqual, p.columnBeside(left, right), right))
	case "~", "=~", "!~":
		return p.negated(sign == "!~", p.match(p.column(left), p.pattern()))
	default:
		right := p.sum(true)
		o := outcomes{less: sign[0] == '<', equal: len(sign) == 2, greater: sign[0] == '>'}
		return p.compare(o, p.columnBeside(left, right), right)
	}
}

func (p *parser) negated(isNegated bool, n *node) *node {
	if isNegated {
		return p.logic(opNot, n)
	}
	return n
}

// column returns the field that a whole number names, where a constant would make no sense.
func (p *parser) column(n *node) *node {
	if n.op == opConstant && n.isBare && every(n.text, lex.IsDigit) {
		return p.field(string(n.text), n.start, n.end)
	}
	return n
}

func (p *parser) columnBeside(left, right *node) *node {
	if right.op == opConstant {
		return p.column(left)
	}
	return left
}

// list reads items up to a closing bracket.
func (p *parser) list(item func() *node) (items []*node) {
	outer := p.closers
	p.closers = "),"
	for more := true; more; more = p.take(",") != "" {
		items = append(items, p.nested(item))
	}
	if p.take(")") == "" {
		p.unexpected("a closing bracket")
	}
	p.closers = outer
	return items
}

// values reads the list of an "in". Its commas never group digits, so it refuses one that looks as if they did.
func (p *parser) values() []*node {
	first := p.place()
	values := p.list(func() *node { return p.value(false) })
	hasSpacedComma := strings.Contains(p.text[first:p.at], ", ")
	for _, n := range values {
		grouped := groupedNumber().FindString(p.text[n.start:])
		head, _, _ := strings.Cut(grouped, ",")
		if n.kind == Number && grouped != "" && (strings.Contains(grouped, ",0") || !every([]byte(head), lex.IsDigit) || hasSpacedComma && len(head) < 3) {
			p.fail(n.start, "in a list, %s would be several numbers: write one number without commas, and put a space after each comma between two", grouped)
		}
	}
	return values
}

// sum reads arithmetic. If mayGroup, commas may group the digits of its first number.
func (p *parser) sum(mayGroup bool) *node {
	start := p.place()
	n := p.product(mayGroup)
	for sign := p.take("+", "-"); sign != ""; sign = p.take("+", "-") {
		n = p.arithmetic(sign[0], n, p.product(false))
	}
	p.notePhrase(n, p.text[start:p.at])
	return n
}

func (p *parser) product(mayGroup bool) *node {
	n := p.operand(mayGroup)
	for sign := p.take("*", "/"); sign != ""; sign = p.take("*", "/") {
		n = p.arithmetic(sign[0], n, p.operand(false))
	}
	return n
}

func (p *parser) operand(mayGroup bool) *node {
	start := p.place()
	if length := p.knownName(); length > 0 {
		p.at += length
		return p.field(p.text[start:p.at], start, p.at)
	}
	if mayGroup && !isoDate().MatchString(p.rest()) {
		p.refuseMisspelledTime()
	}
	if n := p.literal(mayGroup); n != nil {
		return n
	}
	switch function := p.seesCall(); {
	case function != nil:
		return p.call(function)
	case startsQuote(p.rest()):
		return p.quoted()
	case p.take("-") != "":
		zero := &node{op: opConstant, kind: Number, text: []byte("0"), start: start, end: start}
		return p.arithmetic('-', zero, p.nested(func() *node { return p.operand(false) }))
	case p.take("(") != "":
		return p.bracketed(start)
	case wordLength(p.rest()) > 0:
		return p.name()
	}
	return p.unexpected("a field or a value")
}

func (p *parser) bracketed(start int) *node {
	outer := p.closers
	p.closers = ")"
	n := p.nested(p.expression)
	p.closers = outer
	if p.take(")") == "" {
		return p.unexpected("a closing bracket")
	}
	n.start, n.end = start, p.at
	return n
}

// knownName returns the length of the longest of the scope's names that comes next, or 0.
func (p *parser) knownName() (length int) {
	rest := p.rest()
	for _, name := range p.names {
		if len(name) <= length || !hasPrefixFold(rest, name) {
			continue
		}
		after := cursor{text: rest, at: len(name)}
		isNumber := every([]byte(name), lex.IsDigit) && strings.TrimSpace(p.text) != name
		if !isNumber && wordLength(rest[len(name):]) == 0 && !after.seesWord() && !after.sees("(") {
			length = len(name)
		}
	}
	return length
}

// name reads a field's name: words, and what they have in brackets, as in "Price (USD)" or cs(Referer).
func (p *parser) name() *node {
	start := p.place()
	end := start + wordLength(p.rest())
	for p.at = end; p.seesWord() || p.sees("("); end = p.at {
		for depth := 0; p.rest() != ""; {
			token := p.rest()[:tokenLength(p.rest())]
			p.at += len(token)
			switch token {
			case "(":
				depth++
			case ")":
				depth--
			}
			if depth == 0 {
				break
			}
		}
	}
	return p.field(p.text[start:end], start, end)
}

func (p *parser) field(name string, start, end int) *node {
	n := &node{op: opField, name: strings.TrimSpace(name), start: start, end: end}
	switch i := p.scope.Index(n.name); {
	case n.name == "":
		return p.fail(start, "a field's name is empty")
	case i >= 0:
		n.kind = p.scope.Fields[i].Kind
		n.isLower = p.scope.Fields[i].IsLower
		n.origin = p.scope.Fields[i].Origin
	case !p.scope.IsOpen:
		advice := Advice(n.name, p.names)
		if advice == "" {
			advice = "the fields are " + strings.Join(p.names, ", ") + p.scope.Elsewhere
		}
		return p.fail(start, "there is no field %.60q: %s", n.name, advice)
	}
	return n
}

func (p *parser) quoted() *node {
	start := p.place()
	length := quotedLength(p.rest())
	if length == 0 {
		return p.fail(start, "this quote is never closed")
	}
	p.at += length
	text := unquote(p.text[start:p.at])
	if p.text[start] == '`' {
		return p.field(text, start, p.at)
	}
	return &node{op: opConstant, text: norm.NFC.Bytes([]byte(text)), start: start, end: p.at}
}

func (p *parser) call(f *Function) *node {
	start := p.place()
	p.at += len(f.Name)
	p.take("(")
	args := p.list(p.expression)
	if f.op == opTotal && !p.scope.HasTotals {
		return p.fail(start, "%s ranges over the rows of an answer, so it works only in --show and --having", f.Name)
	}
	if f.op == opCall && p.scope.IsOpen {
		args[0] = p.column(args[0])
	}
	return p.apply(f, args, start, p.at)
}
