package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// A dialer reaches the host of a data directory, or becomes it. The client
// library calls it again whenever the connection is lost, and that is all there
// is to taking over: the streams were in memory, and senders reconcile.
type dialer struct {
	bus  *Bus
	lock *flock.Flock

	mu     sync.Mutex
	server *server.Server // once this process is the host
	// stops undo hosting, last first.
	stops       []func()
	stopWorkers func()
}

func (b *Bus) connectEmbedded(ctx context.Context) error {
	b.dialer = &dialer{bus: b, lock: flock.New(b.config.Dir.Lock(), flock.SetPermissions(0o600), flock.SetFlag(os.O_CREATE|os.O_RDWR))}
	b.layout = layout{partitions: 1, replicas: 1, logSize: b.config.LogSize}
	for start := time.Now(); ; {
		err := b.dial("nats://embedded", nats.SetCustomDialer(b.dialer), nats.SkipHostLookup(),
			nats.CustomReconnectDelay(func(int) time.Duration { return time.Millisecond }))
		if err == nil {
			return nil
		} else if err := b.ended(ctx); err != nil {
			return err
		} else if time.Since(start) > 8*time.Second {
			return b.dialer.unanswered()
		}
	}
}

func (d *dialer) unanswered() error {
	pid, _ := os.ReadFile(d.lock.Path() + ".pid")
	return fmt.Errorf("process %s hosts %s and does not answer: if it is stopped, continue it or end it", pid, d.bus.config.Dir)
}

// Dial implements nats.CustomDialer.
func (d *dialer) Dial(string, string) (net.Conn, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.bus.alive.Err() != nil {
		return nil, errClosed
	}
	if d.server == nil {
		locked, err := d.lock.TryLock()
		if err != nil {
			err = fmt.Errorf("cannot use the data directory: %w (choose another with --data)", err)
		} else if locked {
			err = d.host()
		}
		if err != nil {
			d.bus.fail(err)
			return nil, err
		}
	}
	if d.server != nil {
		return d.server.InProcessConn()
	}
	conn, err := atSocket(d.bus.config.Dir.Socket(), func(path string) (net.Conn, error) { return net.DialTimeout("unix", path, time.Second) })
	if errors.Is(err, os.ErrPermission) {
		d.bus.fail(fmt.Errorf("cannot reach the host of the data directory: %w", err))
	} else if err != nil {
		time.Sleep(3 * time.Millisecond) // the host is starting or ending
	}
	return conn, err
}

// atSocket uses a socket's path, through a short link if it is too long for the system.
func atSocket[T any](path string, use func(string) (T, error)) (result T, err error) {
	if len(path) < 100 {
		return use(path)
	}
	short, err := os.MkdirTemp("", "tally")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(short)
	link := filepath.Join(short, "d")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		return result, err
	}
	return use(filepath.Join(link, filepath.Base(path)))
}

// host starts the broker, its streams and its workers, and only then lets others in.
func (d *dialer) host() error {
	config := d.bus.config
	_ = os.WriteFile(d.lock.Path()+".pid", []byte(strconv.Itoa(os.Getpid())), 0o600) // only for a message
	inner := newBus(config)
	inner.alive, inner.fail = d.bus.alive, d.bus.fail
	inner.newSession()
	// Starting the broker and opening the store are most of a short command, so they go side by side.
	var broker *server.Server
	inner.started = sync.OnceValue(func() (err error) {
		broker, err = d.startBroker(inner)
		return err
	})
	go func() { _ = inner.started() }()
	stopWorkers, err := inner.startWorkers()
	if err := cmp.Or(inner.started(), err); err != nil {
		return err
	}
	d.stopWorkers = stopWorkers

	_ = os.Remove(config.Dir.Socket()) // a former host's
	listener, err := atSocket(config.Dir.Socket(), func(path string) (net.Listener, error) { return net.Listen("unix", path) })
	if err != nil {
		return fmt.Errorf("cannot listen in the data directory: %w", err)
	}
	d.server, d.stops = broker, append(d.stops, func() { _ = listener.Close() })
	go d.admit(listener)
	return os.Chmod(config.Dir.Socket(), 0o600)
}

// startBroker starts a broker with its streams, and connects the bus of its workers.
func (d *dialer) startBroker(inner *Bus) (*server.Server, error) {
	dir := inner.config.Dir
	broker, err := server.NewServer(&server.Options{
		ServerName: "tally", DontListen: true, NoSigs: true, NoLog: true,
		JetStream: true, StoreDir: dir.Broker(), JetStreamMaxMemory: 1 << 40, JetStreamMaxStore: 1,
		DisableJetStreamBanner: true,
	})
	if err != nil {
		return nil, fmt.Errorf("starting the broker: %w", err)
	}
	broker.Start()
	d.stops = append(d.stops, func() { go broker.Shutdown() }) // it takes longer than a short command
	if err := inner.dial("", nats.InProcessServer(broker), nats.PingInterval(time.Hour), nats.FlusherTimeout(0)); err != nil {
		return nil, err
	}
	d.stops = append(d.stops, inner.conn.Close)
	// JetStream tells no one why it failed to start, and may even say that it is enabled.
	if err := inner.makeStreams(inner.alive, 1, 1); err != nil {
		return nil, fmt.Errorf("the broker cannot start in %s (%w): check that it is writable, that the disk has room and that the limit on open files is not too low", dir, err)
	}
	return broker, nil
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

// admit joins each guest to the broker, which has no Unix listener of its own.
func (d *dialer) admit(listener net.Listener) {
	for d.bus.alive.Err() == nil {
		guest, err := listener.Accept()
		if err != nil {
			time.Sleep(10 * time.Millisecond) // closed, or out of file descriptors
			continue
		}
		broker, err := d.server.InProcessConn()
		if err != nil {
			_ = guest.Close()
			continue
		}
		stop := context.AfterFunc(d.bus.alive, func() { _ = guest.Close() })
		relay := func(to, from net.Conn) {
			_, _ = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 128<<10))
			_, _ = guest.Close(), broker.Close()
			stop()
		}
		go relay(guest, broker)
		go relay(broker, guest)
	}
}

// close stops hosting. A store that has failed may never return from a call,
// so it is left as a crash would leave it, and the lock goes with the process.
func (d *dialer) close(healthy bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, stop := range slices.Backward(d.stops) {
		stop()
	}
	if d.stopWorkers != nil && healthy {
		d.stopWorkers()
	}
	if d.stopWorkers == nil || healthy {
		_ = d.lock.Close()
	}
	d.stops, d.stopWorkers = nil, nil
}
