package codec

import (
	"bytes"
	"io"
)

// A Rope is bytes in several pieces of memory, so that a large commit is never copied into one.
type Rope [][]byte

// Len returns the number of bytes.
func (r Rope) Len() (length int) {
	for _, piece := range r {
		length += len(piece)
	}
	return length
}

// Cut removes up to n bytes from the start, and returns them in the same memory.
func (r *Rope) Cut(n int) (taken Rope) {
	for len(*r) > 0 && n >= len((*r)[0]) {
		n -= len((*r)[0])
		taken = append(taken, (*r)[0])
		(*r)[0] = nil // so that the rest does not keep it alive
		*r = (*r)[1:]
	}
	if len(*r) > 0 && n > 0 {
		first := (*r)[0]
		taken = append(taken, first[:n:n])
		(*r)[0] = first[n:]
	}
	return taken
}

// Bytes returns the bytes in one piece, which is a copy only if there are several.
func (r Rope) Bytes() []byte {
	if len(r) == 1 {
		return r[0]
	}
	return bytes.Join(r, nil)
}

// ReadByte implements io.ByteReader.
func (r *Rope) ReadByte() (byte, error) {
	for ; len(*r) > 0; *r = (*r)[1:] {
		if first := (*r)[0]; len(first) > 0 {
			(*r)[0] = first[1:]
			return first[0], nil
		}
	}
	return 0, io.EOF
}
