package datadir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

// A scratch directory holds a lock, which its run holds while it lives, and a data
// directory, which is made only once the lock is held. So one that has the
// data directory and a free lock was left by a run that was killed.
const scratchPrefix, scratchLock, scratchData = "tally-one-off-", "lock", "data"

// Scratch makes a temporary data directory, and clears away those that killed runs have left.
func Scratch() (path string, remove func(), err error) {
	top, err := os.MkdirTemp("", scratchPrefix)
	if err != nil {
		return "", nil, fmt.Errorf("cannot make a temporary store: %w (set TMPDIR, or keep the totals with --job)", err)
	}
	path = filepath.Join(top, scratchData)
	lock := flock.New(filepath.Join(top, scratchLock))
	if err = lock.Lock(); err == nil {
		err = os.Mkdir(path, 0o700)
	}
	if err != nil {
		return "", nil, errors.Join(err, lock.Close(), os.RemoveAll(top))
	}
	var sweeping sync.WaitGroup
	sweeping.Go(func() { sweep(filepath.Dir(top)) })
	return path, func() {
		sweeping.Wait()
		removeScratch(top, lock)
	}, nil
}

// sweep removes this user's abandoned scratch directories. What it cannot remove is no concern of this run.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), scratchPrefix) || !entry.IsDir() {
			continue
		}
		top := filepath.Join(parent, entry.Name())
		if _, err := os.Lstat(filepath.Join(top, scratchData)); err != nil || !isMine(top) {
			continue
		}
		lock := flock.New(filepath.Join(top, scratchLock), flock.SetFlag(os.O_RDONLY))
		if isFree, _ := lock.TryLock(); isFree {
			removeScratch(top, lock)
		}
	}
}

// removeScratch takes the data first, so that a removal that is cut short can be finished by a sweep.
func removeScratch(top string, lock *flock.Flock) {
	_ = os.RemoveAll(filepath.Join(top, scratchData))
	_ = lock.Close()
	_ = os.RemoveAll(top)
}
