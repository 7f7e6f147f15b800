package run

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// randomKey favours what breaks comparisons: long common prefixes, zero bytes, and keys that start others.
func randomKey(random *rand.Rand) string {
	key := []string{"", "a", "user-", strings.Repeat("common/", 30)}[random.IntN(4)]
	for range 1 + random.IntN(1+random.IntN(12)) {
		key += "\x00\x01ab\xff"[random.IntN(5):][:1]
	}
	return key
}

func runOf(counts map[string]int64) *Run {
	var w Writer
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		w.Add([]byte(key), counts[key], nil)
	}
	return FromPages(w.Finish())
}

func expect(t *testing.T, view View, want map[string]int64) {
	t.Helper()
	var pages [][]byte
	if err := view.Pages(nil, func(more [][]byte) error { pages = append(pages, more...); return nil }); err != nil {
		t.Fatal(err)
	}
	c := FromPages(pages).Cursor(nil)
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if !c.Next() || string(c.Key) != key || c.Count != want[key] {
			t.Fatalf("got %q %d (%v), want %q %d", c.Key, c.Count, c.Err(), key, want[key])
		}
	}
	if c.Next() {
		t.Fatalf("%q is one too many", c.Key)
	}
}

func TestMergesMatchAMap(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		prefix, want := []string{"", "a", "\xff", "user-"}[seed%4], map[string]int64{}
		var runs []*Run
		for range random.IntN(12) {
			counts := map[string]int64{}
			for range random.IntN(1 << random.IntN(17)) {
				counts[randomKey(random)] += 1 + random.Int64N(1<<random.IntN(20))
			}
			for key, count := range counts {
				if rest, found := strings.CutPrefix(key, prefix); found {
					want[rest] += count
				}
			}
			runs = append(runs, runOf(counts))
		}
		view := NewView(runs, []byte(prefix), nil)
		expect(t, view, want)

		var asked []string
		for range 300 {
			asked = append(asked, randomKey(random))
		}
		slices.Sort(asked)
		var keys [][]byte
		for _, key := range asked {
			keys = append(keys, []byte(key))
		}
		found, err := view.Find(keys)
		for i, key := range asked {
			if err != nil || found[i].Count != want[key] {
				t.Fatalf("seed %d, %q: got %d, %v; want %d", seed, key, found[i].Count, err, want[key])
			}
		}

		view.From = []byte(asked[len(asked)/2])
		maps.DeleteFunc(want, func(key string, _ int64) bool { return key < string(view.From) })
		expect(t, view, want)
	}
}

func TestWindowsMatchTheirBuckets(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	type event struct {
		bucket int64
		key    string
	}
	randomBucket := func() int64 { return random.Int64N(1<<random.IntN(19)) - 1000 }
	var events []event
	var runs []*Run
	for range 3 {
		counts := map[string]int64{}
		for range 5000 {
			e := event{randomBucket(), fmt.Sprint(random.IntN(50))}
			events = append(events, e)
			for level := byte(FinestLevel); level < AllTimeLevel; level++ {
				counts[string(AppendPrefix(nil, level, e.bucket))+e.key]++
			}
			counts[string(AllTime)+e.key]++
		}
		runs = append(runs, runOf(counts))
	}
	extent := Window{From: EndBucket, To: FirstBucket}
	for _, e := range events {
		extent = Window{From: min(extent.From, e.bucket), To: max(extent.To, e.bucket+1)}
	}
	if got, err := Extent(runs); err != nil || got != extent {
		t.Fatalf("extent: got %v, %v; want %v", got, err, extent)
	}
	windows := []Window{{From: FirstBucket, To: EndBucket}, {From: FirstBucket, To: 0}, {From: 32, To: 32}, {From: 0, To: 32}, {From: -1, To: 33}}
	for range 100 {
		windows = append(windows, Window{From: randomBucket(), To: randomBucket()})
	}
	for _, w := range windows {
		want, total := map[string]int64{}, int64(0)
		for _, e := range events {
			if w.From <= e.bucket && e.bucket < w.To {
				want[e.key], total = want[e.key]+1, total+1
			}
		}
		view, err := WindowView(w, runs, nil)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, view, want)
		if got, err := view.Total(); err != nil || got.Count != total {
			t.Fatalf("%v: got a total of %d, %v; want %d", w, got.Count, err, total)
		}
	}
}

func TestABrokenStreamIsNoEnd(t *testing.T) {
	broken := fmt.Errorf("cut off: %w", io.EOF)
	m := NewMerger([]*Cursor{runOf(map[string]int64{"a": 1}).Cursor(nil), Stream(func() ([]byte, error) { return nil, broken })}, nil)
	if m.Next() || !errors.Is(m.Err(), broken) {
		t.Fatalf("got %q, %v", m.Key, m.Err())
	}
}

// FuzzPages holds that any bytes are read to an end or to an error, and that what is read can be written again.
func FuzzPages(f *testing.F) {
	var w Writer
	for _, key := range []string{"\x01apple", "\x01apply", "\x05" + strings.Repeat("long", 40)} {
		w.Add([]byte(key), 300, []byte(key[:3]))
	}
	page := w.Finish()[0]
	f.Add(page, page[:len(page)-1])
	f.Fuzz(func(t *testing.T, a, b []byte) {
		runs := []*Run{FromPages([][]byte{a, b}), FromPages([][]byte{b})}
		for _, prefix := range [][]byte{nil, {1}} {
			for m, n := NewView(runs, prefix, nil).Merge(), 0; m.Next(); n++ {
				if n > len(a)+2*len(b) {
					t.Fatal("more records than bytes")
				}
			}
		}
		for c := runs[1].Cursor(nil); c.Next(); {
			var w Writer
			w.Add(c.Key, c.Count, c.State)
			if again := FromPages(w.Finish()).Cursor(nil); !again.Next() || !bytes.Equal(again.Key, c.Key) || again.Count != c.Count {
				t.Fatalf("%q %d came back as %q %d", c.Key, c.Count, again.Key, again.Count)
			}
		}
	})
}

func BenchmarkMerge(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 0))
	var runs []*Run
	for range 32 {
		counts := map[string]int64{}
		for range 50_000 {
			counts[fmt.Sprintf("user-%016x", random.Uint64N(800_000)*0x9e3779b97f4a7c15)]++
		}
		runs = append(runs, runOf(counts))
	}
	b.ReportAllocs()
	for b.Loop() {
		var w Writer
		for m := NewView(runs, nil, nil).Merge(); m.Next(); {
			w.Add(m.Key, m.Count, nil)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*32*50_000), "ns/record")
}
