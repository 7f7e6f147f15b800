package expr

import (
	"strings"

	"tally/internal/decimal"
)

// Functions lists every function. The parser, shell completion and the manual's list all come from here.
var Functions = []*Function{
	{Name: "year", Summary: "2026", params: []param{aTime}, kind: Number, apply: year},
	{Name: "month", Summary: "2026-03", params: []param{aTime}, apply: month},
	{Name: "date", Summary: "2026-03-14", params: []param{aTime}, apply: date},
	{Name: "weekday", Summary: "Mon to Sun", params: []param{aTime}, apply: weekday, values: Weekdays},
	{Name: "hour", Summary: "0 to 23, also of a time with no date", params: []param{{name: "time", kind: Time, takesClock: true}}, kind: Number, apply: hour},

	{Name: "round", Summary: "to so many digits after the point, or none; halves go away from zero", params: []param{aNumber, whole("digits", -decimal.MaxDigits, decimal.MaxDigits)}, optional: 1, kind: Number, apply: round, isIdempotent: true},
	{Name: "floor", Summary: "the whole number at or below", params: []param{aNumber}, kind: Number, apply: floor, isIdempotent: true},
	{Name: "abs", Summary: "without the sign", params: []param{aNumber}, kind: Number, apply: abs, isIdempotent: true},
	{Name: "bin", Summary: "the multiple of the width at or below", params: []param{aNumber, aWidth}, kind: Number, apply: bin, isIdempotent: true},

	{Name: "lower", Summary: "in lower case", params: []param{aText}, apply: lower, isIdempotent: true},
	{Name: "upper", Summary: "in upper case", params: []param{aText}, apply: upper, isIdempotent: true},
	{Name: "length", Summary: "how many characters, as a reader sees them", params: []param{aText}, kind: Number, apply: length, takesEmpty: true},
	{Name: "left", Summary: "the first n characters", params: []param{aText, whole("n", 0, maxCount)}, apply: left, isIdempotent: true},
	{Name: "part", Summary: "the nth piece between separators, from 1, or from -1 for the last; \\t is a tab", params: []param{aText, aSeparator, aPosition}, apply: part},
	{Name: "extract", Summary: "the first match, or its first group if the regex has one", params: []param{aText, aRegex}, apply: extract},
	{Name: "replace", Summary: "with each match replaced; $1 or \\1 is its first group", params: []param{aText, aRegex, {name: "with"}}, apply: replace},

	{Name: "if", Summary: "a where the condition holds, else b", params: []param{{name: "condition"}, {name: "a"}, {name: "b"}}, op: opIf},
	{Name: "coalesce", Summary: "the first that has a value", params: []param{{name: "a"}, {name: "b"}, {name: "..."}}, optional: 1, op: opCoalesce},

	{Name: "host", Summary: "www.example.co.uk", params: []param{aURL}, apply: host, needs: "a URL", isIdempotent: true},
	{Name: "domain", Summary: "example.co.uk, by the public suffix list", params: []param{aURL}, apply: domain, needs: "a URL", fits: hasHost, isIdempotent: true},
	{Name: "param", Summary: "the value of a query parameter, decoded", params: []param{aURL, {name: "name"}}, apply: queryParam},
	{Name: "route", Summary: "/user/*/cart: each segment that is a number, UUID or hash masked, and no query", params: []param{{name: "path"}}, apply: route, needs: "a path", isIdempotent: true},
	{Name: "class", Summary: "1xx to 5xx", params: []param{{name: "status", kind: Number}}, apply: class, needs: "an HTTP status", values: classes},
	{Name: "browser", Summary: "Chrome, Firefox, Safari and so on, or Bot", params: []param{anAgent}, apply: browser, values: browsers, needs: "a user agent", fits: isAgent},
	{Name: "os", Summary: "Windows, MacOS, Linux, Android, iOS and so on", params: []param{anAgent}, apply: system, values: systems, needs: "a user agent", fits: isAgent},
	{Name: "bot", Summary: "whether it is a crawler or a script", params: []param{anAgent}, kind: Condition, apply: bot, needs: "a user agent", fits: isAgent},
	{Name: "net", Summary: "192.0.2.0/24", params: []param{{name: "ip"}, whole("bits", 0, 128)}, apply: network, needs: "an IP address", isIdempotent: true},

	{Name: "template", Summary: "with numbers, addresses, ids, stamps and quoted text masked", params: []param{{name: "message"}}, apply: template},

	{Name: "total", Summary: "the sum over all rows, when asking", params: []param{aNumber}, kind: Number, op: opTotal},
	{Name: "avg", Summary: "the mean over all rows, when asking", params: []param{aNumber}, kind: Number, op: opTotal, isMean: true},
}

// A Function is one entry of the table. Unless it says otherwise, it takes and gives Text.
type Function struct {
	Name    string
	Summary string // what it gives

	params   []param
	optional int // how many of the last may be left out
	kind     Kind
	op       op
	// apply computes one row, and reports whether there is a value or the condition holds.
	// It runs only if the first argument has a value, and the others are accepted.
	apply      func(*call) bool
	takesEmpty bool
	isMean     bool
	// isIdempotent says that the function leaves its own results as they are.
	isIdempotent bool

	// needs describes a first argument that fits: one that gives a value or, if there is such a test, passes fits.
	needs  string
	fits   func(text []byte) bool
	values []string // all that it can give, if they are few
}

// Usage returns the function's name and parameters.
func (f *Function) Usage() string {
	names := make([]string, len(f.params))
	for i, p := range f.params {
		names[i] = p.name
	}
	return f.Name + "(" + strings.Join(names, ", ") + ")"
}

// IsTotal reports whether the function ranges over the rows of an answer, so that no job can use it.
func (f *Function) IsTotal() bool { return f.op == opTotal }

func functionNamed(name string) *Function {
	for _, f := range Functions {
		if len(f.Name) == len(name) && strings.EqualFold(f.Name, name) {
			return f
		}
	}
	return nil
}

type param struct {
	name       string
	kind       Kind
	isRegex    bool // a constant, compiled once
	takesClock bool

	accepts func(value) bool
	rule    string // what accepts asks for
}

// maxCount is more than any text has characters or pieces.
const maxCount = 1 << 30

var (
	aText      = param{name: "text"}
	aURL       = param{name: "url"}
	anAgent    = param{name: "agent"}
	aTime      = param{name: "time", kind: Time}
	aNumber    = param{name: "x", kind: Number}
	aRegex     = param{name: "regex", isRegex: true}
	aSeparator = param{name: "separator", rule: "some text", accepts: func(v value) bool { return len(v.text) > 0 }}
	aWidth     = param{name: "width", kind: Number, rule: "above 0", accepts: func(v value) bool { return v.number.Sign() > 0 }}
	aPosition  = param{name: "n", kind: Number, rule: "a whole number other than 0", accepts: func(v value) bool {
		return v.isWhole(-maxCount, maxCount) && v.number.Sign() != 0
	}}
)

func whole(name string, least, most int64) param {
	rule := "a whole number from " + decimal.Int(least).String() + " to " + decimal.Int(most).String()
	return param{name: name, kind: Number, rule: rule, accepts: func(v value) bool { return v.isWhole(least, most) }}
}
