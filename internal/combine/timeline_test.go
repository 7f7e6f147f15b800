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
	"tally/internal/run"
)

func TestWindowsMatchTheObviousLoopInAnyOrder(t *testing.T) {
	d := job.Definition{Format: "csv", Key: job.List{"k"}, Lower: true, Time: "t", TimeFormat: "%s", Bucket: "1s", Measure: job.List{"sum:v", "distinct:v", "p100:one"}}
	type record struct {
		key           string
		second, value int64
	}
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		records := make([]record, 6000)
		for i := range records {
			key := []string{"", " ", "a", "A", "a ", strings.Repeat("Long", 9), strings.Repeat("lonG", 9), fmt.Sprint("k", random.IntN(300))}[random.IntN(8)]
			// Some are 2^32 buckets apart, which a visit cannot tell.
			records[i] = record{key, 1e9 + random.Int64N(1<<random.IntN(18)) + int64(random.IntN(40)/39)<<32, random.Int64N(1000) * 9e15}
		}
		if seed%3 > 0 {
			slices.SortFunc(records, func(a, b record) int { return int(a.second-b.second) * (2*int(seed%3) - 3) })
		}
		text := []byte("k,t,v,one\n")
		for _, r := range records {
			text = fmt.Appendf(text, "%s,%d,%d,1\n", r.key, r.second, r.value)
		}
		plan, runs, receipt := mapInPieces(t, d, string(text), 0, random)
		if receipt.Dated != receipt.Counted || receipt.Read() != int64(len(records)) {
			t.Fatalf("seed %d: %+v", seed, receipt)
		}
		for i := range 20 {
			window, view := run.Window{From: run.FirstBucket, To: run.EndBucket}, run.NewView(runs, run.AllTime, plan.Measures)
			if i > 0 {
				window.From = 1e9 + random.Int64N(1<<random.IntN(17))
				window.To = window.From + 1 + random.Int64N(1<<random.IntN(34))
				view, _ = run.WindowView(window, runs, plan.Measures)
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

// A section has to fit the log, though each level of time stores a key and its measures again.
func TestAFullSectionIsSmall(t *testing.T) {
	for name, line := range map[string]func(i int) string{
		"lists of hashes":      func(i int) string { return fmt.Sprintf("k,%d,%d\n", 1e9+i/2, i) },
		"lists that outgrow":   func(i int) string { return fmt.Sprintf("k%d,%d,%d\n", i/4100, 1e9+i%4100/4, i) },
		"keys at every level":  func(i int) string { return fmt.Sprintf("%d,%d,%d\n", i%1000, 1e9+i/1000<<21, i) },
		"long keys, scattered": func(i int) string { return fmt.Sprintf("%d%0900d,%d,%d\n", i%1000, 0, 1e9+i*7919%100_000_000, i) },
	} {
		d := job.Definition{Format: "csv", Columns: job.List{"k", "t", "v"}, Key: job.List{"k"}, Time: "t", Measure: job.List{"distinct:v", "sum:v"}}
		_, chunk := chunkOf(t, d, []byte(line(0)))
		var c Combiner
		for i := 0; !c.IsFull(1 << 30); chunk.Offset += int64(len(chunk.Data)) {
			for chunk.Data = nil; len(chunk.Data) < 256<<10; i++ {
				chunk.Data = append(chunk.Data, line(i)...)
			}
			if err := c.Add(&chunk); err != nil {
				t.Fatal(err)
			}
		}
		if size := run.Size(c.Flush(1).Runs[0]); size > 40<<20 {
			t.Errorf("%s: a section of %d MiB", name, size>>20)
		}
	}
}
