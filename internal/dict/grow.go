package dict

import (
	"math/bits"
	"slices"

	"tally/internal/scan"
)

// Memory that is not yet touched costs little, and copying cells does. So past the size of a cache they
// grow in long steps, if there is much Room: to what most inputs fit in, to four times that, and then to all of it.
const cachedCells, usualCells = 1 << 15, 640 << 10

// ValueSize is the least bytes that a value takes, in a table and while that is sorted.
const ValueSize = cellSize + SortingSize

// reserve makes room for a group of new values. A small index stays sparse, so that most values are found at the first try.
func (t *Table) reserve() {
	const large = 1 << 20
	if t.probes == nil {
		t.probes = new([groupSize]probe)
	}
	expected := len(t.cells) + groupSize + 1
	if expected > cap(t.cells) {
		size, room := max(expected, 2*cap(t.cells)), min(t.Room/ValueSize+groupSize+1, MaxLen+groupSize)
		switch {
		case expected <= cachedCells || expected > room:
		case room <= 2*usualCells:
			size = min(size, room)
		case expected <= usualCells:
			size = usualCells
		case expected <= 4*usualCells && room > 8*usualCells:
			size = 4 * usualCells
			expected = size // so the index is made once
		default:
			size = room
		}
		if size == room && room > large {
			expected = room // so the index is made once
		}
		t.cells = append(scan.Large[cell](size)[:0], t.cells...)
		t.populated = 0
	}
	t.cells = t.cells[:max(len(t.cells), 1)]
	t.populateAhead()

	need := max(smallestIndex, 2*expected, min(8*len(t.cells), sparseUpTo))
	if expected > large {
		need = expected + expected/3
	}
	if need <= len(t.index) || t.isList {
		return
	}
	size := 1 << bits.Len(uint(need-1))
	if size > smallestIndex && size < large {
		size *= 2
	}
	if size+guessed > cap(t.index) {
		t.index = scan.Large[uint32](size + guessed)
	}
	t.index = t.index[:size]
	clear(t.index) // even a new one, whose pages the system would otherwise set up twice: to be read, and then to be written
	t.reindex()
}

// populateAhead has another core fetch the pages that a large table will soon fill, since others may be waiting for the table.
func (t *Table) populateAhead() {
	const step = 8 << 20 / cellSize
	if n := len(t.cells); n > usualCells && n+step > t.populated && t.populated < cap(t.cells) {
		t.populated = min(n+2*step, cap(t.cells))
		go scan.Populate(t.cells[n:t.populated])
	}
}

// reindex fills an empty index.
func (t *Table) reindex() {
	mask := uint32(len(t.index) - 1)
	id := uint32(1)
	for group := range slices.Chunk(t.cells[1:], groupSize) {
		for _, p := range t.loadCells(group) {
			at := p.hash & mask
			for t.index[at] != 0 {
				at = (at + 1) & mask
			}
			t.index[at] = p.hash&^idMask | id
			id++
		}
	}
}
