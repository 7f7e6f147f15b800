// Package migrate brings what an earlier release stored to today's formats: a data directory (directory.go), and
// a cluster's snapshots and log (cluster.go). Package v1 reads the old formats, and this one moves what it finds into a new store.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/gofrs/flock"

	"tally/internal/datadir"
	"tally/internal/state"
)

// Directory migrates a data directory of version 1, and does nothing to any other. It calls starting before the slow part.
//
// The new store is built beside the old one, which is only read. Renaming the directory's marker then switches from one
// to the other. So after a kill or a full disk the directory is wholly of one version, and the next command goes on.
func Directory(ctx context.Context, dir datadir.Dir, memory int, starting func()) error {
	old := filepath.Join(string(dir), "totals")
	if !exists(dir.Marker(1)) && !exists(old) {
		return nil
	}
	// Of several commands that start at once, one migrates and the others wait.
	migrating := flock.New(filepath.Join(string(dir), "migration.lock"), flock.SetPermissions(0o600))
	if _, err := migrating.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer migrating.Close()
	if exists(dir.Marker(1)) {
		if err := switchOver(ctx, dir, old, memory, starting); err != nil {
			return fmt.Errorf("migrating %s, which is left as it was: %w", dir, err)
		}
	}
	return os.RemoveAll(old)
}

// switchOver holds the locks of the earlier release's processes while it builds the new store and renames the marker.
func switchOver(ctx context.Context, dir datadir.Dir, old string, memory int, starting func()) error {
	reducerLocks, _ := fs.Glob(os.DirFS(string(dir)), "reducer-*/lock") // the pattern is sound
	locks := []string{dir.Lock()}
	for _, name := range reducerLocks {
		locks = append(locks, filepath.Join(string(dir), name))
	}
	for _, path := range locks {
		lock := flock.New(path, flock.SetPermissions(0o600))
		locked, err := lock.TryLock()
		if err != nil {
			return err
		}
		if !locked {
			return errors.New("an earlier release of Tally is using it: stop that first")
		}
		defer lock.Close()
	}
	if exists(old) {
		starting()
		if err := rebuild(ctx, old, dir.Totals(), memory); err != nil {
			return err
		}
	}
	// A cluster reducer's stores are caches, which it fills again from NATS.
	caches, _ := fs.Glob(os.DirFS(string(dir)), "reducer-*/partition-*")
	for _, name := range caches {
		if err := os.RemoveAll(filepath.Join(string(dir), name)); err != nil {
			return err
		}
	}
	if err := syncDir(string(dir)); err != nil {
		return err
	}
	if err := os.Rename(dir.Marker(1), dir.Marker(2)); err != nil {
		return err
	}
	return syncDir(string(dir))
}

// rebuild makes a new store from an old one, in place of whatever an earlier attempt left.
func rebuild(ctx context.Context, old, path string, memory int) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	if err := copyStore(ctx, old, path, memory, (*state.Store).Flush); err != nil {
		return errors.Join(err, os.RemoveAll(path)) // a full disk wants the room back
	}
	return nil
}

// syncDir, unlike datadir.SyncName, reports a failure: the old store is deleted next.
func syncDir(path string) error {
	dir, err := vfs.Default.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
