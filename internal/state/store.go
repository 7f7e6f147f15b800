// Package state is one partition's totals and ledger, in Pebble.
//
// Apply only queues the log's changes. A transaction later takes a queue's changes, and makes their counts and their
// ledger entries durable in one synced batch. Totals are immutable segments, whose blocks may be written ahead of that
// batch: a segment counts only once a batch names it. A read pins a job's present segments, and scans them with no
// lock, while transactions and the compactor go on. Only jobs are held in memory; sources are looked up.
//
// Each record is kept twice: in the job's totals, and in the share of the source that it came from. That is how
// a source can be forgotten exactly. Totals and shares are stacks, which are two lists of segments: the settled
// records, and the tail, which is a last record that may be unfinished and is replaced if its source grows.
// The lists hold references to segments (codec.Segment), so a segment that is in several is stored once.
package state

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"tally/internal/budget"
	"tally/internal/codec"
	"tally/internal/ledger"
)

// Options configure a Store.
type Options struct {
	// FS is the file system; nil is the real one.
	FS vfs.FS
	// Memory is the bytes that the store may use for queued changes and for merging.
	Memory int
	// Budget is where reads and merges get their memory. Nil does not bound them.
	Budget *budget.Budget
	// KeepsCursor says that the log outlasts the process, so that the store must be exactly at one position of it.
	// Otherwise each job becomes durable on its own, and a read never waits for another job's writes.
	KeepsCursor bool
	// Changed is told each job whose changes have become durable.
	Changed func(job string)
	// Fail is told of a fault that ends the store, such as a full disk. Calls that are under way may then never end.
	Fail func(error)
}

// A Store is one partition. It is safe for concurrent use, but only one goroutine applies the log.
type Store struct {
	options Options
	db      *pebble.DB
	blocks  blockStore
	holds   holds

	mu            sync.Mutex
	err           error // once set, memory and disk may differ, and nothing more is done
	head          codec.Head
	fragments     codec.Joiner
	queues        map[string]*queue // by the name of their jobs
	jobNames      map[ledger.ID]string
	queuedBytes   int
	largestCommit int  // in bytes, since the queues were last empty
	hasWritten    bool // whether Pebble's log holds something

	working       sync.WaitGroup // all who use Pebble
	wakeCompactor chan struct{}
	stopCompactor context.CancelFunc
	healthy       context.Context // ends when the store fails, with the cause
}

var errClosed = errors.New("the store is closed")

// Open opens the store in dir, or makes it.
func Open(dir string, options Options) (s *Store, err error) {
	options.FS = cmp.Or(options.FS, vfs.Default)
	options.Budget = cmp.Or(options.Budget, budget.Unbounded())
	healthy, markFailed := context.WithCancelCause(context.Background())
	report := options.Fail
	options.Fail = func(err error) {
		err = markDamage(err)
		markFailed(err)
		report(err)
	}
	settings := PebbleOptions(options)
	db, err := pebble.Open(dir, settings)
	if err != nil {
		if !errors.As(err, new(syscall.Errno)) { // such as a table that is cut short, for which Pebble has no mark
			err = codec.Mark(err, codec.ErrDamaged)
		}
		return nil, fmt.Errorf("opening the store in %s: %w", dir, markDamage(err))
	}
	s = &Store{
		options: options, db: db, healthy: healthy, wakeCompactor: make(chan struct{}, 1),
		blocks:    blockStore{db: db, fs: options.FS, dir: dir, tables: settings.MakeWriterOptions(0, db.TableFormat())},
		holds:     holds{byID: map[ledger.ID]*hold{}},
		fragments: codec.Joiner{}, queues: map[string]*queue{}, jobNames: map[ledger.ID]string{},
	}
	if err := s.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("reading the store in %s: %w", dir, markDamage(err)), db.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.stopCompactor = cancel
	s.working.Go(func() { s.runCompactor(ctx) })
	return s, nil
}

// load reads the head and the jobs, and deletes what a crash left.
func (s *Store) load() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := get(s.db, []byte{headKey}, &s.head); err != nil {
		return err
	}
	err := each(s.db, []byte{jobKey}, func(_ []byte, stored *codec.StoredJob) error {
		s.jobNames[stored.ID] = stored.Name
		s.queueFor(stored.Name).jobs[stored.ID] = s.newJob(*stored)
		return nil
	})
	if err != nil {
		return err
	}
	err = each(s.db, []byte{fragmentKey}, func(_ []byte, entry *codec.Entry) error {
		s.fragments[entry.Fragment.Commit] = append(s.fragments[entry.Fragment.Commit], entry)
		q := s.queueFor("")
		q.fragments = append(q.fragments, entry)
		return nil
	})
	if err != nil {
		return err
	}
	err = each(s.db, []byte{garbageKey}, func(k []byte, list *codec.Garbage) error {
		s.hasWritten = true
		return s.blocks.delete(garbage{key: bytes.Clone(k), Garbage: *list})
	})
	return cmp.Or(err, s.blocks.removeUnfinishedTables())
}

// enter keeps the store open until working.Done is called.
func (s *Store) enter() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.working.Add(1)
	}
	return s.err
}

// fail ends the store, and returns why it has ended.
func (s *Store) fail(err error) error {
	err = fmt.Errorf("storing totals: %w", markDamage(err))
	s.mu.Lock()
	s.err = cmp.Or(s.err, err)
	s.mu.Unlock()
	s.options.Fail(err)
	return err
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

// Close waits for the reads under way, abandons any compaction, and closes the store. What was not flushed is lost.
func (s *Store) Close() error {
	s.mu.Lock()
	s.err = errClosed
	s.mu.Unlock()
	s.stopCompactor()
	s.working.Wait()
	s.holds.release(0)
	s.mu.Lock()
	s.addQueued(-s.queuedBytes)
	s.mu.Unlock()
	// Damage to the end of Pebble's log passes for a crash, and drops it in silence. Damage to a table is an error.
	if s.hasWritten {
		flushed, err := s.db.AsyncFlush()
		if err != nil {
			return err
		}
		select {
		case <-flushed:
		case <-s.healthy.Done(): // the log has it all, and closing might never end
			return context.Cause(s.healthy)
		}
	}
	return s.db.Close()
}
