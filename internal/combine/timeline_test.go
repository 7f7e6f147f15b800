package combine

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tally/internal/decimal"
	"tally/internal/job"
	"tally/internal/measure"
	"tally/internal/segment"
)

func TestWindowsMatchTheObviousLoopInAnyOrder(t *testing.T) {
	d := job.Definition{Format: "csv", Key: job.List{"k"}, Lower: true, Time: "t", TimeFormat: "%s", Bucket: "1s", Measure: job.List{"sum:v", "distinct:v", "p100:one"}}
	type record struct {
		key           string
		second, value int64
	}
	for seed := range uint64(15) {
		random := rand.New(rand.NewPCG(seed, 0))
		records := make([]record, 6000)
		for i := range records {
			key := []string{"", " ", "a", "A", "a ", strings.Repeat("Long", 9), strings.Repeat("lonG", 9), fmt.Sprint("k", random.IntN(300))}[random.IntN(8)]
			records[i] = record{key, 1e9 + random.Int64N(1<<random.IntN(18)) + int64(random.IntN(40)/39)<<32, random.Int64N(1000) * 9e15}
		}
		if seed >= 12 { // a quiet log, in a few parts that overlap
			for part := range slices.Chunk(records, 2500) {
				second := 1e9 + random.Int64N(1<<11)
				for i := range part {
					second += random.Int64N(4)
					part[i].second = second
				}
			}
		} else if seed%3 > 0 {
			slices.SortFunc(records, func(a, b record) int { return int(a.second-b.second) * (2*int(seed%3) - 3) })
		}
		text := []byte("k,t,v,one\n")
		for _, r := range records {
			text = fmt.Appendf(text, "%s,%d,%d,1\n", r.key, r.second, r.value)
		}
		plan, view, receipt := mapInPieces(t, d, string(text), 0, random)
		if receipt.Dated != receipt.Counted || receipt.Read() != int64(len(records)) {
			t.Fatalf("seed %d: %+v", seed, receipt)
		}
		for i := range 20 {
			window := segment.Window{From: segment.FirstBucket, To: segment.EndBucket}
			if i > 0 {
				window.From = 1e9 + random.Int64N(1<<random.IntN(17))
				window.To = window.From + 1 + random.Int64N(1<<random.IntN(34))
				view.Window = &window
			}
			values := map[string][]int64{}
			for _, r := range records {
				if key := strings.ToLower(strings.TrimSpace(r.key)); key != "" && window.From <= r.second && r.second < window.To {
					values[key] = append(values[key], r.value/9e15)
				}
			}
			want := map[string]string{}
			for key, all := range values {
				var sum int64
				for _, value := range all {
					sum += 9 * value
				}
				digits := strings.TrimLeft(fmt.Sprint(sum, "000000000000000"), "0")
				want[key] = fmt.Sprintf("%d [%s %d %s]", len(all), max(digits, "0"), len(slices.Compact(slices.Sorted(slices.Values(all)))), percentileOfOnes(plan, len(all)))
			}
			if got := linesOf(t, plan, view); !maps.Equal(got, want) {
				t.Fatalf("seed %d, %v: got %v, want %v", seed, window, got["a"], want["a"])
			}
		}
	}
}

func percentileOfOnes(plan *job.Plan, n int) measure.Value {
	column := plan.Measures[2].NewColumn()
	column.Resize(1)
	column.Add(slices.Repeat([]measure.Input{{Number: decimal.Int(1)}}, n))
	return column.Value(0)
}

// One chunk can hold a million keys, or a few whose measures or buckets outweigh them.
func TestTheTableStaysWithinItsMemoryInsideAChunk(t *testing.T) {
	const memory, lines = 1 << 20, 60_000
	for name, line := range map[string]func(i int) string{
		"many keys":       func(i int) string { return fmt.Sprintf("k%d,1000000000,1\n", i) },
		"many buckets":    func(i int) string { return fmt.Sprintf("a,%d,1\n", 1e9+i*7919%100_000*60) },
		"lists of hashes": func(i int) string { return fmt.Sprintf("k%d,1000000000,%d\n", i%100, i) },
	} {
		d := job.Definition{Format: "csv", Columns: job.List{"k", "t", "v"}, Key: job.List{"k"}, Time: "t", Measure: job.List{"distinct:v", "p50:v"}}
		_, chunk := chunkOf(t, d, []byte(line(0)))
		for i := 1; i < lines; i++ {
			chunk.Data = append(chunk.Data, line(i)...)
		}
		c := Combiner{Memory: memory}
		if err := c.Add(&chunk); err != nil {
			t.Fatal(err)
		}
		size, isFull := c.table.Size(), c.IsFull()
		if result := c.Flush(); size > memory || !isFull || len(result.Segments[0]) < 2 || result.Receipt.Counted != lines {
			t.Errorf("%s: a table of %d bytes, %d segments and %+v", name, size, len(result.Segments[0]), result.Receipt)
		}
	}
}
