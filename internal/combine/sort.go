package combine

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"tally/internal/scan"
)

// An entry is a count that is sorted by its word.
type entry struct {
	word      uint64
	id, count uint32
}

// A sorter holds the memory for sorting.
type sorter struct {
	entries, scratch []entry
	ends             []uint32 // of the digits of each pass that is under way
}

// sortKeys puts entries in the order of the keys that have their ids.
func (s *sorter) sortKeys(t *table, entries []entry) { s.sortFrom(t, entries, 0) }

// sortFrom sorts entries whose keys, padded with zeros, are equal up to depth.
func (s *sorter) sortFrom(t *table, entries []entry, depth int) {
	const few, deep = 4, 256
	if len(entries) <= few || depth > deep {
		slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(t.key(a.id), t.key(b.id)) })
		return
	}
	// Keys often start alike, and a word that is mostly common prefix would sort little.
	if common := bits.LeadingZeros64(loadWords(t, entries, depth)) / 8; common >= 3 {
		s.sortFrom(t, entries, depth+common)
		return
	}
	s.sortByWord(entries)
	for len(entries) > 0 {
		n := 1
		for n < len(entries) && entries[n].word == entries[0].word {
			n++
		}
		if n > 1 {
			s.sortFrom(t, entries[:n], depth+8)
		}
		entries = entries[n:]
	}
}

// loadWords sets each entry's word to eight bytes of its key, and returns the bits in which any two differ.
func loadWords(t *table, entries []entry, depth int) uint64 {
	anyHas, allHave := uint64(0), ^uint64(0)
	for i := range entries {
		e := &entries[i]
		key := t.key(e.id)
		rest := key[min(depth, len(key)):]
		e.word = binary.BigEndian.Uint64(rest[:8]) &^ (^uint64(0) >> (8 * uint(len(rest))))
		anyHas, allHave = anyHas|e.word, allHave&e.word
	}
	return anyHas ^ allHave
}

// sortByWord is a radix sort from the highest bit that differs. Its digits are about as many as the
// entries, so one pass leaves most of them nearly in place, and one insertion sort finishes them all.
func (s *sorter) sortByWord(entries []entry) {
	const few, widest = 24, 11
	if len(entries) <= few {
		insert(entries, entries)
		return
	}
	var differing uint64
	for i, first := 0, entries[0].word; i < len(entries); i++ {
		differing |= entries[i].word ^ first
	}
	if differing == 0 {
		return
	}
	width := min(bits.Len(uint(len(entries)))+1, widest, bits.Len64(differing))
	shift, outer := uint(bits.Len64(differing)-width), len(s.ends)
	s.scratch, s.ends = scan.Resize(s.scratch, len(entries)), append(s.ends, make([]uint32, 1<<width)...)
	ends := s.ends[outer:]
	if largest := distribute(s.scratch, entries, ends, shift); largest <= few {
		insert(entries, s.scratch)
	} else {
		copy(entries, s.scratch)
		var start, sorted uint32
		for _, end := range ends {
			if end-start > few {
				insert(entries[sorted:start], entries[sorted:start])
				s.sortByWord(entries[start:end])
				sorted = end
			}
			start = end
		}
		insert(entries[sorted:], entries[sorted:])
	}
	s.ends = s.ends[:outer]
}

// distribute copies entries in the order of one digit, of which ends has a zero for each value.
// It leaves there where each value ends, and returns how many entries the commonest has.
func distribute(to, from []entry, ends []uint32, shift uint) (largest uint32) {
	digit := func(e *entry) uint64 { return e.word >> (shift & 63) & uint64(len(ends)-1) }
	// Digits are read four at a time, since a load may have to wait for the address of every store before it.
	i := 0
	for ; i+4 <= len(from); i += 4 {
		four := (*[4]entry)(from[i:])
		a, b, c, d := digit(&four[0]), digit(&four[1]), digit(&four[2]), digit(&four[3])
		ends[a]++
		ends[b]++
		ends[c]++
		ends[d]++
	}
	for ; i < len(from); i++ {
		ends[digit(&from[i])]++
	}
	var total uint32
	for i, n := range ends {
		ends[i], total, largest = total, total+n, max(largest, n)
	}
	for i := range from {
		at := &ends[digit(&from[i])]
		to[*at] = from[i]
		*at++
	}
	return largest
}

// insert is an insertion sort that copies. Both lists may be the same.
func insert(to, from []entry) {
	to = to[:len(from)]
	for i, e := range from {
		for ; i > 0 && to[i-1].word > e.word; i-- {
			to[i] = to[i-1]
		}
		to[i] = e
	}
}
