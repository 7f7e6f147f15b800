// Package memtable adds up totals in memory, and turns them into segments.
//
// Each field of a key is hashed into a dictionary of its own, and a key of several
// fields is the tuple of their ids. So the work on text, which is normalising and
// sorting it, is done once for each distinct value, and only when the table is flushed.
package memtable

import (
	"encoding/binary"
	"math"
	"slices"

	"tally/internal/dict"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/measure"
	"tally/internal/parallel"
	"tally/internal/scan"
	"tally/internal/segment"
)

// idSize is the bytes of a field's id in a tuple.
const idSize = 4

// A Table is for one goroutine.
type Table struct {
	schema segment.Schema
	fields []dict.Table
	// keys numbers and counts the keys. It holds tuples, or with one field is that field's dictionary.
	keys *dict.Table
	// states holds, by key, the measures of what is not in the timeline.
	states     *measure.Columns
	timeline   timeline
	records    int64
	isAllDated bool

	absorbed int           // keys that other tables have brought
	sparse   []*dict.Table // the dictionaries that were sparse at the last flush; see absorb.go

	tuples lex.Text
	spans  []lex.Span
	same   []uint32
	sorted []uint32
	tags   []int64
	// key and keyFields hold the one key that Add or AddDated was given.
	key       lex.Text
	keyFields []dict.Column
	drafts    parallel.Pool[drafter]
}

// New returns an empty table.
func New(schema segment.Schema) *Table {
	t := &Table{schema: schema, fields: make([]dict.Table, schema.Fields), states: measure.NewColumns(schema.Measures), isAllDated: true}
	t.timeline.measures = schema.Measures
	t.keys = &t.fields[0]
	if schema.Fields > 1 {
		t.keys = new(dict.Table)
	}
	return t
}

// Expect says how many bytes the table may reach, so that a large one need not be copied as it grows.
func (t *Table) Expect(size int) {
	t.keys.Room = size / (dict.ValueSize + slotSize(t.states)) * dict.ValueSize // the rest is for the keys' measures
}

// Len returns how many keys there are. Some may turn out to be the same when they are flushed.
func (t *Table) Len() int { return t.keys.Len() }

// Records returns how many times a key has been counted.
func (t *Table) Records() int64 { return t.records }

// Size estimates the bytes in use, and those that a flush adds. Short keys and counts shrink so much in a segment that their part of it is left out.
func (t *Table) Size() int {
	size := dictionarySize(t.keys) + statesSize(t.states, t.Len()) + t.timeline.size()
	for i := 0; i < len(t.fields) && t.hasTuples(); i++ {
		size += dictionarySize(&t.fields[i])
	}
	return size
}

func dictionarySize(values *dict.Table) int {
	return values.Size() + dict.SortingSize*values.Len() + 2*values.LongSize()
}

func statesSize(states *measure.Columns, slots int) int {
	return slots*slotSize(states) + 2*states.Size()
}

func slotSize(states *measure.Columns) int {
	return len(states.Each) * (measure.SlotSize + measure.StoredSlotSize)
}

// IsFull reports whether the table must be flushed whatever its size, since ids and the counts of entries have limits.
func (t *Table) IsFull() bool {
	return max(t.Len(), t.timeline.pairs.Len()) > mostKeys || t.records > math.MaxInt32
}

// mostKeys leaves room for any one call of Count.
const mostKeys = dict.MaxLen - 1<<20

// HasRoomFor reports whether the table can absorb another. Neither is full.
func (t *Table) HasRoomFor(other *Table) bool { return t.Len()+other.Len() <= dict.MaxLen }

// IsNew reports whether the table has never held a key.
func (t *Table) IsNew() bool { return t.keys.Size() == 0 }

func (t *Table) hasTuples() bool { return len(t.fields) > 1 }

// Count counts weight records of each key, given as a column for each field. Buckets is empty, or dates each key.
// It returns where to add their measures: some columns, and a slot for each key. Those are valid until the next call.
func (t *Table) Count(text *lex.Text, fields []dict.Column, buckets []int64, weight int64) (*measure.Columns, []uint32) {
	ids := t.identify(text, fields)
	t.keys.Increment(ids)
	if weight > 1 {
		for _, id := range ids {
			t.keys.Increase(id, weight-1)
		}
	}
	t.records += weight * int64(len(ids))
	if len(buckets) > 0 {
		return t.timeline.enter(ids, buckets, t.Len()).count(ids, uint32(weight)), ids
	}
	t.isAllDated = false
	t.states.Resize(t.Len() + 1)
	return t.states, ids
}

// identify returns the id of each key.
func (t *Table) identify(text *lex.Text, fields []dict.Column) []uint32 {
	if !t.hasTuples() {
		return t.keys.AddColumn(text, fields[0])
	}
	n := fields[0].Len()
	t.startTuples(n)
	for field, column := range fields {
		t.setField(field, t.identifyValues(field, text, column))
	}
	return t.keys.Add(&t.tuples, t.spans[:n])
}

// identifyValues hashes a value only once if all spans are the same, as they are beside the many pieces of one long record.
func (t *Table) identifyValues(field int, text *lex.Text, column dict.Column) []uint32 {
	spans := column.Spans
	if column.Book != nil || slices.ContainsFunc(spans, func(span lex.Span) bool { return span != spans[0] }) {
		return t.fields[field].AddColumn(text, column)
	}
	id := t.fields[field].Add(text, spans[:1])[0]
	t.same = scan.Resize(t.same, len(spans))
	for i := range t.same {
		t.same[i] = id
	}
	return t.same
}

// startTuples makes room for n tuples.
func (t *Table) startTuples(n int) {
	size := idSize * len(t.fields)
	t.tuples.Data = scan.Resize(t.tuples.Data, n*size+scan.Short)
	for i := len(t.spans); i < n; i++ {
		t.spans = append(t.spans, lex.Span{Start: uint32(i * size), End: uint32((i + 1) * size)})
	}
}

func (t *Table) setField(field int, ids []uint32) {
	size, data := idSize*len(t.fields), t.tuples.Data[idSize*field:]
	for i, id := range ids {
		binary.LittleEndian.PutUint32(data[i*size:], id)
	}
}

func idIn(tuple []byte, field int) uint32 { return binary.LittleEndian.Uint32(tuple[idSize*field:]) }

// Add adds to a key's totals of all time, and to no bucket.
func (t *Table) Add(key []byte, count int64, state []byte) error {
	id := t.identifyKey(key)
	t.keys.Increase(id, count)
	t.states.Resize(t.Len() + 1)
	return t.states.Merge(int(id), state)
}

// AddDated adds to a key's totals in one bucket, and not to those of all time.
func (t *Table) AddDated(bucket int64, key []byte, count int64, state []byte) error {
	return t.timeline.add(bucket, t.identifyKey(key), count, state)
}

func (t *Table) identifyKey(key []byte) uint32 {
	t.isAllDated = false
	t.key.Data = t.key.Data[:0]
	t.keyFields = scan.Resize(t.keyFields, len(t.fields))
	for field := range t.fields {
		value := key
		if field < len(t.fields)-1 {
			value, key = job.CutLeadingField(key)
		}
		start := len(t.key.Data)
		t.key.Data = append(t.key.Data, value...)
		t.keyFields[field].Spans = append(t.keyFields[field].Spans[:0], lex.Span{Start: uint32(start), End: uint32(len(t.key.Data))})
	}
	return t.identify(&t.key, t.keyFields)[0]
}

func (t *Table) reset() {
	for i := 0; i < len(t.fields) && t.hasTuples(); i++ {
		t.fields[i].Reset()
	}
	t.keys.Reset()
	t.states.Resize(0)
	t.timeline.reset()
	t.records = 0
	t.absorbed = 0
	t.isAllDated = true
}
