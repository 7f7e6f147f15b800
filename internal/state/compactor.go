package state

import (
	"context"
	"errors"
	"syscall"
	"time"

	"tally/internal/codec"
	"tally/internal/segment"
)

func (s *Store) wake() {
	select {
	case s.wakeCompactor <- struct{}{}:
	default:
	}
}

// keepCompact is the compactor.
func (s *Store) keepCompact(ctx context.Context) {
	for later := time.After(quietTime); ; {
		select {
		case <-ctx.Done():
			return
		case <-later:
			later = nil
		case <-s.wakeCompactor:
			if later == nil {
				later = time.After(quietTime)
			}
		}
		isLoading, err := s.compactAll(ctx, quietTime)
		switch {
		case errors.Is(err, syscall.ENOSPC): // the totals are whole as they are
			select {
			case <-ctx.Done():
			case <-time.After(time.Minute):
			}
		case err != nil:
			if ctx.Err() == nil && !errors.Is(err, errClosed) {
				_ = s.fail(err)
			}
			return
		case isLoading && later == nil:
			later = time.After(quietTime)
		}
	}
}

// compactAll does the merges that are due, one at a time. It reports whether some job has not been quiet for long enough.
func (s *Store) compactAll(ctx context.Context, quiet time.Duration) (isLoading bool, err error) {
	for _, q := range s.allQueues() {
		for {
			var m *merge
			var j *jobState
			var unpin func()
			err := s.lock(q, func() (err error) {
				for _, j = range q.jobs {
					isQuiet := time.Since(j.lastGrowth) >= quiet
					isLoading = isLoading || !isQuiet
					planning := &jobChange{transaction: &transaction{store: s}, jobState: j}
					if m, err = planning.nextMerge(isQuiet); m != nil {
						unpin = s.pin(j)
					}
					if m != nil || err != nil {
						break
					}
				}
				return err
			})
			if err == nil && m != nil {
				err = s.finishMerge(ctx, q, j, m)
				unpin()
			}
			if err != nil {
				return false, err
			} else if m == nil {
				break
			}
		}
	}
	return isLoading, nil
}

// nextMerge plans the compactor's next merge in a job, if one is due.
func (j *jobChange) nextMerge(isQuiet bool) (*merge, error) {
	for id := range j.longShares {
		source, err := j.source(id)
		if err != nil {
			return nil, err
		}
		if source != nil {
			if m, err := j.nextMergeOf(source.Share.Settled, isQuiet); m != nil || err != nil {
				return m, err
			}
		}
		if isQuiet {
			delete(j.longShares, id)
		}
	}
	return j.nextMergeOf(j.Totals.Settled, isQuiet)
}

func (j *jobChange) nextMergeOf(list []codec.Segment, isQuiet bool) (*merge, error) {
	sorted := j.mergeable(list, nil)
	var due []codec.Segment
	if large := sorted[countSmall(sorted):]; isQuiet {
		due = tier(large, 1)
	} else if len(large) >= manySegments {
		due = tier(large, 4)
	}
	if due == nil {
		return nil, nil
	}
	plan, err := j.plan()
	if err != nil {
		return nil, nil //nolint:nilerr // reads report it
	}
	m, err := j.planMerge(segment.SchemaOf(plan), due, j.store.mergeMemory())
	if m != nil {
		j.merging = due[:len(m.inputs)]
	}
	return m, err
}

func (s *Store) finishMerge(ctx context.Context, q *queue, j *jobState, m *merge) error {
	failed := m.run(ctx, &s.blocks)
	return s.lock(q, func() error {
		j.merging = nil
		if failed != nil {
			return failed
		}
		if q.jobs[j.ID] != j { // it was dropped, and the output goes with its other blocks
			return nil
		}
		return s.transact(q, func(t *transaction) error { return t.change(j).install(m) })
	})
}
