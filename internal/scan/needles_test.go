package scan

import (
	"math/rand/v2"
	"regexp"
	"testing"
)

func TestNeedlesMatchARegex(t *testing.T) {
	var n Needles
	n.Set(0, [NeedleSize]string{"aA", "b", "c", "\n"})
	n.Set(1, [NeedleSize]string{"\xc3", "\xa9", "a", ""})
	slow, random := regexp.MustCompile(`(?s)[aA]bc\n|éa.`), rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		var data []byte
		for range random.IntN(300) {
			data = append(data, []string{"a", "A", "b", "c", "bc", "\n", "é", "x", "1", "yyyy", "bc", "x"}[random.IntN(12)]...)
		}
		want := len(data)
		if found := slow.FindIndex(data); found != nil {
			want = found[0]
		}
		if got := n.Find(data, 0); got != want {
			t.Fatalf("%q: got %d, want %d", data, got, want)
		}
	}
}
