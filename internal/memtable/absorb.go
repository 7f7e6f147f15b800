package memtable

import (
	"encoding/binary"

	"tally/internal/dict"
)

// Workers count in small tables of their own, which one large table absorbs. If there are far more keys than that holds, nearly
// every key is new to it. Its dictionary is then sparse, and looking keys up there is wasted. So after such a flush the
// table only appends them, and the next flush finds the few repeats as it sorts. That flush also tells whether to go on so.

// Absorb moves all that another table of the same schema holds into this one.
func (t *Table) Absorb(other *Table) {
	if t.Len() == 0 {
		for _, values := range t.sparse {
			values.StopLookups()
		}
	}
	t.sparse = nil
	t.absorbed = max(t.absorbed, t.Len()) + other.Len()
	var ids []uint32 // each key's id in t, by its id in other
	if t.hasTuples() {
		ids = t.absorbTuples(other)
	} else {
		ids = t.keys.Absorb(other.keys)
	}
	if !other.isAllDated && len(t.schema.Measures) > 0 {
		t.states.Resize(t.Len() + 1)
		other.states.Resize(len(ids))
		for id := 1; id < len(ids); id++ {
			t.states.Fold(int(ids[id]), other.states, id)
		}
	}
	t.timeline.absorb(&other.timeline, ids)
	t.records += other.records
	t.isAllDated = t.isAllDated && other.isAllDated
	hadRepeats := 64*int64(other.Len()) < 63*other.records
	other.reset()
	if t.keys.IsList() && !hadRepeats { // nor are the worker's own lookups of use
		other.keys.StopLookups()
	}
}

func (t *Table) absorbTuples(other *Table) []uint32 {
	const together = 1 << 11
	values := make([][]uint32, len(t.fields))
	for field := range values {
		values[field] = t.fields[field].Absorb(&other.fields[field])
	}
	ids := make([]uint32, 1, other.Len()+1)
	for len(ids) < cap(ids) {
		first, n := uint32(len(ids)), min(together, cap(ids)-len(ids))
		t.startTuples(n)
		tuples := t.tuples.Data[:0]
		for i := range uint32(n) {
			tuple := other.keys.Value(first + i)
			for field, here := range values {
				tuples = binary.LittleEndian.AppendUint32(tuples, here[idIn(tuple, field)])
			}
		}
		for i, id := range t.keys.Add(&t.tuples, t.spans[:n]) {
			t.keys.Increase(id, other.keys.Count(first+uint32(i)))
			ids = append(ids, id)
		}
	}
	return ids
}

// distinct sorts a dictionary, and notes whether it was sparse.
func (f *flush) distinct(values *dict.Table, dst []uint32) ([]uint32, []dict.Repeat) {
	order, joined := values.Distinct(dst)
	if f.absorbed > 0 && 6*len(order) > 5*f.absorbed { // a lookup costs about a sixth of all else that is done with a key
		f.sparse = append(f.sparse, values)
	}
	return order, joined
}
