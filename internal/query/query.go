// Package query turns users' questions into reads, and the partitions' replies
// into answers. The command line and the HTTP API both ask through it.
//
// A [Request] is checked against its job, which gives a plan (plan.go and columns.go). The plan's steps are
// divided between the partitions and the asker, which is the process that asked (keys.go). The asker runs its steps
// on a stream of rows, a batch at a time (batch.go, groups.go and rows.go). Each kind of answer then has a
// file: top.go, get.go, dump.go, series.go and trending.go.
package query

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"tally/internal/budget"
	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/job"
	"tally/internal/rank"
	"tally/internal/rollup"
)

// A Client asks questions. It is safe for concurrent use.
type Client struct {
	bus *bus.Bus
	// Now is the clock that relative times go by.
	Now func() time.Time
	// parallelScans bounds the questions that have several scans open.
	parallelScans *semaphore.Weighted
	// largestTable is the size at which groups are spilled whatever the budget, well before a table is full.
	largestTable int

	mu   sync.Mutex
	jobs map[string]*knownJob // as last seen; every answer confirms it
}

type knownJob struct {
	codec.Job
	plan *job.Plan
}

// New returns a client.
func New(b *bus.Bus) *Client {
	return &Client{bus: b, Now: time.Now, parallelScans: semaphore.NewWeighted(2), largestTable: 256 << 20, jobs: map[string]*knownJob{}}
}

// errStale is an answer about another job than the one that the question was made for.
var errStale = errors.New("the job has changed")

// withJob calls ask with a job's definition, and again if that turns out to be out of date.
func (c *Client) withJob(ctx context.Context, name string, ask func(*knownJob) error) error {
	for {
		c.mu.Lock()
		j, cached := c.jobs[name]
		c.mu.Unlock()
		if !cached {
			answer, err := gather.Job(ctx, c.bus, codec.Read{Kind: codec.ReadJobs, Job: name})
			if err != nil {
				return err
			}
			j = &knownJob{Job: answer.Jobs[0].Job}
			if j.plan, err = job.CompileJSON(j.Definition); err != nil {
				return err
			}
		}
		err := ask(j)
		c.mu.Lock()
		c.jobs[name] = j
		if err != nil {
			delete(c.jobs, name)
		}
		c.mu.Unlock()
		// A mistake found against a cached definition may be none under the present one, so it is tried again too.
		if !errors.Is(err, errStale) && (!cached || !errors.As(err, &job.Mistake{})) {
			return err
		}
	}
}

// A question holds the state of one plan while it is being answered.
type question struct {
	*plan
	client *Client
	known  *knownJob
	window *Window // nil for all time
	// totals is the answer, from the partitions' first reply on.
	totals *Totals

	// unmatched names the tables that have none of the keys.
	unmatched []string

	lease     *budget.Lease
	allocated int // bytes, in all allocations
	// held is the keys or groups, once the asker has read them all.
	held *groups
}

// release gives back the question's memory and files.
func (q *question) release() {
	q.lease.Release()
	if q.held != nil {
		q.held.spilled.close()
	}
}

// ask plans a request, and calls answer to fill in the question's totals.
func (c *Client) ask(ctx context.Context, r Request, answer func(*question) error) (totals *Totals, err error) {
	isSeries := false
	attempt := func(j *knownJob) (err error) {
		q := &question{client: c, known: j, lease: c.bus.Budget().Lease()}
		defer q.release()
		if q.plan, err = newPlan(j.plan, r, c.Now(), c.bus.Budget().Limit()); err != nil {
			return err
		}
		if q.window, err = j.window(r, q.now); err != nil {
			return err
		}
		if err := q.checkKeySteps(ctx); err != nil {
			return err
		}
		err = answer(q)
		isSeries = q.isSeries
		if err != nil {
			return err
		}
		totals = q.totals
		totals.Any = totals.Any || slices.ContainsFunc(totals.Rows, q.isAlertRow)
		return nil
	}
	err = c.withJob(ctx, r.Job, attempt)
	if errors.Is(err, rollup.ErrTooManyGroups) && !isSeries { // whole keys would take a scan for each step of a series
		r.groupsInAsker = true
		err = c.withJob(ctx, r.Job, attempt)
	}
	return totals, err
}

// isAlertRow reports whether a row counts for Totals.Any. Every row of a trend does, since a condition on its change has chosen it.
func (p *plan) isAlertRow(row *rank.Row) bool { return row.Count > 0 || len(p.having) > 0 }

// Check refuses a ranking that a job cannot give. A table may take some bytes of memory.
func Check(j *job.Plan, r Request, memory int) error {
	p, err := newPlan(j, r, time.Now(), memory)
	if err != nil {
		return err
	}
	if _, err := (&knownJob{plan: j}).window(r, p.now); err != nil {
		return err
	}
	return p.compileRows()
}

// An allocation is one user of a question's memory.
type allocation struct {
	question *question
	size     int
}

// resize waits until the allocation may have a size. It returns refusal if it never may.
func (a *allocation) resize(ctx context.Context, size int, refusal error) error {
	const unit = 64 << 10
	if size <= a.size {
		return nil
	}
	q := a.question
	q.allocated += size + unit - a.size
	a.size = size + unit
	err := q.lease.Grow(ctx, q.allocated)
	if errors.Is(err, budget.ErrExceeded) {
		return refusal
	}
	return err
}
