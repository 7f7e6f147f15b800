package exec

import (
	"context"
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
	case view.Window != nil && ranking.Per() < 0 && keysPerRow*question.N <= rowsIn(view.Segments):
		w := windowRanking{plan: t.Plan, lease: lease, view: view, question: question, ranking: ranking}
		rows, answer.Census, err = w.run(ctx)
	default:
		rows, answer.Census, err = rankAll(ctx, lease, view, ranking)
	}
	answer.Records = records(rows)
	for i, row := range rows {
		answer.Records[i].State = measure.AppendValues(nil, row.Values)
	}
	return err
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
