package source

import (
	"bytes"
	"errors"
	"io"
)

// A Content is text that many goroutines read by offset.
type Content interface {
	// Extent waits until the text is known to have that many bytes or to end. It returns how many it has.
	Extent(want int64) (have int64, ends bool, err error)
	// Fill fills p from an offset within the extent.
	Fill(p []byte, offset int64) error
	// Release says that nothing before an offset will be read again.
	Release(offset int64)
	Close()
}

// Content opens the input for reading. It tells read of the raw bytes that it takes.
func (in *Input) Content(read func(int64)) (Content, error) {
	if in.isAllInHead() {
		if read != nil {
			read(in.Stamp.Size)
		}
		return Bytes{Data: in.head}, nil
	}
	if !in.isPlain {
		text, err := in.Text(read)
		if err != nil {
			return nil, err
		}
		return NewSpool(text, readAhead), nil
	}
	file, done, err := in.open()
	if err != nil {
		return nil, err
	}
	return &plainContent{in, file, done, read}, nil
}

type plainContent struct {
	*Input
	file io.ReaderAt
	done func()
	read func(int64)
}

func (c *plainContent) Extent(int64) (int64, bool, error) { return c.length, true, nil }
func (c *plainContent) Release(int64)                     {}
func (c *plainContent) Close()                            { c.done() }

// Fill checks the file's start after each read, so that bytes written after a truncation are never taken for the old source's.
func (c *plainContent) Fill(p []byte, offset int64) error {
	_, err := c.file.ReadAt(p, c.base+offset)
	var buffer [guardSize]byte
	start := buffer[:min(len(buffer), len(c.head))]
	if err == nil && offset == 0 && len(p) >= len(start) {
		copy(start, p)
	} else if err == nil {
		_, err = c.file.ReadAt(start, c.base)
	}
	if errors.Is(err, io.EOF) || err == nil && !bytes.Equal(start, c.head[:len(start)]) {
		return ErrChanged
	}
	if c.read != nil {
		c.read(int64(len(p)))
	}
	return withoutPath(err)
}

// Bytes is text in memory that starts at an offset of its source.
type Bytes struct {
	Offset int64
	Data   []byte
}

// Before returns the bytes that lead up to an offset, or nothing if they do not reach it.
func (b Bytes) Before(offset int64) []byte {
	if n := offset - b.Offset; 0 <= n && n <= int64(len(b.Data)) {
		return b.Data[:n]
	}
	return nil
}

// Extent implements Content.
func (b Bytes) Extent(int64) (int64, bool, error) { return b.Offset + int64(len(b.Data)), true, nil }

// Fill implements Content.
func (b Bytes) Fill(p []byte, offset int64) error {
	if offset < b.Offset {
		return ErrChanged
	}
	copy(p, b.Data[offset-b.Offset:])
	return nil
}

// Release implements Content.
func (Bytes) Release(int64) {}

// Close implements Content.
func (Bytes) Close() {}
