package state

import (
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"tally/internal/codec"
)

// Flush makes all that was applied durable.
func (s *Store) Flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.flush(false)
}

// IsFlushed reports whether all that was applied is durable.
func (s *Store) IsFlushed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.moved
}

// flush makes all that was applied durable. A summary that would take a scan of
// the whole job is put off, unless someone is about to read.
func (s *Store) flush(forReading bool) error {
	if s.err == nil {
		if err := s.write(forReading); err != nil {
			s.err = fmt.Errorf("storing totals: %w", err)
			s.options.Fail(s.err)
		}
	}
	return s.err
}

func (s *Store) write(forReading bool) error {
	var dirty []*jobState
	for _, j := range s.jobs {
		if j.dirty || forReading && j.summary == nil {
			if err := (&folder{shelf: &s.shelf, jobState: j}).fold(forReading); err != nil {
				return err
			}
			dirty = append(dirty, j)
		}
	}
	if !s.moved && len(dirty) == 0 {
		return nil
	}
	if err := s.shelf.save(s.batch); err != nil {
		return err
	}
	changed := s.dropped
	for _, j := range dirty {
		if j.dirty {
			changed = append(changed, j.Name)
		}
		j.save(s.batch)
	}
	if err := s.sweepPushes(); err != nil {
		return err
	}
	large := s.shelf.discard(s.batch)
	s.head.NextRun = s.shelf.next
	_ = s.batch.Set(key(headKey), codec.Encode(&s.head), nil)
	if err := s.batch.Commit(pebble.Sync); err != nil {
		return err
	}
	_, s.hasWritten = s.batch.Close(), true
	s.batch, s.moved, s.pendingBytes, s.dropped = s.shelf.db.NewBatch(), false, 0, nil
	clear(s.pushes)
	for _, name := range changed {
		s.options.Changed(name)
	}
	return s.shelf.excise(large)
}

func (j *jobState) save(batch *pebble.Batch) {
	var value []byte
	for _, source := range j.touched {
		if source.touched = false; j.sources[source.ID] == source {
			value = codec.Append(value[:0], &codec.StoredSource{Job: j.ID, Source: source.Source, Runs: source.share.ids()})
			_ = batch.Set(key(sourceKey, uint64(j.ID), uint64(source.ID)), value, nil)
		}
	}
	stored := codec.StoredJob{Job: j.Job, Runs: j.totals.ids()}
	if j.summary != nil {
		stored.Summarized, stored.Census, stored.Best = true, j.summary.Census, records(j.summary.best)
	}
	_ = batch.Set(key(jobKey, uint64(j.ID)), codec.Append(value[:0], &stored), nil)
	j.dirty, j.touched, j.refold, j.retail, j.expired = false, nil, false, false, false
}
