package state

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"tally/internal/codec"
	"tally/internal/run"
)

// bulkBytes is the size from which pages go to Pebble as a finished table,
// which is written once, and not through its log and memtable.
const bulkBytes = 2 << 20

// A storedRun is a run that the store has, or will have after the next flush.
type storedRun struct {
	codec.StoredRun
	run.Run
	pages [][]byte // until they are in Pebble
	// users counts the stacks and reads that hold the run. At zero it is deleted.
	users int
	named bool // whether Pebble has its description
}

func (r *storedRun) pageKey(page int) []byte {
	if r.Alone {
		return key(alonePageKey, r.ID, uint64(page))
	}
	return key(pageKey, r.ID, uint64(page))
}

func runsOf(stored ...[]*storedRun) (runs []*run.Run) {
	for _, r := range slices.Concat(stored...) {
		runs = append(runs, &r.Run)
	}
	return runs
}

func sizeOf(stored []*storedRun) (size int64) {
	for _, r := range stored {
		size += r.Size
	}
	return size
}

// A shelf keeps runs' pages in Pebble for as long as they are used.
type shelf struct {
	db     *pebble.DB
	fs     vfs.FS
	dir    string
	tables sstable.WriterOptions

	incoming atomic.Int64 // numbers the tables that are being written
	next     uint64
	fresh    []*storedRun // in use, and not yet named
	unused   []*storedRun
}

func (s *shelf) open(description codec.StoredRun) *storedRun {
	r := &storedRun{StoredRun: description, named: true}
	r.Run = run.Run{Index: description.Index, Page: s.reader(r)}
	return r
}

func (s *shelf) reader(r *storedRun) func(int, *[]byte) ([]byte, error) {
	return func(i int, buffer *[]byte) ([]byte, error) {
		page, closer, err := s.db.Get(r.pageKey(i))
		if err != nil {
			return nil, fmt.Errorf("reading stored totals: %w", err)
		}
		*buffer = append((*buffer)[:0], page...)
		return *buffer, closer.Close()
	}
}

func inMemory(pages [][]byte) *storedRun {
	r := &storedRun{Run: *run.FromPages(pages), pages: pages}
	r.Size = int64(run.Size(pages))
	return r
}

// write makes a run of the view's keys that keep picks, in memory if it is small. It returns nil for no keys.
func (s *shelf) write(view run.View, keep func([]byte) bool) (*storedRun, error) {
	var held [][]byte
	var table *tableWriter
	r := &storedRun{}
	err := view.Pages(keep, func(pages [][]byte) (err error) {
		r.Size += int64(run.Size(pages))
		if held = append(held, pages...); r.Size < bulkBytes {
			return nil
		}
		if table == nil {
			r.ID, r.Alone = s.newID(), true
			if table, err = s.newTable(); err != nil {
				return err
			}
		}
		err, held = s.addPages(r, held, table.Set), nil
		return err
	})
	switch {
	case table != nil:
		s.unused = append(s.unused, r) // unless someone takes it
		return r, table.finish(err)
	case err != nil || len(held) == 0:
		return nil, err
	}
	return inMemory(held), nil
}

func (s *shelf) newID() uint64 {
	s.next++
	return s.next - 1
}

// addPages stores a run's next pages, from where it reads them afterwards.
func (s *shelf) addPages(r *storedRun, pages [][]byte, set func(key, value []byte) error) error {
	for _, page := range pages {
		if err := set(r.pageKey(len(r.StoredRun.Index)), page); err != nil {
			return err
		}
		r.StoredRun.Index = append(r.StoredRun.Index, bytes.Clone(run.FirstKey(page)))
	}
	r.Run, r.pages = run.Run{Index: r.StoredRun.Index, Page: s.reader(r)}, nil
	return nil
}

// hold counts one more user of each run.
func (s *shelf) hold(runs []*storedRun) {
	for _, r := range runs {
		if r.users++; r.users == 1 && !r.named {
			s.fresh = append(s.fresh, r)
		}
	}
}

func (s *shelf) release(runs []*storedRun) {
	for _, r := range runs {
		if r.users--; r.users == 0 {
			s.unused = append(s.unused, r)
		}
	}
}

// replace makes a list hold other runs.
func (s *shelf) replace(list *[]*storedRun, with []*storedRun) {
	s.hold(with)
	s.release(*list)
	*list = with
}

// save stores the new runs that are in use, and names them in the batch.
func (s *shelf) save(batch *pebble.Batch) (err error) {
	if err := s.saveLarge(); err != nil {
		return err
	}
	var inMemory int
	for _, r := range s.fresh {
		if r.users > 0 {
			inMemory += run.Size(r.pages)
		}
	}
	set := func(key, value []byte) error { return batch.Set(key, value, nil) }
	setPage := set
	if inMemory >= bulkBytes {
		table, failed := s.newTable()
		if failed != nil {
			return failed
		}
		setPage = table.Set
		defer func() { err = table.finish(err) }()
	}
	for _, r := range s.fresh {
		if r.users == 0 || r.named {
			continue
		}
		if !r.Alone {
			r.ID = s.newID()
			err = s.addPages(r, r.pages, setPage)
		}
		if r.named = true; err == nil {
			err = set(key(runKey, r.ID), codec.Encode(&r.StoredRun))
		}
		if err != nil {
			return err
		}
	}
	s.fresh = nil
	return nil
}

// saveLarge gives each large new run that is still in memory a table of its own.
func (s *shelf) saveLarge() error {
	var writing errgroup.Group
	writing.SetLimit(runtime.GOMAXPROCS(0) + 1) // some wait for the disk
	for _, r := range s.fresh {
		if r.users > 0 && !r.Alone && r.Size >= bulkBytes {
			r.ID, r.Alone = s.newID(), true
			writing.Go(func() error {
				table, err := s.newTable()
				if err != nil {
					return err
				}
				return table.finish(s.addPages(r, r.pages, table.Set))
			})
		}
	}
	return writing.Wait()
}

// discard deletes the small unused runs in the batch. It returns the large
// ones, whose tables go at once and so only after the batch.
func (s *shelf) discard(batch *pebble.Batch) (large []*storedRun) {
	for _, r := range s.unused {
		switch {
		case r.users > 0 || r.Page == nil:
			continue
		case r.Alone:
			large = append(large, r)
			// The description outlives the pages, so that a crash leaves neither unaccounted for.
			_ = batch.Set(key(runKey, r.ID), codec.Encode(&codec.StoredRun{ID: r.ID, Alone: true}), nil)
		case r.named:
			for page := range r.Run.Index {
				_ = batch.Delete(r.pageKey(page), nil) // a batch that is not indexed never fails
			}
			_ = batch.Delete(key(runKey, r.ID), nil)
		}
		r.Page = nil
	}
	s.unused = nil
	return large
}

func (s *shelf) excise(large []*storedRun) error {
	for _, r := range large {
		span := pebble.KeyRange{Start: key(alonePageKey, r.ID), End: key(alonePageKey, r.ID+1)}
		if err := s.db.Excise(context.Background(), span); err != nil {
			return err
		}
		if err := s.db.Delete(key(runKey, r.ID), pebble.NoSync); err != nil {
			return err
		}
	}
	return nil
}

// dropOrphans deletes what a crash left: runs that nothing uses, and pages that no run names.
func (s *shelf) dropOrphans(named map[uint64]*storedRun) error {
	for _, r := range named {
		if r.users == 0 {
			s.unused = append(s.unused, r)
		}
	}
	for _, kind := range []byte{pageKey, alonePageKey} {
		span := pebble.KeyRange{Start: key(kind, s.next), End: key(kind + 1)}
		iterator, err := s.db.NewIter(&pebble.IterOptions{LowerBound: span.Start, UpperBound: span.End})
		if err != nil {
			return err
		}
		found := iterator.First()
		if err = iterator.Close(); err == nil && found {
			err = s.db.Excise(context.Background(), span)
		}
		if err != nil {
			return err
		}
	}
	names, err := s.fs.List(s.dir)
	for _, name := range names {
		if strings.HasPrefix(name, incomingPrefix) {
			err = cmp.Or(err, s.fs.Remove(s.fs.PathJoin(s.dir, name)))
		}
	}
	return err
}
