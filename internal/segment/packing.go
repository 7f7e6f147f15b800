package segment

import (
	"encoding/binary"
	"math/bits"
)

// A Packing writes a key as the number of each field's value in a sorted dictionary, most significant
// byte first. Such keys are short, and compare as their texts do. It holds the bytes that each field takes.
type Packing []int

// With returns the packing with one more field, whose dictionary has some values.
func (p Packing) With(values int) Packing {
	return append(p, (bits.Len(uint(max(values, 1)-1))+7)/8)
}

// Append appends the key that has some numbers.
func (p Packing) Append(dst []byte, numbers []uint32) []byte {
	for field, width := range p {
		dst = binary.BigEndian.AppendUint32(dst, numbers[field]<<unusedBits(width))[:len(dst)+width]
	}
	return dst
}

// Read fills numbers with those of a key, which must have capacity for four more bytes.
func (p Packing) Read(numbers []uint32, key []byte) {
	at := 0
	for field, width := range p {
		numbers[field] = binary.BigEndian.Uint32(key[at:at+4]) >> unusedBits(width)
		at += width
	}
}

func unusedBits(width int) uint { return 8 * uint(4-width) }
