package state

import (
	"context"
	"errors"
	"maps"
	"slices"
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

// runCompactor merges segments in the background, when a transaction wakes it or a job has been quiet, until ctx ends.
func (s *Store) runCompactor(ctx context.Context) {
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
		isWaiting, err := s.compactAll(ctx, quietTime)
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
		case isWaiting && later == nil:
			later = time.After(quietTime)
		}
	}
}

// compactAll does the merges that are due, one at a time. It reports whether some have to wait: for a job
// that has not been quiet for long enough, or for memory that mappers and reads have.
func (s *Store) compactAll(ctx context.Context, quiet time.Duration) (isWaiting bool, err error) {
	for _, q := range s.allQueues() {
		var jobs []*jobState
		err := s.lock(q, func() error {
			jobs = slices.Collect(maps.Values(q.jobs))
			return nil
		})
		for i := 0; i < len(jobs) && err == nil; {
			var hasMerged, waits bool
			hasMerged, waits, err = s.compactOnce(ctx, q, jobs[i], quiet)
			isWaiting = isWaiting || waits
			if !hasMerged {
				i++
			}
		}
		if err != nil {
			return false, err
		}
	}
	return isWaiting, nil
}

func (s *Store) compactOnce(ctx context.Context, q *queue, j *jobState, quiet time.Duration) (hasMerged, isWaiting bool, err error) {
	const slack = 2 // of slices that grow, over the bytes in use
	lease := s.options.Budget.Lease()
	defer lease.Release()
	var m *merge
	var unpin func()
	err = s.lock(q, func() (err error) {
		if q.jobs[j.ID] != j {
			return nil
		}
		// Wait while a read is making the summary. That scan needs all cores, and its command may end right after it.
		isWaiting = time.Since(j.lastGrowth) < quiet || j.missed != nil
		planning := &jobChange{transaction: &transaction{store: s}, jobState: j}
		if m, err = planning.nextMerge(!isWaiting); m == nil {
			return err
		}
		if !lease.TryGrow(slack * m.memory) {
			isWaiting = true
			return nil
		}
		for _, h := range m.inputs {
			j.merging = append(j.merging, h.Segment)
		}
		unpin = s.pin(j)
		return nil
	})
	if unpin == nil {
		return false, isWaiting, err
	}
	defer unpin()
	return true, isWaiting, s.finishMerge(ctx, q, j, m)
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
	return j.planMerge(segment.SchemaOf(plan), due, j.store.mergeMemory())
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
