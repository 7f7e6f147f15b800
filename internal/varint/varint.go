// Package varint reads LEB128 numbers, and the bytes whose lengths they give, from data that may be damaged.
package varint

import "encoding/binary"

// A Decoder consumes some data. It remembers a failure and returns zeros after it, so callers check once.
type Decoder struct {
	Rest   []byte
	Failed bool
}

// IsDone reports whether all data was consumed without a failure.
func (d *Decoder) IsDone() bool { return !d.Failed && len(d.Rest) == 0 }

// Require fails the decoder unless a condition holds.
func (d *Decoder) Require(condition bool) {
	if !condition {
		*d = Decoder{Failed: true}
	}
}

// Unsigned reads a number.
func (d *Decoder) Unsigned() uint64 {
	value, n := binary.Uvarint(d.Rest)
	d.Require(n > 0)
	if d.Failed {
		return 0
	}
	d.Rest = d.Rest[n:]
	return value
}

// Signed reads a zigzag-coded number.
func (d *Decoder) Signed() int64 {
	zigzag := d.Unsigned()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// UpTo reads a number that must not exceed a limit.
func (d *Decoder) UpTo(most int) int {
	value := d.Unsigned()
	d.Require(value <= uint64(most))
	if d.Failed {
		return 0
	}
	return int(value)
}

// Count reads the number of some items that follow, each of which takes a byte or more.
func (d *Decoder) Count() int { return d.UpTo(len(d.Rest)) }

// Take returns the next n bytes, in the memory of the data.
func (d *Decoder) Take(n int) []byte {
	d.Require(n <= len(d.Rest))
	if d.Failed {
		return nil
	}
	taken := d.Rest[:n:n]
	d.Rest = d.Rest[n:]
	return taken
}

// Bytes reads a length, and returns that many bytes.
func (d *Decoder) Bytes() []byte { return d.Take(d.Count()) }
