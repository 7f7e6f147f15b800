package testbed

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// StoreDir returns an empty directory for a store, which is removed when the test ends.
//
// Syncing is much of a short command's time, and a process that is killed leaves the same
// files with or without it. So the directory is in memory where there is room.
// Benchmarks, and long runs with TALLY_SEEDS, use the disk.
func StoreDir(t testing.TB) string {
	t.Helper()
	const memory, room = "/dev/shm", 8 << 30 // NATS wants room for the limits of all its streams
	var space syscall.Statfs_t
	_, isBenchmark := t.(*testing.B)
	if isBenchmark || os.Getenv("TALLY_SEEDS") != "" || syscall.Statfs(memory, &space) != nil || space.Bavail*uint64(space.Bsize) < room {
		return t.TempDir()
	}
	parent, err := os.MkdirTemp(memory, "tally-test-")
	Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(parent) })
	dir := filepath.Join(parent, "store") // as with t.TempDir, the parent is the test's own too
	Check(t, os.Mkdir(dir, 0o755))
	return dir
}
