package dict

import (
	"bytes"
	"math/bits"

	"tally/internal/lex"
	"tally/internal/scan"
)

// NewTable returns a table that takes some values without growing.
func NewTable(values int) *Table {
	expected := values + groupSize + 2
	size := 1 << bits.Len(uint(max(smallestIndex, 2*expected)-1))
	t := &Table{cells: scan.Large[cell](expected)[:1], index: scan.Large[uint32](size + guessed)[:size], populated: expected}
	if expected > cachedCells {
		go scan.Populate(t.cells[:expected])
	}
	clear(t.index) // as in reserve
	return t
}

// Find sets the id of each span's value, or 0 for one that the table lacks. It only reads the table.
func (t *Table) Find(ids []uint32, text *lex.Text, spans []lex.Span) {
	if t.Len() == 0 {
		clear(ids)
		return
	}
	var room [groupSize]probe
	for done := 0; done < len(spans); done += groupSize {
		group := spans[done:min(len(spans), done+groupSize)]
		probes, ids := room[:len(group)], ids[done:][:len(group)]
		t.load(probes, text, group)
		guess(ids, probes, t.index, t.cells)
		for i := confirm(ids, probes, t.cells, 0); i < len(ids); i = confirm(ids, probes, t.cells, i+1) {
			ids[i] = t.search(probes[i].hash, text.Bytes(group[i]))
		}
	}
}

func (t *Table) search(hash uint32, value []byte) uint32 {
	for at, mask := hash, uint32(len(t.index)-1); t.index[at&mask] != 0; at++ {
		if entry := t.index[at&mask]; entry^hash <= idMask && bytes.Equal(t.Value(entry&idMask), value) {
			return entry & idMask
		}
	}
	return 0
}
