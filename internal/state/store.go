// Package state is one partition's totals and ledger, in Pebble.
//
// Counts, ledger and log cursor change together, in one synced batch. Totals are
// immutable sorted runs, whose pages may be written ahead of that batch: a run
// counts only once the batch names it, and any other is deleted at the next open.
package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"tally/internal/codec"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/run"
)

// The first byte of a Pebble key. Large runs sort last, so that the tables of
// everyday writes never span them and compactions leave them alone.
const (
	headKey       = 'h'
	jobKey        = 'j'
	pushKey       = 'k'
	pushExpiryKey = 'l'
	pageKey       = 'p'
	runKey        = 'r'
	sourceKey     = 's'
	alonePageKey  = 'z'
)

func key(kind byte, ids ...uint64) []byte {
	k := append(make([]byte, 0, 24), kind)
	for _, id := range ids {
		k = binary.BigEndian.AppendUint64(k, id)
	}
	return k
}

// Options configure a Store.
type Options struct {
	// FS is the file system; nil is the real one.
	FS vfs.FS
	// Memory is the bytes that the store may use, and RankingMemory those that one ranking may. Zero does not bound the latter.
	Memory, RankingMemory int
	// Changed is told each job whose changes have become durable.
	Changed func(job string)
	// Fail is told of a fault that Pebble cannot return, such as a full disk.
	// Calls that are under way may then never end.
	Fail func(error)
}

// A Store is one partition. It is safe for concurrent use.
type Store struct {
	options Options

	mu    sync.Mutex
	err   error // once set, memory and disk may differ, and nothing more is done
	shelf shelf
	head  codec.Head
	jobs  map[ledger.ID]*jobState

	// What was applied and is not yet durable.
	batch        *pebble.Batch
	moved        bool
	pendingBytes int
	dropped      []string
	pushes       map[string]codec.Push
	sweptUntil   int64

	readers sync.WaitGroup
	// hasWritten says that Pebble's log holds something. Failed is closed when Pebble gives up.
	hasWritten bool
	failed     chan struct{}
}

var errClosed = errors.New("the store is closed")

// Open opens the store in dir, or makes it.
func Open(dir string, options Options) (*Store, error) {
	if options.FS == nil {
		options.FS = vfs.Default
	}
	failed, report := make(chan struct{}), options.Fail
	markFailed := sync.OnceFunc(func() { close(failed) })
	options.Fail = func(err error) { markFailed(); report(err) }
	settings := pebbleOptions(options)
	db, err := pebble.Open(dir, settings)
	if err != nil {
		return nil, fmt.Errorf("opening the store in %s: %w", dir, err)
	}
	s := &Store{options: options, failed: failed, batch: db.NewBatch(), jobs: map[ledger.ID]*jobState{}, pushes: map[string]codec.Push{}}
	s.shelf = shelf{db: db, fs: options.FS, dir: dir, tables: settings.MakeWriterOptions(0, db.TableFormat())}
	if err := s.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("reading the store in %s: %w", dir, err), db.Close())
	}
	return s, nil
}

// each decodes every value of one kind.
func each[T any, V interface {
	*T
	codec.Value
}](db *pebble.DB, kind byte, use func(V) error) error {
	iterator, err := db.NewIter(&pebble.IterOptions{LowerBound: key(kind), UpperBound: key(kind + 1)})
	if err != nil {
		return err
	}
	for ok := iterator.First(); ok && err == nil; ok = iterator.Next() {
		value := V(new(T))
		if err = codec.Decode(append([]byte(nil), iterator.Value()...), value); err == nil {
			err = use(value)
		}
	}
	return errors.Join(err, iterator.Close())
}

func (s *Store) load() error {
	db, runs := s.shelf.db, map[uint64]*storedRun{}
	if err := each(db, headKey, func(h *codec.Head) error { s.head, s.shelf.next = *h, h.NextRun; return nil }); err != nil {
		return err
	}
	if err := each(db, runKey, func(r *codec.StoredRun) error { runs[r.ID] = s.shelf.open(*r); return nil }); err != nil {
		return err
	}
	err := each(db, jobKey, func(stored *codec.StoredJob) (err error) {
		j := &jobState{Job: stored.Job, sources: map[ledger.ID]*sourceState{}}
		if j.plan, err = job.CompileJSON(j.Definition); err != nil {
			return err
		}
		s.jobs[j.ID] = j
		return errors.Join(j.totals.load(stored.Runs, runs), j.loadSummary(stored))
	})
	if err != nil {
		return err
	}
	err = each(db, sourceKey, func(stored *codec.StoredSource) error {
		j, source := s.jobs[stored.Job], &sourceState{Source: stored.Source}
		if j == nil {
			return fmt.Errorf("source %s has no job: %w", stored.ID, run.ErrCorrupt)
		}
		j.sources[source.ID] = source
		j.account(source, 1)
		return source.share.load(stored.Runs, runs)
	})
	if err != nil {
		return err
	}
	return s.shelf.dropOrphans(runs)
}

// Head returns how far the store has applied the log.
func (s *Store) Head() codec.Head {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.head
}

// Rebase says that the log goes on after another position, as a new one does.
func (s *Store) Rebase(at codec.Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.head.Cursor = at
}

// Close waits for reads under way, and closes the store. What was not flushed is lost.
func (s *Store) Close() error {
	s.mu.Lock()
	s.err = errClosed
	s.mu.Unlock()
	s.readers.Wait()
	// Damage to the end of Pebble's log passes for a crash, and drops it in silence. Damage to a table is an error.
	if s.hasWritten {
		flushed, err := s.shelf.db.AsyncFlush()
		if err != nil {
			return err
		}
		select {
		case <-flushed:
		case <-s.failed: // the log has it all, and closing might never end
			return errors.New("the store failed while it was closing")
		}
	}
	return s.shelf.db.Close()
}
