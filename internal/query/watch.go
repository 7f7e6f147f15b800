package query

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/job"
	"tally/internal/measure"
	"tally/internal/rank"
)

// Watch calls refresh at once and whenever a job's answers may have changed,
// until ctx ends or refresh fails. Changes that come during a call make one more call.
func (c *Client) Watch(ctx context.Context, r Request, refresh func() error) error {
	const safety = 10 * time.Second // a notice can be lost between servers
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changes, err := c.bus.Changes.Watch(ctx, r.Job)
	if err != nil {
		return err
	}
	for timer := time.NewTimer(safety); ; {
		next := c.Now().Add(safety)
		c.mu.Lock()
		// A relative window moves on with the clock, whether or not a line comes.
		if j := c.jobs[r.Job]; r.Since+r.Until != "" && (j == nil || j.slides(r, c.Now(), next)) {
			next = c.Now().Truncate(time.Second).Add(time.Second)
		}
		c.mu.Unlock()
		if err := refresh(); err != nil {
			return err
		}
		timer.Reset(next.Sub(c.Now()))
		select {
		case <-changes:
		case <-timer.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// slides reports whether the request's window differs between two times.
func (j *knownJob) slides(r Request, now, later time.Time) bool {
	before, _ := j.window(r, now)
	after, _ := j.window(r, later)
	return before != nil && after != nil && before.Window != after.Window
}

// WatchTotals shows an answer at once, and again whenever it changes. A job that does not exist yet has an empty one.
func (c *Client) WatchTotals(ctx context.Context, ask Asker, r Request, show func(totals *Totals, rowsChanged bool) error) error {
	var shown *Totals
	return c.Watch(ctx, r, func() error {
		totals, err := ask(c, ctx, r)
		if unknown := (*job.UnknownError)(nil); errors.As(err, &unknown) {
			totals = Nothing(r.Job)
			err = nil
			if shown == nil {
				c.bus.Logger().Warn().Msgf("waiting, since %v", unknown)
			}
		}
		if err != nil {
			return err
		}
		changed := !totals.HasRowsOf(shown)
		shown = totals
		return show(totals, changed)
	})
}

// Nothing returns the answer for a job that has no data yet.
func Nothing(name string) *Totals {
	definition, _ := job.Builtin(name)
	definition.Name = name
	plan, _ := definition.Compile() // the name was checked
	return &Totals{Plan: plan, Complete: true, Columns: plan.MeasureNames(), By: rank.ByCount, Per: -1}
}

// HasRowsOf reports whether an earlier answer, which may be nil, had the same rows and was as complete.
func (t *Totals) HasRowsOf(earlier *Totals) bool {
	return earlier != nil && t.Complete == earlier.Complete && slices.EqualFunc(t.Times, earlier.Times, time.Time.Equal) &&
		slices.EqualFunc(t.Rows, earlier.Rows, func(a, b *rank.Row) bool {
			return a.Count == b.Count && a.Step == b.Step && bytes.Equal(a.Key, b.Key) && slices.EqualFunc(a.Values, b.Values, measure.Value.Equal)
		})
}

// Wait returns once no ingest is replaying into the job and the queue holds
// nothing that was sent before. A replay that was left unfinished is not waited for.
func (c *Client) Wait(ctx context.Context, name string) error {
	// An ingest that is starting or reconnecting does not answer, so an incomplete job is given a moment.
	const grace = time.Second
	for heard := time.Now(); ; {
		ingests, err := c.bus.Workers.List(ctx, bus.IngestRole)
		if err != nil || slices.ContainsFunc(ingests, func(w codec.Worker) bool { return slices.Contains(w.Jobs, name) }) {
			heard = time.Now()
		} else if isComplete, err := c.awaitQueue(ctx, name); isComplete || err != nil || time.Since(heard) > grace {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (c *Client) awaitQueue(ctx context.Context, name string) (isComplete bool, err error) {
	if err := c.bus.Queue.AwaitAll(ctx); err != nil {
		return false, err
	}
	answer, err := gather.Ledger(ctx, c.bus, codec.Read{Kind: codec.ReadJobs, Job: name})
	return err == nil && len(answer.Jobs) > 0 && answer.Jobs[0].Unfinished == 0, err
}
