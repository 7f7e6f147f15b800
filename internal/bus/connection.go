package bus

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A connection is a link to NATS that is made again whenever it is lost, until it fails or is closed.
type connection struct {
	config Config
	conn   *nats.Conn
	js     jetstream.JetStream
	dialer *dialer // nil unless the broker is embedded

	alive context.Context // ends when the connection fails or is closed
	fail  context.CancelCauseFunc

	mu         sync.Mutex
	session    context.Context // ends whenever the link is lost or made
	endSession context.CancelFunc
	lastNotice time.Time
	resumed    time.Time // after the process was last suspended
}

var errClosed = errors.New("the connection to the broker is closed")

func closedBy(cause error) error {
	if cause == nil {
		return errClosed
	}
	return fmt.Errorf("%w: %w", errClosed, withoutCause(cause))
}

// withoutCause returns an error with the same text that wraps nothing. Otherwise a broken
// connection's EPIPE would be taken for a closed pipe on standard output, which is no failure.
func withoutCause(err error) error { return errors.New(err.Error()) }

func newConnection(config Config) *connection {
	c := &connection{config: config}
	c.alive, c.fail = context.WithCancelCause(context.Background())
	c.session, c.endSession = context.WithCancel(c.alive)
	return c
}

func (c *connection) dial(address string, options ...nats.Option) (err error) {
	if c.conn, err = nats.Connect(address, append(c.options(), options...)...); err != nil {
		return err
	}
	c.js, err = jetstream.New(c.conn)
	return err
}

// options are those of every connection.
func (c *connection) options() []nats.Option {
	return []nats.Option{
		nats.Name("tally"),
		nats.MaxReconnects(-1),
		nats.SyncQueueLen(1024),   // every read makes such a queue, and the default takes 512 KiB
		nats.ReconnectBufSize(-1), // a publish with no connection fails, and its caller retries
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(4), nats.FlusherTimeout(5 * time.Second),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { c.newSession() }),
		nats.ReconnectHandler(func(*nats.Conn) { c.newSession() }),
		nats.ClosedHandler(func(conn *nats.Conn) { c.fail(closedBy(conn.LastError())) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) {
				c.fail(fmt.Errorf("the NATS user needs tally.>, $JS.>, $O.TALLY_SNAPSHOTS.> and _INBOX.>: %w", err))
			}
			c.config.Log.Debug().Err(err).Msg("NATS")
		}),
	}
}

// newSession ends the calls that are waiting on a connection that is gone.
func (c *connection) newSession() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endSession()
	c.session, c.endSession = context.WithCancel(c.alive)
}

// inSession returns a context that also ends when the connection is lost or made.
func (c *connection) inSession(ctx context.Context) (context.Context, context.CancelFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(c.session, cancel)
	return ctx, func() { stop(); cancel() }
}

// maxData is the most bytes for one message, with room for headers.
func (c *connection) maxData() int { return int(min(c.conn.MaxPayload(), 1<<20)) - 2048 }

func (c *connection) close() {
	isHealthy := c.alive.Err() == nil
	c.fail(errClosed)
	if c.conn != nil {
		c.conn.Close()
	}
	if c.dialer != nil {
		c.dialer.close(isHealthy)
	}
}
