// Package v1 reads the formats of version 1, and returns what they hold in today's types. It is the only code that
// knows them. Its types are frozen copies, so a change to today's types changes only the upgrade functions.
//
// A value is the bytes 0xf7, a tag and 1, and then its members in order: LEB128 numbers, zigzag-coded if they are
// signed, and texts and lists after their lengths.
package v1

import (
	"encoding/binary"
	"fmt"

	"tally/internal/codec"
)

const magic, version = 0xf7, 1

// Is reports whether a message or stored value is of version 1.
func Is(data []byte) bool { return len(data) >= 3 && data[0] == magic && data[2] == version }

// A decoder consumes data. After a failure it returns zeros, so callers check once.
type decoder struct {
	data   []byte
	failed bool
}

// decode reads a whole value with a tag.
func decode[T any](data []byte, tag byte, read func(*decoder) T) (value T, err error) {
	d := &decoder{failed: true}
	if Is(data) && data[1] == tag {
		d = &decoder{data: data[3:]}
	}
	value = read(d)
	if d.failed || len(d.data) > 0 {
		return value, fmt.Errorf("a value %q of version 1: %w", tag, codec.ErrMalformed)
	}
	return value, nil
}

func (d *decoder) require(condition bool) {
	if !condition {
		*d = decoder{failed: true}
	}
}

func (d *decoder) unsigned() uint64 {
	value, n := binary.Uvarint(d.data)
	d.require(n > 0)
	if d.failed {
		return 0
	}
	d.data = d.data[n:]
	return value
}

func (d *decoder) signed() int64 {
	zigzag := d.unsigned()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (d *decoder) flag() bool { return d.unsigned() != 0 }

// length reads a number of items, each of which takes a byte or more.
func (d *decoder) length() int {
	length := d.unsigned()
	d.require(length <= uint64(len(d.data)))
	if d.failed {
		return 0
	}
	return int(length)
}

func (d *decoder) take(n int) []byte {
	taken := d.data[:n:n]
	d.data = d.data[n:]
	return taken
}

func (d *decoder) bytes() []byte { return d.take(d.length()) }

func (d *decoder) text() string { return string(d.bytes()) }

func list[T any](d *decoder, read func(*decoder) T) (items []T) {
	for n := d.length(); n > 0 && !d.failed; n-- {
		items = append(items, read(d))
	}
	return items
}
