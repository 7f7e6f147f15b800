package archive

import (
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
	r := &xzReader{packed: counter{Reader: packed}}
	var err error
	r.unpacked, err = xz.NewReader(&r.packed, maxDictionary)
	return r, xzError(err)
}

type xzReader struct {
	packed   counter
	unpacked io.Reader
	given    int64
}

func (r *xzReader) Read(p []byte) (int, error) {
	n, err := r.unpacked.Read(p)
	if r.given += int64(n); r.given > Limit(r.packed.taken) {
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
