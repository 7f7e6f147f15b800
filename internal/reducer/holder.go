package reducer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/metrics"
	"tally/internal/migrate"
	"tally/internal/state"
)

// A holder keeps one partition of a cluster for as long as this reducer has it.
// Its disk is a cache: a snapshot and the log after it can always fill it again.
type holder struct {
	bus     *bus.Bus
	number  int
	dir     string
	options state.Options

	// ready is the partition, while it has caught up and answers reads.
	ready   atomic.Pointer[partition]
	onReady func()
	// using is held, shared, by whoever uses a ready partition's store from outside.
	using sync.RWMutex

	stop context.CancelFunc
	done chan struct{}
}

// run holds the partition until ctx ends, which is an error too.
func (h *holder) run(ctx context.Context) error {
	for fruitless := 0; ; {
		wasReady, err := h.hold(ctx)
		fruitless++
		if wasReady {
			fruitless = 0
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !errors.Is(err, bus.ErrLost) {
			return fmt.Errorf("partition %d: %w", h.number, err)
		}
		h.bus.Logger().Info().Int("partition", h.number).Msg("the log does not go on from this disk: starting again from NATS")
		if err := os.RemoveAll(h.dir); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(min(fruitless, 20)) * 50 * time.Millisecond):
		}
	}
}

func (h *holder) hold(ctx context.Context) (wasReady bool, err error) {
	store, err := openStore(h.bus, h.dir, h.options)
	if err != nil {
		return false, fmt.Errorf("%w (it is only a cache, and may be deleted)", err)
	}
	defer func() {
		h.ready.Store(nil)
		h.using.Lock()
		defer h.using.Unlock()
		_, _ = store.Flush(), store.Close() // the log has whatever is lost here
	}()
	if store.Head().Cursor.Stream == 0 {
		if err := h.restore(ctx, store); err != nil {
			return false, err
		}
	}
	log, err := h.bus.Log.Backlog(ctx)
	if err != nil {
		return false, err
	}
	if store.Head().Cursor.Stream != log.Stream {
		h.bus.Logger().Warn().Int("partition", h.number).Msg("this disk holds totals of another log, as if NATS was wiped: dropping them")
		return false, bus.ErrLost
	}

	p := newPartition(h.bus, h.number, store)
	following, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() {
		for p.await(following, log.End()) != nil {
			select {
			case <-following.Done():
				return
			case <-time.After(stallTime):
			}
		}
		stop, err := p.serve(following)
		defer stop()
		if err != nil { // the connection is closed for good
			return
		}
		wasReady = true
		h.ready.Store(p)
		h.onReady()
		<-following.Done()
	})
	err = p.follow(following, migrate.Log(following, store, h.options.Memory/2))
	cancel()
	serving.Wait()
	return wasReady, err
}

// restore fills an empty store from the newest snapshot, unless the log is whole.
func (h *holder) restore(ctx context.Context, store *state.Store) error {
	return h.bus.Retry(ctx, fmt.Sprintf("a snapshot of partition %d", h.number), func(ctx context.Context) error {
		log, err := h.bus.Log.Backlog(ctx)
		if err != nil {
			return err
		}
		if log.First <= 1 {
			store.Rebase(codec.Position{Stream: log.Stream})
			return nil
		}
		snapshots, err := h.bus.Snapshots.List(ctx, log.Stream)
		if err != nil {
			return err
		}
		newest := snapshots.Newest[h.number]
		if newest.At.Sequence+1 < log.First {
			return errors.New("the log is trimmed past the newest one: if this lasts, restore a backup into a new cluster")
		}
		content, err := snapshots.Open(ctx, newest)
		if err == nil {
			err = migrate.Restore(ctx, store, content, h.dir+".migration", h.options.Memory)
		}
		if err == nil {
			store.Rebase(newest.At)
			metrics.Restores.Inc()
		}
		return err
	})
}

// snapshot stores a copy of the partition, if it is ready and has got past the newest one.
func (h *holder) snapshot(ctx context.Context, newest bus.Snapshot, log bus.Backlog) error {
	h.using.RLock()
	defer h.using.RUnlock()
	p := h.ready.Load()
	if p == nil {
		return nil
	}
	soon, cancel := context.WithTimeout(ctx, 4*stallTime)
	defer cancel()
	_ = p.await(soon, log.End()) // however far it gets will do
	snapshot, err := p.store.Snapshot()
	if err != nil {
		return err
	}
	defer snapshot.Close()
	if snapshot.At.Sequence <= newest.At.Sequence {
		return nil
	}
	if err := h.bus.Snapshots.Put(ctx, h.number, snapshot.At, snapshot.Write); err != nil {
		return err
	}
	metrics.Snapshots.Inc()
	return nil
}

func (h *holder) hasEnded() bool {
	select {
	case <-h.done:
		return true
	default:
		return false
	}
}
