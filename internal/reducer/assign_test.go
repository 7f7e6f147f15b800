package reducer

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"tally/internal/ledger"
)

func TestSharesAreEvenWhateverTheOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		partitions, reducers := 1+random.IntN(64), make([]ledger.ID, 1+random.IntN(20))
		load := map[ledger.ID]int{}
		for i := range reducers {
			reducers[i] = ledger.ID(random.Uint64())
			load[reducers[i]] = 0
		}
		owners := assign(partitions, reducers)
		for _, owner := range owners {
			load[owner]++
		}
		if shares := slices.Sorted(maps.Values(load)); len(shares) != len(reducers) || shares[len(shares)-1]-shares[0] > 1 {
			t.Fatalf("%d reducers share %d partitions as %v", len(reducers), partitions, shares)
		}
		if slices.Reverse(reducers); !slices.Equal(owners, assign(partitions, reducers)) {
			t.Fatal("reducers that hear each other in another order disagree")
		}
	}
}
