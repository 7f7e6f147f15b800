package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"tally/internal/broker"
)

// A dialer connects to the host of a data directory, or makes this process the host. The client library calls it
// again whenever the connection is lost, which is how a guest takes over. Nothing has to be handed on: the
// streams were in memory, and senders send again what the ledger lacks.
type dialer struct {
	bus  *Bus
	lock *broker.Lock

	mu      sync.Mutex
	hosting *hosting // while this process is the host
}

// A hosting is what a process runs while it is the host: a broker, and workers with a bus of their own.
type hosting struct {
	broker      *broker.Broker
	workers     *Bus
	end         context.CancelCauseFunc // ends the workers' bus alone
	stopWorkers func()
}

func (b *Bus) connectEmbedded(ctx context.Context) error {
	b.dialer = &dialer{bus: b, lock: broker.NewLock(b.config.Dir)}
	b.layout = layout{partitions: 1, replicas: 1, logSize: b.config.LogSize}
	for start := time.Now(); ; {
		err := b.dial("nats://embedded", nats.SetCustomDialer(b.dialer), nats.SkipHostLookup(),
			nats.CustomReconnectDelay(func(int) time.Duration { return time.Millisecond }))
		if err == nil {
			return nil
		} else if err := b.ended(ctx); err != nil {
			return err
		} else if time.Since(start) > 8*time.Second {
			return b.dialer.lock.Unanswered()
		}
	}
}

// Dial implements nats.CustomDialer.
func (d *dialer) Dial(string, string) (net.Conn, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.bus.alive.Err() != nil {
		return nil, errClosed
	}
	if d.hosting == nil && d.bus.config.Host != nil {
		if err := d.tryHosting(); err != nil {
			d.bus.fail(err)
			return nil, err
		}
	}
	if d.hosting != nil {
		return d.hosting.broker.InProcessConn()
	}
	conn, err := broker.Dial(d.bus.config.Dir)
	if errors.Is(err, os.ErrPermission) {
		d.bus.fail(fmt.Errorf("cannot reach the host of the data directory: %w", err))
	} else if err != nil {
		time.Sleep(3 * time.Millisecond) // the host is starting or ending
	}
	return conn, err
}

// tryHosting takes the lock if it is free. It then starts the broker, its streams and its workers, and only then lets others in.
func (d *dialer) tryHosting() error {
	isLocked, err := d.lock.Try()
	if err != nil {
		return fmt.Errorf("cannot use the data directory: %w (choose another with --data)", err)
	}
	if !isLocked {
		return nil
	}
	h := newHosting(d.bus)
	d.hosting = h
	// Starting the broker and opening the store are most of a short command, so they go side by side.
	h.workers.started = sync.OnceValue(h.startBroker)
	go func() { _ = h.workers.started() }()
	h.stopWorkers, err = h.workers.startWorkers()
	if err != nil {
		h.stopWorkers = nil
	}
	if err := cmp.Or(h.workers.started(), err); err != nil {
		return err
	}
	return h.broker.Listen(d.lock)
}

// newHosting makes a bus for the workers. Until the hosting ends, its failure is that of the process's bus.
func newHosting(outer *Bus) *hosting {
	h := &hosting{workers: newBus(outer.config)}
	h.workers.Log.loans = outer.Log.loans
	h.workers.alive, h.end = context.WithCancelCause(outer.alive)
	h.workers.fail = func(err error) {
		if h.workers.alive.Err() == nil {
			outer.fail(err)
		}
	}
	h.workers.newSession()
	return h
}

// startBroker starts a broker with its streams, and connects the bus of the workers.
func (h *hosting) startBroker() (err error) {
	dir := h.workers.config.Dir
	if h.broker, err = broker.Start(dir); err != nil {
		return err
	}
	if err := h.workers.dial("", nats.InProcessServer(h.broker), nats.PingInterval(time.Hour), nats.FlusherTimeout(0)); err != nil {
		return err
	}
	// JetStream tells no one why it failed to start, and may even say that it is enabled.
	if err := h.workers.makeStreams(h.workers.alive, 1, 1); err != nil {
		return fmt.Errorf("the broker cannot start in %s (%w): check that it is writable, that the disk has room and that the limit on open files is not too low", dir, err)
	}
	return nil
}

// AwaitBroker is for Config.Host, which may use nothing of its bus but Fail and Bind until this has returned nil.
func (b *Bus) AwaitBroker() error { return b.started() }

// startWorkers does not wait for a store that fails while it opens, since that call may never return.
func (b *Bus) startWorkers() (func(), error) {
	var stop func()
	started := make(chan error, 1)
	go func() {
		var err error
		stop, err = b.config.Host(b)
		started <- err
	}()
	select {
	case err := <-started:
		return stop, err
	case <-b.alive.Done():
	}
	select {
	case err := <-started: // the bus was closed, and a sound store has to be closed too
		return stop, err
	case <-time.After(time.Second):
		return nil, context.Cause(b.alive)
	}
}

// stop ends the hosting, and returns what shuts the broker down. A store that has failed may never return
// from a call, so it is left open, as a crash would leave it.
func (h *hosting) stop(isHealthy bool) (shutDown func(), isStoreClosed bool) {
	h.end(errClosed)
	shutDown = func() {}
	if h.broker != nil {
		shutDown = h.broker.Close()
	}
	if h.workers.conn != nil {
		h.workers.conn.Close()
	}
	if h.stopWorkers != nil && isHealthy {
		h.stopWorkers()
	}
	return shutDown, h.stopWorkers == nil || isHealthy
}

// close stops hosting for good. If the store stays open, the lock goes only with the process.
func (d *dialer) close(isHealthy bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.hosting == nil {
		return
	}
	shutDown, isStoreClosed := d.hosting.stop(isHealthy)
	go shutDown()
	if isStoreClosed {
		d.lock.Release()
	}
	d.hosting = nil
}

// Suspend calls pause, which stops the process until it is continued. A host first gives up
// hosting, so that no other command waits for it. The pause does not count against Config.Patience.
func (b *Bus) Suspend(pause func()) {
	if d := b.dialer; d != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.hosting != nil && b.alive.Err() == nil {
			shutDown, _ := d.hosting.stop(true)
			shutDown()
			d.lock.Release()
			d.hosting = nil
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	pause()
	b.resumed = time.Now()
}
