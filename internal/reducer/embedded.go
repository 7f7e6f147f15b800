package reducer

import (
	"context"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/state"
)

func openStore(b *bus.Bus, dir string, options state.Options) (*state.Store, error) {
	options.Changed, options.Fail = b.Changes.Notify, b.Fail
	options.Budget, options.KeepsCursor = b.Budget(), b.IsCluster()
	return state.Open(dir, options)
}

// Host runs the one partition of an embedded broker until stop is called. The
// log is new and lives in memory, so it is trimmed as it is read: what a crash
// takes before it is durable, its sender finds missing and sends again.
func Host(b *bus.Bus, dir string, options state.Options) (stop func(), err error) {
	store, err := openStore(b, dir, options)
	if err != nil {
		return nil, err
	}
	ctx, cancel := b.Bind(context.Background())
	stops := []func(){cancel}
	stop = func() {
		for _, stop := range stops {
			stop()
		}
		_ = store.Close() // all that was promised is synced already
	}
	defer func() {
		if err != nil {
			stop()
		}
	}()
	if err := b.AwaitBroker(); err != nil {
		return stop, err
	}
	log, err := b.Log.Backlog(ctx)
	if err != nil {
		return stop, err
	}
	store.Rebase(log.End())
	p, done := newPartition(b, 0, store), make(chan struct{})
	go func() {
		defer close(done)
		var untrimmed int
		err := p.follow(ctx, func(entry *codec.Entry) error {
			untrimmed += entry.Part.Len() + entry.Commit.Len() + 4<<10
			if untrimmed > 1<<20 && b.Log.Trim(ctx, entry.At.Sequence) == nil {
				untrimmed = 0
			}
			return nil
		})
		if err != nil {
			b.Fail(err)
		}
	}()
	stopReads, err := p.serve(ctx)
	stops = append(stops, stopReads, func() { <-done })
	if err != nil {
		return stop, err
	}
	self := bus.NewWorker(bus.HostRole)
	_, err = b.Workers.Attend(bus.HostRole, func() codec.Worker {
		host := self
		host.Partitions = []codec.Holding{p.holding()}
		return host
	})
	return stop, err
}
