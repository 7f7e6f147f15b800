//go:build !linux

package pipe

import "io"

func quicken(input io.Reader) io.ReadCloser { return io.NopCloser(input) }
