package query

import (
	"cmp"
	"context"

	"tally/internal/job"
	"tally/internal/rank"
)

// A Dumper takes a dump as it comes.
type Dumper interface {
	// Start gets the answer before its rows. Its Keys is filled in at the end.
	Start(*Totals) error
	// Row gets a row that is valid for the call.
	Row(*rank.Row) error
}

// Dump passes on every row, in the byte order of keys unless the request has By. It returns the answer without its rows.
// It takes constant memory unless it must roll up, sort or total the rows.
func (c *Client) Dump(ctx context.Context, r Request, to Dumper) (*Totals, error) {
	r.N = rank.MaxRows
	var brokeOff error
	totals, err := c.ask(ctx, r, func(q *question) error {
		rows, err := q.everyRow(ctx)
		if err != nil {
			return err
		}
		hasStarted := false
		start := func() error {
			hasStarted = true
			q.totals.Keys = 0
			q.describe(q.totals, false)
			return to.Start(q.totals)
		}
		err = rows(func(row *rank.Row) error {
			if !hasStarted {
				if err := start(); err != nil {
					return err
				}
			}
			q.totals.Keys++
			q.totals.Any = q.totals.Any || q.isAlertRow(row)
			return to.Row(row)
		})
		if hasStarted { // what was passed on cannot be asked for again
			brokeOff = err
			return nil
		}
		if err != nil {
			return err
		}
		return start()
	})
	return totals, cmp.Or(brokeOff, err)
}

func (q *question) everyRow(ctx context.Context) (stream, error) {
	if err := q.compileRows(); err != nil {
		return nil, err
	}
	if len(q.By) == 0 {
		if q.Asc {
			return nil, job.Mistakef("--asc turns round the order of --by, so give that too")
		}
		all, err := q.allRows(ctx, true)
		return q.finish(all, all), err
	}
	if err := q.top(ctx); err != nil {
		return nil, err
	}
	if q.totals.Keys > rank.MaxRows {
		return nil, job.Mistakef("--by sorts at most %d rows, and there are %d: leave it out, or narrow the question", rank.MaxRows, q.totals.Keys)
	}
	rows := q.totals.Rows
	q.totals.Rows = nil
	return streamOf(rows), nil
}
