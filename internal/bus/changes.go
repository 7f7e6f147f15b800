package bus

import (
	"context"
	"encoding/hex"

	"github.com/nats-io/nats.go"
)

// Changes tells watchers when to ask again. Its notices are plain NATS messages, which may be lost: no total depends on them.
type Changes struct{ *connection }

func changesOf(job string) string { return "tally.changed." + hex.EncodeToString([]byte(job)) }

// Notify tells watchers that a job's durable state has changed.
func (c *Changes) Notify(job string) { _ = c.conn.Publish(changesOf(job), nil) }

// Watch signals, until ctx ends, whenever a job may have changed. Signals that are not taken merge.
func (c *Changes) Watch(ctx context.Context, job string) (<-chan struct{}, error) {
	changes := make(chan struct{}, 1)
	subscription, err := c.conn.Subscribe(changesOf(job), func(*nats.Msg) { signal(changes) })
	if err != nil {
		return nil, err
	}
	go func() {
		for ctx.Err() == nil && c.alive.Err() == nil { // notices are missed between connections
			session, done := c.inSession(ctx)
			<-session.Done()
			done()
			signal(changes)
		}
		_ = subscription.Unsubscribe()
	}()
	return changes, nil
}

// signal wakes the receiver of a channel that holds one signal.
func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}
