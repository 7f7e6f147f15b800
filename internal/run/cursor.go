package run

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"slices"

	"tally/internal/scan"
)

// keySlack is spare capacity after a cursor's key, so that it is copied and read in whole words.
const keySlack = 16

// A Cursor reads records in order. Its Record is valid until it moves.
type Cursor struct {
	Record
	err error

	shared int // the bytes that Key has in common with the key before it
	strip  int // the length of the prefix that a merge ignores
	rest   []byte
	buffer []byte
	valid  bool

	run      *Run
	stream   func() ([]byte, error) // in place of run
	page     int                    // the next one to load
	lastPage int
	end      []byte // exclusive; nil for none
}

// Cursor returns a cursor before the first record whose key is below end, if that is not nil.
func (r *Run) Cursor(end []byte) *Cursor {
	c := &Cursor{run: r, end: end, lastPage: len(r.Index) - 1}
	if end != nil {
		c.lastPage = min(c.lastPage, r.pageOf(end))
	}
	return c
}

// Stream returns a cursor that cannot seek, over the pages that next returns until io.EOF.
func Stream(next func() ([]byte, error)) *Cursor { return &Cursor{stream: next, lastPage: math.MaxInt} }

// Err returns what stopped the cursor, if it was not the end.
func (c *Cursor) Err() error { return c.err }

// Next moves to the next record, and reports whether there is one.
func (c *Cursor) Next() bool {
	// Most records are short: three numbers of one byte each, a suffix of up to 16, and no state.
	if p := c.rest; len(p) >= 3+keySlack {
		shared, length := int(p[0]), int(p[1])
		if length <= keySlack && shared < 0x80 && shared <= len(c.Key) && shared+2*keySlack <= cap(c.Key) && p[2+length]&0x81 == 0 {
			*(*[keySlack]byte)(c.Key[shared : shared+keySlack]) = [keySlack]byte(p[2:])
			c.Key, c.shared = c.Key[:shared+length], shared
			c.Count, c.State = int64(p[2+length]>>1), c.State[:0]
			c.rest = c.rest[3+length:]
			return c.page <= c.lastPage || c.settle(true)
		}
	}
	return c.settle(c.decode())
}

// settle ends the cursor if it found no record, or one past its end.
func (c *Cursor) settle(found bool) bool {
	c.valid = found && (c.end == nil || c.page <= c.lastPage || bytes.Compare(c.Key, c.end) < 0)
	if !c.valid {
		c.rest, c.page, c.lastPage = nil, 0, -1
	}
	return c.valid
}

func (c *Cursor) decode() bool {
	startsPage := len(c.rest) == 0
	if startsPage && !c.load() {
		return false
	}
	shared := c.number()
	suffix := c.bytes()
	count := c.number()
	if c.State = nil; count&1 == 1 {
		c.State = c.bytes()
	}
	if c.err != nil || shared > uint64(len(c.Key)) || int(shared)+len(suffix) > maxKey {
		c.err = ErrCorrupt
		return false
	}
	if c.shared = int(shared); startsPage {
		c.shared = sharedPrefix(c.Key, suffix)
	}
	c.Key = append(slices.Grow(c.Key[:shared], len(suffix)+2*scan.Short), suffix...)
	c.Count = int64(count >> 1)
	return true
}

func (c *Cursor) load() bool {
	if c.page > c.lastPage {
		return false
	}
	if c.stream == nil {
		c.rest, c.err = c.run.Page(c.page, &c.buffer)
	} else if c.rest, c.err = c.stream(); c.err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken stream
		c.err = nil
		return false
	}
	c.page++
	return c.err == nil
}

func (c *Cursor) number() uint64 {
	value, n := binary.Uvarint(c.rest)
	if n <= 0 {
		c.err = ErrCorrupt
		return 0
	}
	c.rest = c.rest[n:]
	return value
}

func (c *Cursor) bytes() []byte {
	length := c.number()
	if length > uint64(len(c.rest)) {
		c.err = ErrCorrupt
		return nil
	}
	taken := c.rest[:length]
	c.rest = c.rest[length:]
	return taken
}

// Seek moves forward, if need be, to the first record at or above key, and reports whether there is one.
func (c *Cursor) Seek(key []byte) bool {
	if c.valid && bytes.Compare(c.Key, key) >= 0 {
		return true
	}
	if c.page <= c.lastPage && bytes.Compare(c.run.Index[c.page], key) <= 0 {
		c.rest, c.page = nil, c.run.pageOf(key)
	}
	// A key that shares more with the one before than that did with the target is below it too.
	for matched := math.MaxInt; c.Next(); {
		if c.shared > matched {
			continue
		}
		if matched = sharedPrefix(c.Key, key); matched == len(key) || matched < len(c.Key) && c.Key[matched] > key[matched] {
			return true
		}
	}
	return false
}
