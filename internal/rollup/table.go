package rollup

import (
	"tally/internal/dict"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/measure"
	"tally/internal/segment"
)

// ErrTooManyGroups is a question whose groups outgrow its memory.
var ErrTooManyGroups = job.Mistakef("the question must hold more rows than fit a quarter of --memory: raise that where the question is asked and where reducers run, or narrow it with --where")

// A Table holds the totals of groups, by slot. It is for one goroutine.
type Table struct {
	keys     dict.Table
	Measures *measure.Columns
}

// NewTable returns a table with no groups.
func NewTable(measures []measure.Measure) *Table {
	return &Table{Measures: measure.NewColumns(measures)}
}

// Slots returns the slot of each key's group, and adds those that are new. The result is valid until the next call.
func (t *Table) Slots(text *lex.Text, keys []lex.Span) ([]uint32, error) {
	if t.keys.Len()+len(keys) > dict.MaxLen {
		return nil, ErrTooManyGroups
	}
	slots := t.keys.Add(text, keys)
	t.Measures.Resize(t.keys.Len() + 1)
	return slots, nil
}

// Add folds a record's totals into a slot.
func (t *Table) Add(slot uint32, record *segment.Record) error {
	t.keys.Increase(slot, record.Count)
	return t.Measures.Merge(int(slot), record.State)
}

// Count adds a count to each of some slots.
func (t *Table) Count(slots []uint32, counts []int64) {
	for i, slot := range slots {
		t.keys.Increase(slot, counts[i])
	}
}

// Reset empties the table.
func (t *Table) Reset() {
	t.keys.Reset()
	t.Measures.Resize(0)
}

// Size returns the bytes in use, with what Each needs to sort.
func (t *Table) Size() int {
	const sortEntry = 20
	return t.keys.Size() + t.keys.Len()*(sortEntry+measure.SlotSize*len(t.Measures.Each)) + t.Measures.Size()
}

// Each passes on the groups in key order. A record is valid for the call.
func (t *Table) Each(each func(*segment.Record) error) error {
	var record segment.Record
	for _, slot := range t.keys.Sorted(nil) {
		record.Key, record.Count = t.keys.Value(slot), t.keys.Count(slot)
		record.State = t.Measures.Append(record.State[:0], int(slot))
		if err := each(&record); err != nil {
			return err
		}
	}
	return nil
}
