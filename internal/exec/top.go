package exec

import (
	"cmp"
	"context"
	"runtime"
	"sync"

	"tally/internal/budget"
	"tally/internal/codec"
	"tally/internal/measure"
	"tally/internal/rank"
	"tally/internal/segment"
)

func (t Totals) top(ctx context.Context, lease *budget.Lease, view segment.View, question rank.Question, answer *codec.Answer) error {
	ranking, err := rank.Compile(t.Plan, question)
	if err != nil {
		return err
	}
	var rows []*rank.Row
	var isProven bool
	if t.Summary != nil && view.Window == nil {
		rows, isProven = ranking.FromBest(t.Summary.rows, t.Summary.hasEveryKey())
		answer.Census = t.Summary.Census
	}
	switch {
	case isProven:
	case isWorthTwoPasses(view, ranking, question.N):
		answer.Records, answer.Census, err = rankThenFind(ctx, lease, view, ranking)
		return err
	default:
		rows, answer.Census, err = rankAll(ctx, lease, view, ranking)
	}
	answer.Records = records(rows)
	return err
}

// isWorthTwoPasses reports whether a window has measures that only a few of its keys will show.
func isWorthTwoPasses(view segment.View, ranking *rank.Ranking, n int) bool {
	const keysPerRow = 64
	return view.Window != nil && ranking.Per() < 0 && len(ranking.Values()) < len(view.Measures) && keysPerRow*n <= rowsIn(view.Segments)
}

// rankThenFind ranks with only the measures that the order needs, and then adds up all of them for the best keys.
func rankThenFind(ctx context.Context, lease *budget.Lease, view segment.View, ranking *rank.Ranking) ([]segment.Record, segment.Census, error) {
	narrow := view
	narrow.Measures = nil
	if needed := ranking.Values(); len(needed) > 0 {
		narrow.Measures = measure.Only(view.Measures, needed)
	}
	rows, census, err := rankAll(ctx, lease, narrow, ranking)
	if err != nil {
		return nil, census, err
	}
	keys := make([][]byte, len(rows))
	for i, row := range rows {
		keys[i] = row.Key
	}
	found, err := findOnAllCores(ctx, view, keys)
	return found, census, err
}

// findOnAllCores gives each core a part of the view's window, since the best keys may have most of its entries.
func findOnAllCores(ctx context.Context, view segment.View, keys [][]byte) ([]segment.Record, error) {
	extent := segment.Extent(view.Segments)
	from, to := max(view.Window.From, extent.From), min(view.Window.To, extent.To)
	parts := make([][]segment.Record, max(1, min(int64(runtime.GOMAXPROCS(0)), to-from)))
	edge := func(i int) int64 { return from + (to-from)*int64(i)/int64(len(parts)) }
	err := onAllCores(ctx, len(parts), func(ctx context.Context, i int) (err error) {
		part := view
		part.Window = &segment.Window{From: edge(i), To: edge(i + 1)}
		parts[i], err = part.Find(ctx, keys)
		return err
	})
	found, states := make([]segment.Record, len(keys)), measure.NewColumns(view.Measures)
	for i := 0; i < len(keys) && err == nil; i++ {
		states.Single()
		for _, part := range parts {
			found[i].Count += part[i].Count
			err = cmp.Or(err, states.Merge(0, part[i].State))
		}
		found[i].Key, found[i].State = keys[i], states.Append(nil, 0)
	}
	return found, err
}

func records(rows []*rank.Row) []segment.Record {
	all := make([]segment.Record, len(rows))
	for i, row := range rows {
		all[i] = row.Record
	}
	return all
}

// rankAll ranks a whole view on all cores, and counts its keys.
func rankAll(ctx context.Context, lease *budget.Lease, view segment.View, ranking *rank.Ranking) (rows []*rank.Row, census segment.Census, err error) {
	const sliceMemory = 1 << 20
	reading, err := reserve(ctx, lease, view)
	if err != nil {
		return nil, census, err
	}
	var mu sync.Mutex
	all := ranking.NewSelection(rank.Unbounded)
	absorb := func(slice *rank.Selection, counted segment.Census) error {
		mu.Lock()
		defer mu.Unlock()
		census = census.Plus(counted)
		if err := all.Absorb(slice); err != nil {
			return err
		}
		return lease.Grow(ctx, reading+all.Size())
	}
	err = view.Scan(ctx, func(m *segment.Merger) error {
		slice := ranking.NewSelection(rank.Unbounded)
		if n, isByCount := ranking.Largest(); isByCount {
			m.KeepLargest(n)
		} else if ranking.IsByValue() {
			m.Screen(slice.MayKeep)
		}
		err := absorb(slice, segment.Census{}) // which tells it the row to beat
		for err == nil && m.Next() {
			err = slice.Offer(&m.Record)
			if err == nil && slice.Size() > sliceMemory {
				err = absorb(slice, segment.Census{})
			}
		}
		if err != nil {
			return err
		}
		return absorb(slice, m.Census())
	})
	return all.Rows(), census, err
}
