package scan

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// A Bitmap has a bit for each byte of some data, and then one word of zeros, so
// that 64 bits can be read from any position in the data.
type Bitmap []uint64

// Equal returns the bitmap of the bytes in data that are c. It reuses dst, and leaves room for one more word.
func Equal(dst Bitmap, data []byte, c byte) Bitmap {
	whole := len(data) / 64
	dst = slices.Grow(dst[:0], whole+3)[:(len(data)+63)/64+1]
	equal(dst[:whole], data, c)
	clear(dst[whole:])
	for i, b := range data[whole*64:] {
		if b == c {
			dst[whole] |= 1 << i
		}
	}
	return dst
}

// Bitmap returns the bitmap of the bytes in data that are in the set. It reuses dst.
func (s *Set) Bitmap(dst Bitmap, data []byte) Bitmap {
	return append(s.Masks(slices.Grow(dst[:0], len(data)/64+2), data), 0)
}

// Stops is Bitmap for searches by Next, which may start up to one byte past the end of data. They stop there at the latest.
func (s *Set) Stops(dst Bitmap, data []byte) Bitmap {
	dst = append(s.Bitmap(dst, data), 0, 0)
	dst.Set(len(data))
	dst.Set(len(data) + 1)
	return dst
}

// Set sets bit i.
func (b Bitmap) Set(i int) { b[i>>6] |= 1 << (i & 63) }

// Clear clears the bits [start, end).
func (b Bitmap) Clear(start, end int) {
	first, last := start>>6, end>>6
	below, above := uint64(1)<<(start&63)-1, ^uint64(0)<<(end&63)
	if first == last {
		b[first] &= below | above
		return
	}
	b[first] &= below
	clear(b[first+1 : last])
	b[last] &= above
}

// From returns the 64 bits from i on, for an i within the data.
func (b Bitmap) From(i int) uint64 { return b[i>>6]>>(i&63) | b[i>>6+1]<<1<<(^i&63) }

// Ahead is a quicker From that may have only 57 of the bits, with zeros after them.
func (b Bitmap) Ahead(i int) uint64 {
	_ = b[i>>6+1]
	return *(*uint64)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), i>>3)) >> (i & 7)
}

// Next returns the first set bit from i on. There must be one, before the last word.
func (b Bitmap) Next(i int) int {
	// Looking ahead from i, not at what is left of its word, keeps the branch predictable.
	for ; ; i += 56 {
		if ahead := b.Ahead(i); ahead != 0 {
			return i + bits.TrailingZeros64(ahead)
		}
	}
}

// Skip sets dst[i] to the position after the nth set bit from from[i] on, for
// an n of 1 or more. Where there are fewer, the result is past the bitmap's
// end. The two lists may be the same.
func (b Bitmap) Skip(dst, from []uint32, n int) { skip(dst[:len(from)], from, b, n) }

func portableEqual(dst []uint64, data []byte, c byte) {
	const low7 = 0x7f7f7f7f7f7f7f7f
	pattern := 0x0101010101010101 * uint64(c)
	for i := range dst {
		var mask uint64
		for j := 0; j < 64; j += 8 {
			x := binary.LittleEndian.Uint64(data[i*64+j:]) ^ pattern
			zeros := ^(x&low7 + low7 | x | low7)          // the top bit of each zero byte
			mask |= zeros * 0x0002040810204081 >> 56 << j // gathered into one byte
		}
		dst[i] = mask
	}
}

func portableSkip(dst, from []uint32, b Bitmap, n int) {
	words := b[:len(b)-1]
	for i, start := range from {
		dst[i] = uint32(64 * len(b))
		left, wanted := n, ^uint64(0)<<(start&63)
		for w := int(start >> 6); w < len(words); w++ {
			word := words[w] & wanted
			if count := bits.OnesCount64(word); count < left {
				left, wanted = left-count, ^uint64(0)
				continue
			}
			for ; left > 1; left-- {
				word &= word - 1
			}
			dst[i] = uint32(64*w + bits.TrailingZeros64(word) + 1)
			break
		}
	}
}
