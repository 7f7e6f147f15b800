package exec

import (
	"context"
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

func (w windowRanking) run(ctx context.Context) ([]*rank.Row, segment.Census, error) {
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
	best, census, err := rankAll(ctx, w.lease, narrow, w.ranking)
	if err != nil || len(slices.Compact(slices.Sorted(slices.Values(needed)))) == len(w.view.Measures) {
		return best, census, err
	}
	selection := w.ranking.NewSelection(rank.Unbounded)
	err = w.offerInFull(ctx, selection, best)
	return selection.Rows(), census, err
}

// rankBusiest ranks the keys with the largest counts by a measure that cannot exceed its key's count.
// That is the ranking of all keys, and so proven, if its last value is beyond the reach of all others.
func (w windowRanking) rankBusiest(ctx context.Context) (best []*rank.Row, census segment.Census, isProven bool, err error) {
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
		if err := w.offerInFull(ctx, selection, busiest[done:max(done, end)]); err != nil {
			return nil, census, false, err
		}
		done = max(done, end)
		best = selection.Rows()
		toReach, _ = best[len(best)-1].Values[w.ranking.By()].Number().Int64()
	}
	return best, census, true, nil
}

// offerInFull looks up all the totals of some rows' keys, and offers them to a selection.
func (w windowRanking) offerInFull(ctx context.Context, selection *rank.Selection, rows []*rank.Row) error {
	keys := make([][]byte, len(rows))
	for i, row := range rows {
		keys[i] = row.Key
	}
	found, err := w.view.Find(ctx, keys)
	for i := 0; i < len(found) && err == nil; i++ {
		err = selection.Offer(&found[i])
	}
	return err
}
