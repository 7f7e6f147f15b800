package bus

import (
	"context"
	"encoding/hex"
	"errors"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"tally/internal/codec"
	"tally/internal/ledger"
)

// Notices are plain NATS messages: hints that may be lost, on which no total depends.
const (
	changedSubject   = "tally.changed."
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

func changesOf(job string) string { return changedSubject + hex.EncodeToString([]byte(job)) }

// SayChanged tells watchers that a job's durable state has changed.
func (b *Bus) SayChanged(job string) { _ = b.conn.Publish(changesOf(job), nil) }

// Changes signals, until ctx ends, whenever a job may have changed. Signals that are not taken merge.
func (b *Bus) Changes(ctx context.Context, job string) (<-chan struct{}, error) {
	changes := make(chan struct{}, 1)
	signal := func() {
		select {
		case changes <- struct{}{}:
		default:
		}
	}
	subscription, err := b.conn.Subscribe(changesOf(job), func(*nats.Msg) { signal() })
	if err != nil {
		return nil, err
	}
	go func() {
		for ctx.Err() == nil && b.alive.Err() == nil { // notices are missed between connections
			session, done := b.inSession(ctx)
			<-session.Done()
			done()
			signal()
		}
		_ = subscription.Unsubscribe()
	}()
	return changes, nil
}

// NewWorker describes this process in a role.
func NewWorker(role string) codec.Worker {
	host, _ := os.Hostname()
	return codec.Worker{ID: ledger.NewID(), Role: role, Host: host, PID: os.Getpid()}
}

// Attend answers roll calls for a role until stop is called.
func (b *Bus) Attend(role string, describe func() codec.Worker) (stop func(), err error) {
	answer := func(call *nats.Msg) { _ = call.Respond(codec.Encode(new(describe()))) }
	// With no wildcard, the broker itself says at once when a role has no worker.
	own, err := b.conn.Subscribe(rollCallSubject+role, answer)
	if err != nil {
		return nil, err
	}
	all, err := b.conn.Subscribe(rollCallSubject+AnyRole, answer)
	return func() { _, _ = own.Unsubscribe(), all.Unsubscribe() }, err
}

// HasWorker reports whether some worker of a role answers.
func (b *Bus) HasWorker(ctx context.Context, role string) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := b.conn.RequestWithContext(ctx, rollCallSubject+role, nil)
	return err == nil
}

// Workers calls the roll of a role, and returns those who answer soon.
func (b *Bus) Workers(ctx context.Context, role string) (workers []codec.Worker, err error) {
	answers, err := b.conn.SubscribeSync(b.conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = answers.Unsubscribe() }()
	if err := b.conn.PublishRequest(rollCallSubject+role, answers.Subject, nil); err != nil {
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

// Beat tells the other reducers of this one.
func (b *Bus) Beat(reducer codec.Worker) {
	_ = b.conn.Publish(heartbeatSubject, codec.Encode(&reducer))
	if reducer.Gone {
		_ = b.conn.FlushTimeout(time.Second)
	}
}

// Heartbeats passes on every reducer's beats, until ctx ends.
func (b *Bus) Heartbeats(ctx context.Context) (<-chan codec.Worker, error) {
	beats := make(chan codec.Worker)
	subscription, err := b.conn.Subscribe(heartbeatSubject, func(beat *nats.Msg) {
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
