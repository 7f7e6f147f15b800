package query

import (
	"cmp"
	"context"
	"errors"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/measure"
	"tally/internal/rank"
	"tally/internal/run"
)

// A Dumper takes a dump as it comes.
type Dumper interface {
	// Start gets the answer before its rows. Its Keys is filled in at the end.
	Start(*Totals) error
	// Row gets a row that is valid for the call.
	Row(*rank.Row) error
}

// Dump passes on every key in byte order, in constant memory. It returns the answer without its rows.
func (c *Client) Dump(ctx context.Context, r Request, to Dumper) (totals *Totals, err error) {
	var started error
	err = c.about(ctx, r.Job, func(j *knownJob) error {
		window, err := j.window(r, c.Now())
		if err != nil {
			return err
		}
		columns, row := measure.NewColumns(j.plan.Measures), &rank.Row{}
		err = c.scan(ctx, j, window, func(first *Totals) error {
			totals = first
			return to.Start(first)
		}, func(record *run.Record) (err error) {
			if row.Record = *record; len(columns.Each) > 0 {
				if row.Values, err = columns.Values(row.Values[:0], record.State); err != nil {
					return err
				}
			}
			totals.Keys++
			return to.Row(row)
		})
		if totals != nil { // what was passed on cannot be asked for again
			started, err = err, nil
		}
		return err
	})
	return totals, cmp.Or(started, err)
}

// scan merges the partitions' dumps. If one breaks off, all go on from the last key.
func (c *Client) scan(ctx context.Context, j *knownJob, window *Window, start func(*Totals) error, each func(*run.Record) error) error {
	read := codec.Read{Kind: codec.ReadDump, Job: j.Name, Edges: window.edges()}
	var first *codec.Job
	return gather.Stream(ctx, c.bus, &read, func(replies []*gather.Reply) error {
		var answers []*codec.Answer
		var cursors []*run.Cursor
		for _, reply := range replies {
			answers, cursors = append(answers, &reply.Answer), append(cursors, run.Stream(reply.Frames.Next))
		}
		totals, err := j.start(answers, window)
		if first != nil && (err != nil || answers[0].Jobs[0].Version != first.Version) {
			return bus.Final(errors.New("the dump broke off, and the job's sources have changed since: run it again"))
		}
		if err == nil && first == nil {
			first, err = &answers[0].Jobs[0].Job, start(totals)
		}
		if err != nil {
			return bus.Final(err)
		}
		merger := run.NewMerger(cursors, j.plan.Measures)
		var last []byte
		for merger.Next() {
			if err := each(&merger.Record); err != nil {
				return bus.Final(err)
			}
			last = append(last[:0], merger.Key...)
		}
		if last == nil || merger.Err() == nil {
			return merger.Err()
		}
		read.Keys = [][]byte{append(last, 0)}
		return bus.Progress(merger.Err())
	})
}
