package query

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"tally/internal/decimal"
	"tally/internal/job"
	"tally/internal/measure"
	"tally/internal/rank"
	"tally/internal/run"
)

// Trending returns the keys whose counts changed most, up or down, against the period before the window.
func (c *Client) Trending(ctx context.Context, r Request) (totals *Totals, err error) {
	r.Since = cmp.Or(r.Since, "1h")
	err = c.about(ctx, r.Job, func(j *knownJob) error {
		if _, err := rank.Compile(j.plan, rank.Question{N: r.N}); err != nil {
			return job.AsMistake(err)
		}
		now := c.Now()
		window, err := j.window(r, now)
		if err != nil {
			return err
		}
		if window.Until.IsZero() {
			window = j.newWindow(window.From, j.plan.Calendar.Bucket(now.Unix())+1)
		}
		previous := j.before(window)
		if previous.IsCut || window.IsCut {
			return job.Mistakef("the period before %s has expired (--keep %s): ask for a shorter one", r.Since, j.plan.Keep)
		}
		trend := &trend{n: r.N}
		if totals, err = c.compare(ctx, j, window, previous, trend); err != nil {
			return err
		}
		totals.Columns, totals.By, totals.Previous, totals.Rows = []string{"previous", "change"}, 1, previous, trend.rows()
		return nil
	})
	return totals, err
}

// before returns the period of the same length that ends where a window starts. Whole days are the calendar's.
func (j *knownJob) before(w *Window) *Window {
	isMidnight := func(t time.Time) bool { return t.Hour()+t.Minute()+t.Second() == 0 }
	if isMidnight(w.Since) && isMidnight(w.Until) {
		days := (w.Until.Unix() - w.Since.Unix() + 12*3600) / (24 * 3600)
		return j.newWindow(j.plan.Calendar.Bucket(w.Since.AddDate(0, 0, -int(days)).Unix()), w.From)
	}
	return j.newWindow(2*w.From-w.To, w.From)
}

// compare joins two windows' keys as they stream by.
func (c *Client) compare(ctx context.Context, j *knownJob, window, previous *Window, t *trend) (totals *Totals, err error) {
	var failed error
	next, stop := iter.Pull(func(yield func(*run.Record) bool) {
		failed = c.scan(ctx, j, previous, func(*Totals) error { return nil }, func(record *run.Record) error {
			if !yield(record) {
				return context.Canceled
			}
			return nil
		})
	})
	defer stop()
	old, more := next()
	err = c.scan(ctx, j, window, func(first *Totals) error { totals = first; return nil }, func(record *run.Record) error {
		for ; more && bytes.Compare(old.Key, record.Key) < 0; old, more = next() {
			t.offer(old.Key, 0, old.Count)
		}
		if totals.Keys++; more && bytes.Equal(old.Key, record.Key) {
			t.offer(record.Key, record.Count, old.Count)
			old, more = next()
		} else {
			t.offer(record.Key, record.Count, 0)
		}
		return nil
	})
	for ; more && err == nil; old, more = next() {
		t.offer(old.Key, 0, old.Count)
	}
	return totals, cmp.Or(err, failed)
}

// A trend keeps the n largest changes of keys that come in order.
type trend struct {
	n       int
	changes []change
	least   int64 // a later key must change by more
}

type change struct {
	key             []byte
	count, previous int64
}

func (c change) size() int64 { return max(c.count-c.previous, c.previous-c.count) }

func (t *trend) offer(key []byte, count, previous int64) {
	if (change{nil, count, previous}).size() <= t.least {
		return
	}
	if t.changes = append(t.changes, change{bytes.Clone(key), count, previous}); len(t.changes) >= 2*t.n {
		t.trim()
		t.least = t.changes[t.n-1].size()
	}
}

func (t *trend) trim() {
	slices.SortStableFunc(t.changes, func(a, b change) int { return cmp.Compare(b.size(), a.size()) })
	t.changes = t.changes[:min(t.n, len(t.changes))]
}

func (t *trend) rows() (rows []*rank.Row) {
	t.trim()
	for _, c := range t.changes {
		values := []measure.Value{measure.Exact(decimal.Int(c.previous)), measure.Exact(decimal.Int(c.count - c.previous))}
		rows = append(rows, &rank.Row{Record: run.Record{Key: c.key, Count: c.count}, Values: values})
	}
	return rows
}
