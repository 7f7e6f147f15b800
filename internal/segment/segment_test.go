package segment_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"tally/internal/measure"
	"tally/internal/memtable"
	"tally/internal/segment"
	"tally/internal/testbed"
)

func TestReadsMatchTheRecords(t *testing.T) {
	testbed.Seeds(t, 12, func(t *testing.T, random *rand.Rand) {
		m := newModel(t, random)
		for _, w := range m.windows() {
			want := m.want(w, nil)
			m.checkMerge(w, want)
			m.checkSlices(w, want)
			m.checkFind(w, want)
			m.checkFilter(w)
			m.checkScan(w, want)
		}
		m.checkSeries()
	})
}

// Few values in each field make far more keys, so these are merged through a vocabulary.
func TestManyKeysOfFewValues(t *testing.T) {
	testbed.Seeds(t, 4, func(t *testing.T, random *rand.Rand) {
		m := emptyModel(t, random)
		m.schema.Fields = 3 + random.IntN(2)
		for range []int{2, 9}[random.IntN(2)] {
			m.addSegment(2000, []int{8, 40}[random.IntN(2)], false)
		}
		for _, w := range m.windows() {
			want := m.want(w, nil)
			m.same("a merge", m.drain(m.view(w).Merge(t.Context())), want)
			m.checkSlices(w, want)
		}
	})
}

// Few keys with sketches make a timeline that is far larger than the rows.
func TestSubtotalsStandInForEntries(t *testing.T) {
	testbed.Seeds(t, 2, func(t *testing.T, random *rand.Rand) {
		m := emptyModel(t, random)
		m.schema.Fields = min(m.schema.Fields, 2)
		m.measure("sum:v", "distinct:v")
		for range 2 {
			m.addSegment(40_000, 0, true)
		}
		if !m.segments[0].HasSubtotals() {
			t.Fatal("there are no subtotals")
		}
		for _, w := range m.windows()[1:] {
			want := m.want(w, nil)
			m.checkMerge(w, want)
			m.checkScan(w, want)
		}
		m.checkSeries()
		m.checkCompaction()
	})
}

// A long window of many keys with sketches is merged in groups of keys.
func TestAWindowOfManySketches(t *testing.T) {
	m := &model{T: t, random: testbed.Random(1), schema: segment.Schema{Fields: 1}}
	m.measure("sum:v", "distinct:v")
	m.addSegment(60_000, 3000, false)
	w := m.windows()[1]
	m.same("a window", m.drain(segment.View{Schema: m.schema, Segments: m.segments, Window: w}.Merge(t.Context())), m.want(w, nil))
}

// checkMerge reads the view from some key on, through the pages of a dump.
func (m *model) checkMerge(w *segment.Window, want map[string]total) {
	v := m.view(w)
	v.From = m.someKeys()[0]
	var writer segment.PageWriter
	merger := v.Merge(m.Context())
	next := func() ([]byte, error) {
		for !writer.IsFull() && merger.Next() {
			writer.Add(merger.Key, merger.Count, merger.State)
		}
		if page := writer.Page(); page != nil {
			return page, nil
		}
		return nil, cmp.Or(merger.Err(), io.EOF)
	}
	want = maps.Clone(want)
	maps.DeleteFunc(want, func(key string, _ total) bool { return key < string(v.From) })
	m.same("a dump", m.drain(segment.MergePages([]func() ([]byte, error){next}, m.schema.Measures)), want)
}

func (m *model) checkSlices(w *segment.Window, want map[string]total) {
	var mu sync.Mutex
	var census, wanted segment.Census
	n, got := 1+m.random.IntN(30), map[string]total{}
	m.check(m.view(w).Scan(m.Context(), func(merger *segment.Merger) error {
		merger.KeepLargest(n)
		found := m.drain(merger)
		mu.Lock()
		defer mu.Unlock()
		maps.Copy(got, found)
		census = census.Plus(merger.Census())
		return nil
	}))
	for _, t := range want {
		wanted = wanted.Plus(segment.Census{Keys: 1, Sum: t.count})
	}
	if census != wanted {
		m.Fatalf("the census is %v, want %v", census, wanted)
	}
	best := slices.SortedFunc(maps.Keys(want), func(a, b string) int { return cmp.Or(cmp.Compare(want[b].count, want[a].count), cmp.Compare(a, b)) })
	for _, key := range best[:min(n, len(best))] {
		if got[key] != want[key] {
			m.Fatalf("among the largest, %.40q has %v, want %v", key, got[key], want[key])
		}
	}
}

func (m *model) checkFind(w *segment.Window, want map[string]total) {
	found, err := m.view(w).Find(m.Context(), m.someKeys())
	m.check(err)
	for _, record := range found {
		if got := m.totalOf(record); got != want[string(record.Key)] {
			m.Fatalf("%.40q has %v, want %v", record.Key, got, want[string(record.Key)])
		}
	}
}

func (m *model) dictionary(s *segment.Segment, field int) *segment.Values {
	values, err := s.Dictionary(field)
	m.check(err)
	return &values
}

func (m *model) checkFilter(w *segment.Window) {
	v, field := m.view(w), m.random.IntN(m.schema.Fields)
	var dictionaries []*segment.Values
	for _, s := range m.segments {
		dictionaries = append(dictionaries, m.dictionary(s, field))
	}
	v.Filter = &segment.Filter{Fields: []int{field}, Keep: func(segment int, numbers [][]uint32, kept []uint32) []uint32 {
		for i, number := range numbers[field] {
			if len(dictionaries[segment].At(int(number)))%2 == 0 {
				kept = append(kept, uint32(i))
			}
		}
		return kept
	}}
	m.same("a filtered view", m.drain(v.Merge(m.Context())), m.want(w, func(f fact) bool { return len(f.fields[field])%2 == 0 }))
}

func (m *model) checkScan(w *segment.Window, want map[string]total) {
	got, buckets := map[string]total{}, map[int64]int64{}
	selection := segment.Selection{Fields: []int{0, 1, 2}[:m.schema.Fields], Window: w, States: true, Buckets: w != nil && m.random.IntN(2) == 0}
	for _, s := range m.segments {
		var dictionaries []*segment.Values
		for field := range m.schema.Fields {
			dictionaries = append(dictionaries, m.dictionary(s, field))
		}
		each := func(b *segment.Batch) error {
			columns, slots := measure.NewColumns(m.schema.Measures), make([]uint32, len(b.Counts))
			columns.Resize(len(slots))
			for i := range slots {
				slots[i] = uint32(i)
			}
			m.check(b.Fold(columns, slots))
			for i, count := range b.Counts {
				var fields []string
				for field, values := range dictionaries {
					fields = append(fields, string(values.At(int(b.Numbers[field][i]))))
				}
				key, t := join(fields), m.totalOf(segment.Record{Count: count, State: columns.Append(nil, i)})
				got[key] = total{got[key].count + t.count, got[key].sum + t.sum}
				if selection.Buckets {
					buckets[b.Buckets[i]] += count
				}
			}
			return nil
		}
		scan, err := s.Scan(selection)
		m.check(err)
		cut := m.random.IntN(scan.Len() + 1)
		m.check(errors.Join(scan.Read(m.Context(), cut, scan.Len(), each), scan.Read(m.Context(), 0, cut, each)))
	}
	m.same("a scan", got, want)
	if selection.Buckets {
		m.want(w, func(f fact) bool { buckets[f.bucket]--; return false })
		if slices.ContainsFunc(slices.Collect(maps.Values(buckets)), func(n int64) bool { return n != 0 }) {
			m.Fatal("a scan has counts in the wrong buckets")
		}
	}
}

func (m *model) checkSeries() {
	extent := segment.Extent(m.segments)
	edges := []int64{extent.From - 1, extent.From + 2, max(extent.From+2, (extent.From+extent.To)/2), extent.To + 2}
	keys := m.someKeys()
	each, err := m.view(nil).Series(m.Context(), keys, edges)
	m.check(err)
	all, err := m.view(nil).Series(m.Context(), nil, edges)
	m.check(err)
	for step := range len(edges) - 1 {
		want, sum := m.want(&segment.Window{From: edges[step], To: edges[step+1]}, nil), total{}
		for i, key := range keys {
			if got := m.totalOf(each[step*len(keys)+i]); got != want[string(key)] {
				m.Fatalf("step %d of %.40q is %v, want %v", step, key, got, want[string(key)])
			}
		}
		for _, t := range want {
			sum = total{sum.count + t.count, sum.sum + t.sum}
		}
		if got := m.totalOf(all[step]); got != sum {
			m.Fatalf("step %d of all keys is %v, want %v", step, got, sum)
		}
	}
}

func (m *model) merge(segments []*segment.Segment, horizon int64) *segment.Segment {
	var blocks [][]byte
	m.check(segment.Merge(m.Context(), m.schema, segments, horizon, func(block []byte) error {
		blocks = append(blocks, block)
		return nil
	}))
	return m.open(blocks)
}

func TestAMergeKeepsAllButWhatHasExpired(t *testing.T) {
	testbed.Seeds(t, 12, func(t *testing.T, random *rand.Rand) {
		newModel(t, random).checkCompaction()
	})
}

// Those go through a union, which renumbers their values and rows.
func TestAMergeOfManySmallSegments(t *testing.T) {
	testbed.Seeds(t, 24, func(t *testing.T, random *rand.Rand) {
		m := emptyModel(t, random)
		kinds, isAllDated := []int{3, 300, 45_000}[random.IntN(3)], random.IntN(2) == 0
		for range 8 + random.IntN(40) {
			m.addSegment(1+random.IntN(150), kinds, isAllDated)
		}
		m.checkCompaction()
	})
}

// checkCompaction merges all segments, with some horizon, and reads the outcome.
func (m *model) checkCompaction() {
	horizon := []int64{segment.FirstBucket, m.facts[m.random.IntN(len(m.facts))].bucket, segment.EndBucket}[m.random.IntN(3)]
	merged := m.merge(m.segments, horizon)
	m.segments = []*segment.Segment{merged}
	if extent := merged.Extent(); extent != (segment.Window{}) && extent.From < horizon {
		m.Errorf("buckets from %d on are left, with a horizon of %d", extent.From, horizon)
	}
	for i := range m.facts {
		m.facts[i].isDated = m.facts[i].isDated && m.facts[i].bucket >= horizon
	}
	for _, w := range m.windows() {
		want := m.want(w, nil)
		m.checkMerge(w, want)
		m.checkSlices(w, want)
		m.checkFind(w, want)
	}
}

// The drafts of a large merge end within pages, and the counts of entries have 32 bits.
func TestLargeSegmentsAndCounts(t *testing.T) {
	const keys, count = 200_000, 3 << 32
	m := &model{T: t, random: testbed.Random(1), schema: segment.Schema{Fields: 2}}
	table := memtable.New(m.schema)
	for i := range keys {
		key := fmt.Appendf(nil, "%d\x00%x", i%3, uint64(i)*0x9e3779b97f4a7c15)
		m.check(errors.Join(table.Add(key, count, nil), table.AddDated(int64(i/1000), key, count, nil)))
	}
	s := m.open(table.Segment())
	m.segments = []*segment.Segment{m.merge([]*segment.Segment{s, s}, 100), s}
	for w, want := range map[*segment.Window]segment.Census{nil: {Keys: keys, Sum: 3 * keys * count}, {From: 90, To: 110}: {Keys: 20_000, Sum: 40_000 * count}} {
		var mu sync.Mutex
		var got segment.Census
		m.check(m.view(w).Scan(t.Context(), func(merger *segment.Merger) error {
			for merger.Next() {
			}
			mu.Lock()
			defer mu.Unlock()
			got = got.Plus(merger.Census())
			return nil
		}))
		if got != want {
			t.Errorf("window %v has %v, want %v", w, got, want)
		}
	}
}

func TestReadsStopWithTheirContext(t *testing.T) {
	m := newModel(t, testbed.Random(1))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if merger := m.view(nil).Merge(ctx); merger.Next() || !errors.Is(merger.Err(), context.Canceled) {
		t.Errorf("a merge ends with %v", merger.Err())
	}
	if _, err := m.view(nil).Find(ctx, m.someKeys()); !errors.Is(err, context.Canceled) {
		t.Errorf("a lookup ends with %v", err)
	}
}

func FuzzDamagedSegmentsNeverPanic(f *testing.F) {
	sum, _ := measure.Parse("sum:v")
	schemas := []segment.Schema{{Fields: 1}, {Fields: 2, Measures: []measure.Measure{sum}}}
	random := testbed.Random(1)
	for _, schema := range schemas {
		table := memtable.New(schema)
		for i := range 40 {
			key := fmt.Appendf(nil, "k%d\x00%d", i%5, i)
			if err := errors.Join(table.Add(key, int64(i+1), nil), table.AddDated(int64(i/4), key, int64(i+1), nil)); err != nil {
				f.Fatal(err)
			}
		}
		block := table.Segment()[0]
		for i := range block {
			damaged := slices.Clone(block)
			damaged[i] ^= 1 << random.IntN(8)
			f.Add(damaged)
		}
	}
	f.Fuzz(func(t *testing.T, block []byte) {
		for merger := segment.MergePages([]func() ([]byte, error){once(block)}, nil); merger.Next(); {
		}
		s, err := segment.FromBlocks([][]byte{block})
		if err != nil {
			return
		}
		for _, schema := range schemas {
			_ = segment.Merge(t.Context(), schema, []*segment.Segment{s, s}, 2, func([]byte) error { return nil })
			for _, w := range []*segment.Window{nil, {From: 2, To: 7}} {
				v := segment.View{Schema: schema, Segments: []*segment.Segment{s, s}, Window: w, From: []byte("k1")}
				for merger := v.Merge(t.Context()); merger.Next(); {
				}
				_, _ = v.Find(t.Context(), [][]byte{[]byte("k1\x0011")})
				if scan, err := s.Scan(segment.Selection{Fields: []int{0}, Window: w, States: true, Buckets: w != nil}); err == nil {
					_ = scan.Read(t.Context(), 0, scan.Len(), func(*segment.Batch) error { return nil })
				}
			}
		}
	})
}

func once(page []byte) func() ([]byte, error) {
	err := error(nil)
	return func() ([]byte, error) {
		defer func() { err = io.EOF }()
		return page, err
	}
}
