package query

import (
	"context"
	"errors"
	"time"

	"tally/internal/job"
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
