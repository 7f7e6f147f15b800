package state

import (
	"slices"

	"tally/internal/codec"
	"tally/internal/measure"
	"tally/internal/rank"
	"tally/internal/run"
)

// A summary keeps up to bestRows, and is made afresh once fewer than fewestRows
// are left. It is written with every change, so large sketches shorten it.
const bestRows, fewestRows, bestBytes = 1000, 20, 128 << 10

// affordable returns as many of the first rows as a summary keeps.
func affordable(rows []*rank.Row) []*rank.Row {
	n := 0
	for size := 0; n < min(len(rows), bestRows) && (size < bestBytes || n < 2*fewestRows); n++ {
		size += len(rows[n].Key) + len(rows[n].State)
	}
	return slices.Clone(rows[:n])
}

// A summary answers the usual question without a scan. It is immutable.
type summary struct {
	run.Census
	// best is exactly the start of the default ranking. A key that falls behind
	// its last row leaves it, since an unlisted key may then be better.
	best []*rank.Row
}

func records(rows []*rank.Row) []run.Record {
	all := make([]run.Record, len(rows))
	for i, row := range rows {
		all[i] = row.Record
	}
	return all
}

func (j *jobState) loadSummary(stored *codec.StoredJob) (err error) {
	if !stored.Summarized {
		return nil
	}
	j.summary = &summary{Census: stored.Census}
	columns := measure.NewColumns(j.plan.Measures)
	for _, record := range stored.Best {
		row := &rank.Row{Record: record}
		if row.Values, err = columns.Values(nil, record.State); err != nil {
			return err
		}
		j.summary.best = append(j.summary.best, row)
	}
	return nil
}

func (j *jobState) allTime(runs ...[]*storedRun) run.View {
	return run.NewView(runsOf(runs...), run.AllTime, j.plan.Measures)
}

// summarize brings the summary up to date with totals that gained and lost some runs.
func (j *jobState) summarize(gained, lost []*storedRun, forReading bool) (err error) {
	const small = 256 << 10
	change := sizeOf(gained) + sizeOf(lost)
	if j.summary != nil && change > 0 {
		if isFirst := j.summary.Keys == 0; isFirst || change > small && 8*change > sizeOf(j.totals.settled) {
			j.summary = nil
		} else if j.summary, err = j.revise(gained, lost); err != nil {
			return err
		}
	}
	if j.summary != nil && int64(len(j.summary.best)) < min(j.summary.Keys, fewestRows) {
		j.summary = nil
	}
	if j.summary != nil || !forReading {
		return nil
	}
	best, census, err := rank.Default(j.plan, bestRows).Scan(j.allTime(j.totals.all()))
	j.summary = &summary{census, affordable(best)}
	return err
}

// revise looks up the keys that changed, so that its cost follows the change and not the totals.
func (j *jobState) revise(gained, lost []*storedRun) (*summary, error) {
	old, ranking := j.summary, rank.Default(j.plan, bestRows)
	next := &summary{Census: old.Census}
	var last *rank.Row // every unlisted key ranks after it
	if int64(len(old.best)) < old.Keys {
		last = old.best[len(old.best)-1]
	}
	now, plus, minus := j.allTime(j.totals.all()).Finder(), j.allTime(gained).Finder(), j.allTime(lost).Finder()
	columns := measure.NewColumns(j.plan.Measures)
	stale := map[string]bool{}
	var risen []*rank.Row
	var row rank.Row
	changed := j.allTime(gained, lost).Merge()
	for changed.Next() {
		var added, removed run.Record
		var err error
		if row.Record, err = now.Find(changed.Key); err != nil {
			return nil, err
		}
		if added = changed.Record; len(lost) > 0 {
			if added, err = plus.Find(changed.Key); err != nil {
				return nil, err
			}
			if removed, err = minus.Find(changed.Key); err != nil {
				return nil, err
			}
		}
		next.Sum += added.Count - removed.Count
		next.Keys += min(row.Count, 1) - min(row.Count-added.Count+removed.Count, 1)
		if row.Values, err = columns.Values(row.Values[:0], row.State); err != nil {
			return nil, err
		}
		if stale[string(row.Key)] = true; row.Count > 0 && (last == nil || ranking.Compare(&row, last) <= 0) {
			risen = append(risen, new(row.Clone()))
		}
	}
	ranking.Sort(risen)
	next.best = make([]*rank.Row, 0, len(old.best)+len(risen))
	for _, kept := range old.best {
		if stale[string(kept.Key)] {
			continue
		}
		for ; len(risen) > 0 && ranking.Compare(risen[0], kept) < 0; risen = risen[1:] {
			next.best = append(next.best, risen[0])
		}
		next.best = append(next.best, kept)
	}
	next.best = affordable(append(next.best, risen...))
	return next, changed.Err()
}
