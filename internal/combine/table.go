package combine

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"

	"tally/internal/format"
)

const (
	// inlineKey is the longest key that a slot holds itself.
	inlineKey = 23
	// longKey marks the length byte of a slot whose key is in the arena.
	longKey = 0xff << 56

	fewestSlots = 1 << 10
)

// A slot is half a cache line. For a short key, words hold its bytes and, in
// the very last, its length plus one. For a long key they hold its hash, its
// place in the arena, and longKey with its length.
type slot struct {
	words [3]uint64
	count uint32
	id    uint32 // the key's number, in order of arrival
}

// A table counts keys, by open addressing.
type table struct {
	slots []slot
	spare []slot // all zero; kept from one use of the table to the next
	keys  int
	arena []byte

	probes [groupSize]probe
	ids    []uint32
}

// seeds keep an input from being built to collide. No result depends on them.
var seeds = [3]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64()}

// keyMasks[n] keeps the first n bytes of a slot's words.
var keyMasks = func() (masks [32][4]uint64) {
	for n := range inlineKey + 1 {
		for i := range n {
			masks[n][i/8] |= 0xff << (i % 8 * 8)
		}
		masks[n][3] = uint64(n+1) << 56
	}
	return masks
}()

func hashWords(a, b, c uint64) uint64 {
	high, low := bits.Mul64(a^seeds[0], b^seeds[1])
	high, low = bits.Mul64(high^low^seeds[2], c^seeds[0])
	return high ^ low
}

func (s *slot) isLong() bool { return s.words[2] >= longKey }

func (s *slot) hash() uint64 {
	if s.isLong() {
		return s.words[0]
	}
	return hashWords(s.words[0], s.words[1], s.words[2])
}

// key returns a slot's key, using buffer for a short one.
func (t *table) key(s *slot, buffer *[inlineKey + 1]byte) []byte {
	if s.isLong() {
		return t.arena[s.words[1]:][:uint32(s.words[2])]
	}
	for i, word := range s.words {
		binary.LittleEndian.PutUint64(buffer[8*i:], word)
	}
	return buffer[:buffer[inlineKey]-1]
}

// reserve makes room for n more keys. Small tables stay sparse, since a
// collision costs a wrong guess by the processor and a sparse small table costs nothing.
func (t *table) reserve(n int) {
	const sparseUpTo = 1 << 15
	need := max(fewestSlots, 2*(t.keys+n), min(8*t.keys, sparseUpTo))
	if need <= len(t.slots) {
		return
	}
	size := 1 << bits.Len(uint(need-1))
	if t.keys > 0 && size < 1<<19 {
		size *= 2
	}
	old := t.slots
	if cap(t.spare) < size {
		t.spare = make([]slot, size)
	}
	t.slots = t.spare[:size]
	// Frequent keys go first, to get the slot that is tried first.
	for _, frequent := range []bool{true, false} {
		for i := range old {
			if s := &old[i]; s.count != 0 && (s.count > 3) == frequent {
				at := s.hash()
				for t.slots[at&uint64(size-1)].count != 0 {
					at++
				}
				t.slots[at&uint64(size-1)] = *s
			}
		}
	}
	clear(old)
	t.spare = old
}

// reset empties the table, and leaves it as large as its last use needed.
func (t *table) reset() {
	clear(t.slots)
	if 8*t.keys < len(t.slots) {
		t.slots = t.slots[:min(len(t.slots), max(fewestSlots, 1<<bits.Len(uint(4*t.keys))))]
	}
	t.keys, t.arena = 0, t.arena[:0]
}

// probe is a key on its way into the table.
type probe struct {
	words [3]uint64
	hash  uint64
}

// groupSize is how many keys take each step of an insertion together.
const groupSize = 256

// ones is the counts of a group of keys that each occur once.
var ones = slices.Repeat([]uint32{1}, groupSize)

// add adds to each key its count, or 1 if counts is nil. It returns the keys' ids, which are valid until the next call.
func (t *table) add(text *format.Text, keys []format.Span, counts []uint32) []uint32 {
	t.ids = slices.Grow(t.ids[:0], len(keys))[:len(keys)]
	for done := 0; done < len(keys); done += groupSize {
		group, weights := keys[done:min(len(keys), done+groupSize)], ones
		if counts != nil {
			weights = counts[done:]
		}
		probes := t.probes[:len(group)]
		t.reserve(len(group))
		load(probes, text, group)
		t.warm(probes)
		t.insert(probes, text, group, weights, t.ids[done:])
	}
	return t.ids
}

func load(probes []probe, text *format.Text, keys []format.Span) {
	data := text.Data
	for i, key := range keys {
		p, length := &probes[i], key.End-key.Start
		var raw *[inlineKey + 1]byte
		var padded [inlineKey + 1]byte
		if start := int(key.Start); length <= inlineKey && start+len(raw) <= len(data) {
			raw = (*[inlineKey + 1]byte)(data[start:])
		} else if length > inlineKey {
			p.words[2], p.hash = longKey, xxh3.HashSeed(text.Bytes(key), seeds[0])
			continue
		} else if whole := text.Bytes(key); cap(whole) >= len(raw) {
			raw = (*[inlineKey + 1]byte)(whole[:len(raw)])
		} else {
			copy(padded[:], whole)
			raw = &padded
		}
		masks := &keyMasks[length&31]
		a := binary.LittleEndian.Uint64(raw[0:]) & masks[0]
		b := binary.LittleEndian.Uint64(raw[8:]) & masks[1]
		c := binary.LittleEndian.Uint64(raw[16:])&masks[2] | masks[3]
		p.words[0], p.words[1], p.words[2], p.hash = a, b, c, hashWords(a, b, c)
	}
}

// warm touches the slots in a loop with no branch, so that their cache misses overlap.
//
//go:noinline
func (t *table) warm(probes []probe) (sum uint32) {
	const cachedSlots = 1 << 15
	if slots := t.slots; len(slots) > cachedSlots {
		for i := range probes {
			sum += slots[probes[i].hash&uint64(len(slots)-1)].count
		}
	}
	return sum
}

func (t *table) insert(probes []probe, text *format.Text, keys []format.Span, counts, ids []uint32) {
	slots, counts, ids := t.slots, counts[:len(probes)], ids[:len(probes)]
	for i := range probes {
		p := &probes[i]
		s := &slots[p.hash&uint64(len(slots)-1)]
		if (s.words[0]^p.words[0])|(s.words[1]^p.words[1])|(s.words[2]^p.words[2]) != 0 {
			if p.words[2] == longKey {
				s = t.findLong(p.hash, text.Bytes(keys[i]))
			} else {
				s = t.findShort(p)
			}
		}
		s.count += counts[i]
		ids[i] = s.id
	}
}

func (t *table) findShort(p *probe) *slot {
	for at := p.hash; ; at++ {
		s := &t.slots[at&uint64(len(t.slots)-1)]
		if s.count == 0 {
			s.words, s.id = p.words, uint32(t.keys)
			t.keys++
			return s
		}
		if (s.words[0]^p.words[0])|(s.words[1]^p.words[1])|(s.words[2]^p.words[2]) == 0 {
			return s
		}
	}
}

func (t *table) findLong(hash uint64, key []byte) *slot {
	tag := longKey | uint64(len(key))
	for at := hash; ; at++ {
		s := &t.slots[at&uint64(len(t.slots)-1)]
		if s.count == 0 {
			s.words, s.id = [3]uint64{hash, uint64(len(t.arena)), tag}, uint32(t.keys)
			t.keys, t.arena = t.keys+1, append(t.arena, key...)
			return s
		}
		if s.words[0] == hash && s.words[2] == tag && bytes.Equal(t.arena[s.words[1]:][:len(key)], key) {
			return s
		}
	}
}
