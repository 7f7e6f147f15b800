package dict

import (
	"math/bits"

	"tally/internal/scan"
)

// An entry is an id below a key that it is sorted by.
type entry uint64

const keyBits = 64 - idBits

// newEntry returns an entry whose key is the highest bits of a word.
func newEntry(word uint64, id uint32) entry { return entry(word&^idMask) | entry(id) }

func (e entry) id() uint32  { return uint32(e & idMask) }
func (e entry) key() uint64 { return uint64(e >> idBits) }

// A radixSorter holds the memory for sorting entries.
type radixSorter struct {
	scratch []entry
	ends    []uint32 // of the digits of each pass that is under way
}

// sortEntries is a radix sort from the highest digit. There are about as many digits as entries,
// so one pass leaves most of them nearly in place, and one insertion sort finishes them all.
func (s *radixSorter) sortEntries(entries []entry) {
	const few, widest = 24, 15
	if len(entries) <= few {
		insert(entries, entries)
		return
	}
	least, most := entries[0], entries[0]
	for _, e := range entries {
		least, most = min(least, e), max(most, e)
	}
	least &^= idMask
	spread := bits.Len64((most - least).key())
	if spread == 0 {
		return
	}
	shift := uint(idBits + max(0, spread-min(bits.Len(uint(len(entries)))+1, widest)))
	outer := len(s.ends)
	s.scratch = scan.Resize(s.scratch, len(entries))
	s.ends = append(s.ends, make([]uint32, (most-least)>>shift+1)...)
	ends := s.ends[outer:]
	if largest := distribute(s.scratch, entries, ends, least, shift); largest <= few {
		insert(entries, s.scratch)
	} else {
		copy(entries, s.scratch)
		var start, sorted uint32
		for _, end := range ends {
			if end-start > few {
				insert(entries[sorted:start], entries[sorted:start])
				s.sortEntries(entries[start:end])
				sorted = end
			}
			start = end
		}
		insert(entries[sorted:], entries[sorted:])
	}
	s.ends = s.ends[:outer]
}

// distribute copies entries in the order of their digits, (e - least) >> shift. Ends has a zero for each digit.
// It leaves there where each digit ends, and returns how many entries the commonest has.
func distribute(to, from []entry, ends []uint32, least entry, shift uint) (largest uint32) {
	digit := func(e entry) entry { return (e - least) >> (shift & 63) }
	// Digits are read four at a time, since a load may have to wait for the address of every store before it.
	i := 0
	for ; i+4 <= len(from); i += 4 {
		four := (*[4]entry)(from[i:])
		a, b, c, d := digit(four[0]), digit(four[1]), digit(four[2]), digit(four[3])
		ends[a]++
		ends[b]++
		ends[c]++
		ends[d]++
	}
	for ; i < len(from); i++ {
		ends[digit(from[i])]++
	}
	var total uint32
	for i, n := range ends {
		ends[i] = total
		total += n
		largest = max(largest, n)
	}
	for _, e := range from {
		at := &ends[digit(e)]
		to[*at] = e
		*at++
	}
	return largest
}

// insert is an insertion sort that copies. Both lists may be the same.
func insert(to, from []entry) {
	to = to[:len(from)]
	for i, e := range from {
		for ; i > 0 && to[i-1] > e; i-- {
			to[i] = to[i-1]
		}
		to[i] = e
	}
}
