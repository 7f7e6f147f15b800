package query

import (
	"context"
	"strings"
	"time"

	"tally/internal/codec"
	"tally/internal/job"
	"tally/internal/run"
	"tally/internal/stamp"
)

// A Window is the period that an answer covers: the whole buckets that the question touches.
type Window struct {
	run.Window
	// Since is inclusive and Until exclusive. Each is zero where the window is open.
	Since, Until time.Time
	// IsCut says that the question reached back to buckets that have expired.
	IsCut bool
}

func (j *knownJob) newWindow(from, to int64) *Window {
	kept := max(from, j.Horizon)
	w := &Window{Window: run.Window{From: kept, To: max(kept, to)}, IsCut: from < kept}
	if w.From > run.FirstBucket {
		w.Since = j.plan.Calendar.Start(w.From)
	}
	if w.To < run.EndBucket {
		w.Until = j.plan.Calendar.Start(w.To)
	}
	return w
}

func (w *Window) edges() []int64 {
	if w == nil {
		return nil
	}
	return []int64{w.From, w.To}
}

// parseTime reads a date, or a length of time before now.
func (j *knownJob) parseTime(flag, text string, now time.Time) (at time.Time, isRelative bool, err error) {
	if text == "now" {
		return now, true, nil
	}
	if ago, err := job.ParseDuration(text); err == nil {
		return now.Add(-ago), true, nil
	}
	if at, err = stamp.ParseInstant(text, j.plan.Calendar.Zone); err != nil {
		return at, false, job.Mistakef("%s %q is not a time such as 10m, 2h, 7d, 2026-03-01 or 2026-03-01T10:00:00Z", flag, text)
	}
	return at, false, nil
}

// window returns the request's window, or nil for all time. "The last ten
// minutes" ends now, so that a stamp from the future does not stay in it.
func (j *knownJob) window(r Request, now time.Time) (*Window, error) {
	if r.Since == "" && r.Until == "" {
		return nil, nil
	}
	calendar, from, to := j.plan.Calendar, int64(run.FirstBucket), int64(run.EndBucket)
	var since time.Time
	if r.Since != "" {
		at, isRelative, err := j.parseTime("--since", r.Since, now)
		if err != nil {
			return nil, err
		}
		if since, from = at, calendar.Bucket(at.Unix()); isRelative {
			to = calendar.Bucket(now.Unix()) + 1
		}
	}
	if r.Until != "" {
		until, _, err := j.parseTime("--until", r.Until, now)
		if err != nil {
			return nil, err
		}
		if r.Since != "" && until.Before(since) {
			return nil, job.Mistakef("--until %s is before --since %s", r.Until, r.Since)
		}
		if to = calendar.Bucket(until.Add(-time.Nanosecond).Unix()) + 1; until.Equal(since) {
			to = from
		}
	}
	return j.newWindow(from, to), nil
}

// Limits of a series.
const (
	MaxSteps  = 10_000
	maxPoints = 200_000
)

// Series returns some keys' totals, or all keys' together, step by step.
func (c *Client) Series(ctx context.Context, r Request) (totals *Totals, err error) {
	err = c.about(ctx, r.Job, func(j *knownJob) error {
		window, err := c.closedWindow(ctx, j, r)
		if err != nil {
			return err
		}
		times, edges, err := j.steps(window, r.Step)
		if err != nil {
			return err
		}
		if len(times)*len(r.Keys) > maxPoints {
			return job.Mistakef("a series has at most %d points: ask for fewer keys or a longer --step", maxPoints)
		}
		totals, err = c.lookUp(ctx, j, codec.Read{Kind: codec.ReadSeries, Edges: edges}, r.Keys, window, len(times))
		if err == nil {
			totals.Times, totals.Keys = times, int64(len(r.Keys))
		}
		return err
	})
	return totals, err
}

// closedWindow is the request's window, with the job's first and last bucket where that is open.
func (c *Client) closedWindow(ctx context.Context, j *knownJob, r Request) (*Window, error) {
	asked, err := j.window(r, c.Now())
	if err != nil || asked != nil && r.Since != "" && !asked.Until.IsZero() {
		return asked, err
	}
	_, answers, err := c.read(ctx, j, codec.Read{Kind: codec.ReadExtent}, nil)
	if err != nil {
		return nil, err
	}
	extent := run.Window{From: run.EndBucket, To: run.FirstBucket}
	for _, answer := range answers {
		if answer.Extent != (run.Window{}) {
			extent = run.Window{From: min(extent.From, answer.Extent.From), To: max(extent.To, answer.Extent.To)}
		}
	}
	if now := j.plan.Calendar.Bucket(c.Now().Unix()); extent.From > extent.To {
		extent = run.Window{From: now, To: now}
	}
	if r.Since != "" {
		extent.From = asked.From
	} else if r.Until != "" {
		extent = run.Window{From: min(extent.From, asked.To), To: asked.To}
	}
	closed := j.newWindow(extent.From, extent.To)
	closed.IsCut = asked != nil && asked.IsCut
	return closed, nil
}

// steps cuts a window where a calendar of longer buckets would, so that days start at midnight.
func (j *knownJob) steps(w *Window, step string) (times []time.Time, edges []int64, err error) {
	buckets := j.plan.Calendar
	if step == "" {
		step = j.stepFor(w)
	}
	steps, err := job.NewCalendar(step, j.plan.Timezone)
	if err != nil {
		return nil, nil, job.Mistakef("%s", strings.Replace(err.Error(), "--bucket", "--step", 1))
	}
	if steps.Seconds%buckets.Seconds != 0 {
		return nil, nil, job.Mistakef("--step %s must be a whole number of the job's buckets, which are %s long", step, j.plan.Bucket)
	}
	if w.From == w.To {
		return []time.Time{}, []int64{w.From, w.From}, nil
	}
	first, last := steps.Bucket(w.Since.Unix()), steps.Bucket(w.Until.Unix()-1)
	if last-first >= MaxSteps {
		return nil, nil, job.Mistakef("from %s to %s there are %d steps of %s, and a series has at most %d: give a longer --step, or --since and --until",
			w.Since.Format(time.DateOnly), w.Until.Format(time.DateOnly), last-first+1, step, MaxSteps)
	}
	for i := first; i <= last; i++ {
		start := steps.Start(i)
		times, edges = append(times, start), append(edges, max(w.From, buckets.Bucket(start.Unix())))
	}
	return times, append(edges, w.To), nil
}

// stepFor picks a step that gives a window a line's worth of points.
func (j *knownJob) stepFor(w *Window) (step string) {
	const points = 100
	for _, step = range []string{j.plan.Bucket, "5s", "15s", "1m", "5m", "15m", "1h", "6h", "1d", "7d", "28d", "364d"} {
		length, _ := job.ParseDuration(step)
		if seconds := int64(length / time.Second); seconds%j.plan.Calendar.Seconds == 0 && (w.To-w.From)*j.plan.Calendar.Seconds <= points*seconds {
			return step
		}
	}
	if 364*24*3600%j.plan.Calendar.Seconds != 0 {
		return j.plan.Bucket
	}
	return step
}
