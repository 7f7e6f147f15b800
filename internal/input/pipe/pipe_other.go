//go:build !linux

package pipe

import "io"

func newFastReader(input io.Reader) io.ReadCloser { return io.NopCloser(input) }
