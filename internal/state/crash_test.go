package state

import (
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A CrashFS is a disk in memory that can be cloned as a power cut would leave it, while others use it.
// Two calls of MemFS can deadlock with CrashClone, and so take turns with it.
type CrashFS struct {
	*vfs.MemFS
	mu sync.Mutex
}

func NewCrashFS() *CrashFS { return &CrashFS{MemFS: vfs.NewCrashableMem()} }

func (fs *CrashFS) CrashClone(config vfs.CrashCloneCfg) *vfs.MemFS {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.MemFS.CrashClone(config)
}

func (fs *CrashFS) Link(oldname, newname string) error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.MemFS.Link(oldname, newname)
}

func (fs *CrashFS) ReuseForWrite(oldname, newname string, category vfs.DiskWriteCategory) (vfs.File, error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.MemFS.ReuseForWrite(oldname, newname, category)
}
