package measure

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/axiomhq/hyperloglog"
)

func TestRegistersAgreeWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var merged, folded registers
	want := hyperloglog.New16NoSparse()
	for _, n := range []int{5000, 30_000, 100_000, 400_000} {
		var part registers
		for i := range n {
			hash := random.Uint64()
			if i < 64 { // the largest ranks
				hash &^= 1<<(64-precision) - 1<<min(i, 64-precision)
			}
			part.add(hash)
			want.InsertHash(hash)
		}
		folded.fold(&part)
		if err := merged.merge(part.appendTo(nil)); err != nil {
			t.Fatal(err)
		}
		stored, _ := want.MarshalBinary()
		if got := merged.estimate(); merged != folded || !bytes.Equal(merged.appendTo(nil), stored) || got != int64(want.Estimate()) {
			t.Fatalf("after %d more the sketches differ, with estimates of %d and %d", n, got, want.Estimate())
		}
	}
	for _, rank := range []byte{mostRank + 1, 127, 128, 255} {
		stored := merged.appendTo(nil)
		stored[100] = rank
		if folded.merge(stored) == nil {
			t.Errorf("a register of %d was accepted", rank)
		}
	}
}
