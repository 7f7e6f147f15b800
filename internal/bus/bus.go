// Package bus is Tally's use of NATS: the work queue, the log, reads, notices
// and snapshots, on a cluster or on a broker that it embeds. Delivery is at
// least once, and calls retry until the broker answers or patience runs out.
package bus

import (
	"context"
	"time"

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

// A Bus is a connection to the broker, with a part for each use of it. It is safe for concurrent use.
type Bus struct {
	Queue     Queue
	Log       Log
	Snapshots Snapshots
	Reads     Reads
	Workers   Workers
	Changes   Changes

	*streams
	started func() error // only on the bus of a host's workers
}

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
	c := newConnection(config)
	s := &streams{connection: c}
	return &Bus{Queue: Queue{s}, Log: Log{streams: s, loans: &loans{}}, Snapshots: Snapshots{s}, Reads: Reads{c}, Workers: Workers{c}, Changes: Changes{c}, streams: s}
}

// Retry calls attempt until it succeeds, fails for good, or has failed for
// longer than the bus's patience. What names the thing that is waited for.
func (b *Bus) Retry(ctx context.Context, what string, attempt func(context.Context) error) error {
	return b.retry(ctx, what, attempt)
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

// Logger returns the process's logger.
func (b *Bus) Logger() *zerolog.Logger { return &b.config.Log }

// Budget returns the process's memory budget.
func (b *Bus) Budget() *budget.Budget { return b.config.Budget }

// Close disconnects. If this process is the host, another takes over.
func (b *Bus) Close() { b.close() }
