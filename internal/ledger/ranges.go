package ledger

import (
	"cmp"
	"hash/crc32"
	"slices"
)

// KeptRejects is how many rejected records a source lists. All are counted.
const KeptRejects = 100

// A Range is the bytes [Start, End) of a source after decoding, and whole records.
// A Stream has sequences in the place of bytes and of lines: its message n is [n-1, n), and
// Context is the time of the message at End in Unix nanoseconds, or 0 if none was read there.
type Range struct {
	Start   int64    `cbor:"1,keyasint,omitempty"`
	End     int64    `cbor:"2,keyasint,omitempty"`
	CRC     uint32   `cbor:"3,keyasint,omitempty"`
	Lines   int64    `cbor:"4,keyasint,omitempty"` // line ends within it
	Context int64    `cbor:"5,keyasint,omitempty"` // the format's context at End
	Rejects []Reject `cbor:"6,keyasint,omitempty"`
	// Of a Stream: the bytes of the messages, and how many sequences it had dropped before they were read.
	Bytes   int64 `cbor:"7,keyasint,omitempty"`
	Dropped int64 `cbor:"8,keyasint,omitempty"`
}

// A Reject is a record that could not be read.
type Reject struct {
	Line   int64  `cbor:"1,keyasint,omitempty"` // the line ends between its range's start and it
	Reason string `cbor:"2,keyasint,omitempty"`
}

// Overlaps reports whether two ranges share a byte.
func (r Range) Overlaps(s Range) bool { return r.Start < s.End && s.Start < r.End }

// Join returns r extended by the range that follows it.
func (r Range) Join(next Range) Range {
	joined := Range{
		Start: r.Start, End: next.End, CRC: JoinCRC(r.CRC, next.CRC, next.End-next.Start), Lines: r.Lines + next.Lines,
		Context: next.Context, Rejects: slices.Clip(r.Rejects), Bytes: r.Bytes + next.Bytes, Dropped: r.Dropped + next.Dropped,
	}
	for _, reject := range next.Rejects[:max(0, min(len(next.Rejects), KeptRejects-len(r.Rejects)))] {
		joined.Rejects = append(joined.Rejects, Reject{r.Lines + reject.Line, reject.Reason})
	}
	return joined
}

// Ranges are in order, and none is empty or touches the next.
type Ranges []Range

// IsValid reports whether the ranges are as their type says.
func (rs Ranges) IsValid() bool {
	end := int64(-1)
	for _, r := range rs {
		if r.Start <= end || r.End <= r.Start {
			return false
		}
		end = r.End
	}
	return true
}

// Overlaps reports whether any of the ranges has a byte of r.
func (rs Ranges) Overlaps(r Range) bool {
	i, _ := slices.BinarySearchFunc(rs, r.Start+1, func(r Range, at int64) int { return cmp.Compare(r.End, at) })
	return i < len(rs) && rs[i].Overlaps(r)
}

// Union returns the ranges of both, which must not overlap, in new memory.
func Union(a, b []Range) Ranges {
	all := slices.Concat(a, b)
	slices.SortFunc(all, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	var joined Ranges
	room := KeptRejects
	for _, r := range all {
		r.Rejects = r.Rejects[:min(room, len(r.Rejects))]
		room -= len(r.Rejects)
		if last := len(joined) - 1; last >= 0 && joined[last].End == r.Start {
			joined[last] = joined[last].Join(r)
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

// Checksum returns the CRC of data as ranges hold it.
func Checksum(data []byte) uint32 { return crc32.ChecksumIEEE(data) }

// JoinCRC returns the CRC of two pieces in a row, given theirs and the second's length.
func JoinCRC(first, second uint32, length int64) uint32 {
	// Appending n bytes multiplies the first CRC by x^8n, modulo the polynomial.
	for bit := 0; length != 0; bit, length = bit+1, length>>1 {
		if length&1 == 1 {
			first = multiply(first, byteShifts[bit])
		}
	}
	return first ^ second
}

// byteShifts[i] is x^(8 * 2^i). Bit 31 stands for x^0.
var byteShifts = func() (shifts [64]uint32) {
	shifts[0] = 1 << (31 - 8)
	for i := 1; i < len(shifts); i++ {
		shifts[i] = multiply(shifts[i-1], shifts[i-1])
	}
	return shifts
}()

func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b & -(a >> 31)
		b = b>>1 ^ crc32.IEEE&-(b&1)
	}
	return product
}
