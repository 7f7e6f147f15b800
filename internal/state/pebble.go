package state

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/atomicfs"

	"tally/internal/codec"
	"tally/internal/segment"
)

const pebbleFormat = pebble.FormatTableFormatV6

// PebbleOptions returns the settings of a store's database.
func PebbleOptions(options Options) *pebble.Options {
	fail := func(err error) { options.Fail(fmt.Errorf("the store failed: %w", err)) }
	memtable := max(min(options.Memory/32, 4<<20), 1<<20)
	settings := &pebble.Options{
		FS:                 storeFS{cmp.Or(options.FS, vfs.Default)},
		FormatMajorVersion: pebbleFormat,
		// Pebble takes its two memtables out of the cache, which must still have room for blocks.
		CacheSize:    int64(2*memtable + min(options.Memory/64, 8<<20)),
		MemTableSize: uint64(memtable),
		// Each command leaves a tiny table that spans the ledger. They are merged into a small level, and not into all sources.
		LBaseMaxBytes: 512 << 10,
		// They are merged after four commands and not two, since a command that ends has to wait for the merge.
		L0CompactionThreshold: 8,
		MaxOpenFiles:          200,
		DisableTableStats:     true,
		Logger:                failLogger(fail),
		EventListener: &pebble.EventListener{
			BackgroundError: fail,
			DataCorruption: func(info pebble.DataCorruptionInfo) {
				fail(codec.Mark(fmt.Errorf("%s is corrupt: %w", info.Path, info.Details), codec.ErrDamaged))
			},
		},
	}
	for i := range settings.Levels {
		// Blocks are compact already, and gain too little to pay for more.
		settings.Levels[i].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression }
	}
	settings.EnsureDefaults()
	return settings
}

// markDamage marks an error that says that the store's files are not as it wrote them.
func markDamage(err error) error {
	causes := []error{codec.ErrMalformed, segment.ErrCorrupt, pebble.ErrNotFound, os.ErrNotExist}
	if pebble.IsCorruptionError(err) || slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) }) {
		return codec.Mark(err, codec.ErrDamaged)
	}
	return err
}

// failLogger keeps Pebble quiet, and turns its fatal errors into a call.
type failLogger func(error)

func (failLogger) Infof(string, ...any)  {}
func (failLogger) Errorf(string, ...any) {}

func (fail failLogger) Fatalf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	for _, arg := range args {
		if cause, ok := arg.(error); ok {
			err = codec.Mark(err, cause)
		}
	}
	fail(err)
	select {} // Pebble must not go on
}

// A storeFS is the file system as Pebble sees it.
type storeFS struct{ vfs.FS }

// MkdirAll marks a new database with its format. Pebble would start it at the oldest, and step
// through the later ones with a new file and a sync for each, which is much of a short command.
func (fs storeFS) MkdirAll(dir string, mode os.FileMode) error {
	_, missing := fs.Stat(dir)
	if err := fs.FS.MkdirAll(dir, mode); err != nil || missing == nil {
		return err
	}
	marker, _, err := atomicfs.LocateMarker(fs, dir, "format-version")
	if err != nil {
		return err
	}
	return errors.Join(marker.Move(pebbleFormat.String()), marker.Close())
}

// Create makes the marker of a manifest durable after that manifest, and before the old marker goes. Pebble
// syncs the directory once for all three, so a power cut could leave a store that names no manifest, or a missing one.
func (fs storeFS) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if !strings.HasPrefix(fs.PathBase(path), "marker.manifest.") {
		return fs.FS.Create(path, category)
	}
	dir, err := fs.OpenDir(fs.PathDir(path))
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }() // it is only synced
	if err := dir.Sync(); err != nil {
		return nil, err
	}
	marker, err := fs.FS.Create(path, category)
	if err != nil {
		return nil, err
	}
	if err := dir.Sync(); err != nil {
		return nil, errors.Join(err, marker.Close())
	}
	return marker, nil
}
