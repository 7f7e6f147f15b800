// Package health tells whether lines are being counted. Its Status serves
// `query status`, the HTTP API, /healthz and /metrics alike.
package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
)

// Status is the state of the pipeline, as its broker and its workers tell it.
type Status struct {
	IsCluster  bool
	Workers    []codec.Worker
	Partitions []Partition
	Queue, Log bus.Backlog
	// Unfollowed holds the jobs that have had a follower, and have none now.
	Unfollowed []codec.Status
}

// A Partition says who answers for one, and how far behind the log they are.
type Partition struct {
	Reducer *codec.Worker // nil if it is missing
	Behind  uint64        // messages
}

// Check returns the status. It needs no reducer, but without one it cannot tell of followers that have ended.
func Check(ctx context.Context, b *bus.Bus) (*Status, error) {
	jobs := storedJobs(ctx, b) // first, or a follower that starts in between would seem to have ended
	s, err := checkWorkers(ctx, b)
	s.Unfollowed = slices.DeleteFunc(jobs, func(j codec.Status) bool { return j.Follower.PID == 0 || s.isFollowed(j.Name) })
	return s, err
}

// storedJobs returns the jobs, or none if no reducer answers soon.
func storedJobs(ctx context.Context, b *bus.Bus) []codec.Status {
	ctx, cancel := context.WithTimeout(ctx, time.Second/2)
	defer cancel()
	answer, err := gather.Ledger(ctx, b, codec.Read{Kind: codec.ReadJobs})
	if err != nil {
		return nil
	}
	return answer.Jobs
}

func (s *Status) isFollowed(job string) bool {
	return slices.ContainsFunc(s.Workers, func(w codec.Worker) bool { return w.Following != nil && slices.Contains(w.Following.Jobs, job) })
}

func checkWorkers(ctx context.Context, b *bus.Bus) (s *Status, err error) {
	const calls = 4 // a busy worker may be late for one
	for range calls {
		if s, err = callRoll(ctx, b); err != nil || len(s.MissingWorkers()) == 0 {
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

// MissingWorkers says which workers are missing, each with its remedy.
func (s *Status) MissingWorkers() (problems []string) {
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
func (s *Status) Problems() []string { return append(s.MissingWorkers(), refusals(s.Workers)...) }

func refusals(workers []codec.Worker) (problems []string) {
	for _, w := range workers {
		if f := w.Following; f != nil && f.Refused > 0 {
			problems = append(problems, fmt.Sprintf("the follower with process id %d cannot read %d of its %d inputs", w.PID, f.Refused, f.Count))
		}
	}
	return problems
}
