//go:build !linux

package ingest

import "io"

func widenPipe(io.Reader) {}
