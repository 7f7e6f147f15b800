package bus

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A pull says how far a consumer reads ahead: some messages, and about some bytes unless that is 0.
// By bytes alone, the client library would allocate room for a million messages, which every garbage collection scans.
type pull struct{ messages, bytes int }

// within returns the pull as an option, within the server's max_request_batch, which is 0 if there is none.
func (p pull) within(mostMessages int) jetstream.PullMessagesOpt {
	messages := min(p.messages, cmp.Or(mostMessages, p.messages))
	if p.bytes == 0 {
		return jetstream.PullMaxMessages(messages)
	}
	return jetstream.PullMaxMessagesWithBytesLimit(messages, p.bytes)
}

// A consumption says how to make a consumer, which is made again after every fault, and what to do with its messages.
type consumption struct {
	stream    string
	configure func(context.Context) (jetstream.ConsumerConfig, error)
	ahead     pull
	handle    func(jetstream.Msg) error
}

// consume passes a consumer's messages to its handler until ctx ends or an error is final.
func (s *streams) consume(ctx context.Context, wanted consumption) error {
	for working := time.Now(); ctx.Err() == nil && s.alive.Err() == nil; {
		session, done := s.inSession(ctx)
		wasMade, err := s.consumeOnce(session, wanted)
		done()
		if IsFinal(err) {
			return err
		}
		if wasMade {
			working = time.Now()
		}
		if time.Since(working) > attemptTime && ctx.Err() == nil {
			s.logWaiting(ctx, "NATS to make a consumer of "+wanted.stream, err)
		}
		s.config.Log.Debug().Err(err).Str("stream", wanted.stream).Msg("consuming again")
		select {
		case <-ctx.Done():
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil
}

func (s *streams) consumeOnce(ctx context.Context, wanted consumption) (wasMade bool, err error) {
	consumer, err := s.makeConsumer(ctx, wanted)
	if err != nil {
		return false, err
	}
	info := consumer.CachedInfo()
	if info.Config.Durable == "" && s.config.IsCluster() {
		defer s.deleteConsumer(wanted.stream, info.Name)
	}
	ahead := wanted.ahead.within(info.Config.MaxRequestBatch)
	messages, err := consumer.Messages(ahead, jetstream.PullExpiry(10*time.Second), jetstream.PullHeartbeat(time.Second))
	if err != nil {
		return true, err
	}
	defer messages.Stop()
	for {
		message, err := messages.Next(jetstream.NextContext(ctx)) // Stop does not wake it if the connection has just closed
		if err == nil {
			err = wanted.handle(message)
		}
		if err != nil {
			return true, err
		}
	}
}

func (s *streams) makeConsumer(ctx context.Context, wanted consumption) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	config, err := wanted.configure(ctx)
	if err != nil {
		return nil, err
	}
	create := func() (jetstream.Consumer, error) { return s.js.CreateOrUpdateConsumer(ctx, wanted.stream, config) }
	consumer, err := create()
	s.remakeIfLost(ctx, err)
	if wanted.stream == logStream && codeOf(err) == tooManyConsumers {
		return s.makeRoom(ctx, create)
	}
	return consumer, err
}

// deleteConsumer does its best. A consumer that it misses expires, or is cleared by makeRoom.
func (c *connection) deleteConsumer(stream, name string) {
	ctx, cancel := context.WithTimeout(c.alive, time.Second/2)
	defer cancel()
	_ = c.js.DeleteConsumer(ctx, stream, name)
}

// makeRoom is called when NATS refuses a consumer because of max_consumers. It deletes the consumers that killed reducers
// have left, so that the next attempt can succeed. If the limit is below the number of partitions, it fails for good.
func (s *streams) makeRoom(ctx context.Context, create func() (jetstream.Consumer, error)) (jetstream.Consumer, error) {
	s.clearing.Lock()
	defer s.clearing.Unlock()
	before, err := s.stream(ctx, logStream)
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
	if listing.Err() == nil && listed < s.layout.partitions && listed == before.CachedInfo().State.Consumers {
		return nil, tooFewConsumers(listed, s.layout.partitions)
	}
	for _, name := range idle {
		s.deleteConsumer(logStream, name)
	}
	return nil, fmt.Errorf("%w: raise max_consumers", refusal)
}

func lastActive(info *jetstream.ConsumerInfo) time.Time {
	if info.Delivered.Last != nil {
		return *info.Delivered.Last
	}
	return info.Created
}
