package archive

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/mikelolasagasti/xz"
)

// XZMagic starts an xz file.
const XZMagic = "\xfd7zXZ\x00"

// maxDictionary is four times what xz -9 uses.
const maxDictionary = 256 << 20

// NewXZ unpacks an xz stream. It fails with ErrRatio once that has given more than the Limit of the bytes taken so far.
func NewXZ(packed io.Reader) (io.Reader, error) {
	r := &xzReader{raw: counter{Reader: packed}}
	r.packed = bufio.NewReaderSize(&r.raw, 16<<10)
	return r, xzError(r.startStream())
}

type xzReader struct {
	raw      counter
	packed   *bufio.Reader
	unpacked io.Reader // one stream of the file, or all that are left
	given    int64
}

func (r *xzReader) startStream() (err error) {
	if _, size := blockSizes(r.packed, xzHeaderSize); size == 0 {
		r.unpacked, err = xz.NewReader(r.packed, maxDictionary)
		return err
	}
	blocks := &blockReader{packed: r.packed, header: make([]byte, xzHeaderSize), text: new(bytes.Buffer)}
	r.unpacked = blocks
	_, err = io.ReadFull(r.packed, blocks.header)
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
	if r.given += int64(n); r.given > Limit(r.raw.taken) {
		return 0, ErrRatio
	}
	return n, xzError(err)
}

func xzError(err error) error {
	switch {
	case errors.Is(err, xz.ErrBuf):
		return io.ErrUnexpectedEOF
	case errors.Is(err, xz.ErrMemlimit):
		return fmt.Errorf("its dictionary is over %d MiB: pipe it in with `xz -dc`", maxDictionary>>20)
	}
	return err
}

type counter struct {
	io.Reader
	taken int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.taken += int64(n)
	return n, err
}
