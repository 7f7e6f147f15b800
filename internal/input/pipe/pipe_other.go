//go:build !linux

package pipe

import "io"

func widenPipe(io.Reader) {}
