package combine

import (
	"bytes"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"tally/internal/format"
	"tally/internal/scan"
)

const (
	// inlineKey is the longest key that a cell holds itself.
	inlineKey = 23
	// longKey marks the length byte of a cell whose key is in the arena.
	longKey = 0xff << 56

	// An index entry is a key's id below some bits of its hash, or zero.
	idBits = 24
	idMask = 1<<idBits - 1

	cellSize      = 32
	smallestIndex = 1 << 11
	// groupSize is how many keys take each step of an insertion together.
	groupSize = 256
)

// A cell is half a cache line. For a short key, words hold its bytes and, in
// the very last, its length plus one. For a long key they hold its hash, its
// place in the arena, and longKey with its length.
type cell struct {
	words [3]uint64
	count uint32
	hash  uint32
}

// A table counts keys. Cells are in order of arrival, which puts frequent keys
// side by side in the cache and gives them the index entry that is tried first.
// A key's id is the position of its cell; cell 0 matches no key.
type table struct {
	cells []cell
	index []uint32
	arena []byte

	probes [groupSize]cell
	ids    []uint32
}

// size returns how many keys there are.
func (t *table) size() int { return max(len(t.cells)-1, 0) }

func (c *cell) length() int {
	if c.words[2] >= longKey {
		return int(uint32(c.words[2]))
	}
	return int(c.words[2]>>56) - 1
}

func (c *cell) isShortASCII() bool { return (c.words[0]|c.words[1]|c.words[2])&0x8080808080808080 == 0 }

// bytes is the cell as memory. Words hold a key's bytes in order only on a little-endian machine.
func (c *cell) bytes() *[cellSize]byte { return (*[cellSize]byte)(unsafe.Pointer(c)) }

// key returns a key in the table's memory, where eight more bytes can be read after it.
func (t *table) key(id uint32) []byte {
	c := &t.cells[id]
	if c.words[2] >= longKey {
		return t.arena[c.words[1]:][:uint32(c.words[2])]
	}
	return c.bytes()[:c.words[2]>>56-1]
}

// keepLong returns the place of a long key, which it adds to the arena.
func (t *table) keepLong(key []byte) uint64 {
	t.arena = append(slices.Grow(t.arena, len(key)+8), key...)
	return uint64(len(t.arena) - len(key))
}

// overwrite gives an id another key. No more can be added to the table until it is reset.
func (t *table) overwrite(id uint32, key []byte) {
	if c := &t.cells[id]; len(key) > inlineKey {
		c.words[1], c.words[2] = t.keepLong(key), longKey|uint64(len(key))
	} else {
		c.words[2] = uint64(len(key)+1) << 56
		copy(c.bytes()[:], key)
	}
}

// reserve makes room for a group of new keys. The index stays sparse, so that most keys are found at the first try.
func (t *table) reserve() {
	const sparseUpTo = 1 << 17
	t.cells = scan.Reserve(t.cells, 2*groupSize)[:max(len(t.cells), 1)]
	need := max(smallestIndex, 2*(len(t.cells)+groupSize), min(8*len(t.cells), sparseUpTo))
	if need <= len(t.index) {
		return
	}
	size := 1 << bits.Len(uint(need-1))
	if size > smallestIndex && size < 1<<20 {
		size *= 2
	}
	clear(t.index)
	t.index = scan.Resize(t.index, size)
	for id := 1; id < len(t.cells); id++ {
		hash := t.cells[id].hash
		at := hash & uint32(size-1)
		for t.index[at] != 0 {
			at = (at + 1) & uint32(size-1)
		}
		t.index[at] = hash&^idMask | uint32(id)
	}
}

// reset empties the table, and leaves its index as large as its last use needed.
func (t *table) reset() {
	clear(t.index)
	t.index = t.index[:min(len(t.index), max(smallestIndex, 1<<bits.Len(uint(8*len(t.cells)))))]
	t.cells, t.arena = t.cells[:0], t.arena[:0]
}

// add counts keys. It returns their ids, which are valid until the next call.
//
// Each step is a loop with no branch that depends on the data, so that the
// cache misses of many keys overlap. Only the last step handles the rare cases.
func (t *table) add(text *format.Text, keys []format.Span) []uint32 {
	t.ids = scan.Resize(t.ids, len(keys))
	for done := 0; done < len(keys); done += groupSize {
		group := keys[done:min(len(keys), done+groupSize)]
		probes, ids := t.probes[:len(group)], t.ids[done:][:len(group)]
		t.reserve()
		t.load(probes, text, group)
		guess(ids, probes, t.index, t.cells)
		for i := confirm(ids, probes, t.cells, 0); i < len(ids); i = confirm(ids, probes, t.cells, i+1) {
			ids[i] = t.find(&probes[i], text, group[i])
		}
		increase(t.cells, ids)
	}
	return t.ids
}

// load makes a cell of each key.
func (t *table) load(probes []cell, text *format.Text, keys []format.Span) {
	// Keys lie in the chunk or in the batch's own text, and nearly always all in the same.
	data, base := text.Data, 0
	if int(keys[0].End) > len(data) {
		data, base = text.Extra[:cap(text.Extra)], len(data)
	}
	for done := 0; ; done++ {
		if done += loadShort(probes[done:], t.index, data, base, keys[done:]); done == len(keys) {
			return
		}
		if key := text.Bytes(keys[done]); len(key) > inlineKey {
			hash := xxh3.HashSeed(key, seeds[0])
			probes[done] = cell{words: [3]uint64{hash, 0, longKey}, hash: uint32(hash)}
		} else {
			var padded [cellSize]byte
			loadShort(probes[done:], t.index, padded[:], 0, []format.Span{{End: uint32(copy(padded[:], key))}})
		}
	}
}

// confirm returns the first key from some position on whose guess was wrong.
func confirm(ids []uint32, probes, cells []cell, from int) int {
	ids = ids[:len(probes)]
	for i := uint(from); i < uint(len(probes)); i++ {
		p, c := &probes[i], &cells[ids[i]]
		if (c.words[0]^p.words[0])|(c.words[1]^p.words[1])|(c.words[2]^p.words[2]) != 0 {
			return int(i)
		}
	}
	return len(probes)
}

func increase(cells []cell, ids []uint32) {
	for _, id := range ids {
		cells[id].count++
	}
}

// find returns the id of a key, which it adds if it is new.
func (t *table) find(p *cell, text *format.Text, span format.Span) uint32 {
	var long []byte
	if p.words[2] == longKey {
		long = text.Bytes(span)
		p.words[2] |= uint64(len(long))
	}
	for at, mask := p.hash, uint32(len(t.index)-1); ; at++ {
		entry := t.index[at&mask]
		if entry == 0 {
			if long != nil {
				p.words[1] = t.keepLong(long)
			}
			t.index[at&mask] = p.hash&^idMask | uint32(len(t.cells))
			t.cells = append(t.cells, *p)
			return uint32(len(t.cells) - 1)
		}
		if entry^p.hash > idMask {
			continue
		}
		c := &t.cells[entry&idMask]
		if c.words[0] == p.words[0] && c.words[2] == p.words[2] &&
			(long == nil && c.words[1] == p.words[1] || long != nil && bytes.Equal(t.arena[c.words[1]:][:len(long)], long)) {
			return entry & idMask
		}
	}
}
