// Package dict numbers distinct byte strings, counts them and sorts them.
package dict

import (
	"math/bits"
	"unsafe"

	"tally/internal/lex"
	"tally/internal/scan"
)

// MaxLen is the most values that a table can hold. Its user must reset it before then.
const MaxLen = idMask

const (
	// inlineValue is the longest value that a cell holds itself.
	inlineValue = 23
	// longValue marks the length byte of a cell whose value is in the arena.
	longValue = 0xff << 56

	// An index entry is a value's id below some bits of its hash, or zero.
	idBits = 24
	idMask = 1<<idBits - 1

	cellSize      = 32
	smallestIndex = 1 << 11
	// sparseUpTo is the size up to which an index has eight entries for each value.
	sparseUpTo = 1 << 17
	// groupSize is how many values take each step of an insertion together.
	groupSize = 256
)

// A cell is half a cache line. For a short value, words hold its bytes and, in
// the very last, its length plus one. For a long value they hold its hash, its
// place in the arena, and longValue with its length.
type cell struct {
	words [3]uint64
	count int64
}

// A probe is a value on its way into a table. A long one has neither place nor length, so that it equals no cell.
type probe struct {
	words [3]uint64
	hash  uint32
	_     uint32
}

// A Table gives each distinct value an id, and keeps a count beside it. Ids are
// 1, 2, 3 and so on in order of arrival, so a slice of Len()+1 can hold something
// for each value, and the values that a call has added are those with ids above
// the Len before it. That order also puts frequent values side by side in the cache.
//
// The zero Table is empty. It is for one goroutine, or for several that only read.
type Table struct {
	// Room is how many bytes the table is expected to reach at most, if that is
	// known. A large table then makes room in one step, and is not copied again.
	Room int

	cells []cell // by id; cell 0 matches no value
	index []uint32
	arena []byte

	populated int // cells
	// isList says that values are appended without being looked up, and that the index is empty; see StopLookups.
	isList bool

	probes  *[groupSize]probe
	ids     []uint32
	decoder decoder
}

// Len returns how many values there are.
func (t *Table) Len() int { return max(len(t.cells)-1, 0) }

// Size returns the bytes in use.
func (t *Table) Size() int {
	return len(t.cells)*cellSize + 4*len(t.index) + len(t.arena) + 4*len(t.decoder.ids)
}

// LongSize returns the part of Size that holds long values.
func (t *Table) LongSize() int { return len(t.arena) }

// bytes is the cell as memory. Words hold a value's bytes in order only on a little-endian machine.
func (c *cell) bytes() *[cellSize]byte { return (*[cellSize]byte)(unsafe.Pointer(c)) }

// Value returns a value in the table's memory, which is valid until the table changes. It has capacity for eight more bytes.
func (t *Table) Value(id uint32) []byte {
	c := &t.cells[id]
	if c.words[2] >= longValue {
		return t.arena[c.words[1]:][:uint32(c.words[2])]
	}
	return c.bytes()[:c.words[2]>>56-1]
}

// IsASCII reports whether a value has no byte above 127.
func (t *Table) IsASCII(id uint32) bool {
	c := &t.cells[id]
	return (c.words[0]|c.words[1]|c.words[2])&0x8080808080808080 == 0 || scan.IsASCII(t.Value(id))
}

// Count returns what has been counted for an id.
func (t *Table) Count(id uint32) int64 { return t.cells[id].count }

// Increase adds to an id's count.
func (t *Table) Increase(id uint32, by int64) { t.cells[id].count += by }

// Increment adds one to a count for each of ids.
func (t *Table) Increment(ids []uint32) {
	cells := t.cells
	for _, id := range ids {
		cells[id].count++
	}
}

// Prefetch says that some ids are about to be used.
func (t *Table) Prefetch(ids []uint32) { scan.Prefetch(t.cells, ids) }

// keepLong returns the place of a long value, which it adds to the arena.
func (t *Table) keepLong(value []byte) uint64 {
	t.arena = append(scan.Reserve(t.arena, len(value)+8), value...)
	return uint64(len(t.arena) - len(value))
}

// Replace gives an id another value, which another id may have too. Nothing can be added until the table is reset.
// Calls that make values no longer may run side by side.
func (t *Table) Replace(id uint32, value []byte) {
	c := &t.cells[id]
	switch {
	case len(value) <= inlineValue:
		c.words = [3]uint64{2: uint64(len(value)+1) << 56}
		copy(c.bytes()[:], value)
		return
	case len(value) <= len(t.Value(id)):
		copy(t.arena[c.words[1]:], value)
	default:
		c.words[1] = t.keepLong(value)
	}
	c.words[2] = longValue | uint64(len(value))
}

// Reset empties the table. It keeps its memory, and an index as large as its last use needed.
func (t *Table) Reset() {
	t.isList = false
	clear(t.index)
	need := max(4*len(t.cells), min(8*len(t.cells), sparseUpTo/2))
	t.index = t.index[:min(len(t.index), max(smallestIndex, 1<<bits.Len(uint(need))))]
	t.cells = t.cells[:0]
	t.arena = t.arena[:0]
	t.decoder.book, t.decoder.ids = nil, t.decoder.ids[:0]
}

// Add returns the id of each span's value, and adds those that are new. The ids are valid until the next call.
func (t *Table) Add(text *lex.Text, spans []lex.Span) []uint32 {
	t.ids = scan.Resize(t.ids, len(spans))
	for done := 0; done < len(spans); done += groupSize {
		group := spans[done:min(len(spans), done+groupSize)]
		t.reserve()
		t.addGroup(t.ids[done:][:len(group)], text, group)
	}
	return t.ids
}

// addGroup first looks values up one by one, if the table fits the cache. That stops at a new or a long one, so it goes on only while those are rare.
func (t *Table) addGroup(ids []uint32, text *lex.Text, spans []lex.Span) {
	const nearCells, rare = 1 << 13, 8
	for len(spans) > 0 {
		var known int
		if len(t.cells) <= nearCells {
			known = findKnown(ids, t.index, t.cells, text, spans)
		}
		if known == len(spans) {
			return
		}
		others := spans[known:]
		if known >= rare {
			others = others[:1]
		}
		t.load(t.probes[:len(others)], text, others)
		t.insert(ids[known:][:len(others)], func(i int) []byte { return text.Bytes(others[i]) })
		ids, spans = ids[known+len(others):], spans[known+len(others):]
	}
}

// Absorb adds the values of another table, and their counts. It returns, for
// each of their ids there, the id here. That is valid until the next call.
func (t *Table) Absorb(other *Table) []uint32 {
	t.ids = scan.Resize(t.ids, other.Len()+1)
	for done := 1; done < len(other.cells); done += groupSize {
		group := other.cells[done:min(len(other.cells), done+groupSize)]
		ids := t.ids[done:][:len(group)]
		t.reserve()
		if t.isList {
			t.appendCells(ids, group, other.arena)
			continue
		}
		t.loadCells(group)
		t.insert(ids, func(i int) []byte { return other.Value(uint32(done + i)) })
		for i, id := range ids {
			t.cells[id].count += group[i].count
		}
	}
	return t.ids
}
