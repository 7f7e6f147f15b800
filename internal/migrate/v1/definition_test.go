package v1

import (
	"slices"
	"testing"

	"tally/internal/job"
)

func TestConditionsKeepTheirMeaning(t *testing.T) {
	for stored, want := range map[string]string{
		"status>=500":              "status>=500",
		" n <> -1.5e3":             " n <> -1.5e3",
		"2=5":                      "2=5",
		"title=War and Peace":      "title=War and Peace",
		`zip="01234"`:              `zip="01234"`,
		"user!=":                   "user!=",
		`path!~^/(a|b)\.html$`:     `path!~^/(a|b)\.html$`,
		"code~404":                 "code~404",
		"name>=M":                  `name>="M"`,
		"gross<budget":             `gross<"budget"`,
		"amount>$5000":             `amount>"$5000"`,
		"day>=2024-01-01":          `day>="2024-01-01"`,
		"took=5s":                  `took="5s"`,
		"n=1,000":                  `n="1,000"`,
		"status>=500 and verb=GET": `status>="500 and verb=GET"`,
		`said='it's "so"'`:         `said="it's ""so"""`,
		"a*b>1":                    "`a*b`>1",
		"not done=yes":             "`not done`=yes",
		"km/h>x":                   "`km/h`>\"x\"",
	} {
		if got := upgradeCondition(stored); got != want {
			t.Errorf("%s became %s, want %s", stored, got, want)
		}
	}
}

func TestColumnsKeepTheirNamesAndAgreeWithTheirFlags(t *testing.T) {
	old := job.Definition{
		Name: "j", Key: job.List{"sc-status", "year(x)", "paid as cash", "Size, total", "3"}, Measure: job.List{"sum:a*b", "count"},
		Where: job.Lines{"km/h>5"},
	}
	plan, err := job.CompileJSON(upgradeDefinition(old.JSON()))
	if err != nil {
		t.Fatal(err)
	}
	if want := slices.Concat(old.Key, []string{"km/h", "a*b"}); !slices.Equal(plan.Fields, want) {
		t.Errorf("got the fields %q, want %q", plan.Fields, want)
	}
	if !slices.Equal(plan.Key, old.Key) || plan.Measures[0].Name != "sum:a*b" {
		t.Errorf("got the columns %q and %q", plan.Key, plan.MeasureNames())
	}
	if found := plan.Contradictions(old); len(found) > 0 {
		t.Error(found)
	}
}
