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

func (h *holder) run(ctx context.Context) error {
	for fruitless := 0; ctx.Err() == nil; {
		wasReady, err := h.hold(ctx)
		if fruitless++; wasReady {
			fruitless = 0
		}
		if ctx.Err() != nil {
			break
		}
		if !errors.Is(err, bus.ErrLost) || fruitless > 20 {
			return fmt.Errorf("partition %d: %w", h.number, err)
		}
		h.bus.Log().Info().Int("partition", h.number).Msg("behind the log: restoring from a snapshot")
		if err := os.RemoveAll(h.dir); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Duration(fruitless) * 50 * time.Millisecond):
		}
	}
	return nil
}

func (h *holder) hold(ctx context.Context) (wasReady bool, err error) {
	store, err := openStore(h.bus, h.dir, h.options)
	if err != nil {
		return false, err
	}
	defer func() {
		h.ready.Store(nil)
		h.using.Lock()
		defer h.using.Unlock()
		_, _ = store.Flush(), store.Close() // the log has whatever is lost here
	}()
	log, err := h.bus.LogBacklog(ctx)
	if err == nil && store.Head().Cursor.Stream == 0 {
		err = h.restore(ctx, store, log)
	}
	if err != nil {
		return false, err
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
	err = p.follow(following, func(*bus.Entry) {})
	cancel()
	serving.Wait()
	return wasReady, err
}

// restore fills an empty store from the newest snapshot, unless the log is whole.
func (h *holder) restore(ctx context.Context, store *state.Store, log bus.Backlog) error {
	if log.First <= 1 {
		store.Rebase(codec.Position{Stream: log.Stream})
		return nil
	}
	return h.bus.Retry(ctx, fmt.Sprintf("a snapshot of partition %d", h.number), func(ctx context.Context) error {
		snapshots, err := h.bus.ListSnapshots(ctx, log.Stream)
		if err != nil {
			return err
		}
		newest := snapshots.Newest[h.number]
		if newest.At.Sequence+1 < log.First {
			return errors.New("the log is trimmed past the newest one")
		}
		return snapshots.Get(ctx, newest, store.Restore)
	})
}

// snapshot stores a copy of the partition, if it is ready.
func (h *holder) snapshot(ctx context.Context, snapshots *bus.Snapshots) error {
	h.using.RLock()
	defer h.using.RUnlock()
	p := h.ready.Load()
	if p == nil {
		return nil
	}
	snapshot, err := p.store.Snapshot()
	if err != nil {
		return err
	}
	defer snapshot.Close()
	if snapshot.At.Sequence <= snapshots.Newest[h.number].At.Sequence {
		return nil
	}
	return snapshots.Put(ctx, h.number, snapshot.At, snapshot.Write)
}
