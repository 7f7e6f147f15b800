package state

import (
	"context"

	"tally/internal/budget"
	"tally/internal/codec"
	"tally/internal/exec"
	"tally/internal/segment"
)

// A job's summary answers the default ranking without a scan. Transactions revise it, or drop it after a large change.
// The next read that needs it then makes it anew.

// A difference is the segments that totals have gained and lost.
type difference struct{ gained, lost []*handle }

func (d *difference) size() (size int64) {
	for _, list := range [][]*handle{d.gained, d.lost} {
		for _, h := range list {
			size += h.Size
		}
	}
	return size
}

// loadSummary is called with the job's queue locked.
func (s *Store) loadSummary(j *jobState) error {
	plan, err := j.plan()
	if j.isSummaryLoaded || err != nil {
		return nil //nolint:nilerr // a job that does not compile has none
	}
	var stored codec.StoredSummary
	found, err := get(s.db, key(summaryKey, j.ID), &stored)
	if found && err == nil {
		best := make([]segment.Record, len(stored.Best))
		for i, record := range stored.Best {
			best[i] = segment.Record{Key: record.Key, Count: record.Count, State: record.State}
		}
		j.summary, err = exec.NewSummary(plan, segment.Census{Keys: stored.Keys, Sum: stored.Sum}, best)
	}
	j.isSummaryLoaded = err == nil
	return err
}

func (j *jobChange) setSummary(summary *exec.Summary) {
	j.summary = summary
	j.isSummaryLoaded = true
	if summary == nil {
		j.batch.remove(key(summaryKey, j.ID))
		return
	}
	stored := codec.StoredSummary{Keys: summary.Keys, Sum: summary.Sum, Best: make([]codec.Record, len(summary.Best))}
	for i, record := range summary.Best {
		stored.Best[i] = codec.Record{Key: record.Key, Count: record.Count, State: record.State}
	}
	j.put(key(summaryKey, j.ID), &stored)
}

// revise brings the summary up to date with the transaction.
func (j *jobChange) revise() error {
	if len(j.gained)+len(j.lost) == 0 {
		return nil
	}
	if j.missed != nil {
		j.missed.gained = append(j.missed.gained, j.gained...)
		j.missed.lost = append(j.missed.lost, j.lost...)
		if j.missed.size() > largeSegment {
			j.missed = nil
		}
	}
	if err := j.store.loadSummary(j.jobState); err != nil {
		return err
	}
	return j.reviseFrom(j.summary, j.difference)
}

// reviseFrom sets the summary, given the one from before a difference.
func (j *jobChange) reviseFrom(summary *exec.Summary, d difference) error {
	plan, err := j.plan()
	if summary == nil || err != nil {
		j.setSummary(nil)
		return nil //nolint:nilerr // reads report it
	}
	if len(d.gained)+len(d.lost) == 0 {
		j.setSummary(summary)
		return nil
	}
	var now []*handle
	for _, ref := range segmentsOf(j.Totals) {
		now = append(now, j.handleOf(ref))
	}
	var opened [3][]*segment.Segment
	for i, handles := range [][]*handle{now, d.gained, d.lost} {
		if opened[i], err = openAll(handles); err != nil {
			return err
		}
	}
	// A revision is small, and must not wait for the memory of reads.
	totals := exec.Totals{Plan: plan, Segments: opened[0], Horizon: j.Horizon, Summary: summary, Memory: budget.Unbounded()}
	summary, err = totals.Revise(context.Background(), opened[1], opened[2])
	j.setSummary(summary)
	return err
}

// summarize makes the job's summary, and moves the version to the moment that the summary is of. One read scans,
// with no lock, while the others wait for its result. Changes that come during the scan are applied to it afterwards.
func (s *Store) summarize(ctx context.Context, q *queue, v *version) error {
	j := v.job
	if err := j.summarizing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer j.summarizing.Release(1)
	err := s.lock(q, func() error {
		if q.jobs[j.ID] != j { // dropped since
			return nil
		}
		if j.summary == nil {
			j.missed = &difference{}
		}
		return v.moveTo(s, q, j)
	})
	if err != nil || v.summary != nil {
		return err
	}
	totals, failed := v.totals(s.options.Budget)
	if failed == nil {
		v.summary, failed = totals.Summarize(ctx)
	}
	return s.lock(q, func() error {
		missed := j.missed
		j.missed = nil
		if failed != nil || missed == nil || q.jobs[j.ID] != j {
			return failed
		}
		return s.transact(q, func(t *transaction) error { return t.change(j).reviseFrom(v.summary, *missed) })
	})
}
