package job

import (
	"slices"
	"strings"
	"testing"
)

func TestKeysSortAsTheirFieldsAndComeBackWhole(t *testing.T) {
	plan, err := Definition{Name: "j", Key: List{"a", "b"}}.Compile()
	if err != nil {
		t.Fatal(err)
	}
	var all [][]string
	values := []string{"", "\x00", "\x01", "\x01\x02", "a", "a\x00b", "a\x01", "ab", "\xff"}
	for _, first := range values {
		for _, second := range values {
			all = append(all, []string{first, second})
		}
	}
	for _, a := range all {
		if got := plan.SplitKey(plan.JoinKey(a)); !slices.Equal(got, a) {
			t.Errorf("%q came back as %q", a, got)
		}
		for _, b := range all {
			if strings.Compare(plan.JoinKey(a), plan.JoinKey(b)) != slices.Compare(a, b) {
				t.Errorf("%q and %q are out of order", a, b)
			}
		}
	}
}
