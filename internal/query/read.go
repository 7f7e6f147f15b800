package query

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/rank"
	"tally/internal/rollup"
	"tally/internal/segment"
)

type record = segment.Record

// start begins an answer from the partitions' replies.
func (j *knownJob) start(answers []*codec.Answer, window *Window) (*Totals, error) {
	t := &Totals{Plan: j.plan, Complete: true, Window: window, By: rank.ByCount, Per: -1}
	for _, answer := range answers {
		if len(answer.Jobs) == 0 || answer.Jobs[0].ID != j.ID || window != nil && answer.Jobs[0].Horizon != j.Horizon {
			return nil, bus.Final(errStale)
		}
		t.Complete = t.Complete && answer.Jobs[0].Unfinished == 0
		t.Keys += answer.Keys
		t.Sum += answer.Sum
	}
	// Under a live feed partitions are some commits apart. Every one has counted this much.
	t.Records = slices.MinFunc(answers, func(a, b *codec.Answer) int { return cmp.Compare(a.At.Sequence, b.At.Sequence) }).Jobs[0].Receipt
	return t, nil
}

func (q *question) read(ctx context.Context, read codec.Read, window *Window) (*Totals, []*codec.Answer, error) {
	read.Job = q.known.Name
	if read.Edges == nil {
		read.Edges = window.edges()
	}
	answers, err := gather.All(ctx, q.client.bus, read)
	if err != nil {
		return nil, nil, err
	}
	totals, err := q.known.start(answers, window)
	return totals, answers, err
}

// rowsOf returns the records of all the partitions' replies.
func rowsOf(answers []*codec.Answer) (rows []*rank.Row) {
	for _, answer := range answers {
		for _, record := range answer.Records {
			rows = append(rows, &rank.Row{Record: record})
		}
	}
	return rows
}

// scan merges the partitions' dumps, and starts the answer if nothing has. If one breaks off, all go on from the last key.
func (q *question) scan(ctx context.Context, spec rollup.Spec, edges []int64) stream {
	return func(each func(*rank.Row) error) error {
		read := codec.Read{Kind: codec.ReadDump, Job: q.known.Name, Rollup: spec, Edges: edges}
		pass := asRows(spec.ByStep, len(spec.Group), each)
		measures := q.job.Measures
		if spec.CountsOnly {
			measures = nil
		}
		var first *codec.Job
		return gather.Stream(ctx, q.client.bus, &read, func(replies []*gather.Reply) error {
			var answers []*codec.Answer
			var streams []func() ([]byte, error)
			for _, reply := range replies {
				answers = append(answers, &reply.Answer)
				streams = append(streams, reply.Frames.Next)
			}
			totals, err := q.known.start(answers, q.window)
			if first != nil && (err != nil || answers[0].Jobs[0].Version != first.Version) {
				return bus.Final(errors.New("the dump broke off, and the job's sources have changed since: run it again"))
			}
			if err != nil {
				return err
			}
			first = &answers[0].Jobs[0].Job
			q.totals = cmp.Or(q.totals, totals)
			merger := segment.MergePages(streams, measures)
			var last []byte
			hasLast := false
			for merger.Next() {
				if err := pass(&merger.Record); err != nil {
					return bus.Final(err)
				}
				last = append(last[:0], merger.Key...)
				hasLast = true
			}
			if !hasLast || merger.Err() == nil {
				return merger.Err()
			}
			read.Keys = [][]byte{append(last, 0)}
			return bus.Progress(merger.Err())
		})
	}
}

// scanSteps scans a few windows side by side, and passes on their keys by key and then by step.
func (q *question) scanSteps(ctx context.Context, spec rollup.Spec, edges []int64) stream {
	return func(each func(*rank.Row) error) error {
		// Each scan holds memory while the next waits for its own, so only a few such questions run at once.
		if err := q.client.parallelScans.Acquire(ctx, 1); err != nil {
			return err
		}
		defer q.client.parallelScans.Release(1)
		type head struct {
			row  *rank.Row
			next func() (*rank.Row, bool)
		}
		var heads []head
		var failure error
		for step := range len(edges) - 1 {
			if edges[step] == edges[step+1] && step < len(edges)-2 { // the last is read in any case, and starts the answer
				continue
			}
			next, stop := iter.Pull(func(yield func(*rank.Row) bool) {
				err := q.scan(ctx, spec, edges[step:step+2])(func(row *rank.Row) error {
					row.Step = step
					if !yield(row) {
						return context.Canceled
					}
					return nil
				})
				failure = cmp.Or(failure, err)
			})
			defer stop()
			row, _ := next()
			heads = append(heads, head{row, next})
		}
		for failure == nil {
			var least *head
			for i := range heads {
				if h := &heads[i]; h.row != nil && (least == nil || bytes.Compare(h.row.Key, least.row.Key) < 0) {
					least = h
				}
			}
			if least == nil {
				break
			}
			if err := each(least.row); err != nil {
				return err
			}
			least.row, _ = least.next()
		}
		return failure
	}
}
