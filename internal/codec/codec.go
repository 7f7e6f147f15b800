// Package codec is every format that is sent or stored, other than the blocks of
// a segment. docs/formats.md draws them.
//
// A value's members are a CBOR map, so a new member is a new struct field and
// needs no new version: readers pass over the members that they do not know, and
// take missing ones for zero. What is stored, in the log too, numbers its fields
// in their tags. Questions and answers go by their fields' names.
package codec

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/fxamacker/cbor/v2"
)

// Version is the version of all formats. It follows the tag in every message and stored value.
const Version = 2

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
}

// A carrier is a value with a payload: bytes that follow its members, and that decoding does not copy.
type carrier interface{ payload() *[]byte }

// A validator is a value whose members have rules that their users rely on.
type validator interface{ isValid() bool }

// magic keeps text and most other foreign bytes from passing for a later version.
const magic = 0xf7

// Names and keys need not be UTF-8, so strings are CBOR's byte strings.
var (
	encoding = must(cbor.EncOptions{String: cbor.StringToByteString}.UserBufferEncMode())
	decoding = must(cbor.DecOptions{
		ByteStringToString: cbor.ByteStringToStringAllowed,
		FieldNameMatching:  cbor.FieldNameMatchingCaseSensitive,
		MaxArrayElements:   math.MaxInt32,
		MaxNestedLevels:    256,
	}.DecMode())
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Append appends the encoding of v.
func Append(dst []byte, v Value) []byte {
	tag, _ := v.kind()
	buffer := bytes.NewBuffer(append(dst, magic, tag, Version))
	if err := encoding.MarshalToBuffer(v, buffer); err != nil {
		panic(err) // a field of a type that CBOR does not have
	}
	if c, ok := v.(carrier); ok {
		buffer.Write(*c.payload())
	}
	return buffer.Bytes()
}

// Encode returns the encoding of v.
func Encode(v Value) []byte { return Append(make([]byte, 0, 256), v) }

// Decode fills v, which is zero. Its payload, if it has one, then shares data's memory.
func Decode(data []byte, v Value) error {
	tag, name := v.kind()
	if len(data) < 3 || data[0] != magic || data[1] != tag || data[2] < Version {
		return malformed(name)
	}
	if data[2] > Version {
		return &VersionError{name, int(data[2])}
	}
	rest, err := decoding.UnmarshalFirst(data[3:], v)
	if c, ok := v.(carrier); ok && len(rest) > 0 {
		*c.payload() = rest[:len(rest):len(rest)]
		rest = nil
	}
	if rules, ok := v.(validator); err != nil || len(rest) > 0 || ok && !rules.isValid() {
		return malformed(name)
	}
	return nil
}

func malformed(name string) error { return fmt.Errorf("%s: %w", name, ErrMalformed) }
