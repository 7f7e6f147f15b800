package segment

import (
	"math/bits"

	"tally/internal/scan"
)

// A rowSet is a bitmap of some rows. It numbers them from 0 in their order, so that their totals fit in a short array of slots.
type rowSet struct {
	first  uint32   // the row of the lowest bit
	bits   []uint64 // all zeros from the row that the set ends at
	before []uint32 // how many rows the words before each have
}

// reset empties the set, and lets it hold the rows [from, to).
func (s *rowSet) reset(from, to int) {
	s.first = uint32(from)
	s.bits = scan.Resize(s.bits, (to-from+63)/64)
	clear(s.bits)
}

// add ignores the rows that are not below to, or that the set cannot hold.
func (s *rowSet) add(rows []uint32, to int) {
	first, length := s.first, uint32(to)-s.first
	for _, row := range rows {
		if bit := row - first; bit < length {
			s.bits[bit/64] |= 1 << (bit % 64)
		}
	}
}

// number gives the rows their slots, and returns them in the memory of dst.
func (s *rowSet) number(dst []uint32) []uint32 {
	dst = dst[:0]
	s.before = scan.Resize(s.before, len(s.bits))
	for i, word := range s.bits {
		s.before[i] = uint32(len(dst))
		for ; word != 0; word &= word - 1 {
			dst = append(dst, s.first+uint32(64*i+bits.TrailingZeros64(word)))
		}
	}
	return dst
}

// toSlots replaces each row with its slot, or with NoSlot.
func (s *rowSet) toSlots(rows []uint32) {
	for i, row := range rows {
		bit := row - s.first
		rows[i] = NoSlot
		if word := int(bit / 64); word < len(s.bits) && s.bits[word]>>(bit%64)&1 != 0 {
			rows[i] = s.before[word] + uint32(bits.OnesCount64(s.bits[word]&(1<<(bit%64)-1)))
		}
	}
}
