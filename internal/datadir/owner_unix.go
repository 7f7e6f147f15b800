//go:build unix

package datadir

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ownerOf returns what tells whose a data directory is: the marker of the user who claimed it, or else the directory.
func ownerOf(path string) (*syscall.Stat_t, bool) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, false
	}
	markers, _ := fs.Glob(os.DirFS(path), marker+"*") // the pattern is sound
	for _, name := range markers {
		if claimed, err := os.Lstat(filepath.Join(path, name)); err == nil {
			info = claimed
		}
	}
	return info.Sys().(*syscall.Stat_t), true
}

// IsAnothers reports whether this process is root's and the data directory another user's.
// Root must not write there, since the owner could not use the files.
func IsAnothers(path string) bool {
	if os.Geteuid() != 0 {
		return false
	}
	owner, exists := ownerOf(path)
	return exists && owner.Uid != 0
}

// BecomeOwner makes the process that of the data directory's owner for good, if the directory IsAnothers.
func BecomeOwner(path string) error {
	owner, _ := ownerOf(path)
	if owner == nil || !IsAnothers(path) {
		return nil
	}
	err := syscall.Setgroups(nil)
	if err == nil {
		err = syscall.Setgid(int(owner.Gid))
	}
	if err == nil {
		err = syscall.Setuid(int(owner.Uid))
	}
	if err != nil {
		return fmt.Errorf("cannot act as user %d, who owns %s: %w", owner.Uid, path, err)
	}
	return nil
}

func isMine(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}
