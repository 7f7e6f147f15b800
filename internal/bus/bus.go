// Package bus is Tally's use of NATS: the work queue, the log, reads, notices
// and snapshots, on a cluster or on a broker that it embeds. Delivery is at
// least once, and calls retry until the broker answers or patience runs out.
package bus

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"tally/internal/budget"
	"tally/internal/datadir"
)

// Config says which broker to use.
type Config struct {
	// URL is an external NATS, or Context names a context of the nats tool that leads to one.
	URL, Context string
	// Domain is the JetStream domain, if it is not the server's own or the context's.
	Domain                        string
	Creds, TLSCA, TLSCert, TLSKey string

	// Without an external NATS, the broker is embedded in whichever process locks Dir first,
	// and that process calls Host to run the workers. One that has no Host is always a guest.
	Dir  datadir.Dir
	Host func(*Bus) (stop func(), err error)

	// These apply when the streams are made, and a size also lets one grow. Zero is the default.
	Partitions, Replicas             int
	QueueSize, LogSize, SnapshotSize int64

	// Patience is how long a call waits for what is missing; zero is for ever.
	Patience time.Duration
	Log      zerolog.Logger
	// Budget is the memory that all users of the bus share. Nil does not bound it.
	Budget *budget.Budget
}

// IsCluster reports whether the broker is external.
func (c *Config) IsCluster() bool { return c.URL != "" || c.Context != "" }

// A Bus is a connection to the broker. It is safe for concurrent use.
type Bus struct {
	config  Config
	conn    *nats.Conn
	js      jetstream.JetStream
	layout  layout
	dialer  *dialer      // nil on a cluster
	started func() error // only on the bus of a host's workers

	alive context.Context // the life of the bus
	fail  context.CancelCauseFunc

	mu         sync.Mutex
	session    context.Context // ends with each connection
	endSession context.CancelFunc
	lastNotice time.Time
	resumed    time.Time // after the process was last suspended

	committing, mending, clearing sync.Mutex
	message                       []byte       // of the commit that is being published
	mostMessages                  atomic.Int64 // in a batch, once the server has refused one
}

var errClosed = errors.New("the connection to the broker is closed")

func closedBy(cause error) error {
	if cause == nil {
		return errClosed
	}
	return fmt.Errorf("%w: %w", errClosed, textOf(cause))
}

// textOf keeps a broken connection from passing for a closed pipe on standard output, which is no failure.
func textOf(err error) error { return errors.New(err.Error()) }

// Connect connects, and makes the streams if they do not exist.
func Connect(ctx context.Context, config Config) (*Bus, error) {
	b := newBus(config)
	var err error
	if config.IsCluster() {
		err = b.connectCluster(ctx)
	} else {
		err = b.connectEmbedded(ctx)
	}
	if err != nil {
		if cause := context.Cause(b.alive); cause != nil {
			err = cause
		}
		b.Close()
		return nil, err
	}
	return b, nil
}

func newBus(config Config) *Bus {
	if config.Budget == nil {
		config.Budget = budget.Unbounded()
	}
	b := &Bus{config: config}
	b.alive, b.fail = context.WithCancelCause(context.Background())
	b.session, b.endSession = context.WithCancel(b.alive)
	return b
}

func (b *Bus) dial(address string, options ...nats.Option) (err error) {
	if b.conn, err = nats.Connect(address, append(b.options(), options...)...); err != nil {
		return err
	}
	b.js, err = jetstream.New(b.conn)
	return err
}

// options are those of every connection.
func (b *Bus) options() []nats.Option {
	return []nats.Option{
		nats.Name("tally"),
		nats.MaxReconnects(-1),
		nats.ReconnectBufSize(-1), // a publish with no connection fails, and its caller retries
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(4), nats.FlusherTimeout(5 * time.Second),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { b.newSession() }),
		nats.ReconnectHandler(func(*nats.Conn) { b.newSession() }),
		nats.ClosedHandler(func(conn *nats.Conn) { b.fail(closedBy(conn.LastError())) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) {
				b.fail(fmt.Errorf("the NATS user needs tally.>, $JS.>, $O.TALLY_SNAPSHOTS.> and _INBOX.>: %w", err))
			}
			b.config.Log.Debug().Err(err).Msg("NATS")
		}),
	}
}

// newSession ends the calls that are waiting on a connection that is gone.
func (b *Bus) newSession() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.endSession()
	b.session, b.endSession = context.WithCancel(b.alive)
}

// inSession returns a context that also ends when the connection is lost or made.
func (b *Bus) inSession(ctx context.Context) (context.Context, context.CancelFunc) {
	b.mu.Lock()
	defer b.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(b.session, cancel)
	return ctx, func() { stop(); cancel() }
}

// Bind returns a context that also ends, with the cause, when the bus fails or is closed.
func (b *Bus) Bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(b.alive, func() { cancel(context.Cause(b.alive)) })
	return ctx, func() { stop(); cancel(nil) }
}

// Fail ends the bus and all calls on it, as when the store that it hosts breaks.
func (b *Bus) Fail(err error) { b.fail(err) }

// IsCluster reports whether the broker is external.
func (b *Bus) IsCluster() bool { return b.config.IsCluster() }

// Partitions returns the number of partitions, which never changes.
func (b *Bus) Partitions() int { return b.layout.partitions }

// Log returns the process's logger.
func (b *Bus) Log() *zerolog.Logger { return &b.config.Log }

// Budget returns the process's memory budget.
func (b *Bus) Budget() *budget.Budget { return b.config.Budget }

// maxData is the most bytes for one message, with room for headers.
func (b *Bus) maxData() int { return int(min(b.conn.MaxPayload(), 1<<20)) - 2048 }

// Close disconnects. If this process is the host, another takes over.
func (b *Bus) Close() {
	healthy := b.alive.Err() == nil
	b.fail(errClosed)
	if b.conn != nil {
		b.conn.Close()
	}
	if b.dialer != nil {
		b.dialer.close(healthy)
	}
}
