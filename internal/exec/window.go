package exec

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"tally/internal/budget"
	"tally/internal/job"
	"tally/internal/measure"
	"tally/internal/rank"
	"tally/internal/segment"
)

// keysPerRow is how many keys a job must have for each row of a ranking, before it pays to look up the best apart.
const keysPerRow = 64

// A windowRanking ranks a window that has many more keys than the answer has rows. Merging the measures of a window's entries
// costs far more than adding up their counts, so it merges as few as it can.
type windowRanking struct {
	plan     *job.Plan
	lease    *budget.Lease
	view     segment.View
	question rank.Question
	ranking  *rank.Ranking
}

func (w windowRanking) run(ctx context.Context) ([]segment.Record, segment.Census, error) {
	if w.ranking.IsByValue() && !w.question.Asc && w.view.Measures[w.ranking.By()].IsBoundedByCount() {
		if best, census, isProven, err := w.rankBusiest(ctx); isProven || err != nil {
			return best, census, err
		}
	}
	// Rank with only the measures of the order, and then look up all of them for the best keys.
	narrow, needed := w.view, w.ranking.Values()
	narrow.Measures = nil
	if len(needed) > 0 {
		narrow.Measures = measure.Only(w.view.Measures, needed)
	}
	rows, census, err := rankAll(ctx, w.lease, narrow, w.ranking)
	if err != nil || len(needed) >= len(w.view.Measures) {
		return records(rows), census, err
	}
	best, err := findOnAllCores(ctx, w.view, rows)
	return best, census, err
}

// rankBusiest ranks the keys with the largest counts by a measure that cannot exceed its key's count.
// That is the ranking of all keys, and so proven, if its last value is beyond the reach of all others.
func (w windowRanking) rankBusiest(ctx context.Context) (best []segment.Record, census segment.Census, isProven bool, err error) {
	n := w.question.N
	listed := min(8*n, rank.MaxRows)
	byCount, err := rank.Compile(w.plan.WithMeasures(nil), rank.Question{N: listed, Match: w.question.Match, Exclude: w.question.Exclude})
	if err != nil {
		return nil, census, false, err
	}
	counts := w.view
	counts.Measures = nil
	busiest, census, err := rankAll(ctx, w.lease, counts, byCount)
	if err != nil || len(busiest) == 0 {
		return nil, census, true, err
	}
	// The first round guesses that most inputs are distinct, and the second takes the keys that the guess has missed.
	selection, done := w.ranking.NewSelection(rank.Unbounded), 0
	toReach := busiest[min(n, len(busiest))-1].Count * 7 / 8
	for range 2 {
		end := slices.IndexFunc(busiest, func(row *rank.Row) bool { return measure.MostDistinct(row.Count) < toReach })
		if end < 0 && len(busiest) == listed {
			return nil, census, false, nil
		} else if end < 0 {
			end = len(busiest)
		}
		found, err := findOnAllCores(ctx, w.view, busiest[done:max(done, end)])
		for i := 0; i < len(found) && err == nil; i++ {
			err = selection.Offer(&found[i])
		}
		if err != nil {
			return nil, census, false, err
		}
		done = max(done, end)
		rows := selection.Rows()
		best = records(rows)
		toReach, _ = rows[len(rows)-1].Values[w.ranking.By()].Number().Int64()
	}
	return best, census, true, nil
}

// findOnAllCores returns the totals of some rows' keys. It gives each core a part of the view's window, since the best keys may have most of its entries.
func findOnAllCores(ctx context.Context, view segment.View, rows []*rank.Row) ([]segment.Record, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	keys := make([][]byte, len(rows))
	for i, row := range rows {
		keys[i] = row.Key
	}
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
