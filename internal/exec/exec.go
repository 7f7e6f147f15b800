// Package exec answers reads from a job's segments. It holds no lock and changes nothing, and stops when its context ends.
package exec

import (
	"context"
	"errors"

	"tally/internal/budget"
	"tally/internal/codec"
	"tally/internal/job"
	"tally/internal/rank"
	"tally/internal/segment"
)

// Totals is one version of a job's totals in one partition.
type Totals struct {
	Plan     *job.Plan
	Segments []*segment.Segment
	// Horizon is the first bucket that has not expired.
	Horizon int64
	// Summary is of these segments, or nil.
	Summary *Summary
	Memory  *budget.Budget
}

// NeedsSummary reports whether a read would be quicker with a summary.
func NeedsSummary(read *codec.Read) bool {
	return len(read.Edges) == 0 && read.Rollup.IsZero() && (read.Kind == codec.ReadTop || read.Kind == codec.ReadKeys)
}

// view returns the totals between the first two edges, or if there are none, of all time.
func (t Totals) view(edges []int64) segment.View {
	v := segment.View{Schema: segment.SchemaOf(t.Plan), Segments: t.Segments, Memory: t.Memory.Limit() / 2}
	if len(edges) > 0 {
		v.Window = &segment.Window{From: max(edges[0], t.Horizon), To: edges[1]}
	}
	return v
}

// Answer completes the answer to a read, and passes its encoding to send. For a dump it then sends each page.
func (t Totals) Answer(ctx context.Context, read *codec.Read, answer *codec.Answer, send func([]byte) error) (err error) {
	lease := t.Memory.Lease()
	defer lease.Release()
	view, err := t.rollUp(ctx, lease, read.Rollup, read.Edges)
	if err != nil {
		return err
	}
	if !read.Rollup.IsZero() {
		t.Summary = nil
	}
	if read.Rollup.IsGrouped {
		t.Plan = t.Plan.Rekeyed(read.Rollup.Names)
	}
	if read.Rollup.CountsOnly {
		t.Plan = t.Plan.WithMeasures(nil)
	}
	switch read.Kind {
	case codec.ReadTop:
		err = t.top(ctx, lease, view, read.Question, answer)
	case codec.ReadKeys:
		err = t.find(ctx, lease, view, read.Keys, answer)
	case codec.ReadSeries:
		answer.Records, err = view.Series(ctx, read.Keys, t.unexpired(read.Edges))
	case codec.ReadExtent:
		answer.Extent = t.extent()
	case codec.ReadDump:
		_, err = reserve(ctx, lease, view)
	}
	if errors.Is(err, budget.ErrExceeded) && read.Kind == codec.ReadTop {
		return rank.ErrTooManyRows
	}
	if err != nil {
		return err
	}
	if err := send(codec.Encode(answer)); err != nil || read.Kind != codec.ReadDump {
		return err
	}
	if len(read.Keys) > 0 {
		view.From = read.Keys[0]
	}
	if read.Rollup.IsGrouped { // whose groups are now packed small, and whose asker may be waiting for the same memory
		lease.Release()
	}
	return dump(ctx, view, send)
}

// reserve grows a lease to what reading a view takes, and returns that.
func reserve(ctx context.Context, lease *budget.Lease, view segment.View) (int, error) {
	size, err := view.Size()
	if err != nil {
		return 0, err
	}
	size = min(size, view.Memory+view.Memory/2) // the rest of the limit is left for the answer
	return size, lease.Grow(ctx, size)
}

func (t Totals) unexpired(edges []int64) []int64 {
	kept := make([]int64, len(edges))
	for i, edge := range edges {
		kept[i] = max(edge, t.Horizon)
	}
	return kept
}

func (t Totals) extent() segment.Window {
	extent := segment.Extent(t.Segments)
	if extent == (segment.Window{}) || extent.To <= t.Horizon {
		return segment.Window{}
	}
	extent.From = max(extent.From, t.Horizon)
	return extent
}

func (t Totals) find(ctx context.Context, lease *budget.Lease, view segment.View, keys [][]byte, answer *codec.Answer) (err error) {
	counts := view
	counts.Measures = nil
	if t.Summary != nil && view.Window == nil {
		answer.Census = t.Summary.Census
	} else if _, answer.Census, err = rankAll(ctx, lease, counts, rank.Default(t.Plan.WithMeasures(nil), 1)); err != nil {
		return err
	}
	answer.Records, err = view.Find(ctx, keys)
	for i := range answer.Records {
		answer.Records[i].Key = nil // the asker has the keys
	}
	return err
}

func dump(ctx context.Context, view segment.View, send func([]byte) error) error {
	var w segment.PageWriter
	m := view.Merge(ctx)
	for m.Next() {
		w.Add(m.Key, m.Count, m.State)
		if !w.IsFull() {
			continue
		}
		if err := send(w.Page()); err != nil {
			return err
		}
	}
	if page := w.Page(); page != nil && m.Err() == nil {
		return send(page)
	}
	return m.Err()
}
