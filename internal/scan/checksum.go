package scan

import (
	"bytes"
	"hash/crc32"
)

// foldSize is the bytes that a vector kernel folds in one step.
const foldSize = 256

// SumAndCount returns the IEEE CRC-32 of data and how many of its bytes are c, from one pass over it if the machine can.
func SumAndCount(data []byte, c byte) (crc uint32, count int) {
	if !canFold() || len(data) < 2*foldSize {
		return crc32.ChecksumIEEE(data), bytes.Count(data, []byte{c})
	}
	// Folding leaves a short text with the CRC of the long one. It starts from a CRC's
	// initial state of all ones, which is the same as inverting the first four bytes.
	folded := [foldSize]byte(data)
	for i := range crc32.Size {
		folded[i] = ^folded[i]
	}
	whole := len(data) / foldSize * foldSize
	count = fold(&folded, data[foldSize:whole], c)
	count += bytes.Count(data[:foldSize], []byte{c}) + bytes.Count(data[whole:], []byte{c})
	crc = crc32.Update(^uint32(0), crc32.IEEETable, folded[:])
	return crc32.Update(crc, crc32.IEEETable, data[whole:]), count
}
