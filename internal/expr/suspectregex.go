package expr

import (
	"tally/internal/regex"
)

// suspectBareRegex looks at a regex without quotes that none of the first rows matches.
func (ev *Evaluator) suspectBareRegex(n *node, names []string) *Error {
	left, pattern := n.args[0], n.args[1]
	if !pattern.isBare || len(ev.trace[n].rows) == 0 || ev.anyValue(left, n.regex.Match) {
		return nil
	}
	advice := ev.adviseOnRegex(left, string(pattern.text), names)
	if advice == "" {
		return nil
	}
	return ev.unless(n, pattern, "no record matches this regex. "+advice+". If just this regex is meant, put it in quotes")
}

var (
	// A slashedRegex is written as in awk or JavaScript. Its group matches if it could also be a path.
	slashedRegex = regex.Lazy(`^/\^.*/[a-z]*$|\$/[a-z]*$|^(/.+/[a-z]?)$`)
	likePattern  = regex.Lazy(`^%(.+?)%?$|^(.+)%$`)
	statusClass  = regex.Lazy(`(?i)^\^?\d+x+\$?$`)
	// A joinedRegex has a regex in its first group, and then either a conjunction or the name of another condition's field.
	joinedRegex = regex.Lazy(`(?i)^(.+?)(?:\s+(?:and|or)\s|\s*[\s,;&|]\s*([^\s=<>~!]+)\s*!?[=<>~])`)
)

// adviseOnRegex says what was more likely meant by a regex that none of the first rows matches, or returns "".
func (ev *Evaluator) adviseOnRegex(left *node, pattern string, names []string) string {
	matchesAny := func(pattern string) bool {
		compiled, err := regex.Compile(pattern)
		return err == nil && ev.anyValue(left, compiled.Match)
	}
	slashed, like, joined := slashedRegex().FindStringSubmatch(pattern), likePattern().FindStringSubmatch(pattern), joinedRegex().FindStringSubmatch(pattern)
	switch {
	case slashed != nil && (slashed[1] == "" || !matchesAny("/")):
		return "Its slashes are part of it, so leave them out"
	case like != nil && !matchesAny("%"):
		return "It may match anywhere, and needs no %"
	case joined != nil && joined[2] == "" && matchesAny(joined[1]):
		return "For either of two words write a|b, and else repeat the field, as in x~a and not x~b"
	case joined != nil && containsFold(names, joined[2]):
		return "Between whole conditions put and or or"
	case statusClass().MatchString(pattern) && ev.givesQuantities(left):
		return `For any digit write \d, or compare with < and >`
	case matchesAny("(?i)" + pattern):
		return "For any letter case, start it with (?i)"
	}
	return ""
}
