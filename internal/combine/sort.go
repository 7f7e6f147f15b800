package combine

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"tally/internal/scan"
)

// A sorter puts the keys of a table in order.
type sorter struct {
	// arena holds each key, followed by its count and id.
	arena   []byte
	entries []entry
	scratch []entry
	touched byte // keeps the compiler from dropping the loads of warm
}

type entry struct {
	word       uint64 // eight bytes of the key, from the depth being sorted
	start, end uint32 // of the key in the arena
}

// reserve empties the sorter, and makes room for some keys, whose long ones have that many bytes.
func (s *sorter) reserve(keys, longBytes int) {
	s.arena, s.entries = slices.Grow(s.arena[:0], (keys+1)*(inlineKey+9)+longBytes), slices.Grow(s.entries[:0], keys)
}

// warm touches some entries' keys in a loop with no branch, so that their cache misses overlap.
func (s *sorter) warm(entries []entry) {
	var sum byte
	for _, e := range entries {
		sum += s.arena[e.start] + s.arena[min(int(e.end)+scan.Short/2, len(s.arena)-1)] // as far as a writer reads
	}
	s.touched = sum
}

// push takes the bytes appended to the arena since start as a key.
func (s *sorter) push(start int, count, id uint32) {
	s.entries = append(s.entries, entry{0, uint32(start), uint32(len(s.arena))})
	s.arena = binary.LittleEndian.AppendUint64(s.arena, uint64(id)<<32|uint64(count))
}

func (s *sorter) key(e entry) []byte { return s.arena[e.start:e.end] }

func (s *sorter) totals(e entry) (count, id uint32) {
	both := binary.LittleEndian.Uint64(s.arena[e.end:])
	return uint32(both), uint32(both >> 32)
}

func (s *sorter) setCount(e entry, count uint32) {
	binary.LittleEndian.PutUint32(s.arena[e.end:], count)
}

func (s *sorter) sort() {
	s.scratch = slices.Grow(s.scratch[:0], len(s.entries))[:len(s.entries)]
	s.sortFrom(s.entries, 0)
}

// sortFrom sorts entries whose keys, padded with zeros, are equal up to depth.
func (s *sorter) sortFrom(entries []entry, depth uint32) {
	const few, deep = 12, 256
	if len(entries) <= few || depth > deep {
		slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(s.key(a), s.key(b)) })
		return
	}
	differing := s.loadWords(entries, depth)
	// Keys often start alike, and a word that is mostly common prefix would sort little.
	if common := uint32(bits.LeadingZeros64(differing) / 8); common >= 3 {
		s.sortFrom(entries, depth+common)
		return
	}
	sortWords(entries, s.scratch[:len(entries)])
	for len(entries) > 0 {
		n := 1
		for n < len(entries) && entries[n].word == entries[0].word {
			n++
		}
		if n > 1 {
			s.sortFrom(entries[:n], depth+8)
		}
		entries = entries[n:]
	}
}

// loadWords fills in each entry's word, and returns the bits in which any two differ.
func (s *sorter) loadWords(entries []entry, depth uint32) uint64 {
	anyHas, allHave := uint64(0), ^uint64(0)
	for i := range entries {
		e := &entries[i]
		start := min(e.start+depth, e.end) // the totals after the key make eight bytes readable
		e.word = binary.BigEndian.Uint64(s.arena[start:]) &^ (^uint64(0) >> (8 * uint64(e.end-start)))
		anyHas, allHave = anyHas|e.word, allHave&e.word
	}
	return anyHas ^ allHave
}

// sortWords is a radix sort from the highest bit that differs.
func sortWords(entries, scratch []entry) {
	const few = 24
	if len(entries) <= few {
		for i := 1; i < len(entries); i++ {
			e, j := entries[i], i
			for ; j > 0 && entries[j-1].word > e.word; j-- {
				entries[j] = entries[j-1]
			}
			entries[j] = e
		}
		return
	}
	var differing uint64
	for i := range entries {
		differing |= entries[i].word ^ entries[0].word
	}
	if differing == 0 {
		return
	}
	shift := max(0, bits.Len64(differing)-8) & 63
	var ends [256]uint32
	for i := range entries {
		ends[byte(entries[i].word>>shift)]++
	}
	first := int(byte(entries[0].word>>shift) &^ byte(differing>>shift))
	digits := ends[first : first+int(byte(differing>>shift))+1]
	var total uint32
	for i, n := range digits {
		digits[i], total = total, total+n
	}
	for _, e := range entries {
		at := &ends[byte(e.word>>shift)]
		scratch[*at] = e
		*at++
	}
	copy(entries, scratch)
	var start uint32
	for _, end := range digits {
		if end-start > 1 {
			sortWords(entries[start:end], scratch[start:end])
		}
		start = end
	}
}
