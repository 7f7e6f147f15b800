package archive

import (
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"tally/internal/budget"
)

// NewZstd unpacks a Zstandard stream as it is read, and so needs no closing.
func NewZstd(packed io.Reader) io.Reader {
	// With room for two windows, the decoder seldom has to move one.
	maxWindow := uint64(budget.Decoding.Limit() / 2)
	decoder, _ := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxWindow(maxWindow)) // the options are valid
	return zstdReader{decoder}
}

type zstdReader struct{ decoder *zstd.Decoder }

func (r zstdReader) Read(p []byte) (int, error) {
	n, err := r.decoder.Read(p)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = budget.ExceededBy("its zstd window")
	}
	return n, err
}
