package state

import (
	"cmp"
	"context"
	"fmt"

	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const incomingPrefix = "incoming"

// A tableWriter takes keys in order, and gives them to Pebble all at once.
type tableWriter struct {
	*sstable.Writer
	shelf *shelf
	path  string
}

func (s *shelf) newTable() (*tableWriter, error) {
	path := s.fs.PathJoin(s.dir, fmt.Sprint(incomingPrefix, "-", s.incoming.Add(1)))
	file, err := s.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: 4 << 20}) // writes back while we merge
	return &tableWriter{sstable.NewWriter(objstorageprovider.NewFileWritable(file), s.tables), s, path}, nil
}

// finish ingests the table, unless writing it failed with err.
func (t *tableWriter) finish(err error) error {
	if closed := t.Close(); err != nil || closed != nil {
		_ = t.shelf.fs.Remove(t.path) // a full disk wants the room back
		return cmp.Or(err, closed)
	}
	return t.shelf.db.Ingest(context.Background(), []string{t.path})
}
