// Package codec is every format that is sent or stored, other than the pages of
// a run. Each structure is described once, by a function that both encodes and
// decodes it. docs/formats.md draws them.
package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// Version is the version of all formats. It follows the tag in every message and stored value.
const Version = 1

// ErrMalformed is bytes that are not in the format they should be.
var ErrMalformed = errors.New("malformed or foreign data")

// A VersionError is data from a later release.
type VersionError struct {
	What    string
	Version int
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("%s has format version %d, and this Tally reads version %d: upgrade Tally", e.What, e.Version, Version)
}

// A Value is a structure that is sent or stored on its own.
type Value interface {
	// kind returns the byte that opens the value, and its name for messages.
	kind() (tag byte, name string)
	code(*coder)
}

// magic keeps text and most other foreign bytes from passing for a later version.
const magic = 0xf7

// Append appends the encoding of v.
func Append(dst []byte, v Value) []byte {
	tag, _ := v.kind()
	c := coder{data: append(dst, magic, tag, Version)}
	v.code(&c)
	return c.data
}

// Encode returns the encoding of v.
func Encode(v Value) []byte { return Append(nil, v) }

// Decode fills v, whose byte slices then share data's memory.
func Decode(data []byte, v Value) error {
	tag, name := v.kind()
	if len(data) < 3 || data[0] != magic || data[1] != tag || data[2] == 0 {
		return fmt.Errorf("%s: %w", name, ErrMalformed)
	}
	if data[2] > Version {
		return &VersionError{name, int(data[2])}
	}
	c := coder{data: data[3:], decoding: true}
	if v.code(&c); c.failed || len(c.data) > 0 {
		return fmt.Errorf("%s: %w", name, ErrMalformed)
	}
	return nil
}

// A coder appends to data or consumes it. After a failure it decodes zeros, so callers check once.
type coder struct {
	data     []byte
	decoding bool
	failed   bool
}

// require fails a decoding unless the condition holds.
func (c *coder) require(condition bool) {
	if c.decoding && !condition {
		c.failed, c.data = true, nil
	}
}

func unsigned[T ~uint8 | ~uint32 | ~uint64](c *coder, v *T) {
	if !c.decoding {
		c.data = binary.AppendUvarint(c.data, uint64(*v))
		return
	}
	value, n := binary.Uvarint(c.data)
	if c.require(n > 0 && uint64(T(value)) == value); !c.failed {
		*v, c.data = T(value), c.data[n:]
	}
}

func signed[T ~int | ~int64](c *coder, values ...*T) {
	for _, v := range values {
		zigzag := uint64(int64(*v)<<1 ^ int64(*v)>>63)
		if unsigned(c, &zigzag); c.decoding {
			*v = T(int64(zigzag>>1) ^ -int64(zigzag&1))
		}
	}
}

func (c *coder) flag(v *bool) {
	var b uint8
	if *v {
		b = 1
	}
	if unsigned(c, &b); c.decoding {
		*v = b != 0
	}
}

// length codes a number of items, each of which takes a byte or more.
func (c *coder) length(n int) int {
	length := uint64(n)
	unsigned(c, &length)
	if c.require(length <= uint64(len(c.data))); c.failed {
		return 0
	}
	return int(length)
}

func (c *coder) bytes(v *[]byte) {
	if n := c.length(len(*v)); !c.decoding {
		c.data = append(c.data, *v...)
	} else if n > 0 {
		*v, c.data = c.data[:n:n], c.data[n:]
	}
}

func (c *coder) text(v *string) {
	if n := c.length(len(*v)); c.decoding {
		*v, c.data = string(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *v...)
	}
}

func list[S ~[]T, T any](c *coder, items *S, code func(*coder, *T)) {
	n := c.length(len(*items))
	if c.decoding && n > 0 { // beyond this it grows by what is really there, not by what a length claims
		*items = slices.Grow(*items, min(n, 1<<14))
	}
	for i := 0; i < n && !c.failed; i++ {
		if c.decoding {
			*items = append(*items, *new(T))
		}
		code(c, &(*items)[i])
	}
}
