package bus

import (
	"context"
	"errors"
	"fmt"
	"sort"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A StreamMessage is a message of a user's stream.
type StreamMessage struct {
	Sequence int64
	Time     int64 // at which it was stored, in Unix nanoseconds
	Subject  string
	Data     []byte
}

// A StreamBatch is all that a stream has for a filter after the sequence After, up to and with End.
type StreamBatch struct {
	Messages   []StreamMessage
	After, End int64
	// Trimmed is a sequence up to which the messages that the batch lacks were dropped by the
	// stream. Those that it lacks after that have other subjects, as far as can be told.
	Trimmed int64
	// Size is about the bytes that the batch takes.
	Size int
}

// UpTo returns the batch without the sequences after one.
func (b StreamBatch) UpTo(end int64) StreamBatch {
	b.End = max(b.After, min(b.End, end))
	b.Messages = b.Messages[:sort.Search(len(b.Messages), func(i int) bool { return b.Messages[i].Sequence > b.End })]
	return b
}

// ErrInterrupted ends a cursor that may have missed something. A new one can go on, once the stream's state has been checked again.
var ErrInterrupted = errors.New("the reading of the stream was interrupted")

const (
	// messageOverhead is about the memory of a message besides its data.
	messageOverhead = 128
	// readAhead is how many bytes the server may send ahead. Those wait outside the batch.
	readAhead = 4 << 20
	// A cursor that gets no message asks why, at first soon and then less often.
	soonestProbe, latestProbe = 4 * time.Millisecond, time.Second
	// lostAfter is how long a message that the stream has may take to come.
	lostAfter = 5 * time.Second
)

// A Cursor reads a user's stream in order, through a consumer of its own that acknowledges nothing.
// It fills one batch while its caller counts the one before.
type Cursor struct {
	stream  *UserStream
	created int64
	room    int // of a batch

	running context.Context
	stop    context.CancelCauseFunc
	closers []func()

	mu        sync.Mutex
	batch     StreamBatch
	delivered uint64 // how many messages the consumer has sent
	wanted    int    // the size that Take waits for
	until     int64  // or the sequence
	isReady   chan struct{}
	hasRoom   chan struct{}

	// These are Take's own.
	taken   int64 // the End of the last batch
	pause   time.Duration
	awaited time.Time // since when a message has been due, or zero
}

// Read returns a cursor after a sequence of the stream that has a state. Its batches take up to about room bytes.
func (u *UserStream) Read(ctx context.Context, state StreamState, after int64, room int) (*Cursor, error) {
	c := &Cursor{stream: u, created: state.Created, room: room, taken: after, pause: soonestProbe}
	c.batch.End = after
	c.isReady, c.hasRoom = make(chan struct{}, 1), make(chan struct{}, 1)
	session, done := u.inSession(context.WithoutCancel(ctx))
	c.running, c.stop = context.WithCancelCause(session)
	c.closers = append(c.closers, done)
	if err := c.start(ctx); err != nil {
		c.Close()
		return nil, c.failure(ctx, err)
	}
	return c, nil
}

func (c *Cursor) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	u := c.stream
	consumer, err := u.js.CreateConsumer(ctx, u.Name, jetstream.ConsumerConfig{
		Description: "Tally", FilterSubject: u.Subject, AckPolicy: jetstream.AckNonePolicy, Replicas: 1, MemoryStorage: true,
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: uint64(c.taken) + 1,
	})
	if api := (*jetstream.APIError)(nil); errors.As(err, &api) && api.Code == 400 {
		return Final(fmt.Errorf("NATS refuses a consumer of it: %w", err))
	} else if err != nil {
		return err
	}
	info := consumer.CachedInfo()
	c.closers = append(c.closers, func() { u.deleteConsumer(u.Name, info.Name) })
	if _, err := c.state(ctx); err != nil { // the consumer must be of the stream that the caller has checked
		return err
	}
	var ahead jetstream.PullConsumeOpt = jetstream.PullMaxBytes(max(readAhead, 2*int(u.conn.MaxPayload())))
	if most := info.Config.MaxRequestBatch; most > 0 { // a pull by bytes asks for a million messages
		ahead = jetstream.PullMaxMessages(min(most, jetstream.DefaultMaxMessages))
	}
	consuming, err := consumer.Consume(c.receive, ahead, jetstream.PullExpiry(10*time.Second), jetstream.PullHeartbeat(2*time.Second),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { c.stop(err) }))
	if err == nil {
		c.closers = append(c.closers, consuming.Stop)
	}
	return err
}

// Close deletes the cursor's consumer. The server deletes one that was left behind, once it has been idle for some seconds.
func (c *Cursor) Close() {
	c.stop(nil)
	for i := len(c.closers) - 1; i >= 0; i-- {
		c.closers[i]()
	}
}

func (c *Cursor) failure(ctx context.Context, err error) error {
	if ended := c.stream.ended(ctx); ended != nil {
		return ended
	} else if IsFinal(err) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrInterrupted, withoutCause(err))
}

// receive adds a message to the batch, and waits if that is full.
func (c *Cursor) receive(message jetstream.Msg) {
	meta, err := message.Metadata()
	c.mu.Lock()
	if err != nil || meta.Sequence.Consumer != c.delivered+1 {
		c.mu.Unlock()
		c.stop(errors.New("a message was lost on its way"))
		return
	}
	c.delivered++
	if b, sequence := &c.batch, int64(meta.Sequence.Stream); sequence > b.End {
		b.Messages = append(b.Messages, StreamMessage{sequence, meta.Timestamp.UnixNano(), message.Subject(), message.Data()})
		b.End = sequence
		b.Size += len(message.Data()) + messageOverhead
	}
	isReady, isFull := c.isEnough(), c.batch.Size >= c.room
	c.mu.Unlock()
	if isReady {
		signal(c.isReady)
	}
	if isFull {
		select {
		case <-c.hasRoom:
		case <-c.running.Done():
		}
	}
}

func (c *Cursor) isEnough() bool { return c.batch.Size >= c.wanted || c.batch.End >= c.until }

// Take returns the next batch once it has some size or reaches a sequence, or after about a second. It may be empty.
// The memory of the batch before is used again.
func (c *Cursor) Take(ctx context.Context, size int, until int64, before StreamBatch) (StreamBatch, error) {
	if err := c.await(ctx, size, until); err != nil {
		return StreamBatch{}, c.failure(ctx, err)
	}
	clear(before.Messages)
	c.mu.Lock()
	batch := c.batch
	c.batch = StreamBatch{Messages: before.Messages[:0], End: batch.End}
	c.mu.Unlock()
	if batch.Size >= c.room {
		signal(c.hasRoom)
	}
	batch.After = c.taken
	batch.Trimmed = batch.End
	c.taken = batch.End
	if hasGaps := batch.End-batch.After > int64(len(batch.Messages)); hasGaps && c.stream.Subject != "" {
		state, err := c.state(ctx)
		if err != nil {
			return StreamBatch{}, c.failure(ctx, err)
		}
		batch.Trimmed = state.Trimmed
	}
	return batch, nil
}

func (c *Cursor) await(ctx context.Context, size int, until int64) error {
	for start, seen := time.Now(), int64(-1); ; {
		c.mu.Lock()
		c.wanted = min(size, c.room)
		c.until = until
		isEnough, end := c.isEnough(), c.batch.End
		c.mu.Unlock()
		switch {
		case c.running.Err() != nil:
			return context.Cause(c.running)
		case isEnough:
			c.pause = soonestProbe
			c.awaited = time.Time{}
			return nil
		case end == seen:
			if err := c.probe(ctx, end); err != nil {
				return err
			}
		case seen >= 0:
			c.awaited = time.Time{}
		}
		if time.Since(start) >= latestProbe {
			return nil
		}
		seen = end
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.running.Done():
		case <-c.isReady:
			seen = -1
		case <-time.After(c.pause):
		}
	}
}

// probe asks the stream whether any message after end matches the filter. If none does, it moves the batch's end to the stream's.
// A consumer says nothing of sequences that it skips, and its count of pending messages may lag behind the stream.
func (c *Cursor) probe(ctx context.Context, end int64) error {
	c.pause = min(2*c.pause, latestProbe)
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	state, err := c.state(ctx)
	if err != nil || state.Last <= end {
		return err
	}
	next, err := c.stream.next(ctx, end)
	switch {
	case err != nil:
		return err
	case next.Sequence == 0:
		c.mu.Lock()
		defer c.mu.Unlock()
		c.batch.End = max(c.batch.End, state.Last)
		signal(c.isReady)
	case c.awaited.IsZero():
		c.awaited = time.Now()
	case time.Since(c.awaited) > lostAfter:
		return fmt.Errorf("message %d does not come", next.Sequence)
	}
	return nil
}

// state fails if the stream is no longer the one that the cursor started on.
func (c *Cursor) state(ctx context.Context) (StreamState, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	stream, err := c.stream.js.Stream(ctx, c.stream.Name)
	if err != nil {
		return StreamState{}, err
	}
	info := stream.CachedInfo()
	if info.Created.UnixNano() != c.created || info.Config.Retention != jetstream.LimitsPolicy {
		return StreamState{}, errors.New("the stream has changed")
	}
	return stateOf(info), nil
}
