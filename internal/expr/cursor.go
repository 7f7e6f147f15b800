package expr

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A cursor moves along an expression's text. There is no separate list of
// tokens, since what some text is depends on what stands before it.
type cursor struct {
	text string
	at   int
}

// rest skips white space, and returns what follows.
func (c *cursor) rest() string {
	rest := strings.TrimLeftFunc(c.text[c.at:], unicode.IsSpace)
	c.at = len(c.text) - len(rest)
	return rest
}

// place skips white space, and returns the offset of what follows.
func (c *cursor) place() int { return len(c.text) - len(c.rest()) }

// take moves past the first of some signs or keywords that comes next, and returns it, or "".
func (c *cursor) take(options ...string) string {
	rest := c.rest()
	for _, option := range options {
		isKeyword := unicode.IsLetter(rune(option[0]))
		if hasPrefixFold(rest, option) && (!isKeyword || wordLength(rest) == len(option)) {
			c.at += len(option)
			return option
		}
	}
	return ""
}

// sees is take without the move.
func (c cursor) sees(options ...string) bool { return c.take(options...) != "" }

var (
	comparisonSigns = []string{"==", "=~", "!=", "!~", "<=", ">=", "<>", "=", "<", ">", "~"}
	conjunctions    = []string{"and", "or", "&&", "||"}
)

// takeComparison moves past a comparison's sign, "in (" or "not in (".
func (c *cursor) takeComparison() string {
	ahead := *c
	sign := "in"
	if ahead.take("not") != "" {
		sign = "not in"
	}
	if ahead.take("in") != "" && ahead.take("(") != "" {
		*c = ahead
		return sign
	}
	return c.take(comparisonSigns...)
}

func (c cursor) seesComparison() bool { return c.takeComparison() != "" }

// seesWord reports whether a word comes next that is not an operator.
func (c cursor) seesWord() bool {
	rest := c.rest()
	length := wordLength(rest)
	return length > 0 && rest[:length] != "-" && !c.sees(conjunctions...) && !c.seesComparison()
}

// seesCall returns the function whose name and opening bracket come next, or nil.
func (c cursor) seesCall() *Function {
	rest := c.rest()
	name := rest[:wordLength(rest)]
	c.at += len(name)
	if c.sees("(") {
		return functionNamed(name)
	}
	return nil
}

// wordLength returns the length of the bare word that text starts with. A minus,
// an apostrophe or a single ampersand may be part of one.
func wordLength(text string) int {
	for i, r := range text {
		switch {
		case unicode.IsSpace(r) || strings.ContainsRune("()+*/,=!<>~|\"`", r):
			return i
		case r == '\'' && i == 0 || strings.HasPrefix(text[i:], "&&"):
			return i
		}
	}
	return len(text)
}

// quotedLength returns the length of the quoted text that text starts with, or
// 0 if there is none or it has no end. A quote that is written twice ends nothing.
func quotedLength(text string) int {
	if !startsQuote(text) {
		return 0
	}
	for i := 1; i < len(text); i++ {
		if text[i] != text[0] {
			continue
		}
		if i++; i == len(text) || text[i] != text[0] {
			return i
		}
	}
	return 0
}

func startsQuote(text string) bool { return text != "" && strings.IndexByte("\"'`", text[0]) >= 0 }

func unquote(quoted string) string {
	mark := quoted[:1]
	return strings.ReplaceAll(quoted[1:len(quoted)-1], mark+mark, mark)
}

// CutQuotes is the reverse of QuoteText, and reports whether text is one such constant.
func CutQuotes(text string) (inner string, isQuoted bool) {
	if !strings.HasPrefix(text, `"`) || quotedLength(text) != len(text) {
		return text, false
	}
	return unquote(text), true
}

// QuoteText returns the constant that stands for a text.
func QuoteText(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

// QuoteName returns the expression that stands for a field, whatever its name.
func QuoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// tokenLength returns the length of the word, quoted text or other character that text starts with.
func tokenLength(text string) int {
	_, width := utf8.DecodeRuneInString(text)
	return max(wordLength(text), quotedLength(text), width)
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}
