package bus

import (
	"context"
	"errors"
	"fmt"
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
	messages, size := b.cut(commit, parts)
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

// cut divides a commit into messages that fit the server's limit. The commit itself comes last.
func (b *Bus) cut(commit *codec.Commit, parts []codec.Part) (messages []*nats.Msg, size int64) {
	id, sizes := ledger.NewID(), make([]int, b.layout.partitions+1)
	for i := range sizes {
		subject, isCommit := partSubject(i), i == b.layout.partitions
		var data []byte
		if isCommit {
			subject, data = commitSubject, codec.Encode(commit)
		} else if i < len(parts) && len(parts[i].Runs) > 0 {
			data = codec.Append(make([]byte, 0, parts[i].Size()), &parts[i])
		}
		sizes[i] = len(data)
		for len(data) > 0 {
			piece := codec.Piece{Commit: id, Data: data[:min(len(data), b.maxData())]}
			if data = data[len(piece.Data):]; isCommit && len(data) == 0 {
				piece.Sizes, piece.Messages = sizes, len(messages)+1
			}
			messages = append(messages, &nats.Msg{Subject: subject, Data: codec.Append(make([]byte, 0, len(piece.Data)+64), &piece)})
			size += int64(len(piece.Data)) + 256
		}
	}
	return messages, size
}

func (b *Bus) publishBatch(ctx context.Context, messages []*nats.Msg) error {
	last := messages[len(messages)-1]
	if len(messages) == 1 {
		_, err := b.js.PublishMsg(ctx, last, jetstream.WithRetryAttempts(0))
		return err
	}
	batch, err := jetstreamext.NewBatchPublisher(b.js, jetstreamext.BatchFlowControl{})
	if err != nil {
		return err
	}
	for _, message := range messages[:len(messages)-1] {
		if err := batch.AddMsg(message); err != nil {
			return err
		}
	}
	_, err = batch.CommitMsg(ctx, last)
	return err
}

// Trim deletes the log up to and including a sequence.
func (b *Bus) Trim(ctx context.Context, sequence uint64) error {
	return b.purge(ctx, logStream, jetstream.WithPurgeSequence(sequence+1))
}
