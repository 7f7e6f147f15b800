//go:build !unix

package source

import "io/fs"

// inodeOf knows nothing here, so files are told by name and content alone.
func inodeOf(fs.FileInfo) (device, inode uint64) { return 0, 0 }
