package measure

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"tally/internal/decimal"
)

// fold shares values among some workers at random, and merges their stored states.
func fold(t *testing.T, spec string, values []string, workers int) Value {
	t.Helper()
	m, err := Parse(spec)
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(uint64(workers), 0))
	parts, total := NewColumns([]Measure{m}), NewColumns([]Measure{m})
	parts.Resize(workers)
	for _, value := range values {
		number, _ := decimal.Parse([]byte(value))
		parts.Each[0].Add([]Input{{Slot: uint32(random.IntN(workers)), Number: number, Text: []byte(value)}})
	}
	total.Single()
	for _, slot := range random.Perm(workers) {
		if err := total.Merge(0, parts.Append(nil, slot)); err != nil {
			t.Fatal(err)
		}
	}
	result, err := parts.Values(nil, total.Append(nil, 0))
	if err != nil {
		t.Fatal(err)
	}
	sent, err := DecodeValues(AppendValues(nil, result), 1)
	if err != nil || !sent[0].Equal(total.Each[0].Value(0)) {
		t.Fatalf("%s: got %v and %v, want %v", spec, sent, err, total.Each[0].Value(0))
	}
	return sent[0]
}

func TestValues(t *testing.T) {
	for _, c := range []struct {
		spec, want string
		values     []string
	}{
		{"sum:x", "0.3", []string{"0.1", "0.2"}},
		{"sum:x", "18446744073709551614.5", []string{"9223372036854775807", "0.5", "9223372036854775807"}},
		{"min:x", "-2.5", []string{"3", "-2.50", "0"}},
		{"max:x", "-1", []string{"-3", "-1.0", "-2"}},
		{"mean:x", "0.15", []string{"0.1", "0.2"}},
		{"distinct:x", "2", []string{"a", "b", "a"}},
		{"p50:x", "0", []string{"0"}},
		{"sum:x", "null", nil}, {"mean:x", "null", nil}, {"distinct:x", "null", nil}, {"p99:x", "null", nil},
	} {
		for workers := 1; workers < 5; workers++ {
			if got := fold(t, c.spec, c.values, workers).String(); got != c.want {
				t.Errorf("%s of %v by %d workers: got %s, want %s", c.spec, c.values, workers, got, c.want)
			}
		}
	}
}

func TestSketchesKeepTheirPromiseInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, n := range []int{1, 2, 3, 10, 100, listedHashes, listedHashes + 1, 20_000, 200_000} {
		numbers, values := make([]float64, n), make([]string, n)
		for i := range values {
			values[i] = fmt.Sprintf("%.0f.%07d", math.Exp(random.Float64()*15)-20, i)
			numbers[i], _ = strconv.ParseFloat(values[i], 64)
		}
		slices.Sort(numbers)
		truths := map[string]float64{"distinct:x": float64(n)}
		for _, percent := range []int{0, 1, 50, 90, 99, 100} {
			truths[fmt.Sprintf("p%d:x", percent)] = numbers[max((percent*n+99)/100-1, 0)]
		}
		for spec, truth := range truths {
			alone, shared := fold(t, spec, values, 1), fold(t, spec, values, 7)
			if tolerance := map[byte]float64{'d': 0.02, 'p': 0.01}[spec[0]]; !alone.Equal(shared) || math.Abs(alone.Float()-truth) > tolerance*math.Abs(truth) {
				t.Errorf("%s of %d values: got %v and %v, want about %v", spec, n, alone, shared, truth)
			}
		}
	}
}

// A set or a list may turn into a sketch in the middle of a fold, also within one column.
func TestFoldingIsAddingAllInputs(t *testing.T) {
	for spec, listed := range map[string]int{"distinct:x": listedHashes, "p90:x": listedNumbers} {
		m, err := Parse(spec)
		if err != nil {
			t.Fatal(err)
		}
		random := rand.New(rand.NewPCG(1, 0))
		for range 30 {
			parts, total := NewColumns([]Measure{m}), NewColumns([]Measure{m})
			parts.Resize(3)
			total.Resize(2)
			for slot := range uint32(3) {
				for range random.IntN(listed + listed/4) {
					x := random.Int64N(20_000)
					input := Input{Slot: slot, Number: decimal.Int(x), Text: strconv.AppendInt(nil, x, 10)}
					parts.Each[0].Add([]Input{input})
					input.Slot = 1
					total.Each[0].Add([]Input{input})
				}
			}
			total.Expect(0, random.Int64N(9000))
			total.Fold(0, parts, 0)
			parts.Fold(1, parts, 2)
			total.Fold(0, parts, 1)
			if got, want := total.Each[0].Value(0), total.Each[0].Value(1); !got.Equal(want) {
				t.Fatalf("%s: got %v, want %v", spec, got, want)
			}
		}
	}
}

// A table's slots are written by all cores at once.
func TestStatesAreAppendedSideBySide(t *testing.T) {
	const slots = 2000
	var measures []Measure
	for _, spec := range []string{"distinct:x", "p50:x", "sum:x"} {
		m, err := Parse(spec)
		if err != nil {
			t.Fatal(err)
		}
		measures = append(measures, m)
	}
	columns := NewColumns(measures)
	columns.Resize(slots)
	for x := range int64(20 * slots) {
		for _, column := range columns.Each {
			column.Add([]Input{{Slot: uint32(x % slots), Number: decimal.Int(x), Text: strconv.AppendInt(nil, x, 10)}})
		}
	}
	appendAll := func(all []byte) []byte {
		for slot := range slots {
			all = columns.Append(all, slot)
		}
		return all
	}
	want := appendAll(nil)
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			var got []byte
			for range 20 {
				if got = appendAll(got[:0]); !slices.Equal(got, want) {
					t.Error("the states differ from those that one goroutine wrote")
					return
				}
			}
		})
	}
	writers.Wait()
}

func TestParseRefuses(t *testing.T) {
	for _, spec := range []string{"sum", "sum:", "avg:x", "p101:x", "p:x", "p-1:x", "p1e1:x"} {
		if _, err := Parse(spec); err == nil {
			t.Errorf("%q was accepted", spec)
		}
	}
}
