package state

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"tally/internal/budget"
	"tally/internal/codec"
	"tally/internal/exec"
	"tally/internal/job"
	"tally/internal/ledger"
)

// A version is a job's totals at one moment. It never changes, and its segments stay until unpin is called.
type version struct {
	job     *jobState // for its identity alone
	at      codec.Head
	status  codec.Status
	plan    *job.Plan
	handles []*handle
	summary *exec.Summary
	unpin   func()
}

// moveTo makes v the job's present version. Its queue is locked.
func (v *version) moveTo(s *Store, q *queue, j *jobState) error {
	plan, err := j.plan()
	if err != nil {
		return err
	}
	v.unpin()
	*v = version{job: j, at: later(v.at, q.at), status: j.Status, plan: plan, handles: j.handles, summary: j.summary, unpin: s.pin(j)}
	return nil
}

// later returns the position that a read reports: the store's when the read arrived, or that of a later transaction.
func later(arrival, written codec.Head) codec.Head {
	if written.Cursor.Stream == arrival.Cursor.Stream && written.Cursor.Sequence > arrival.Cursor.Sequence {
		return written
	}
	return arrival
}

func (v *version) totals(memory *budget.Budget) (exec.Totals, error) {
	segments, err := openAll(v.handles)
	return exec.Totals{Plan: v.plan, Segments: segments, Horizon: v.status.Horizon, Summary: v.summary, Memory: memory}, err
}

func (v *version) answer() *codec.Answer {
	answer := &codec.Answer{At: v.at.Cursor, Chain: v.at.Chain}
	if v.job != nil {
		answer.Jobs = []codec.Status{v.status}
	}
	return answer
}

// Read makes the job's changes durable, and then answers. It passes to send the encoded
// answer, and then any further frames. A scan ends when ctx does.
func (s *Store) Read(ctx context.Context, read *codec.Read, send func([]byte) error) error {
	v := &version{at: s.Head(), unpin: func() {}}
	defer func() { v.unpin() }()
	s.mu.Lock()
	q := s.queues[s.queueName(read.Job)]
	s.mu.Unlock()
	switch {
	case read.Kind == codec.ReadHeldLedger || read.Kind == codec.ReadHeldShares:
		return markDamage(s.readHold(ctx, read, send))
	case read.Job == "":
		return s.listJobs(v, send)
	case q == nil:
		return send(codec.Encode(v.answer()))
	case read.Kind == codec.ReadJobs || read.Kind == codec.ReadSources:
		return markDamage(s.readLedger(q, v, read, send))
	}
	return markDamage(s.readTotals(ctx, q, v, read, send))
}

// find returns the job that a read asks about, or nil.
func (q *queue) find(read *codec.Read) *jobState {
	if read.Generation != 0 {
		return q.jobs[read.Generation]
	}
	return q.named(read.Job, false)
}

func (s *Store) listJobs(v *version, send func([]byte) error) error {
	var jobs []codec.Status
	for _, q := range s.allQueues() {
		err := s.whenDurable(q, func() error {
			v.at = later(v.at, q.at)
			for _, j := range q.jobs {
				if !j.IsStaged {
					jobs = append(jobs, j.Status)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	answer := v.answer()
	answer.Jobs = slices.SortedFunc(slices.Values(jobs), func(a, b codec.Status) int { return cmp.Compare(a.Name, b.Name) })
	return send(codec.Encode(answer))
}

func (s *Store) readLedger(q *queue, v *version, read *codec.Read, send func([]byte) error) (err error) {
	var snapshot *pebble.Snapshot
	var cached []ledger.Source
	var staged codec.Job
	err = s.whenDurable(q, func() error {
		switch j := q.find(read); {
		case j == nil:
			v.at = later(v.at, q.at)
		case read.Kind == codec.ReadJobs: // even of a job that does not compile, so that it can be dropped
			v.job = j
			v.status = j.Status
			v.at = later(v.at, q.at)
		default:
			if err := v.moveTo(s, q, j); err != nil {
				return err
			}
			if next := q.named(j.Name, true); next != nil && next != j && next.Origin == j.FirstGeneration() {
				staged = next.Job
			}
			cached = j.cachedSources(read)
			if cached == nil {
				snapshot = s.db.NewSnapshot()
			}
		}
		return nil
	})
	answer := v.answer()
	answer.Staged = staged
	answer.Sources = cached
	if snapshot != nil {
		err = errors.Join(findInLedger(snapshot, v, read, answer), snapshot.Close())
	}
	if err != nil {
		return err
	}
	for i := 0; i < len(answer.Sources) && read.IsBrief; i++ {
		answer.Sources[i].Description = ledger.Description{ID: answer.Sources[i].ID}
	}
	return send(codec.Encode(answer))
}

func findInLedger(from pebble.Reader, v *version, read *codec.Read, answer *codec.Answer) (err error) {
	for _, name := range read.Keys {
		if push, found, err := findPush(from, v.status.ID, string(name), v.at.Clock); err != nil {
			return err
		} else if found {
			answer.Pushes = append(answer.Pushes, push)
		}
	}
	if read.WithArrivals {
		if answer.Arrivals, err = findArrivals(from, v.status.ID); err != nil {
			return err
		}
	}
	answer.Sources, err = findSources(from, v.status.ID, read)
	return err
}

func (s *Store) readTotals(ctx context.Context, q *queue, v *version, read *codec.Read, send func([]byte) error) error {
	err := s.whenDurable(q, func() error {
		j := q.find(read)
		if j == nil {
			v.at = later(v.at, q.at)
			return nil
		}
		if err := s.loadSummary(j); err != nil {
			return err
		}
		return v.moveTo(s, q, j)
	})
	if err != nil {
		return err
	}
	if v.job == nil {
		return send(codec.Encode(v.answer()))
	}
	if v.summary == nil && exec.NeedsSummary(read) {
		if err := s.summarize(ctx, q, v); err != nil {
			return err
		}
	}
	totals, err := v.totals(s.options.Budget)
	if err != nil {
		return err
	}
	return totals.Answer(ctx, read, v.answer(), send)
}
