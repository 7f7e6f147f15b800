package testbed_test

import (
	"testing"

	"tally/internal/testbed"
)

func TestDiffSeesEveryKindOfDifference(t *testing.T) {
	want := testbed.CountWords("a b\ta\n")
	if diff := testbed.ParseDump(t, "a\t2\nb\t1\n").Diff(want); diff != "" {
		t.Error(diff)
	}
	for _, got := range []testbed.Counts{{"a": 2}, {"a": 1, "b": 1}, {"a": 2, "b": 1, "c": 0}} {
		if got.Diff(want) == "" {
			t.Errorf("%v passes for %v", got, want)
		}
	}
}
