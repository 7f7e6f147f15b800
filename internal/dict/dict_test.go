package dict

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tally/internal/lex"
)

// fill adds random values, some of them from the second text, and counts them in want too.
func fill(t *Table, want map[string]int64, prefixes []string, n int, random *rand.Rand) {
	var all []byte
	var spans []lex.Span
	for range n {
		value := prefixes[random.IntN(len(prefixes))] + fmt.Sprint(random.IntN(n)) + strings.Repeat("\x00", random.IntN(3))
		value = value[:len(value)-random.IntN(2)]
		want[value]++
		spans = append(spans, lex.Span{Start: uint32(len(all)), End: uint32(len(all) + len(value))})
		all = append(all, value...)
	}
	cut := spans[random.IntN(n)].Start
	text := &lex.Text{Data: all[:cut:cut], Extra: all[cut:]}
	if random.IntN(2) == 0 {
		t.Add(text, spans[:n-n/20]) // known values are found in another way
	}
	t.Increment(t.Add(text, spans))
}

func TestTablesMatchAMap(t *testing.T) {
	for seed, prefixes := range [][]string{
		{""},
		{"user-0000000"},
		{"", "a", "\xff\xff", "a path of about 20 b", strings.Repeat("long", 80)},
	} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		var table, other Table
		checkDistinct(t, &table, nil)
		for round, n := range []int{1, 300, blockIDs, 20, 300, blockIDs, 20} {
			table.Reset()
			other.Reset()
			if round == 4 || round == 5 {
				table.StopLookups()
			}
			want := map[string]int64{}
			fill(&table, want, prefixes, n, random)
			fill(&other, want, prefixes, n, random)
			for id, here := range table.Absorb(&other)[1:] {
				if !bytes.Equal(table.Value(here), other.Value(uint32(id+1))) {
					t.Fatalf("%q was absorbed as %q", other.Value(uint32(id+1)), table.Value(here))
				}
			}
			checkDistinct(t, &table, want)
		}
	}
}

// Most values start in one of two ways, for longer than an abbreviation reaches. A few are unlike any that a sample is likely to have.
func TestCrowdedValuesAreSorted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	common := strings.Repeat("https://example.org/", 2)
	for _, prefixes := range [][]string{{common, common, common, "http://example.org/"}, {common}} {
		var table Table
		table.StopLookups()
		want := map[string]int64{}
		fill(&table, want, prefixes, mostTaskIDs*3/2, random)
		fill(&table, want, []string{"", "https:", "i", common + "/", common + "1\xff", common + "\xff"}, 30, random)
		checkDistinct(t, &table, want)
	}
}

func checkDistinct(t *testing.T, table *Table, want map[string]int64) {
	t.Helper()
	ids, repeats := table.Distinct(nil)
	if len(ids) != len(want) || len(ids)+len(repeats) != table.Len() {
		t.Fatalf("%d values and %d repeats of %d, want %d values", len(ids), len(repeats), table.Len(), len(want))
	}
	isKept := make([]bool, table.Len()+1)
	for i, id := range ids {
		isKept[id] = true
		if value := table.Value(id); table.Count(id) != want[string(value)] || i > 0 && bytes.Compare(table.Value(ids[i-1]), value) >= 0 {
			t.Fatalf("%q of %d is out of order, or counted %d times for %d", value, len(ids), table.Count(id), want[string(value)])
		}
	}
	for _, r := range repeats {
		if isKept[r.ID] || !isKept[r.First] || !bytes.Equal(table.Value(r.ID), table.Value(r.First)) {
			t.Fatalf("%+v is no repeat", r)
		}
	}
}

// FuzzProbes holds the assembly, where there is some, to its portable twin.
func FuzzProbes(f *testing.F) {
	f.Add([]byte(strings.Repeat("some words, ", 9)), []byte{1, 4, 5, 23, 9, 0, 1, 4, 1, 24})
	f.Fuzz(func(t *testing.T, data, places []byte) {
		const base = 3
		var spans []lex.Span
		for ; len(places) > 1 && len(spans) < groupSize; places = places[2:] {
			start := uint32(places[0]) + base - 1
			spans = append(spans, lex.Span{Start: start, End: start + uint32(places[1]%32)})
		}
		var table Table
		table.Add(&lex.Text{Data: data}, []lex.Span{{End: uint32(min(len(data), 4))}})
		fast, slow := make([]probe, len(spans)), make([]probe, len(spans))
		n := loadShort(fast, table.index, data, base, spans)
		if n != portableLoadShort(slow, data, base, spans) || !slices.EqualFunc(fast[:n], slow[:n], func(a, b probe) bool { return a.words == b.words }) {
			t.Fatalf("got %v, want %v", fast, slow)
		}
		fast = append(fast[:n], table.loadCells(table.cells)...)
		guessed, want := make([]uint32, len(fast)), make([]uint32, len(fast))
		guess(guessed, fast, table.index, table.cells)
		portableGuess(want, fast, table.index)
		if !slices.Equal(guessed, want) || want[len(want)-1] != 1 {
			t.Fatalf("guessed %v, want %v", guessed, want)
		}
	})
}
