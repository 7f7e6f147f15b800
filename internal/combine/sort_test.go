package combine

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortingMatchesTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var s sorter
	for range 300 {
		entries, mask := make([]entry, random.IntN(1<<random.IntN(15))), random.Uint64()&random.Uint64()
		for i := range entries {
			entries[i] = entry{word: random.Uint64() >> random.IntN(64) & mask, id: uint32(i)}
		}
		want := slices.SortedStableFunc(slices.Values(entries), func(a, b entry) int { return cmp.Compare(a.word, b.word) })
		if s.sortByWord(entries); !slices.Equal(entries, want) {
			t.Fatalf("%d entries under the mask %x are out of order", len(entries), mask)
		}
	}
}
