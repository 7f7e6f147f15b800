package job

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"tally/internal/decimal"
	"tally/internal/regex"
)

// A Filter is one --where condition.
type Filter struct {
	Input int // the field, in Plan.Fields

	// Less, Equal and Greater are the outcomes of a comparison that pass.
	Less, Equal, Greater bool
	Text                 []byte
	Number               decimal.Number
	IsNumeric            bool

	// Regexp replaces the comparison: a match is Equal, and anything else is not.
	Regexp *regex.Regexp
}

// PassesUnequal reports whether a value passes that is not equal, and neither less nor greater.
func (f *Filter) PassesUnequal() bool { return f.Less && f.Greater }

// Passes reports whether the outcome of comparing a value with the filter's passes.
func (f *Filter) Passes(order int) bool {
	return order < 0 && f.Less || order == 0 && f.Equal || order > 0 && f.Greater
}

var filterSyntax = regexp.MustCompile(`(?s)^(.+?)(!=|!~|<=|>=|==|=~|<>|=|<|>|~)(.*)$`)

func parseFilter(text string) (f Filter, field string, err error) {
	parts := filterSyntax.FindStringSubmatch(text)
	if parts == nil {
		return f, "", fmt.Errorf("--where %q is not FIELD, one of = != < <= > >= ~ !~, and a value", text)
	}
	operator, value := parts[2], norm.NFC.String(strings.TrimSpace(parts[3]))
	quoted := len(value) >= 2 && value[0] == value[len(value)-1] && (value[0] == '"' || value[0] == '\'')
	if quoted {
		value = value[1 : len(value)-1]
	}
	negated := operator[0] == '!'
	f.Less = negated || strings.Contains(operator, "<")
	f.Greater = negated || strings.Contains(operator, ">")
	f.Equal = !negated && strings.ContainsAny(operator, "=~")
	f.Text = []byte(value)
	if strings.Contains(operator, "~") {
		if f.Regexp, err = regex.Compile(value); err != nil {
			return f, "", fmt.Errorf("--where %q: %w", text, err)
		}
	} else if number, err := decimal.Parse(f.Text); err == nil && !quoted {
		f.Number, f.IsNumeric = number, true
	}
	return f, parts[1], nil
}
