package state

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/cockroachdb/pebble/v2"

	"tally/internal/codec"
)

// A Snapshot is the whole store at one position of the log.
type Snapshot struct {
	At codec.Position
	// Write writes the snapshot, and Close lets go of it.
	Write func(io.Writer) error
	Close func()
}

// Snapshot flushes a store that keeps its cursor, and holds what it has then, while it goes on changing.
func (s *Store) Snapshot() (*Snapshot, error) {
	s.mu.Lock()
	q := s.queueFor("")
	s.mu.Unlock()
	var head codec.Head
	var iterator *pebble.Iterator // it keeps the tables that it started with, even if they are excised
	err := s.whenDurable(q, func() (err error) {
		if _, err = get(s.db, []byte{headKey}, &head); err == nil {
			iterator, err = s.db.NewIter(nil)
		}
		if err == nil {
			s.working.Add(1)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	write := func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, 256<<10)
		var entry []byte
		for ok := iterator.First(); ok; ok = iterator.Next() {
			entry = codec.Append(entry[:0], &codec.Pair{Key: iterator.Key(), Value: iterator.Value()})
			if err := codec.WriteFrame(buffered, entry); err != nil {
				return err
			}
		}
		return errors.Join(iterator.Error(), buffered.Flush())
	}
	return &Snapshot{head.Cursor, write, func() { _ = iterator.Close(); s.working.Done() }}, nil
}

// Restore fills an empty store that keeps its cursor with a snapshot, all of it or none.
func (s *Store) Restore(snapshot io.Reader) error {
	table, err := s.blocks.newTable()
	if err != nil {
		return err
	}
	frames := bufio.NewReaderSize(snapshot, 256<<10)
	for err == nil {
		var frame []byte
		var entry codec.Pair
		if frame, err = codec.ReadFrame(frames); err == nil {
			err = codec.Decode(frame, &entry)
		}
		if err == nil {
			err = table.Set(entry.Key, entry.Value)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	if err := table.finish(err); err != nil {
		return fmt.Errorf("restoring a snapshot: %w", err)
	}
	s.mu.Lock()
	q := s.queueFor("")
	s.mu.Unlock()
	return s.lock(q, s.load)
}
