package measure

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"tally/internal/decimal"
)

func TestPercentilesOfFewValuesAreExact(t *testing.T) {
	values := make([]string, listedNumbers)
	for i := range values {
		values[i] = fmt.Sprintf("1700000000000000%03d.5", i*7%listedNumbers)
	}
	for spec, want := range map[string]string{"p0:x": "000", "p50:x": "499", "p99.9:x": "998", "p100:x": "999"} {
		if got := fold(t, spec, values, 3).String(); got != "1700000000000000"+want+".5" {
			t.Errorf("%s is %s, and should end in %s.5", spec, got, want)
		}
	}
}

func TestPercentilesOfOneFieldShareTheirState(t *testing.T) {
	var measures []Measure
	for _, spec := range []string{"p50:x", "p50:y", "p90:x"} {
		m, err := Parse(spec)
		if err != nil {
			t.Fatal(err)
		}
		measures = append(measures, m)
	}
	columns := NewColumns(measures)
	columns.Single()
	for n := range int64(10) {
		for i, factor := range []int64{1, 100, 1} {
			columns.Each[i].Add([]Input{{Number: decimal.Int(factor * (n + 1))}})
		}
	}
	if state := columns.Each[2].Append(nil, 0); len(state) > 0 {
		t.Errorf("the second percentile of x stores %x", state)
	}
	values, err := NewColumns(measures).Values(nil, columns.Append(nil, 0))
	if got := fmt.Sprint(values); err != nil || got != "[5 500 9]" {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestBinsAreThoseOfTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for i := range 200_000 {
		edge := binning.LowerBound(random.IntN(140_000) - 70_000)
		for _, value := range []float64{float64(i + 1), edge, edge * (1 + math.Ldexp(random.Float64()-0.5, -random.IntN(30)))} {
			if got, want := binOf(value), binning.Index(value); got != want {
				t.Fatalf("%g is in bin %d, not %d", value, want, got)
			}
		}
	}
}

func TestListsHoldNumbersOfEverySize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 300 {
		var list []byte
		want := make([]decimal.Number, 1+random.IntN(40))
		for i := range want {
			want[i] = decimal.Scaled(int64(random.Uint64())>>random.IntN(64), int32(random.IntN(3)*random.IntN(40)))
			list = appendNumber(list, want[i])
		}
		count, err := countNumbers(list)
		got := make([]decimal.Number, count)
		for i, rest := 0, list; i < count && err == nil; i++ {
			got[i], rest, err = cutNumber(rest)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v and %v, want %v", got, err, want)
		}
		slices.SortFunc(want, decimal.Number.Compare)
		if n := random.IntN(len(want)); nth(got, n).Compare(want[n]) != 0 {
			t.Fatalf("number %d of %v is not %v", n, want, nth(got, n))
		}
		if _, err := countNumbers(list[:len(list)-1]); err == nil {
			t.Fatalf("%x was accepted without its last byte", list)
		}
	}
}
