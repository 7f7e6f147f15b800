package v1

import (
	"encoding/json"
	"regexp"
	"strings"

	"tally/internal/decimal"
	"tally/internal/expr"
	"tally/internal/job"
)

// upgradeDefinition turns a job's stored definition, which is JSON, into one that means the same today.
// One that cannot be read stays as it is, and so harms only its job.
//
// Version 1 had no expressions. Its text stays wherever it still means the same, so that the flags that defined the job still agree with it.
func upgradeDefinition(stored string) string {
	var d job.Definition
	if json.Unmarshal([]byte(stored), &d) != nil {
		return stored
	}
	for i, field := range d.Key {
		d.Key[i] = upgradeField(field)
	}
	for i, measure := range d.Measure {
		if kind, field, found := strings.Cut(measure, ":"); found {
			d.Measure[i] = kind + ":" + upgradeField(field)
		}
	}
	for i, condition := range d.Where {
		d.Where[i] = upgradeCondition(condition)
	}
	if d.Split == "pairs" || d.Split == "emoji" { // which were separators like any other
		d.Split = `\` + d.Split
	}
	return d.JSON()
}

// upgradeField puts a name in backquotes if it would now be read as anything else.
func upgradeField(name string) string {
	quoted := expr.QuoteName(strings.TrimSpace(name))
	if _, alias := expr.CutName(name); alias == "" && meanTheSame(name, quoted) {
		return name
	}
	return quoted
}

// upgradeCondition takes a field, a sign and a value. The value was a number if it was a plain one, and else text or a regex.
func upgradeCondition(condition string) string {
	parts := regexp.MustCompile(`(?s)^(.+?)(!=|!~|<=|>=|==|=~|<>|=|<|>|~)(.*)$`).FindStringSubmatch(condition)
	if parts == nil {
		return condition
	}
	field, sign, value := strings.TrimSpace(parts[1]), parts[2], strings.TrimSpace(parts[3])
	if _, err := decimal.Parse([]byte(value)); err != nil || strings.Contains(sign, "~") {
		if len(value) >= 2 && value[0] == value[len(value)-1] && (value[0] == '"' || value[0] == '\'') {
			value = value[1 : len(value)-1]
		}
		value = expr.QuoteText(value)
	}
	explicit := expr.QuoteName(field) + sign + value
	for _, text := range []string{condition, expr.QuoteName(field) + sign + parts[3], field + sign + value} {
		if meanTheSame(text, explicit) {
			return text
		}
	}
	return explicit
}

func meanTheSame(a, b string) bool {
	scope := expr.Scope{IsOpen: true}
	x, errX := scope.Parse(a)
	y, errY := scope.Parse(b)
	return errX == nil && errY == nil && x.Equal(y)
}
