package query

import (
	"context"
	"slices"
	"time"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
)

// Wait returns once no ingest is replaying into the job and the queue holds
// nothing that was sent before. A replay that was left unfinished is not waited for.
func (c *Client) Wait(ctx context.Context, name string) error {
	// An ingest that is starting or reconnecting does not answer, so an incomplete job is given a moment.
	const grace = time.Second
	for heard := time.Now(); ; {
		ingests, err := c.bus.Workers.List(ctx, bus.IngestRole)
		if err != nil || slices.ContainsFunc(ingests, func(w codec.Worker) bool { return slices.Contains(w.Jobs, name) }) {
			heard = time.Now()
		} else if isComplete, err := c.awaitQueue(ctx, name); isComplete || err != nil || time.Since(heard) > grace {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (c *Client) awaitQueue(ctx context.Context, name string) (isComplete bool, err error) {
	if err := c.bus.Queue.AwaitAll(ctx); err != nil {
		return false, err
	}
	answer, err := gather.Ledger(ctx, c.bus, codec.Read{Kind: codec.ReadJobs, Job: name})
	return err == nil && len(answer.Jobs) > 0 && answer.Jobs[0].Unfinished == 0, err
}
