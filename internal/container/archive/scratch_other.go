//go:build !windows

package archive

import "os"

// createTemporary makes a file that has no name.
func createTemporary() (*os.File, error) {
	file, err := os.CreateTemp("", "tally-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}
