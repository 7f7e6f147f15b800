package exec

import (
	"context"
	"slices"

	"tally/internal/job"
	"tally/internal/measure"
	"tally/internal/rank"
	"tally/internal/segment"
)

// A summary keeps up to bestRows, and is made afresh once fewer than fewestRows
// are left. It is stored with every change, so large sketches shorten it.
const bestRows, fewestRows, bestBytes = 1000, 20, 128 << 10

// A Summary answers the default ranking without a scan. It is immutable.
type Summary struct {
	segment.Census
	// Best is exactly the start of the default ranking. A key that falls behind
	// its last record leaves it, since an unlisted key may then be better.
	Best []segment.Record

	rows []*rank.Row // of Best
}

// NewSummary returns a summary that was stored.
func NewSummary(plan *job.Plan, census segment.Census, best []segment.Record) (*Summary, error) {
	s := &Summary{Census: census, Best: best}
	columns := measure.NewColumns(plan.Measures)
	for _, record := range best {
		values, err := columns.Values(nil, record.State)
		if err != nil {
			return nil, err
		}
		s.rows = append(s.rows, &rank.Row{Record: record, Values: values})
	}
	return s, nil
}

// summaryOf keeps as many of the first rows as it can afford.
func summaryOf(census segment.Census, rows []*rank.Row) *Summary {
	n := 0
	for size := 0; n < min(len(rows), bestRows) && (size < bestBytes || n < 2*fewestRows); n++ {
		size += len(rows[n].Key) + len(rows[n].State)
	}
	return &Summary{census, records(rows[:n]), slices.Clone(rows[:n])}
}

func (s *Summary) hasEveryKey() bool { return int64(len(s.Best)) == s.Keys }

// Summarize scans the totals.
func (t Totals) Summarize(ctx context.Context) (*Summary, error) {
	lease := t.Memory.Lease()
	defer lease.Release()
	// Rows with large states would be found only to be left out.
	rows := max(2*fewestRows, min(bestRows, t.Memory.Limit()/16/segment.LongestRecord(t.Segments)))
	best, census, err := rankAll(ctx, lease, t.view(nil), rank.Default(t.Plan, rows))
	if err != nil {
		return nil, err
	}
	return summaryOf(census, best), nil
}

// Revise returns the summary of the totals, given as t.Summary the one from before they gained and lost some segments.
// It looks up the keys that changed, so its cost follows the change. It returns nil if that takes too long for a writer.
func (t Totals) Revise(ctx context.Context, gained, lost []*segment.Segment) (*Summary, error) {
	// lookupCost is the rows that can be scanned in the time of one lookup. A writer can afford to look up a few keys, or to scan as long.
	const few, lookupCost = 1 << 13, 16
	changed := t.with(slices.Concat(gained, lost))
	if t.Summary == nil || len(changed.Segments) == 0 {
		return t.Summary, nil
	}
	// A key is looked for in every segment, and one lookup stands for four of them.
	lookups, all := rowsIn(changed.Segments)*max(len(t.Segments)/4, 1), rowsIn(t.Segments)
	switch {
	case t.Summary.Keys == 0 || lookups > few && lookupCost*lookups > all:
		return nil, nil
	case lookupCost*lookups > all:
		return t.Summarize(ctx)
	}
	r := newRevision(t.Plan, t.Summary)
	m := changed.view(nil).Merge(ctx)
	for keys, counts := take(m, few); len(keys) > 0; keys, counts = take(m, few) {
		now, err := t.view(nil).Find(ctx, keys)
		if err != nil {
			return nil, err
		}
		removed, err := t.with(lost).view(nil).Find(ctx, keys)
		for i := 0; i < len(keys) && err == nil; i++ {
			err = r.note(now[i], counts[i]-2*removed[i].Count) // the merge has counted what was lost as a gain
		}
		if err != nil {
			return nil, err
		}
	}
	revised := summaryOf(r.Census, r.best(t.Summary.rows))
	if m.Err() != nil || int64(len(revised.Best)) < min(revised.Keys, fewestRows) {
		return nil, m.Err()
	}
	return revised, nil
}

func (t Totals) with(segments []*segment.Segment) Totals {
	t.Segments = segments
	return t
}

// rowsIn counts a key once for each segment that has it.
func rowsIn(segments []*segment.Segment) (keys int) {
	for _, s := range segments {
		keys += s.Len()
	}
	return keys
}

// take returns a merger's next keys, and their counts.
func take(m *segment.Merger, most int) (keys [][]byte, counts []int64) {
	var text []byte
	for len(keys) < most && m.Next() {
		text = append(text, m.Key...)
		keys = append(keys, text[len(text)-len(m.Key):])
		counts = append(counts, m.Count)
	}
	return keys, counts
}

// A revision builds the next summary from the last one and the keys that changed.
type revision struct {
	segment.Census
	ranking   *rank.Ranking
	columns   *measure.Columns
	last      *rank.Row       // every key that was not listed ranked after it
	unchanged map[string]bool // of those that were
	risen     []*rank.Row
	row       rank.Row
}

func newRevision(plan *job.Plan, old *Summary) *revision {
	r := &revision{Census: old.Census, ranking: rank.Default(plan, bestRows), columns: measure.NewColumns(plan.Measures)}
	if !old.hasEveryKey() {
		r.last = old.rows[len(old.rows)-1]
	}
	r.unchanged = make(map[string]bool, len(old.rows))
	for _, row := range old.rows {
		r.unchanged[string(row.Key)] = true
	}
	return r
}

// note takes in a key's totals, whose count has changed by some amount.
func (r *revision) note(now segment.Record, change int64) (err error) {
	r.Sum += change
	r.Keys += min(now.Count, 1) - min(now.Count-change, 1)
	delete(r.unchanged, string(now.Key))
	r.row.Record = now
	r.row.Values, err = r.columns.Values(r.row.Values[:0], now.State)
	if err == nil && now.Count > 0 && (r.last == nil || r.ranking.Compare(&r.row, r.last) <= 0) {
		r.risen = append(r.risen, new(r.row.Clone()))
	}
	return err
}

// best merges the rows that have risen into those of the old ones that have not changed.
func (r *revision) best(old []*rank.Row) []*rank.Row {
	r.ranking.Sort(r.risen)
	best, risen := make([]*rank.Row, 0, len(old)+len(r.risen)), r.risen
	for _, kept := range old {
		if !r.unchanged[string(kept.Key)] {
			continue
		}
		for ; len(risen) > 0 && r.ranking.Compare(risen[0], kept) < 0; risen = risen[1:] {
			best = append(best, risen[0])
		}
		best = append(best, kept)
	}
	return append(best, risen...)
}
