package combine

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"tally/internal/codec"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/memtable"
	"tally/internal/segment"
)

// smallTable has keys that are empty, respelled or not UTF-8, and times that are missing or in no order.
func smallTable(random *rand.Rand) []byte {
	text := []byte("a,b,t,v\nk,k,2026-03-01T10:00:00Z,1\n")
	for range random.IntN(200) {
		a, b := []string{"", " ", "É", "e\u0301 ", "\xff"}[random.IntN(5)], []string{"", " ", fmt.Sprint(random.IntN(50))}[random.IntN(3)]
		at := []string{"", fmt.Sprintf("2026-03-01T10:%02d:00Z", random.IntN(9))}[min(1, random.IntN(8))]
		text = fmt.Appendf(text, "%s,%s,%s,%d\n", a, b, at, random.IntN(100))
	}
	return text
}

func TestABundleHoldsWhatItsMembersWouldAlone(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		d := job.Definition{Format: "csv", Key: job.List{"a", "b"}[:1+seed%2], Time: "t", Lower: true, Measure: job.List{"sum:v", "p50:v"}}
		partitions := 1 + random.IntN(3)
		bundler := &Combiner{Partitions: partitions, Memory: int(seed/4) << 16}
		var plan *job.Plan
		var alone []Result
		for member := range 6 {
			var chunk codec.Chunk
			plan, chunk = chunkOf(t, d, smallTable(random))
			chunk.Source = ledger.ID(member + 1)
			single := &Combiner{}
			check(t, single.Add(&chunk))
			alone = append(alone, single.Flush())
			chunk.IsSmall = true
			check(t, bundler.Add(&chunk))
			if bundler.Accepts(&chunk) {
				t.Fatal("a duplicate may join its own bundle")
			}
		}
		bundled := bundler.Flush()
		var totals, all []codec.Blocks
		shares := make([][]codec.Blocks, len(alone))
		for pair := range slices.Chunk(slices.Concat(bundled.Segments...), 2) {
			totals = append(totals, pair[0])
			breakdown, err := segment.FromBlocks(pair[1])
			check(t, err)
			check(t, memtable.Unbundle(breakdown, plan.Measures, func(member int, blocks codec.Blocks) error {
				shares[member] = append(shares[member], blocks)
				return nil
			}))
		}
		for member, want := range alone {
			if got := bundled.Bundle.Sections[member]; !reflect.DeepEqual(got, want.Section) {
				t.Errorf("seed %d: got the section %+v, want %+v", seed, got, want.Section)
			}
			requireSameTotals(t, plan, shares[member], want.Segments[0])
			all = append(all, want.Segments[0]...)
		}
		requireSameTotals(t, plan, totals, all)
	}
}

func requireSameTotals(t *testing.T, plan *job.Plan, got, want []codec.Blocks) {
	t.Helper()
	const minute = 1772359200 / 60 // 2026-03-01T10:00Z
	for _, window := range []*segment.Window{nil, {From: segment.FirstBucket, To: segment.EndBucket}, {From: minute + 2, To: minute + 5}} {
		lines := func(segments []codec.Blocks) map[string]string {
			view := segment.View{Schema: segment.SchemaOf(plan), Window: window}
			for _, blocks := range segments {
				view.Segments = append(view.Segments, openPart(t, plan, blocks, 0, 1))
			}
			return linesOf(t, plan, view)
		}
		if !maps.Equal(lines(got), lines(want)) {
			t.Fatalf("in the window %v: got %v, want %v", window, lines(got), lines(want))
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
