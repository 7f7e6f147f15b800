// Package bitpack stores integers as their distances from the least of them, all in one number of bits.
package bitpack

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// An Integer is a type that can be packed.
type Integer interface{ uint32 | int64 }

// padding follows the last number, so that each can be read with one load.
const padding = 7

// widestShifted is the most bits that one load holds wherever in a byte they start. Wider numbers take 64.
const widestShifted = 57

// A Frame says how some numbers are packed: each is Base plus Width bits, which follow one another from the lowest bit on.
type Frame struct {
	Base  int64
	Width uint8
}

// IsValid reports whether Append could have made the frame.
func (f Frame) IsValid() bool { return f.Width <= widestShifted || f.Width == 64 }

// Size returns the bytes that n numbers take.
func (f Frame) Size(n int) int {
	if f.Width == 0 {
		return 0
	}
	return (n*int(f.Width)+7)/8 + padding
}

// Append appends one or more numbers, in the narrowest frame that holds them.
func Append[T Integer](dst []byte, numbers []T) ([]byte, Frame) {
	least, most := bounds(numbers)
	f := Frame{int64(least), uint8(bits.Len64(uint64(most - least)))}
	if f.Width > widestShifted {
		f.Width = 64
	}
	if f.Width == 0 {
		return dst, f
	}
	start, size := len(dst), f.Size(len(numbers))
	dst = slices.Grow(dst, size+8)[:start+size]
	clear(dst[len(dst)-padding:])
	pack(dst[start:start+size+8], numbers, least, uint(f.Width))
	return dst, f
}

func portableBounds[T Integer](numbers []T) (least, most T) {
	least, most = numbers[0], numbers[0]
	for _, n := range numbers {
		least = min(least, n)
		most = max(most, n)
	}
	return least, most
}

// portablePack stores a whole word after each number, since a branch on whether the word is full would be mispredicted.
func portablePack[T Integer](dst []byte, numbers []T, base T, width uint) {
	var word uint64
	var at, filled uint
	for _, n := range numbers {
		word |= uint64(n-base) << (filled & 7)
		binary.LittleEndian.PutUint64(dst[at:at+8], word)
		filled += width
		at += filled / 8
		word >>= filled &^ 7
		filled &= 7
	}
}

// At returns the number at a position of data.
func (f Frame) At(data []byte, i int) int64 {
	if f.Width == 0 {
		return f.Base
	}
	bit := uint(i) * uint(f.Width)
	return f.Base + int64(binary.LittleEndian.Uint64(data[bit/8:])>>(bit&7)&(1<<f.Width-1))
}

// Unpack fills dst with the numbers from a position of data on.
func Unpack[T Integer](dst []T, f Frame, data []byte, first int) {
	// The vector code starts at a whole byte, and stops short of the end.
	head := min(-first&7, len(dst))
	portableUnpack(dst[:head], f, data, first)
	done := head + unpack(dst[head:], f, data[min(len(data), (first+head)/8*int(f.Width)):])
	portableUnpack(dst[done:], f, data, first+done)
}

func portableUnpack[T Integer](dst []T, f Frame, data []byte, first int) {
	for i := range dst {
		dst[i] = T(f.At(data, first+i))
	}
}

// Max returns the largest of one or more numbers.
func Max(numbers []uint32) uint32 {
	_, most := bounds(numbers)
	return most
}
