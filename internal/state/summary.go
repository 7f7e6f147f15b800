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
	best, census, err := rank.Default(j.plan, bestRows).Scan(j.allTime(j.totals.all()), rank.Unbounded)
	j.summary = &summary{census, affordable(best)}
	return err
}

// revise looks up the keys that changed, so that its cost follows the change and not the totals.
func (j *jobState) revise(gained, lost []*storedRun) (*summary, error) {
	r := &revision{Census: j.summary.Census, ranking: rank.Default(j.plan, bestRows), unchanged: make(map[string]bool, len(j.summary.best))}
	if int64(len(j.summary.best)) < j.summary.Keys {
		r.last = j.summary.best[len(j.summary.best)-1]
	}
	for _, row := range j.summary.best {
		r.unchanged[string(row.Key)] = true
	}
	const together = 1 << 13
	var row rank.Row
	changed, columns := j.allTime(gained, lost).Merge(), measure.NewColumns(j.plan.Measures)
	for keys, counts := take(changed, together); len(keys) > 0; keys, counts = take(changed, together) {
		now, err := j.allTime(j.totals.all()).Find(keys)
		if err != nil {
			return nil, err
		}
		removed, err := j.allTime(lost).Find(keys)
		for i := 0; i < len(keys) && err == nil; i++ {
			row.Record = now[i]
			if row.Values, err = columns.Values(row.Values[:0], row.State); err == nil {
				r.note(&row, counts[i]-2*removed[i].Count) // the merge has counted what was lost as a gain
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return &summary{r.Census, r.best(j.summary.best)}, changed.Err()
}

// take returns a merger's next keys, and their counts.
func take(m *run.Merger, most int) (keys [][]byte, counts []int64) {
	var text []byte
	for len(keys) < most && m.Next() {
		text = append(text, m.Key...)
		keys, counts = append(keys, text[len(text)-len(m.Key):]), append(counts, m.Count)
	}
	return keys, counts
}

// A revision is a summary on its way to the next.
type revision struct {
	run.Census
	ranking   *rank.Ranking
	last      *rank.Row       // every key that was not listed ranked after it
	unchanged map[string]bool // of those that were
	risen     []*rank.Row
}

// note takes in a key's totals, whose count has changed by some amount.
func (r *revision) note(row *rank.Row, change int64) {
	r.Sum, r.Keys = r.Sum+change, r.Keys+min(row.Count, 1)-min(row.Count-change, 1)
	if delete(r.unchanged, string(row.Key)); row.Count > 0 && (r.last == nil || r.ranking.Compare(row, r.last) <= 0) {
		r.risen = append(r.risen, new(row.Clone()))
	}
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
	return affordable(append(best, risen...))
}
