//go:build !windows

package source

import (
	"os"
	"syscall"
)

// openFile spares the four calls with which os.Open tries to make a file not block. Nor does it wait, should a FIFO have taken the name.
func openFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}
