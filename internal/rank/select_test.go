package rank

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tally/internal/job"
	"tally/internal/run"
)

func TestAScanMatchesSortingEverything(t *testing.T) {
	plan, _ := job.Definition{Name: "j", Format: "csv", Key: job.List{"a", "b"}}.Compile()
	random := rand.New(rand.NewPCG(1, 0))
	var all []run.Record
	var w run.Writer
	var want run.Census
	for i := range 150_000 {
		record := run.Record{Key: fmt.Appendf(nil, "%03d\x00%06d", i/700, i), Count: 1 + random.Int64N(1<<random.IntN(12))}
		w.Add(record.Key, record.Count, nil)
		all, want = append(all, record), run.Census{Keys: want.Keys + 1, Sum: want.Sum + record.Count}
	}
	view := run.NewView([]*run.Run{run.FromPages(w.Finish())}, nil, nil)
	slices.SortStableFunc(all, func(a, b run.Record) int { return cmp.Compare(b.Count, a.Count) })

	for _, q := range []Question{{N: 10}, {N: 40_000}, {N: MaxRows}, {N: 100, Per: "a"}, {N: 500, Match: "7$"}} {
		var expected []run.Record
		listed := map[string]int{}
		for _, record := range all {
			group := string(record.Key[:3*len(q.Per)])
			if (q.Match == "" || strings.HasSuffix(string(record.Key), "7")) && listed[group] < q.N {
				expected, listed[group] = append(expected, record), listed[group]+1
			}
		}
		slices.SortStableFunc(expected, func(a, b run.Record) int { return slices.Compare(a.Key[:3*len(q.Per)], b.Key[:3*len(q.Per)]) })
		ranking, err := Compile(plan, q)
		if err != nil {
			t.Fatal(err)
		}
		rows, census, err := ranking.Scan(view, 32<<20)
		if err != nil || census != want || !slices.EqualFunc(rows, expected, func(a *Row, b run.Record) bool { return string(a.Key) == string(b.Key) && a.Count == b.Count }) {
			t.Fatalf("%+v: got %d rows of %+v and %v, want %d", q, len(rows), census, err, len(expected))
		}
		if _, _, err := ranking.Scan(view, 1<<20); errors.Is(err, ErrTooManyRows) != (len(expected) > 1000) {
			t.Fatalf("%+v within 1 MiB: got %v", q, err)
		}
	}
}
