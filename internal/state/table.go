package state

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const incomingPrefix = "incoming"

// A tableWriter takes keys in order, and gives them to Pebble all at once.
type tableWriter struct {
	*sstable.Writer
	store *blockStore
	path  string
}

func (b *blockStore) newTable() (*tableWriter, error) {
	path := b.fs.PathJoin(b.dir, fmt.Sprint(incomingPrefix, "-", b.incoming.Add(1)))
	file, err := b.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: 4 << 20}) // writes back while we merge
	return &tableWriter{sstable.NewWriter(objstorageprovider.NewFileWritable(file), b.tables), b, path}, nil
}

// finish ingests the table, unless writing it failed with err.
func (t *tableWriter) finish(err error) error {
	if closed := t.Close(); err != nil || closed != nil {
		_ = t.store.fs.Remove(t.path) // a full disk wants the room back
		return cmp.Or(err, closed)
	}
	return t.store.db.Ingest(context.Background(), []string{t.path})
}

func (b *blockStore) removeUnfinishedTables() error {
	names, err := b.fs.List(b.dir)
	for _, name := range names {
		if strings.HasPrefix(name, incomingPrefix) {
			err = cmp.Or(err, b.fs.Remove(b.fs.PathJoin(b.dir, name)))
		}
	}
	return err
}
