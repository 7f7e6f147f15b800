package query

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"iter"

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
		trend := trend{Selection: rank.Default(&job.Plan{}, r.N).NewSelection(c.Memory)}
		if totals, err = c.compare(ctx, j, window, previous, &trend); err != nil {
			return err
		}
		totals.Columns, totals.By, totals.Previous, totals.Rows = []string{"previous", "change"}, 1, previous, trend.rows()
		return nil
	})
	return totals, err
}

// before returns the period of the same length that ends where a window starts. Whole days are the calendar's.
func (j *knownJob) before(w *Window) *Window {
	days, _ := job.NewCalendar("1d", j.plan.Timezone) // the job's own zone
	// Where the clock skips midnight, a day starts later.
	if first, end := days.Bucket(w.Since.Unix()), days.Bucket(w.Until.Unix()); days.Start(first).Equal(w.Since) && days.Start(end).Equal(w.Until) {
		return j.newWindow(j.plan.Calendar.Bucket(days.Start(2*first-end).Unix()), w.From)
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
	// passGone takes the earlier period's keys that the window lacks, up to a key, or all of them if that is nil.
	passGone := func(key []byte) (err error) {
		for ; more && err == nil && (key == nil || bytes.Compare(old.Key, key) < 0); old, more = next() {
			err = t.offer(old.Key, 0, old.Count)
		}
		return err
	}
	err = c.scan(ctx, j, window, func(first *Totals) error { totals = first; return nil }, func(record *run.Record) error {
		err, before := passGone(record.Key), int64(0)
		if totals.Keys++; more && bytes.Equal(old.Key, record.Key) {
			before = old.Count
			old, more = next()
		}
		return cmp.Or(err, t.offer(record.Key, record.Count, before))
	})
	if err == nil {
		err = passGone(nil)
	}
	return totals, cmp.Or(err, failed)
}

// A trend ranks records whose count is the size of a key's change, and whose state is its two counts.
type trend struct {
	*rank.Selection
	state []byte
}

func (t *trend) offer(key []byte, count, previous int64) error {
	if count == previous {
		return nil
	}
	t.state = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(t.state[:0], uint64(count)), uint64(previous))
	return t.Offer(&run.Record{Key: key, Count: max(count-previous, previous-count), State: t.state})
}

func (t *trend) rows() []*rank.Row {
	rows := t.Rows()
	for _, row := range rows {
		count, previous := int64(binary.LittleEndian.Uint64(row.State)), int64(binary.LittleEndian.Uint64(row.State[8:]))
		row.Count, row.State = count, nil
		row.Values = []measure.Value{measure.Exact(decimal.Int(previous)), measure.Exact(decimal.Int(count - previous))}
	}
	return rows
}
