package expr

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

// value reads what follows = or stands in a list. Unless it has quotes, calls a
// function, or is a number, date or duration, it is text.
func (p *parser) value(mayGroup bool) *node {
	start := p.cursor
	if startsQuote(p.rest()) || p.seesCall() != nil {
		return p.sum(false)
	}
	if n := p.literal(mayGroup); n != nil && p.seesEnd() {
		return n
	}
	p.cursor = start
	n := p.bare(false)
	if strings.Count(string(n.text), "`") >= 2 {
		p.cursor = start
		return p.sum(false)
	}
	return n
}

func (p *parser) seesEnd() bool {
	rest := p.rest()
	return rest == "" || strings.IndexByte(p.closers, rest[0]) >= 0 || p.sees(conjunctions...)
}

// pattern reads what follows ~.
func (p *parser) pattern() *node {
	if rest := p.rest(); startsQuote(rest) && rest[0] != '`' {
		return p.quoted()
	}
	return p.bare(true)
}

// bare reads text without quotes. It runs to the end, to a bracket that it did
// not open, to a list's comma, or to an "and" or "or" that a condition follows.
func (p *parser) bare(isRegex bool) *node {
	end, depth := p.at, 0
	start := p.place()
scan:
	for ; end < len(p.text); end++ {
		switch c := p.text[end]; {
		case isRegex && c == '\\':
			end++
		case isRegex && (c == '[' || c == '{'):
			end += classLength(p.text[end:])
		case c == '(':
			depth++
		case c == ')' && depth > 0:
			depth--
		case depth == 0 && strings.IndexByte(p.closers, c) >= 0:
			break scan
		case (depth == 0 || !isRegex && !strings.Contains(p.text[end:], ")")) && startsCondition(p.text[end:]):
			break scan
		}
	}
	p.at = min(max(start, end), len(p.text))
	text := strings.TrimSpace(p.text[start:p.at])
	return &node{op: opConstant, text: norm.NFC.Bytes([]byte(text)), isBare: true, start: start, end: start + len(text)}
}

// classLength returns the offset of the bracket that closes a regex's [class] or {count}, or 0.
func classLength(text string) int {
	if text[0] == '{' {
		return max(strings.IndexByte(text, '}'), 0)
	}
	for i := len(text) - len(strings.TrimPrefix(text[1:], "^")) + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case ']':
			return i
		}
	}
	return 0
}

// startsCondition reports whether text starts with an "and" or "or" that a condition follows.
// Up to the next "and" or "or", it looks for a comparison, a call or a name in backquotes.
func startsCondition(text string) bool {
	if strings.IndexByte(" \t\r\n&|", text[0]) < 0 {
		return false
	}
	c := cursor{text: text}
	if c.take(conjunctions...) == "" {
		return false
	}
	for depth := 0; c.rest() != "" && (depth > 0 || !c.sees(conjunctions...)); c.at += tokenLength(c.rest()) {
		switch f := c.seesCall(); {
		case c.seesComparison() || c.sees("`") || f != nil && f.kind == Condition:
			return true
		case c.sees("("):
			depth++
		case c.sees(")", ",") && depth == 0:
			return false
		case c.sees(")"):
			depth--
		}
	}
	return false
}
