//go:build !linux

package broker

import (
	"os"
	"path/filepath"
	"runtime"
)

// alias returns a short path that leads to a directory until remove is called.
func alias(dir string) (short string, remove func(), err error) {
	parent := "/tmp" // TMPDIR may itself be too long
	if runtime.GOOS == "windows" {
		parent = os.TempDir()
	}
	if parent, err = os.MkdirTemp(parent, "tally"); err != nil {
		return "", nil, err
	}
	short, remove = filepath.Join(parent, "d"), func() { _ = os.RemoveAll(parent) }
	if err := os.Symlink(dir, short); err != nil {
		remove()
		return "", nil, err
	}
	return short, remove, nil
}
