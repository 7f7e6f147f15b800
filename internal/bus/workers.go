package bus

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"tally/internal/codec"
	"tally/internal/ledger"
)

const (
	rollCallSubject  = "tally.workers."
	heartbeatSubject = "tally.heartbeat"
)

// The roles of workers.
const (
	AnyRole     = "all"
	HostRole    = "host" // the embedded broker, with its own mapper and reducer
	MapperRole  = "mapper"
	ReducerRole = "reducer"
	IngestRole  = "ingest"
)

// Workers finds the processes that are at work. Its roll calls and heartbeats are
// plain NATS messages, which may be lost: no total depends on them.
type Workers struct{ *connection }

// NewWorker describes this process in a role.
func NewWorker(role string) codec.Worker {
	host, _ := os.Hostname()
	return codec.Worker{ID: ledger.NewID(), Role: role, Host: host, PID: os.Getpid()}
}

// Attend makes this process answer Has and List for a role, until stop is called.
func (w *Workers) Attend(role string, describe func() codec.Worker) (stop func(), err error) {
	answer := func(call *nats.Msg) { _ = call.Respond(codec.Encode(new(describe()))) }
	// With no wildcard, the broker itself says at once when a role has no worker.
	own, err := w.conn.Subscribe(rollCallSubject+role, answer)
	if err != nil {
		return nil, err
	}
	all, err := w.conn.Subscribe(rollCallSubject+AnyRole, answer)
	return func() {
		_ = own.Unsubscribe()
		_ = all.Unsubscribe()
	}, err
}

// Has reports whether some worker of a role answers.
func (w *Workers) Has(ctx context.Context, role string) bool { return w.hasWorker(ctx, role) }

func (c *connection) hasWorker(ctx context.Context, role string) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := c.conn.RequestWithContext(ctx, rollCallSubject+role, nil)
	return err == nil
}

// List asks all workers of a role to describe themselves, and returns those that answer within a quarter of a second.
func (w *Workers) List(ctx context.Context, role string) (workers []codec.Worker, err error) {
	answers, err := w.conn.SubscribeSync(w.conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = answers.Unsubscribe() }()
	if err := w.conn.PublishRequest(rollCallSubject+role, answers.Subject, nil); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
	defer cancel()
	for {
		answer, err := answers.NextMsgWithContext(ctx)
		if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrNoResponders) {
			return workers, nil
		} else if err != nil {
			return nil, err
		}
		if worker := (codec.Worker{}); codec.Decode(answer.Data, &worker) == nil {
			workers = append(workers, worker)
		}
	}
}

// SendHeartbeat tells the other reducers of this one.
func (w *Workers) SendHeartbeat(reducer codec.Worker) {
	_ = w.conn.Publish(heartbeatSubject, codec.Encode(&reducer))
	if reducer.Gone {
		_ = w.conn.FlushTimeout(time.Second)
	}
}

// Heartbeats passes on every reducer's beats, until ctx ends.
func (w *Workers) Heartbeats(ctx context.Context) (<-chan codec.Worker, error) {
	beats := make(chan codec.Worker)
	subscription, err := w.conn.Subscribe(heartbeatSubject, func(beat *nats.Msg) {
		if worker := (codec.Worker{}); codec.Decode(beat.Data, &worker) == nil {
			select {
			case beats <- worker:
			case <-ctx.Done():
			}
		}
	})
	context.AfterFunc(ctx, func() { _ = subscription.Unsubscribe() })
	return beats, err
}
