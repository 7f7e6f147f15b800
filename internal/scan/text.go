package scan

import (
	"bytes"
	"encoding/binary"
	"math"
	"unicode/utf8"
	"unsafe"
)

const eachByte = 0x0101010101010101

// IsASCII reports whether text has no byte above 127.
func IsASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	if cap(text) >= 8 {
		all |= binary.LittleEndian.Uint64(text[:8]) & (1<<(8*len(text)) - 1)
	} else {
		for _, b := range text {
			all |= uint64(b)
		}
	}
	return all&(utf8.RuneSelf*eachByte) == 0
}

// AfterLast returns the offset after the last c in data, or 0.
func AfterLast(data []byte, c byte) int {
	// Package bytes searches backwards a byte at a time, so a kernel first drops the end that has no c.
	return bytes.LastIndexByte(data[:trimBlocks(data, c)], c) + 1
}

// Digits reads one to eight digits with no branch for each. It also fails for text with a capacity below eight.
func Digits(text []byte) (value int64, ok bool) {
	if cap(text) < 8 {
		return 0, false
	}
	return DigitsIn(binary.LittleEndian.Uint64(text[:8]), len(text))
}

// DigitsIn is Digits for the first bytes of a word.
func DigitsIn(word uint64, length int) (value int64, ok bool) {
	word = (word ^ '0'*eachByte) << (uint(-8*length) & 63)
	ok = uint(length-1) < 8 && (word+(0x80-10)*eachByte|word)&(0x80*eachByte) == 0
	// Neighbours are joined into numbers of two digits, then four, then eight.
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(word * (10000<<32 + 1) >> 32), ok
}

// A span is the bytes [Start, End) of some data.
type span = struct{ Start, End uint32 }

// Wholes returns the number in each span of data that is one to eight digits, and NaN for the
// others and for any that starts within eight bytes of the end. It reuses dst.
func Wholes[Span ~span](dst []float64, data []byte, spans []Span) []float64 {
	dst = Resize(dst, len(spans))
	wholes(dst, data, unsafe.Slice((*span)(unsafe.Pointer(unsafe.SliceData(spans))), len(spans)))
	return dst
}

func portableWholes(dst []float64, data []byte, spans []span) {
	dst = dst[:len(spans)]
	for i, s := range spans {
		dst[i] = math.NaN()
		if start := int(s.Start); start+8 <= len(data) {
			if whole, isWhole := DigitsIn(binary.LittleEndian.Uint64(data[start:start+8]), int(s.End)-start); isWhole {
				dst[i] = float64(whole)
			}
		}
	}
}
