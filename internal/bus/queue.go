package bus

import (
	"context"
	"fmt"

	"github.com/minio/minlz"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"tally/internal/codec"
	"tally/internal/parallel"
)

// A chunk with this header is a MinLZ block.
const encodingHeader, packed = "Content-Encoding", "minlz"

var compressBuffers parallel.Pool[[]byte]

// A Queue is the work queue, which takes chunks from ingests to mappers.
type Queue struct{ *streams }

// MaxChunk returns the most bytes that an encoded chunk can have.
func (q *Queue) MaxChunk() int { return q.maxData() }

// Enqueue puts an encoded chunk on the work queue, waiting while that is full. It returns the chunk's sequence.
func (q *Queue) Enqueue(ctx context.Context, chunk []byte) (sequence uint64, err error) {
	message := &nats.Msg{Subject: workSubject, Data: chunk}
	if q.config.IsCluster() { // replicating and syncing a byte costs ten times as much as compressing it
		buffer := compressBuffers.Get()
		defer compressBuffers.Put(buffer)
		if *buffer, err = minlz.Encode((*buffer)[:cap(*buffer)], chunk, minlz.LevelFastest); err != nil {
			return 0, err
		}
		message.Data = *buffer
		message.Header = nats.Header{encodingHeader: {packed}}
	}
	err = q.request(ctx, waitingForMapper, func(ctx context.Context) error {
		ack, err := q.js.PublishMsg(ctx, message, jetstream.WithRetryAttempts(0))
		if err == nil {
			sequence = ack.Sequence
		}
		return err
	})
	return sequence, err
}

// AwaitMapped waits until the queue holds nothing up to a sequence. Mappers
// commit before they acknowledge, so what they made of it is then in the log.
func (q *Queue) AwaitMapped(ctx context.Context, sequence uint64) error {
	return q.retry(ctx, waitingForMapper, func(ctx context.Context) error {
		queue, err := q.backlog(ctx, workStream)
		if err == nil && queue.Messages > 0 && queue.First <= sequence && sequence <= queue.Last {
			return errBusy
		}
		return err
	})
}

// AwaitAll waits until all that is on the queue now has been mapped.
func (q *Queue) AwaitAll(ctx context.Context) error {
	queue, err := q.awaitBacklog(ctx, workStream)
	if err != nil {
		return err
	}
	return q.AwaitMapped(ctx, queue.Last)
}

// A Delivery is a chunk that this process is to map. It stays on the queue until it is acknowledged.
type Delivery struct {
	Acker
	data         []byte
	isCompressed bool
}

// Chunk returns the encoded chunk. It may use a buffer, which it grows, and is then valid until that is used again.
func (d Delivery) Chunk(buffer *[]byte) ([]byte, error) {
	if !d.isCompressed {
		return d.data, nil
	}
	chunk, err := minlz.Decode((*buffer)[:cap(*buffer)], d.data) // a block has at most 8 MiB
	if err != nil {
		return nil, fmt.Errorf("a compressed chunk: %w", codec.ErrMalformed)
	}
	*buffer = chunk
	return chunk, nil
}

// An Acker answers for one delivery, and does not keep its data alive. A chunk that gets
// no answer within a few seconds goes to another mapper, as does one whose answer is lost.
type Acker struct {
	conn  *nats.Conn
	reply string
}

// Ack takes the chunk off the queue.
func (a Acker) Ack() { _ = a.conn.Publish(a.reply, []byte("+ACK")) }

// InProgress asks for more time.
func (a Acker) InProgress() { _ = a.conn.Publish(a.reply, []byte("+WPI")) }

// Nak gives the chunk to another mapper.
func (a Acker) Nak() { _ = a.conn.Publish(a.reply, []byte("-NAK")) }

// ProgressInterval is how often to call InProgress.
const ProgressInterval = ackWait / 3

// Pull passes chunks to deliveries, in competition with all other mappers, until ctx ends.
func (q *Queue) Pull(ctx context.Context, deliveries chan<- Delivery, prefetch int) error {
	configure := func(context.Context) (jetstream.ConsumerConfig, error) {
		return jetstream.ConsumerConfig{Durable: workConsumer, AckWait: ackWait, MaxAckPending: -1}, nil
	}
	return q.consume(ctx, consumption{workStream, configure, pull{messages: prefetch}, func(message jetstream.Msg) error {
		delivery := Delivery{Acker{q.conn, message.Reply()}, message.Data(), message.Headers().Get(encodingHeader) == packed}
		select {
		case deliveries <- delivery:
		case <-ctx.Done():
			delivery.Nak()
		}
		return nil
	}})
}
