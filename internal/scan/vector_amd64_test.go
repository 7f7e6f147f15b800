//go:build !purego

package scan

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// Positions uses only the best kernel that the machine has.
func TestEachKernelFindsThePositions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	masks := []uint64{0, ^uint64(0)}
	for range 500 {
		masks = append(masks, random.Uint64()>>random.IntN(64)<<random.IntN(64)|random.Uint64()*uint64(random.IntN(2)))
	}
	want := make([]uint32, 64*len(masks)+positionSlack)
	n := portablePositions(want, masks, 1000)
	for name, kernel := range map[string]struct {
		isThere bool
		run     func([]uint32, []uint64, uint32) int
	}{"AVX2": {hasVectors, vectorPositions}, "AVX-512": {hasCompress, compressPositions}} {
		if got := make([]uint32, len(want)); kernel.isThere && !slices.Equal(got[:kernel.run(got, masks, 1000)], want[:n]) {
			t.Errorf("the %s kernel differs from the portable one", name)
		}
	}
}
