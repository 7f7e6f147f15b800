package bus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"tally/internal/codec"
	"tally/internal/ledger"
	"tally/internal/metrics"
)

// Commit appends a commit and its parts to the log as one atomic batch. It may
// append them twice, which the ledger makes harmless.
func (b *Bus) Commit(ctx context.Context, commit *codec.Commit, parts []codec.Part) error {
	messages, size := b.cut(commit, parts)
	if size > b.layout.logSize/2 {
		return fmt.Errorf("a commit of %d MiB needs a log of twice that size: make the cluster with a larger --log-size", size>>20+1)
	}
	b.committing.Lock()
	defer b.committing.Unlock()
	defer func(start time.Time) { metrics.CommitSeconds.Observe(time.Since(start).Seconds()) }(time.Now())
	var refused bool
	return b.Retry(ctx, "room in the log (is `reducer` running?)", func(ctx context.Context) error {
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
		subject, isCommit := partSubject+strconv.Itoa(i), i == b.layout.partitions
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

// An Entry is a commit as one partition reads it.
type Entry struct {
	At     codec.Position
	ID     ledger.ID
	Commit codec.Commit
	Part   codec.Part
	Size   int
}

// ErrLost says that the log does not go on from a reader's position: it was
// trimmed past it, or is not the log that the reader knew.
var ErrLost = errors.New("the log does not go on from this partition's position")

// A logReader puts one partition's messages together again. A batch is contiguous, so one is open at a time.
type logReader struct {
	bus       *Bus
	partition int
	at        codec.Position
	last      ledger.ID // the commit at that position

	delivered    uint64 // by the present consumer
	open         ledger.ID
	part, commit [][]byte
}

// ReadLog passes to apply each commit after a position, in order, until ctx ends or something fails for good.
func (b *Bus) ReadLog(ctx context.Context, partition int, from codec.Position, last ledger.ID, apply func(*Entry) error) error {
	r := &logReader{bus: b, partition: partition, at: from, last: last}
	return b.consume(ctx, logStream, r.restart, jetstream.PullMaxBytes(8<<20), func(message jetstream.Msg) error {
		entry, err := r.take(ctx, message)
		if entry == nil {
			return err
		}
		r.at, r.last = entry.At, entry.ID
		return Final(apply(entry))
	})
}

func (r *logReader) restart(ctx context.Context) (jetstream.ConsumerConfig, error) {
	r.delivered, r.open = 0, 0
	config := jetstream.ConsumerConfig{
		FilterSubjects: []string{partSubject + strconv.Itoa(r.partition), commitSubject},
		DeliverPolicy:  jetstream.DeliverByStartSequencePolicy, OptStartSeq: r.at.Sequence + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 30 * time.Second,
	}
	if !r.bus.IsCluster() {
		return config, nil
	}
	log, err := r.checkPosition(ctx)
	if err != nil || r.at.Sequence == 0 || r.at.Sequence < log.First {
		return config, err
	}
	// A server that lost unsynced writes uses their sequences again.
	stream, err := r.bus.js.Stream(ctx, logStream)
	if err != nil {
		return config, err
	}
	message, err := stream.GetMsg(ctx, r.at.Sequence)
	if piece := (codec.Piece{}); err == nil && (codec.Decode(message.Data, &piece) != nil || piece.Commit != r.last) {
		err = Final(ErrLost)
	}
	return config, err
}

func (r *logReader) checkPosition(ctx context.Context) (Backlog, error) {
	log, err := r.bus.backlog(ctx, logStream)
	if err == nil && (log.Stream != r.at.Stream || log.First > r.at.Sequence+1 || log.Last < r.at.Sequence) {
		err = Final(ErrLost)
	}
	return log, err
}

// take returns an entry if the message completes one.
func (r *logReader) take(ctx context.Context, message jetstream.Msg) (*Entry, error) {
	meta, err := message.Metadata()
	if err != nil {
		return nil, err
	}
	if r.delivered++; meta.Sequence.Consumer != r.delivered {
		return nil, errors.New("a message of the log was lost on its way")
	}
	var piece codec.Piece
	if err := codec.Decode(message.Data(), &piece); IsFinal(err) {
		return nil, err
	} else if err != nil {
		r.bus.config.Log.Error().Err(err).Uint64("sequence", meta.Sequence.Stream).Msg("passing over a message in " + logStream)
		return nil, nil
	}
	if piece.Commit != r.open {
		r.open, r.part, r.commit = piece.Commit, nil, nil
	}
	if message.Subject() != commitSubject {
		r.part = append(r.part, piece.Data)
		return nil, nil
	}
	if r.commit = append(r.commit, piece.Data); len(piece.Sizes) == 0 {
		return nil, nil
	}
	entry := &Entry{At: codec.Position{Stream: r.at.Stream, Sequence: meta.Sequence.Stream}, ID: piece.Commit}
	failed := r.assemble(entry, piece.Sizes)
	// A consumer passes a trimmed gap in silence.
	if failed != nil || entry.At.Sequence != r.at.Sequence+uint64(piece.Messages) {
		if _, err := r.checkPosition(ctx); err != nil {
			return nil, err
		}
	}
	if failed != nil { // others may count it, so this partition cannot pass it over
		return nil, Final(fmt.Errorf("commit %d of %s: %w", entry.At.Sequence, logStream, failed))
	}
	return entry, nil
}

func (r *logReader) assemble(entry *Entry, sizes []int) error {
	join := func(pieces [][]byte) []byte {
		if len(pieces) == 1 {
			return pieces[0]
		}
		return bytes.Join(pieces, nil)
	}
	part, commit := join(r.part), join(r.commit)
	r.open, r.part, r.commit, entry.Size = 0, nil, nil, len(part)+len(commit)
	if len(sizes) != r.bus.layout.partitions+1 || !slices.Equal([]int{len(part), len(commit)}, []int{sizes[r.partition], sizes[len(sizes)-1]}) {
		return errors.New("some of its messages are missing or damaged")
	}
	if len(part) > 0 {
		if err := codec.Decode(part, &entry.Part); err != nil {
			return err
		}
	}
	return codec.Decode(commit, &entry.Commit)
}

// Trim deletes the log up to and including a sequence.
func (b *Bus) Trim(ctx context.Context, sequence uint64) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	stream, err := b.js.Stream(ctx, logStream)
	if err != nil {
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSequence(sequence+1))
}
