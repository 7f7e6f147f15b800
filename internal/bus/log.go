package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"tally/internal/codec"
	"tally/internal/ledger"
	"tally/internal/metrics"
)

// mostMessages is the servers' limit for an atomic batch.
const mostMessages = 1000

// ErrTooLarge is a commit that the log can never take.
var ErrTooLarge = errors.New("a commit is too large")

// MaxCommit returns the most bytes that one commit can have. A log that is
// half full is trimmed, so there is always room for that much in the end.
func (b *Bus) MaxCommit() int {
	return min(int(b.layout.logSize/2), (mostMessages-b.Partitions()-1)*b.maxData())
}

// Commit appends a commit and its parts to the log as one atomic batch. It may
// append them twice, which the ledger makes harmless.
func (b *Bus) Commit(ctx context.Context, commit *codec.Commit, parts []codec.Part) error {
	buffer := encodings.Get().(*[]byte) // the pool's own
	defer encodings.Put(buffer)
	messages, size := b.cut(buffer, commit, parts)
	if size > int64(b.MaxCommit()) {
		return fmt.Errorf("%w: it has %d KiB, and the log takes %d KiB at once (raise --log-size, or a max_payload that is under 1MB)", ErrTooLarge, size>>10, b.MaxCommit()>>10)
	}
	b.committing.Lock()
	defer b.committing.Unlock()
	defer func(start time.Time) { metrics.CommitSeconds.Observe(time.Since(start).Seconds()) }(time.Now())
	var refused bool
	return b.Retry(ctx, waitingForLog, func(ctx context.Context) error {
		if refused { // asking costs less than sending megabytes again
			if log, err := b.backlog(ctx, logStream); err != nil {
				return err
			} else if log.Bytes+size > log.Size {
				return errBusy
			}
		}
		ctx, cancel := context.WithTimeout(ctx, attemptTime+time.Duration(size>>20)*time.Second/4)
		defer cancel()
		err := b.publishBatch(ctx, messages)
		refused = isFull(err)
		return err
	})
}

// encodings holds memory for commits, which is slow to get anew from the system.
var encodings = sync.Pool{New: func() any { return new([]byte) }}

// A logMessage is a piece and its subject.
type logMessage struct {
	subject string
	codec.Piece
}

// cut encodes a commit into a buffer, and divides it into messages that fit the server's limit. The commit itself comes last.
func (b *Bus) cut(buffer *[]byte, commit *codec.Commit, parts []codec.Part) (messages []logMessage, size int64) {
	id, sizes, room := ledger.NewID(), make([]int, b.layout.partitions+1), 0
	for i := range parts {
		room += parts[i].Size()
	}
	*buffer = slices.Grow((*buffer)[:0], room+1<<10)
	for i := range sizes {
		subject, start := partSubject(i), len(*buffer)
		if i == b.layout.partitions {
			subject, *buffer = commitSubject, codec.Append(*buffer, commit)
		} else if i < len(parts) && len(parts[i].Runs) > 0 {
			*buffer = parts[i].Append(*buffer)
		}
		sizes[i] = len(*buffer) - start
		for data := range slices.Chunk((*buffer)[start:], b.maxData()) {
			messages, size = append(messages, logMessage{subject, codec.Piece{Commit: id, CRC: ledger.Checksum(data), Data: data}}), size+int64(len(data))+256
		}
	}
	last := &messages[len(messages)-1]
	last.Sizes, last.Messages = sizes, len(messages)
	return messages, size
}

// publishBatch is called while committing is held.
func (b *Bus) publishBatch(ctx context.Context, messages []logMessage) error {
	encode := func(i int) *nats.Msg {
		b.message = codec.Append(b.message[:0], &messages[i].Piece) // publishing copies it
		return &nats.Msg{Subject: messages[i].subject, Data: b.message}
	}
	last := len(messages) - 1
	if last == 0 {
		_, err := b.js.PublishMsg(ctx, encode(last), jetstream.WithRetryAttempts(0))
		return err
	}
	batch, err := jetstreamext.NewBatchPublisher(b.js, jetstreamext.BatchFlowControl{})
	for i := 0; i < last && err == nil; i++ {
		err = batch.AddMsg(encode(i))
	}
	if err == nil {
		_, err = batch.CommitMsg(ctx, encode(last))
	}
	return err
}

// Trim deletes the log up to and including a sequence.
func (b *Bus) Trim(ctx context.Context, sequence uint64) error {
	return b.purge(ctx, logStream, jetstream.WithPurgeSequence(sequence+1))
}
