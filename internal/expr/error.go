package expr

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"tally/internal/regex"
)

// An Error is a mistake at one place in an expression.
type Error struct {
	Text   string
	Offset int // in bytes
	Reason string
	// IsDoubt says that the expression is sound, and that a value has two readings.
	IsDoubt bool
	// Unless is a condition that lifts the refusal, if a row that was not checked meets it.
	Unless *Expr
}

// Error returns one line: the text around the place, with a mark there, and then the reason.
func (e *Error) Error() string {
	const context = 50 // characters on each side
	before, after := []rune(printable(e.Text[:e.Offset])), []rune(printable(e.Text[e.Offset:]))
	if len(before) > context {
		before = append([]rune("…"), before[len(before)-context:]...)
	}
	if len(after) > context {
		after = append(after[:context], '…')
	}
	return fmt.Sprintf("in %s▸%s: %s", string(before), string(after), e.Reason)
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if strconv.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}

// Advice returns what was probably meant by a name that is none of the fields, or "".
// An open scope takes a call of an unknown function, or a-b, for a name.
func Advice(name string, fields []string) string {
	for _, syntax := range foreignSyntax {
		if syntax.pattern().MatchString(name) {
			return syntax.advice
		}
	}
	if near := nearest(name, fields); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	if called, _, isCall := strings.Cut(name, "("); isCall && functionNamed(strings.TrimSpace(called)) == nil {
		var names []string
		for _, f := range Functions {
			names = append(names, f.Name)
		}
		if near := nearest(strings.TrimSpace(called), names); near != "" {
			return fmt.Sprintf("there is no function %q; did you mean %s?", called, near)
		}
		return fmt.Sprintf("there is no function %q; the functions are %s", called, strings.Join(names, ", "))
	}
	if left, _, hasMinus := strings.Cut(name, "-"); hasMinus && containsFold(fields, left) {
		return "a minus needs spaces around it"
	}
	return ""
}

// foreignSyntax is what people bring from SQL and other tools, each with what to write instead.
var foreignSyntax = []struct {
	pattern func() *regexp.Regexp
	advice  string
}{
	{regex.Lazy(`(?i) (?:is|like|contains|between|matches|startswith|endswith|eq|ne|gt|lt) `),
		`the comparisons are = != < <= > >=, ~ and !~ for a regex, and in (a, b); no value is ""`},
	{regex.Lazy(`(?i)^(?:sum|min|max|mean|count|distinct) ?\(`), "a measure is written as sum:FIELD, and total(x) adds up a column of the answer"},
	{regex.Lazy(`(?i). (?:asc|desc)$`), "the largest comes first, unless you give --asc"},
	{regex.Lazy(`(?i)^[\d.]+ ?[kmgt]i?b?$`), "write a number without its unit, such as 1e6"},
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// nearest returns the name that is the fewest typing errors away, or "" if none is near.
func nearest(name string, names []string) (best string) {
	const longest = 100
	length := utf8.RuneCountInString(name)
	least := (length+1)/3 + 1
	for _, other := range names {
		if max(length, len(other)) > longest {
			continue
		}
		if slips := editDistance([]rune(strings.ToLower(name)), []rune(strings.ToLower(other))); slips < least {
			best, least = other, slips
		}
	}
	return best
}

// editDistance counts the characters that are added, dropped, changed, or swapped with a neighbour.
func editDistance(a, b []rune) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-2][j-2])
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
