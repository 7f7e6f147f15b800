// Package v1 reads the formats of version 1, and returns what they hold in today's types. It is the only code that
// knows them. It names each field that it sets, so a new field in today's types changes nothing here.
//
// A value is the bytes 0xf7, a tag and 1, and then its members in order: LEB128 numbers, zigzag-coded if they are
// signed, and texts and lists after their lengths.
package v1

import (
	"fmt"

	"tally/internal/codec"
	"tally/internal/varint"
)

const magic, version = 0xf7, 1

// Is reports whether a message or stored value is of version 1.
func Is(data []byte) bool { return len(data) >= 3 && data[0] == magic && data[2] == version }

// A decoder has a method for each type of version 1.
type decoder struct{ varint.Decoder }

// decode reads a whole value with a tag.
func decode[T any](data []byte, tag byte, read func(*decoder) T) (value T, err error) {
	d := &decoder{varint.Decoder{Rest: data}}
	d.Require(Is(data) && data[1] == tag)
	d.Take(3)
	value = read(d)
	if !d.IsDone() {
		return value, fmt.Errorf("a value %q of version 1: %w", tag, codec.ErrMalformed)
	}
	return value, nil
}

func (d *decoder) flag() bool { return d.Unsigned() != 0 }

func (d *decoder) text() string { return string(d.Bytes()) }

func list[T any](d *decoder, read func(*decoder) T) (items []T) {
	for n := d.Count(); n > 0 && !d.Failed; n-- {
		items = append(items, read(d))
	}
	return items
}
