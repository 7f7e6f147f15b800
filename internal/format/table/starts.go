package table

import (
	"encoding/binary"

	"tally/internal/format/parse"
)

// A startSet rules out most text that starts with none of some words, by a hash of the
// first three bytes. It takes ASCII letters in either case.
type startSet [1 << 12]bool

func hashOfStart(bytes uint32) uint32 { return (bytes | 0x202020) << 8 * 0x9e3779b1 >> 20 }

func firstThree(text []byte) uint32 {
	return uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16
}

// add takes a word of at least three bytes.
func (s *startSet) add(word string) { s[hashOfStart(firstThree([]byte(word)))] = true }

func (s *startSet) mayHave(text []byte) bool {
	return len(text) >= 3 && s[hashOfStart(firstThree(text))]
}

// find returns the first row, from some row on, that may start with one of the words, or else len(rows).
//
//go:noinline
func (s *startSet) find(data []byte, rows []parse.Span, from int) int {
	for i := from; i < len(rows); i++ {
		if at := int(rows[i].Start); at+4 > len(data) || s[hashOfStart(binary.LittleEndian.Uint32(data[at:at+4]))] {
			return i
		}
	}
	return len(rows)
}
