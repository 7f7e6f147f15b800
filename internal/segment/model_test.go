package segment_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tally/internal/decimal"
	"tally/internal/dict"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/measure"
	"tally/internal/memtable"
	"tally/internal/segment"
)

// A fact is one counted record.
type fact struct {
	fields  []string
	key     string
	bucket  int64
	isDated bool
	value   int64
}

// A model is some segments, and the records that are in them.
type model struct {
	*testing.T
	random   *rand.Rand
	schema   segment.Schema
	facts    []fact
	segments []*segment.Segment
}

func emptyModel(t *testing.T, random *rand.Rand) *model {
	m := &model{T: t, random: random, schema: segment.Schema{Fields: 1 + random.IntN(3)}}
	if random.IntN(2) == 0 {
		m.measure("sum:v")
	}
	return m
}

func (m *model) measure(specs ...string) {
	m.schema.Measures = nil
	for _, spec := range specs {
		parsed, err := measure.Parse(spec)
		m.check(err)
		m.schema.Measures = append(m.schema.Measures, parsed)
	}
}

// newModel has, for one seed in a few, enough keys and entries for several pages of each column.
func newModel(t *testing.T, random *rand.Rand) *model {
	m := emptyModel(t, random)
	size, isAllDated := []int{3, 300, 3000, 45_000}[random.IntN(4)], random.IntN(2) == 0
	for range 1 + random.IntN(4) {
		m.addSegment(1+random.IntN(size), size, isAllDated)
		size = max(3, size/(1+random.IntN(6)))
	}
	for range 10 * random.IntN(2) { // so many are merged by hashing
		m.addSegment(1+random.IntN(1000), 1000, isAllDated)
	}
	return m
}

func (m *model) value(kinds int) string {
	stem := []string{"", "v", "\x00", "a\x01", "shared-by-many-values/and-longer-than-a-block/"}[m.random.IntN(5)]
	if kinds > 2 && m.random.IntN(2000) == 0 {
		stem = strings.Repeat("x", 40_000)
	}
	return stem + strings.Repeat(fmt.Sprint(m.random.IntN(kinds)), m.random.IntN(3))
}

func (m *model) addSegment(records, kinds int, isAllDated bool) {
	table, other := memtable.New(m.schema), memtable.New(m.schema)
	if m.random.IntN(3) == 0 {
		m.stopLookups(table, other)
	}
	bucket, jumps := int64(m.random.IntN(40)-20), 1<<m.random.IntN(9)
	if kinds == 0 { // so few keys make many entries only in many buckets
		jumps = 2
	}
	for records > 0 {
		var text lex.Text
		var buckets []int64
		var inputs []measure.Input
		fields, isDated := make([]dict.Column, m.schema.Fields), isAllDated || m.random.IntN(3) > 0
		for n := 1 + m.random.IntN(min(records, 700)); n > 0; n, records = n-1, records-1 {
			if m.random.IntN(jumps) == 0 {
				bucket += int64(m.random.IntN(6) - 2)
			}
			f := fact{bucket: bucket, isDated: isDated, value: m.random.Int64N(1000)}
			for field := range fields {
				value := m.value(1 + kinds>>(field%2*12))
				f.fields = append(f.fields, value)
				fields[field].Spans = append(fields[field].Spans, lex.Span{Start: uint32(len(text.Data)), End: uint32(len(text.Data) + len(value))})
				text.Data = append(text.Data, value...)
			}
			if isDated {
				buckets = append(buckets, bucket)
			}
			f.key = join(f.fields)
			m.facts = append(m.facts, f)
			inputs = append(inputs, measure.Input{Number: decimal.Int(f.value), Text: []byte{byte(f.value % 4)}})
		}
		columns, slots := []*memtable.Table{table, other}[m.random.IntN(2)].Count(&text, fields, buckets, 1)
		for i := range inputs {
			inputs[i].Slot = slots[i]
		}
		for _, column := range columns.Each {
			column.Add(inputs)
		}
		if m.random.IntN(10) == 0 || records == 0 {
			table.Absorb(other)
		}
	}
	m.segments = append(m.segments, m.open(table.Segment()))
}

// stopLookups has two empty tables keep a key as often as it comes, as they do after a flush in which no key was repeated.
func (m *model) stopLookups(table, other *memtable.Table) {
	m.check(other.Add([]byte(join(make([]string, m.schema.Fields))), 1, nil))
	table.Absorb(other)
	table.Segment()
	table.Absorb(other)
}

func join(fields []string) string {
	var key []byte
	for _, field := range fields[:len(fields)-1] {
		key = job.AppendLeadingField(key, []byte(field))
	}
	return string(key) + fields[len(fields)-1]
}

// open reads blocks as a store does, into a buffer that the next read overwrites.
func (m *model) open(blocks [][]byte) *segment.Segment {
	s, err := segment.Open(len(blocks), func(i int, buffer *[]byte) ([]byte, error) {
		*buffer = append((*buffer)[:0], blocks[i]...)
		return *buffer, nil
	})
	m.check(err)
	return s
}

func (m *model) check(err error) {
	if m.Helper(); err != nil {
		m.Fatal(err)
	}
}

type total struct{ count, sum int64 }

// want is the slow reference.
func (m *model) want(w *segment.Window, keep func(fact) bool) map[string]total {
	totals := map[string]total{}
	for _, f := range m.facts {
		if (w == nil || f.isDated && w.From <= f.bucket && f.bucket < w.To) && (keep == nil || keep(f)) {
			totals[f.key] = total{totals[f.key].count + 1, totals[f.key].sum + f.value*int64(min(len(m.schema.Measures), 1))}
		}
	}
	return totals
}

func (m *model) totalOf(record segment.Record) total {
	values, err := measure.NewColumns(m.schema.Measures).Values(nil, record.State)
	if err != nil {
		m.Error(err)
	}
	if len(values) == 0 {
		return total{count: record.Count}
	}
	return total{record.Count, int64(values[0].Float())}
}

func (m *model) drain(merger *segment.Merger) map[string]total {
	got := map[string]total{}
	var last []byte
	for merger.Next() {
		if len(got) > 0 && bytes.Compare(last, merger.Key) >= 0 {
			m.Errorf("%.40q follows %.40q", merger.Key, last)
		}
		last = append(last[:0], merger.Key...)
		got[string(last)] = m.totalOf(merger.Record)
	}
	if merger.Err() != nil {
		m.Error(merger.Err())
	}
	return got
}

func (m *model) same(what string, got, want map[string]total) {
	m.Helper()
	for _, key := range slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want))) {
		if got[key] != want[key] || len(got) != len(want) {
			m.Fatalf("%s has %d keys, and %v for %.40q; want %d and %v", what, len(got), got[key], key, len(want), want[key])
		}
	}
}

// windows returns all time, every bucket, and a few stretches of them.
func (m *model) windows() []*segment.Window {
	all := []*segment.Window{nil, {From: segment.FirstBucket, To: segment.EndBucket}}
	extent := segment.Extent(m.segments)
	for _, most := range []int64{3, extent.To - extent.From + 1} {
		from := extent.From - 1 + m.random.Int64N(extent.To-extent.From+2)
		all = append(all, &segment.Window{From: from, To: from + 1 + m.random.Int64N(most)})
	}
	return all
}

func (m *model) view(w *segment.Window) segment.View {
	return segment.View{Schema: m.schema, Segments: m.segments, Window: w, Memory: []int{0, 1, 1 << 20}[m.random.IntN(3)]}
}

// someKeys returns keys in order, of which some were never counted.
func (m *model) someKeys() (keys [][]byte) {
	for range 20 {
		fields := slices.Clone(m.facts[m.random.IntN(len(m.facts))].fields)
		if m.random.IntN(3) == 0 {
			fields[m.random.IntN(len(fields))] = m.value(10)
		}
		keys = append(keys, []byte(join(fields)))
	}
	slices.SortFunc(keys, bytes.Compare)
	return keys
}
