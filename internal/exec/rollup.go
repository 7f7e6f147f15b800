package exec

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"tally/internal/budget"
	"tally/internal/rollup"
	"tally/internal/segment"
)

// A rollupRun applies one read's rollup.Spec. It works on each segment by itself and on
// dictionary numbers alone. A segment's groups become a small segment again, and the usual merge does the rest.
type rollupRun struct {
	rollup.Spec
	schema segment.Schema // of the groups
	window *segment.Window
	edges  []int64

	lease *budget.Lease
	limit int
	held  atomic.Int64

	mu        sync.Mutex
	projected []*segment.Segment
}

// rollUp returns the view of the keys that pass a spec's conditions, or of their groups.
func (t Totals) rollUp(ctx context.Context, lease *budget.Lease, spec rollup.Spec, edges []int64) (segment.View, error) {
	view := t.view(edges)
	if spec.IsZero() {
		return view, nil
	}
	tests, err := spec.Tests(t.Plan)
	if err != nil {
		return view, err
	}
	r := &rollupRun{Spec: spec, lease: lease, limit: t.Memory.Limit()}
	filters := make([]*keyFilter, len(t.Segments))
	err = onAllCores(ctx, len(filters), func(ctx context.Context, i int) (err error) {
		if filters[i], err = newKeyFilter(ctx, t.Segments[i], tests); err != nil {
			return err
		}
		for _, passes := range filters[i].passes {
			r.held.Add(int64(len(passes)))
		}
		return r.hold(ctx, 0)
	})
	if err != nil {
		return view, err
	}
	view.Segments = nil
	for i, filter := range filters {
		if !filter.passesNone {
			view.Segments = append(view.Segments, t.Segments[i])
		}
	}
	filters = slices.DeleteFunc(filters, func(filter *keyFilter) bool { return filter.passesNone })
	if spec.CountsOnly {
		view.Measures = nil
	}
	if !spec.IsGrouped {
		if len(tests) > 0 && len(filters) > 0 {
			keep := func(i int, numbers [][]uint32, kept []uint32) []uint32 { return filters[i].keep(numbers, kept) }
			view.Filter = &segment.Filter{Fields: filters[0].fields, Keep: keep}
		}
		return view, nil
	}

	r.schema = segment.Schema{Fields: len(r.fields()), Measures: view.Measures}
	if len(edges) > 0 {
		r.edges = t.unexpired(edges)
		r.window = &segment.Window{From: r.edges[0], To: r.edges[len(edges)-1]}
	}
	// A large segment is shared among the cores, and small ones take one each.
	var small []func(context.Context) error
	for i, s := range view.Segments {
		p, err := r.newProjector(s, filters[i])
		if err == nil && p.workers() > 1 {
			err = p.run(ctx)
		} else if err == nil {
			small = append(small, p.run)
		}
		if err != nil {
			return view, err
		}
	}
	err = onAllCores(ctx, len(small), func(ctx context.Context, i int) error { return small[i](ctx) })
	return segment.View{Schema: r.schema, Segments: r.projected, Memory: view.Memory}, err
}

// fields returns the key of the projections. The step is its last field, and the key of all keys together is one empty field.
func (r *rollupRun) fields() []int {
	if r.ByStep || len(r.Group) == 0 {
		return append(slices.Clone(r.Group), segment.OwnField)
	}
	return r.Group
}

// hold adds some bytes, or takes them off, and waits until the lease covers all.
func (r *rollupRun) hold(ctx context.Context, size int) error {
	err := r.lease.Grow(ctx, int(r.held.Add(int64(size))))
	if errors.Is(err, budget.ErrExceeded) {
		return rollup.ErrTooManyGroups
	}
	return err
}

func (r *rollupRun) add(ctx context.Context, p *segment.Projection) error {
	s, size := p.Segment()
	if s.Len() == 0 {
		return nil
	}
	r.mu.Lock()
	r.projected = append(r.projected, s)
	r.mu.Unlock()
	return r.hold(ctx, size)
}

// onAllCores calls work with each number below n, and stops at the first error.
func onAllCores(ctx context.Context, n int, work func(ctx context.Context, i int) error) error {
	if n == 1 {
		return work(ctx, 0)
	}
	working, ctx := errgroup.WithContext(ctx)
	working.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		working.Go(func() error { return work(ctx, i) })
	}
	return working.Wait()
}
