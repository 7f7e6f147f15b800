package query

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/metrics"
)

// A Job is a definition and what it has counted.
type Job struct {
	job.Definition
	IsBuiltin, IsStored, Complete bool
	Sources                       int
	Records                       ledger.Receipt
}

// Jobs returns the stored jobs and then the built-in ones that are not, or only the named one.
func (c *Client) Jobs(ctx context.Context, name string) (jobs []Job, err error) {
	answer, err := gather.Ledger(ctx, c.bus, codec.Read{Kind: codec.ReadJobs, Job: name})
	if err != nil {
		return nil, err
	}
	for _, status := range answer.Jobs {
		j := Job{IsStored: true, Complete: status.Unfinished == 0, Sources: status.Sources, Records: status.Receipt}
		if err := json.Unmarshal([]byte(status.Definition), &j.Definition); err != nil {
			return nil, err
		}
		_, j.IsBuiltin = job.Builtin(j.Name)
		jobs = append(jobs, j)
	}
	for _, builtin := range job.Builtins() {
		if (name == "" || name == builtin.Name) && !slices.ContainsFunc(jobs, func(j Job) bool { return j.Name == builtin.Name }) {
			jobs = append(jobs, Job{Definition: builtin, IsBuiltin: true, Complete: true})
		}
	}
	if len(jobs) == 0 {
		return nil, gather.Unknown(ctx, c.bus, name)
	}
	return jobs, nil
}

// Sources is a job's inputs, by name.
type Sources struct {
	Job      string
	Complete bool
	Records  ledger.Receipt
	Sources  []ledger.Source
}

// Sources returns each input's receipt and first rejects.
func (c *Client) Sources(ctx context.Context, name string) (*Sources, error) {
	answer, err := gather.Job(ctx, c.bus, codec.Read{Kind: codec.ReadSources, Job: name})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(answer.Sources, func(a, b ledger.Source) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Stamp.Modified, b.Stamp.Modified), cmp.Compare(a.ID, b.ID))
	})
	return &Sources{name, answer.Jobs[0].Unfinished == 0, answer.Jobs[0].Receipt, answer.Sources}, nil
}

// Status is the health of the pipeline.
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

// Missing lists the partitions that no reducer answers for.
func (s *Status) Missing() (numbers []int) {
	for number, p := range s.Partitions {
		if p.Reducer == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// Status calls the roll of the workers. It needs no reducer.
func (c *Client) Status(ctx context.Context) (s *Status, err error) {
	const calls = 4 // a busy reducer may be late for one
	for range calls {
		if s, err = c.callRoll(ctx); err != nil || len(s.Missing()) == 0 {
			break
		}
	}
	return s, err
}

func (c *Client) callRoll(ctx context.Context) (*Status, error) {
	s := &Status{IsCluster: c.bus.IsCluster(), Partitions: make([]Partition, c.bus.Partitions())}
	err := c.bus.Retry(ctx, "the NATS streams", func(ctx context.Context) (err error) {
		if s.Queue, s.Log, err = c.bus.Backlogs(ctx); err == nil {
			s.Workers, err = c.bus.Workers(ctx, bus.AnyRole)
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

// Health returns nil if the broker answers, and updates the backlog's metrics.
func (c *Client) Health(ctx context.Context) error {
	queue, log, err := c.bus.Backlogs(ctx)
	if err != nil {
		return fmt.Errorf("the broker does not answer: %w", err)
	}
	metrics.Backlog.WithLabelValues("work").Set(float64(queue.Bytes))
	metrics.Backlog.WithLabelValues("log").Set(float64(log.Bytes))
	return nil
}
