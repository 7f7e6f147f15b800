package archive

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/mikelolasagasti/xz"

	"tally/internal/budget"
)

// XZMagic starts an xz file.
const XZMagic = "\xfd7zXZ\x00"

func maxDictionary() uint32 { return uint32(min(budget.Decoding.Limit(), 1<<31)) }

// NewXZ unpacks an xz stream. It fails with ErrRatio once that has given more than the Limit of the bytes taken so far.
func NewXZ(packed io.Reader) (io.Reader, error) {
	r := &xzReader{raw: countingReader{Reader: packed}}
	r.packed = bufio.NewReaderSize(&r.raw, 16<<10)
	return r, xzError(r.startStream())
}

// An xzReader reads the streams of an xz file, one after another.
type xzReader struct {
	raw      countingReader
	packed   *bufio.Reader
	unpacked io.Reader // one stream of the file, or all that are left
	given    int64
}

func (r *xzReader) startStream() (err error) {
	if _, hasSizes := peekSizes(r.packed, xzHeaderSize); hasSizes {
		r.unpacked, err = newBlockReader(r.packed)
	} else {
		r.unpacked, err = xz.NewReader(r.packed, maxDictionary())
	}
	return err
}

// nextStream moves past the zeros that may follow a stream. It returns io.EOF if nothing else does.
func (r *xzReader) nextStream() error {
	r.unpacked = new(bytes.Buffer)
	for {
		next, err := r.packed.Peek(1)
		if err != nil {
			return err
		}
		if next[0] != 0 {
			return r.startStream()
		}
		_, _ = r.packed.Discard(1) // which was there
	}
}

func (r *xzReader) Read(p []byte) (int, error) {
	n, err := r.unpacked.Read(p)
	if errors.Is(err, io.EOF) {
		err = r.nextStream()
	}
	r.given += int64(n)
	if r.given > Limit(r.raw.taken) {
		return 0, ErrRatio
	}
	return n, xzError(err)
}

func xzError(err error) error {
	switch {
	case errors.Is(err, xz.ErrBuf):
		return io.ErrUnexpectedEOF
	case errors.Is(err, xz.ErrMemlimit):
		return budget.ExceededBy("its xz dictionary")
	}
	return err
}

type countingReader struct {
	io.Reader
	taken int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.taken += int64(n)
	return n, err
}
