package lex

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// Most searches and comparisons within a line end after a few bytes. These take the
// first sixteen as two words, which costs less than a call or a branch for each byte.

const (
	near     = 16
	eachByte = 0x0101010101010101
	topBits  = 0x80 * eachByte
)

// wordsAt returns the bytes from i on, if data has the capacity. Those past its length are another line's.
func wordsAt(data []byte, i int) (low, high uint64, ok bool) {
	if i+near > cap(data) {
		return 0, 0, false
	}
	block := (*[near]byte)(data[i : i+near])
	return binary.LittleEndian.Uint64(block[:]), binary.LittleEndian.Uint64(block[8:]), true
}

// Find returns the offset of the first c from start on, or len(data).
func Find(data []byte, start int, c byte) int {
	if low, high, ok := wordsAt(data, start); ok {
		low, high = matches(low, c), matches(high, c)
		if low|high != 0 {
			return min(start+firstOf(low, high), len(data))
		}
		if start+near >= len(data) {
			return len(data)
		}
	}
	return FindFar(data, start, c)
}

// FindEither returns the offset of the first a or b from start on, or len(data).
func FindEither(data []byte, start int, a, b byte) int {
	if low, high, ok := wordsAt(data, start); ok {
		low, high = matches(low, a)|matches(low, b), matches(high, a)|matches(high, b)
		if low|high != 0 {
			return min(start+firstOf(low, high), len(data))
		}
	}
	return FindFar(data[:FindFar(data, start, a)], start, b)
}

// matches returns a word whose lowest bit is in the first byte that is c, or 0.
func matches(word uint64, c byte) uint64 {
	word ^= uint64(c) * eachByte
	return (word - eachByte) &^ word & topBits
}

// firstOf returns the first byte of two words that is not 0.
func firstOf(low, high uint64) int {
	zeros := bits.TrailingZeros64(low)
	return (zeros + bits.TrailingZeros64(high)&-(zeros>>6)) >> 3
}

// FindFar is Find for a byte that is seldom near.
func FindFar(data []byte, start int, c byte) int {
	if i := bytes.IndexByte(data[start:], c); i >= 0 {
		return start + i
	}
	return len(data)
}

// SkipDigits returns the offset of the first byte from i on that is no digit, or len(data).
func SkipDigits(data []byte, i int) int {
	if word, _, ok := wordsAt(data, i); ok {
		word ^= '0' * eachByte
		if others := (word + (0x80-10)*eachByte | word) & topBits; others != 0 {
			return min(i+bits.TrailingZeros64(others)>>3, len(data))
		}
	}
	for i < len(data) && IsDigit(data[i]) {
		i++
	}
	return i
}

// An Expected is text that many lines are compared with.
type Expected struct {
	text                         []byte
	low, high, lowMask, highMask uint64
}

// Expect prepares text for comparisons. It keeps the slice.
func Expect(text []byte) Expected {
	n := uint(min(len(text), near))
	e := Expected{text: text, lowMask: 1<<(8*n) - 1, highMask: 1<<(8*(max(n, 8)-8)) - 1}
	low, high, _ := wordsAt(slices.Grow(text, near-int(n)), 0)
	e.low, e.high = low&e.lowMask, high&e.highMask
	return e
}

// Len returns the length of the text.
func (e *Expected) Len() int { return len(e.text) }

// IsAt reports whether data has the text at an offset.
func (e *Expected) IsAt(data []byte, i int) bool {
	if low, high, ok := wordsAt(data, i); ok && len(e.text) <= near {
		return (low&e.lowMask^e.low)|(high&e.highMask^e.high) == 0 && i+len(e.text) <= len(data)
	}
	return bytes.HasPrefix(data[i:], e.text)
}
