// Package health tells whether lines are being counted. Its Status serves
// `query status`, the HTTP API, /healthz and /metrics alike.
package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"tally/internal/bus"
	"tally/internal/codec"
)

// Status is the state of the pipeline, as its broker and its workers tell it.
type Status struct {
	IsCluster  bool
	Workers    []codec.Worker
	Partitions []Partition
	Queue, Log bus.Backlog
}

// A Partition says who answers for one, and how far behind the log they are.
type Partition struct {
	Reducer *codec.Worker // nil if it is missing
	Behind  uint64        // messages
}

// Check calls the roll of the workers. It needs no reducer.
func Check(ctx context.Context, b *bus.Bus) (s *Status, err error) {
	const calls = 4 // a busy worker may be late for one
	for range calls {
		if s, err = callRoll(ctx, b); err != nil || len(s.Vacancies()) == 0 {
			break
		}
	}
	return s, err
}

func callRoll(ctx context.Context, b *bus.Bus) (*Status, error) {
	s := &Status{IsCluster: b.IsCluster(), Partitions: make([]Partition, b.Partitions())}
	err := b.Retry(ctx, "the NATS streams", func(ctx context.Context) (err error) {
		if s.Queue, s.Log, err = b.Backlogs(ctx); err == nil {
			s.Workers, err = b.Workers.List(ctx, bus.AnyRole)
		}
		return err
	})
	slices.SortFunc(s.Workers, func(a, b codec.Worker) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Host, b.Host), cmp.Compare(a.PID, b.PID))
	})
	for i := range s.Workers {
		for _, held := range s.Workers[i].Partitions {
			if held.Partition >= 0 && held.Partition < len(s.Partitions) {
				s.Partitions[held.Partition] = Partition{&s.Workers[i], s.Log.Last - min(held.Sequence, s.Log.Last)}
			}
		}
	}
	return s, err
}

const noMapper = "lines wait on the queue and nothing takes them: start a `mapper`"

// Vacancies says which workers are missing, each with its remedy.
func (s *Status) Vacancies() (problems []string) {
	var missing []int
	for number, p := range s.Partitions {
		if p.Reducer == nil {
			missing = append(missing, number)
		}
	}
	if len(missing) > 0 {
		problems = append(problems, fmt.Sprintf("partitions %v are missing: start a `reducer`", missing))
	}
	isMapper := func(w codec.Worker) bool { return w.Role == bus.MapperRole }
	if s.IsCluster && s.Queue.Messages > 0 && !slices.ContainsFunc(s.Workers, isMapper) {
		problems = append(problems, noMapper)
	}
	return problems
}

// Problems says why lines are not being counted. It names no input, since /healthz needs no token.
func (s *Status) Problems() []string { return append(s.Vacancies(), refusals(s.Workers)...) }

func refusals(workers []codec.Worker) (problems []string) {
	for _, w := range workers {
		if f := w.Following; f != nil && f.Refused > 0 {
			problems = append(problems, fmt.Sprintf("the follower with process id %d cannot read %d of its %d inputs", w.PID, f.Refused, f.Count))
		}
	}
	return problems
}
