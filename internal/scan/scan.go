// Package scan holds the innermost loops over bytes and memory: finding the bytes of a set 64 at a time,
// checksums, digits, prefetching and huge pages. Its kernels exist in vector assembly and as portable twins.
// The purego build tag forces the latter.
package scan

import (
	"math/bits"
	"slices"
)

// A Set is a set of ASCII bytes. Bit h of element l holds the byte h<<4|l,
// which is the shape that a vector shuffle can look up.
type Set [16]byte

// NewSet returns the set of the given ASCII bytes.
func NewSet(members ...byte) *Set {
	var s Set
	for _, b := range members {
		if b >= 0x80 {
			panic("scan: a set holds only ASCII")
		}
		s[b&15] |= 1 << (b >> 4)
	}
	return &s
}

// Space is ASCII white space.
var Space = NewSet(' ', '\t', '\n', '\v', '\f', '\r')

// Has reports whether b is in the set.
func (s *Set) Has(b byte) bool { return s[b&15]>>(b>>4)&1 != 0 }

// Skim returns a number of bytes at the start of data that are all in the set. With vectors that is all of
// them, but for those in the last sixteen of data's capacity. It takes no branch on how many they are.
func (s *Set) Skim(data []byte) int { return skim(data, s) }

// Masks appends one word per 64 bytes of data, in which bit i says whether
// byte i is in the set. Bits past the end of data are zero.
func (s *Set) Masks(dst []uint64, data []byte) []uint64 {
	start, whole, rest := len(dst), len(data)/64, len(data)%64
	dst = slices.Grow(dst, whole+1)[:start+whole+1]
	switch {
	case rest == 0:
		masks(dst[start:start+whole], data, s)
		return dst[:start+whole]
	case cap(data) >= whole*64+64: // a field within its chunk
		masks(dst[start:], data[:whole*64+64], s)
	default:
		var last [64]byte
		copy(last[:], data[whole*64:])
		masks(dst[start:start+whole], data, s)
		masks(dst[start+whole:], last[:], s)
	}
	dst[start+whole] &= 1<<rest - 1
	return dst
}

// positionSlack is how far past its last result the vector kernel may write.
const positionSlack = 16

// Positions appends base plus the index of every set bit, in order. It
// reserves room for all bits, so callers work in windows of some KiB.
func Positions(dst []uint32, masks []uint64, base uint32) []uint32 {
	start := len(dst)
	room := 64 * len(masks)
	if len(masks) < 64 && cap(dst)-start < room { // a small text is not worth so much new memory
		room = 64 // a kernel may store a whole word's positions
		for _, mask := range masks {
			room += bits.OnesCount64(mask)
		}
	}
	dst = slices.Grow(dst, room+positionSlack)
	return dst[:start+positions(dst[start:cap(dst)], masks, base)]
}

func portableMasks(dst []uint64, data []byte, s *Set) {
	for i := range dst {
		var mask uint64
		for j, b := range data[i*64 : i*64+64] {
			mask |= uint64(s[b&15]>>(b>>4)&1) << (j & 63)
		}
		dst[i] = mask
	}
}

func portablePositions(dst []uint32, masks []uint64, base uint32) int {
	n := 0
	for _, mask := range masks {
		for ; mask != 0; mask &= mask - 1 {
			dst[n] = base + uint32(bits.TrailingZeros64(mask))
			n++
		}
		base += 64
	}
	return n
}
