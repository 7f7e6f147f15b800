package query

import (
	"bytes"
	"context"

	"tally/internal/codec"
	"tally/internal/job"
	"tally/internal/rank"
	"tally/internal/segment"
)

// Limits of a series.
const (
	MaxSteps  = 10_000
	maxPoints = 200_000
)

var errTooManyPoints = job.Mistakef("a series has at most %d points: ask for fewer keys or groups, or a longer --step", maxPoints)

// Series returns totals step by step: of the keys or groups that the request names, or else of each group, or of all keys together.
func (c *Client) Series(ctx context.Context, r Request) (*Totals, error) {
	r.N = 1
	r.Total = r.Total || len(r.Keys)+len(r.Group) == 0
	return c.ask(ctx, r, func(q *question) error {
		q.isSeries = true
		if err := q.compileRows(); err != nil {
			return err
		}
		asked, err := q.askedKeys()
		if err != nil {
			return err
		}
		if err := q.closeWindow(ctx); err != nil {
			return err
		}
		times, edges, err := q.known.steps(q.window, r.Step)
		if err != nil {
			return err
		}
		if len(times)*len(asked) > maxPoints {
			return errTooManyPoints
		}
		points, err := q.points(ctx, asked, edges, len(times))
		if err != nil {
			return err
		}
		if len(times) == 0 { // so not even --total has a row
			points = nil
		}
		t := q.totals
		t.Times = times
		t.Keys = int64(len(asked))
		t.Sum = 0
		if len(asked) == 0 && !q.Total {
			t.Keys = int64(len(points) / max(len(times), 1))
		}
		q.describe(t, false)
		t.Rows, err = q.finish(streamOf(points), streamOf(points)).collect()
		return err
	})
}

// points returns a row for each key and step.
func (q *question) points(ctx context.Context, asked [][]byte, edges []int64, steps int) ([]*rank.Row, error) {
	if !q.isGrouped() || q.Total && len(q.where) == 0 {
		return q.lookUp(ctx, codec.Read{Kind: codec.ReadSeries, Edges: edges}, asked, steps)
	}
	groups, err := q.keys(ctx, edges, true, keysToSend(asked))
	if err != nil {
		return nil, err
	}
	if q.Total {
		asked = [][]byte{nil}
	}
	if len(asked) == 0 {
		var found []*rank.Row
		err := groups(func(row *rank.Row) error {
			if len(asked) == 0 || !bytes.Equal(row.Key, asked[len(asked)-1]) {
				asked = append(asked, bytes.Clone(row.Key))
			}
			if len(asked)*steps > maxPoints {
				return errTooManyPoints
			}
			found = append(found, new(row.Clone()))
			return nil
		})
		if err != nil {
			return nil, err
		}
		groups = streamOf(found)
	}
	return q.pick(groups, asked, steps)
}

// closeWindow gives the window the job's first and last bucket where it is open.
func (q *question) closeWindow(ctx context.Context) error {
	asked, j := q.window, q.known
	if q.Since != "" && !asked.Until.IsZero() {
		return nil
	}
	_, answers, err := q.read(ctx, codec.Read{Kind: codec.ReadExtent}, nil)
	if err != nil {
		return err
	}
	extent := segment.Window{From: segment.EndBucket, To: segment.FirstBucket}
	for _, answer := range answers {
		if answer.Extent != (segment.Window{}) {
			extent = segment.Window{From: min(extent.From, answer.Extent.From), To: max(extent.To, answer.Extent.To)}
		}
	}
	if now := j.plan.Calendar.Bucket(q.now.Unix()); extent.From > extent.To {
		extent = segment.Window{From: now, To: now}
	}
	if q.Since != "" {
		extent.From = asked.From
	} else if q.Until != "" {
		extent = segment.Window{From: min(extent.From, asked.To), To: asked.To}
	}
	q.window = j.newWindow(extent.From, extent.To)
	q.window.IsCut = asked != nil && asked.IsCut
	return nil
}
