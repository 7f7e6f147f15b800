package dict

// StopLookups has an empty table give every value a new id until it is reset, and leaves it to Distinct to find the repeats.
// Where those are rare that is much quicker, since a lookup in a large table misses the cache twice.
func (t *Table) StopLookups() {
	t.isList = true
	t.index = make([]uint32, smallestIndex+guessed)[:smallestIndex]
}

// IsList reports whether lookups are stopped.
func (t *Table) IsList() bool { return t.isList }

// appendCells gives ids to cells whose long values are in another arena.
func (t *Table) appendCells(ids []uint32, cells []cell, arena []byte) {
	first := len(t.cells)
	t.cells = append(t.cells, cells...)
	for i := range cells {
		ids[i] = uint32(first + i)
		if c := &cells[i]; c.words[2] >= longValue {
			t.cells[first+i].words[1] = t.keepLong(arena[c.words[1]:][:uint32(c.words[2])])
		}
	}
}

// appendProbes is insert for a list.
func (t *Table) appendProbes(ids []uint32, probes []probe, long func(i int) []byte) {
	for i := range probes {
		p := &probes[i]
		if p.words[2] == longValue {
			p.words[1] = t.keepLong(long(i))
			p.words[2] |= uint64(len(long(i)))
		}
		ids[i] = t.keep(p, new(uint32))
	}
}
