package mapper

import (
	"context"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/metrics"
)

const (
	// A worker commits once it has combined this much input, or held it for this long.
	// The chunks stay on the queue until then.
	holdBytes = 24 << 20
	holdTime  = time.Second
	// linger is how long a worker waits for a chunk that was said to follow.
	linger = 10 * time.Millisecond
	// idleTime is when an idle worker gives back its tables.
	idleTime = 10 * time.Second
	// lastCommitTime bounds the last commit of a mapper that is stopping.
	lastCommitTime = 3 * time.Second
)

// Serve maps chunks from the work queue on all cores until ctx ends.
func Serve(ctx context.Context, b *bus.Bus, memory int) error {
	workers := runtime.GOMAXPROCS(0)
	deliveries := make(chan bus.Delivery, workers)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(deliveries)
		const perChunk = 8 << 20 // of the memory, for each chunk that is fetched ahead
		return b.Queue.Pull(ctx, deliveries, max(workers, min(4*workers, 32, memory/perChunk)))
	})
	for range workers {
		group.Go(func() error { return (&puller{bus: b, memory: memory / workers, deliveries: deliveries}).run(ctx) })
	}
	return group.Wait()
}

type puller struct {
	bus        *bus.Bus
	memory     int
	deliveries <-chan bus.Delivery

	worker   *Worker
	held     []bus.Acker
	unpacked []byte
}

func (p *puller) run(ctx context.Context) error {
	// Committing outlasts ctx a little, so that a graceful stop wastes no work.
	committing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastCommitTime, cancel) })()
	for {
		select {
		case first, open := <-p.deliveries:
			if !open {
				return nil
			}
			p.combine(first)
			if err := p.commit(committing); err != nil && ctx.Err() == nil {
				return err
			}
		case <-time.After(idleTime):
			p.worker = nil
		}
	}
}

// combine maps a chunk and as many after it as are worth one commit.
func (p *puller) combine(delivery bus.Delivery) {
	if p.worker == nil {
		p.worker = NewGroup(p.bus, p.memory, 1).NewWorker() // a group of its own, since each acknowledges its own chunks
	}
	for start, size, open := time.Now(), 0, true; open; {
		var chunk codec.Chunk
		data, err := delivery.Chunk(&p.unpacked)
		if err == nil {
			err = codec.Decode(data, &chunk)
		}
		if err == nil {
			err = p.worker.Map(&chunk)
		}
		if err != nil {
			p.drop(err)
		}
		size += len(data)
		p.held = append(p.held, delivery.Acker)
		if size >= holdBytes || p.worker.IsDue() || time.Since(start) > holdTime {
			return
		}
		if !chunk.More && len(p.deliveries) == 0 {
			return
		}
		select {
		case delivery, open = <-p.deliveries:
		case <-time.After(linger):
			return
		}
	}
}

// drop reports work that is not counted. Its sender will find that in the ledger.
func (p *puller) drop(cause error) {
	metrics.Dropped.WithLabelValues("work").Inc()
	p.bus.Logger().Error().Err(cause).Msg("dropping a message from the work queue")
}

// commit acknowledges the held chunks only once their records are in the log.
func (p *puller) commit(ctx context.Context) error {
	held, committed := p.held, make(chan error, 1)
	p.held = nil
	go func() { committed <- p.worker.Commit(ctx) }()
	for keep := time.Tick(bus.ProgressInterval); ; {
		select {
		case <-keep:
			for _, acker := range held {
				acker.InProgress()
			}
		case err := <-committed:
			for _, acker := range held {
				if err == nil {
					acker.Ack()
				} else {
					acker.Nak()
				}
			}
			return err
		}
	}
}
