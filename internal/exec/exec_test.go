package exec_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"tally/internal/budget"
	"tally/internal/codec"
	"tally/internal/decimal"
	"tally/internal/exec"
	"tally/internal/job"
	"tally/internal/measure"
	"tally/internal/memtable"
	"tally/internal/rank"
	"tally/internal/segment"
	"tally/internal/testbed"
)

func newTotals() exec.Totals {
	plan, _ := job.Definition{Name: "j", Format: "csv", Key: job.List{"a", "b"}}.Compile()
	return exec.Totals{Plan: plan, Horizon: segment.FirstBucket, Memory: budget.Unbounded()}
}

func segmentOf(t *testing.T, records []segment.Record) *segment.Segment {
	table := memtable.New(segment.Schema{Fields: 2})
	for _, record := range records {
		if err := table.Add(record.Key, record.Count, nil); err != nil {
			t.Fatal(err)
		}
	}
	s, err := segment.FromBlocks(table.Segment())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func keyOf(i int) []byte { return fmt.Appendf(nil, "%03d\x00%06d", i/700, i) }

func isSame(a, b segment.Record) bool { return string(a.Key) == string(b.Key) && a.Count == b.Count }

func TestARankingMatchesSortingEverything(t *testing.T) {
	random, totals := testbed.Random(1), newTotals()
	var all []segment.Record
	var want segment.Census
	for i := range 70_000 {
		all = append(all, segment.Record{Key: keyOf(i), Count: 1 + random.Int64N(1<<random.IntN(12))})
		want = want.Plus(segment.Census{Keys: 1, Sum: all[i].Count})
	}
	layouts := [][]*segment.Segment{{segmentOf(t, all)}, {segmentOf(t, all[:50_000]), segmentOf(t, all[50_000:])}}
	slices.SortStableFunc(all, func(a, b segment.Record) int { return cmp.Compare(b.Count, a.Count) })

	for _, q := range []rank.Question{{N: 10}, {N: 30_000}, {N: rank.MaxRows}, {N: 300, Per: "a"}, {N: 500, Match: "7$"}} {
		var expected []segment.Record
		listed := map[string]int{}
		for _, record := range all {
			group := string(record.Key[:3*len(q.Per)])
			if (q.Match == "" || strings.HasSuffix(string(record.Key), "7")) && listed[group] < q.N {
				expected = append(expected, record)
				listed[group]++
			}
		}
		slices.SortStableFunc(expected, func(a, b segment.Record) int { return slices.Compare(a.Key[:3*len(q.Per)], b.Key[:3*len(q.Per)]) })
		for _, totals.Segments = range layouts {
			var answer codec.Answer
			ask := func(memory *budget.Budget) error {
				totals.Memory = memory
				return totals.Answer(t.Context(), &codec.Read{Kind: codec.ReadTop, Question: q}, &answer, func([]byte) error { return nil })
			}
			if err := ask(budget.Unbounded()); err != nil || answer.Census != want || !slices.EqualFunc(answer.Records, expected, isSame) {
				t.Fatalf("%+v: got %d rows of %+v and %v, want %d", q, len(answer.Records), answer.Census, err, len(expected))
			}
			if err := ask(budget.New(1<<20, 1<<20)); errors.Is(err, rank.ErrTooManyRows) != (len(expected) > 1000) {
				t.Fatalf("%+v within 1 MiB: got %v", q, err)
			}
		}
	}
}

// A short ranking of a window adds up only the measures of its order for all keys, and a long one all of them.
func TestAShortRankingOfAWindowIsTheStartOfALongOne(t *testing.T) {
	definition := job.Definition{Name: "j", Format: "csv", Key: job.List{"a", "b"}, Measure: job.List{"p50:x", "distinct:x", "p90:x", "sum:x"}}
	plan, err := definition.Compile()
	testbed.Check(t, err)
	random, table, columns := testbed.Random(1), memtable.New(segment.SchemaOf(plan)), measure.NewColumns(plan.Measures)
	for i := range int64(10_000) {
		columns.Single()
		x := random.Int64N(5000)
		for _, column := range columns.Each {
			column.Add([]measure.Input{{Number: decimal.Int(x), Text: fmt.Append(nil, x)}})
		}
		key, state := keyOf(random.IntN(1000)), columns.Append(nil, 0)
		testbed.Check(t, errors.Join(table.Add(key, 1, state), table.AddDated(i/1000, key, 1, state)))
	}
	s, err := segment.FromBlocks(table.Segment())
	testbed.Check(t, err)
	totals := exec.Totals{Plan: plan, Segments: []*segment.Segment{s}, Horizon: segment.FirstBucket, Memory: budget.Unbounded()}
	for _, by := range [][]string{nil, {"count"}, {"p90:x"}, {"distinct:x", "sum:x"}, {"key"}} {
		top := func(n int) (answer codec.Answer) {
			read := &codec.Read{Kind: codec.ReadTop, Edges: []int64{2, 8}, Question: rank.Question{N: n, By: by}}
			testbed.Check(t, totals.Answer(t.Context(), read, &answer, func([]byte) error { return nil }))
			return answer
		}
		if short, long := top(5), top(1000); short.Census != long.Census || !reflect.DeepEqual(short.Records, long.Records[:5]) {
			t.Errorf("by %v: got %v, want %v", by, short.Records, long.Records[:5])
		}
	}
}

// Only the busiest keys are merged, unless that leaves a doubt: when values repeat, or counts are alike.
func TestARankingByDistinctMatchesSortingEverything(t *testing.T) {
	plan, err := job.Definition{Name: "j", Format: "csv", Key: job.List{"a", "b"}, Measure: job.List{"distinct:x"}}.Compile()
	testbed.Check(t, err)
	testbed.Seeds(t, 12, func(t *testing.T, random *rand.Rand) {
		totals := exec.Totals{Plan: plan, Horizon: segment.FirstBucket, Memory: budget.Unbounded()}
		skew, values, sets := random.IntN(3), 1<<random.IntN(12), map[string]map[int]bool{}
		for range 2 {
			table, columns := memtable.New(segment.SchemaOf(plan)), measure.NewColumns(plan.Measures)
			for i := range int64(5000) {
				number := int(1000 * math.Pow(random.Float64(), float64(1+3*skew)))
				key, x := keyOf(number), random.IntN(1+values>>(number%3))
				columns.Single()
				columns.Each[0].Add([]measure.Input{{Text: fmt.Append(nil, x)}})
				testbed.Check(t, errors.Join(table.Add(key, 1, columns.Append(nil, 0)), table.AddDated(i/500, key, 1, columns.Append(nil, 0))))
				if i < 500 {
					continue
				}
				if sets[string(key)] == nil {
					sets[string(key)] = map[int]bool{}
				}
				sets[string(key)][x] = true
			}
			s, err := segment.FromBlocks(table.Segment())
			testbed.Check(t, err)
			totals.Segments = append(totals.Segments, s)
		}
		for _, q := range []rank.Question{{N: 1}, {N: 5}, {N: 12}, {N: 5, Match: "7$"}} {
			want := slices.DeleteFunc(slices.Sorted(maps.Keys(sets)), func(key string) bool { return q.Match != "" && !strings.HasSuffix(key, "7") })
			slices.SortStableFunc(want, func(a, b string) int { return len(sets[b]) - len(sets[a]) })
			var answer codec.Answer
			testbed.Check(t, totals.Answer(t.Context(), &codec.Read{Kind: codec.ReadTop, Edges: []int64{1, 10}, Question: q}, &answer, func([]byte) error { return nil }))
			isRight := func(record segment.Record, key string) bool {
				got, err := measure.DecodeValues(record.State, 1)
				return err == nil && string(record.Key) == key && got[0].String() == fmt.Sprint(len(sets[key]))
			}
			if answer.Census != (segment.Census{Keys: int64(len(sets)), Sum: 9000}) || !slices.EqualFunc(answer.Records, want[:q.N], isRight) {
				t.Errorf("%+v: got %v of %+v, want %q", q, answer.Records, answer.Census, want[:q.N])
			}
		}
	})
}

func TestARevisedSummaryIsTheStartOfAFreshOne(t *testing.T) {
	testbed.Seeds(t, 4, func(t *testing.T, random *rand.Rand) {
		totals, revisions := newTotals(), 0
		for round := range 30 {
			var records []segment.Record
			for range 1 + random.IntN(1<<random.IntN(12)) {
				records = append(records, segment.Record{Key: keyOf(random.IntN(3000)), Count: 1 + random.Int64N(50)})
			}
			var lost []*segment.Segment
			if round > 0 && random.IntN(3) == 0 {
				lost, totals.Segments = totals.Segments[:1], totals.Segments[1:]
			}
			gained := []*segment.Segment{segmentOf(t, records)}
			totals.Segments = slices.Concat(totals.Segments, gained)
			revised, err := totals.Revise(t.Context(), gained, lost)
			fresh, freshErr := totals.Summarize(t.Context())
			if err != nil || freshErr != nil {
				t.Fatal(err, freshErr)
			}
			if totals.Summary = cmp.Or(revised, fresh); revised == nil {
				continue
			}
			revisions++
			if revised.Census != fresh.Census || !slices.EqualFunc(revised.Best, fresh.Best[:len(revised.Best)], isSame) {
				t.Fatalf("round %d: revised to %+v and %d rows, want %+v", round, revised.Census, len(revised.Best), fresh.Census)
			}
		}
		if revisions < 20 {
			t.Errorf("only %d of 30 summaries were revised", revisions)
		}
	})
}
