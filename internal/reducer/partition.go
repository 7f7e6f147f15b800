// Package reducer applies the log to the store and answers reads. Embedded,
// there is one partition; in a cluster, reducers share them out.
package reducer

import (
	"context"
	"errors"
	"sync"
	"time"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/metrics"
	"tally/internal/state"
)

// stallTime is how long a read waits for a log that does not move.
const stallTime = time.Second

// A partition follows the log into one store.
type partition struct {
	bus    *bus.Bus
	number int
	store  *state.Store

	mu       sync.Mutex
	at       codec.Position
	applying bool
	moved    chan struct{} // closed and replaced when at changes
}

func newPartition(b *bus.Bus, number int, store *state.Store) *partition {
	return &partition{bus: b, number: number, store: store, at: store.Head().Cursor, moved: make(chan struct{})}
}

// follow applies the log until ctx ends or something fails for good. It first passes each entry to prepare.
func (p *partition) follow(ctx context.Context, prepare func(*codec.Entry) error) error {
	head := p.store.Head()
	return p.bus.Log.Read(ctx, p.number, head.Cursor, head.Last, func(entry *codec.Entry) error {
		p.update(func() { p.applying = true })
		if err := prepare(entry); err != nil {
			return err
		}
		if err := p.store.Apply(entry); err != nil {
			return err
		}
		metrics.Commits.Inc()
		p.update(func() { p.moveTo(entry.At) })
		return nil
	})
}

func (p *partition) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

// moveTo is called within update.
func (p *partition) moveTo(at codec.Position) {
	close(p.moved)
	p.at, p.applying, p.moved = at, false, make(chan struct{})
}

func (p *partition) position() (at codec.Position) {
	p.update(func() { at = p.at })
	return at
}

// await waits until the partition has applied the log up to a position.
func (p *partition) await(ctx context.Context, target codec.Position) error {
	for stalls := 0; ; {
		var at codec.Position
		var moved chan struct{}
		p.update(func() { at, moved = p.at, p.moved })
		switch {
		case at.Stream != target.Stream:
			return errors.New("the reducer follows another log")
		case at.Sequence >= target.Sequence:
			return nil
		case stalls == 5:
			return errors.New("the reducer cannot catch up with the log")
		}
		select {
		case <-moved:
			stalls = 0
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(stallTime):
			var busy bool
			p.update(func() { busy = p.applying })
			if busy {
				continue
			}
			stalls++
			if stalls%2 == 1 {
				p.nudge(ctx)
			}
		}
	}
}

// nudge moves a partition that stands still before the log's end. The log may
// end in messages that are no commit, or may have been trimmed past the partition.
// An empty commit makes the reader find out which.
func (p *partition) nudge(ctx context.Context) {
	committing, cancel := context.WithTimeout(ctx, stallTime)
	defer cancel()
	if p.bus.Log.Commit(committing, &codec.Commit{}, nil) == nil {
		return
	}
	// Foreign messages may have filled the log, which cannot be trimmed until they are passed.
	passing, cancel := context.WithTimeout(ctx, stallTime)
	defer cancel()
	from := p.position()
	to := p.bus.Log.PassForeign(passing, from)
	p.update(func() {
		if to != from && p.at == from && !p.applying {
			p.store.Rebase(to)
			p.moveTo(to)
		}
	})
}

// serve answers reads until stop is called.
func (p *partition) serve(ctx context.Context) (stop func(), err error) {
	stopReads, err := p.bus.Reads.Serve(ctx, p.number, func(ctx context.Context, read *codec.Read, send func([]byte) error) error {
		if err := p.await(ctx, read.At); err != nil {
			return err
		}
		err := p.store.Read(ctx, read, send)
		if errors.Is(err, bus.ErrAskerGone) {
			return err
		}
		return bus.Final(err)
	})
	metrics.Partitions.Inc()
	return func() { stopReads(); metrics.Partitions.Dec() }, err
}

func (p *partition) holding() codec.Holding {
	return codec.Holding{Partition: p.number, Sequence: p.position().Sequence}
}
