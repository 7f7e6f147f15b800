package bus

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A pull says how far a consumer reads ahead: by messages, or else by bytes.
type pull struct{ messages, bytes int }

// within returns the pull as an option, within the server's max_request_batch, which is 0 if there is none.
func (p pull) within(mostMessages, largestMessage int) jetstream.PullMessagesOpt {
	switch {
	case mostMessages == 0 && p.messages == 0:
		return jetstream.PullMaxBytes(p.bytes)
	case mostMessages == 0:
		return jetstream.PullMaxMessages(p.messages)
	case p.messages == 0: // the library asks for a million messages in a pull by bytes
		return jetstream.PullMaxMessages(min(max(p.bytes/largestMessage, 2), mostMessages))
	}
	return jetstream.PullMaxMessages(min(p.messages, mostMessages))
}

// A consumption is a consumer that is made again after every fault.
type consumption struct {
	stream    string
	configure func(context.Context) (jetstream.ConsumerConfig, error)
	ahead     pull
	handle    func(jetstream.Msg) error
}

// consume passes a consumer's messages to its handler until ctx ends or an error is final.
func (b *Bus) consume(ctx context.Context, c consumption) error {
	for working := time.Now(); ctx.Err() == nil && b.alive.Err() == nil; {
		session, done := b.inSession(ctx)
		wasMade, err := b.consumeOnce(session, c)
		done()
		if IsFinal(err) {
			return err
		}
		if wasMade {
			working = time.Now()
		}
		if time.Since(working) > attemptTime && ctx.Err() == nil {
			b.sayWaiting(ctx, "NATS to make a consumer of "+c.stream, err)
		}
		b.config.Log.Debug().Err(err).Str("stream", c.stream).Msg("consuming again")
		select {
		case <-ctx.Done():
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil
}

func (b *Bus) consumeOnce(ctx context.Context, c consumption) (wasMade bool, err error) {
	consumer, err := b.makeConsumer(ctx, c)
	if err != nil {
		return false, err
	}
	info := consumer.CachedInfo()
	if info.Config.Durable == "" && b.IsCluster() {
		defer b.deleteConsumer(c.stream, info.Name)
	}
	ahead := c.ahead.within(info.Config.MaxRequestBatch, b.maxData())
	messages, err := consumer.Messages(ahead, jetstream.PullExpiry(10*time.Second), jetstream.PullHeartbeat(time.Second))
	if err != nil {
		return true, err
	}
	defer messages.Stop()
	for {
		message, err := messages.Next(jetstream.NextContext(ctx)) // Stop does not wake it if the connection has just closed
		if err == nil {
			err = c.handle(message)
		}
		if err != nil {
			return true, err
		}
	}
}

func (b *Bus) makeConsumer(ctx context.Context, c consumption) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	config, err := c.configure(ctx)
	if err != nil {
		return nil, err
	}
	create := func() (jetstream.Consumer, error) { return b.js.CreateOrUpdateConsumer(ctx, c.stream, config) }
	consumer, err := create()
	b.mend(ctx, err)
	if c.stream == logStream && codeOf(err) == tooManyConsumers {
		return b.makeRoom(ctx, create)
	}
	return consumer, err
}

// deleteConsumer does its best. A consumer that it misses expires, or is cleared by makeRoom.
func (b *Bus) deleteConsumer(stream, name string) {
	ctx, cancel := context.WithTimeout(b.alive, time.Second/2)
	defer cancel()
	_ = b.js.DeleteConsumer(ctx, stream, name)
}

// makeRoom answers the refusal of a consumer. It deletes those that killed reducers have left, for the next
// attempt. It fails for good if the log is refused a consumer while it has fewer than there are partitions.
func (b *Bus) makeRoom(ctx context.Context, create func() (jetstream.Consumer, error)) (jetstream.Consumer, error) {
	b.clearing.Lock()
	defer b.clearing.Unlock()
	before, err := b.stream(ctx, logStream)
	if err != nil {
		return nil, err
	}
	consumer, refusal := create() // another partition may have made room meanwhile
	if codeOf(refusal) != tooManyConsumers {
		return consumer, refusal
	}
	var listed int
	var idle []string
	listing := before.ListConsumers(ctx)
	for info := range listing.Info() {
		listed++
		// A live reducer has a pull waiting. One that is busy instead only has to make its consumer again.
		if info.Config.Durable == "" && info.NumWaiting == 0 && info.TimeStamp.Sub(lastActive(info)) > time.Second {
			idle = append(idle, info.Name)
		}
	}
	if listing.Err() == nil && listed < b.Partitions() && listed == before.CachedInfo().State.Consumers {
		return nil, tooFewConsumers(listed, b.Partitions())
	}
	for _, name := range idle {
		b.deleteConsumer(logStream, name)
	}
	return nil, fmt.Errorf("%w: raise max_consumers", refusal)
}

func lastActive(info *jetstream.ConsumerInfo) time.Time {
	if info.Delivered.Last != nil {
		return *info.Delivered.Last
	}
	return info.Created
}
