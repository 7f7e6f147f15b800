package bus

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"tally/internal/codec"
	"tally/internal/ledger"
	"tally/internal/metrics"
	v1 "tally/internal/migrate/v1"
)

// ErrLost says that the log does not go on from a reader's position: it was
// trimmed past it, or is not the log that the reader knew.
var ErrLost = errors.New("the log does not go on from this partition's position")

// A logReader puts one partition's messages together again. A batch is contiguous, so one is open at a time.
type logReader struct {
	log       *Log
	partition int
	at        codec.Position
	last      ledger.ID // the commit at that position

	delivered    uint64 // by the present consumer
	open         ledger.ID
	part, commit codec.Rope
}

// Read passes to apply each entry after a position, in order, until ctx ends or something fails for good.
func (l *Log) Read(ctx context.Context, partition int, from codec.Position, last ledger.ID, apply func(*codec.Entry) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	l.loans.reading.Store(&ctx)
	r := &logReader{log: l, partition: partition, at: from, last: last}
	// One reducer may read all partitions, and the server cuts off a connection with 64 MiB pending.
	ahead := pull{messages: 256, bytes: min(max(32<<20/l.layout.partitions, 2<<20), 8<<20)}
	ahead.bytes = max(2<<20, min(ahead.bytes, int(l.layout.logSize/4)))
	return l.consume(ctx, consumption{logStream, r.restart, ahead, func(message jetstream.Msg) error {
		entry, err := r.take(ctx, message)
		if entry == nil {
			return err
		}
		r.at, r.last = entry.At, entry.ID
		l.loans.redeem(entry)
		return Final(apply(entry))
	}})
}

func (r *logReader) restart(ctx context.Context) (jetstream.ConsumerConfig, error) {
	r.delivered, r.open = 0, 0
	config := jetstream.ConsumerConfig{
		FilterSubjects: []string{partSubject(r.partition), commitSubject},
		DeliverPolicy:  jetstream.DeliverByStartSequencePolicy, OptStartSeq: r.at.Sequence + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 30 * time.Second,
	}
	if !r.log.config.IsCluster() {
		return config, nil
	}
	log, err := r.checkPosition(ctx)
	if err != nil || r.at.Sequence == 0 || r.at.Sequence < log.First {
		return config, err
	}
	// A server that lost unsynced writes, or was restored from a backup, uses sequences again.
	piece, _, err := r.log.pieceAfter(ctx, logSubjects, r.at.Sequence-1)
	if piece != nil && piece.Commit != r.last {
		err = Final(ErrLost)
	}
	return config, err
}

func (r *logReader) checkPosition(ctx context.Context) (Backlog, error) {
	log, err := r.log.backlog(ctx, logStream)
	if err == nil && (log.Stream != r.at.Stream || log.First > r.at.Sequence+1 || log.Last < r.at.Sequence) {
		err = Final(ErrLost)
	}
	return log, err
}

// take returns an entry if the message completes one.
func (r *logReader) take(ctx context.Context, message jetstream.Msg) (*codec.Entry, error) {
	meta, err := message.Metadata()
	if err != nil {
		return nil, err
	}
	r.delivered++
	if meta.Sequence.Consumer != r.delivered {
		return nil, errors.New("a message of the log was lost on its way")
	}
	if meta.Sequence.Stream <= r.at.Sequence { // from a replica that is behind this reader
		return nil, nil
	}
	piece, err := r.log.decodePiece(message.Subject(), message.Headers(), message.Data())
	if IsFinal(err) {
		return nil, err
	} else if err != nil {
		metrics.Dropped.WithLabelValues("log").Inc()
		r.log.config.Log.Error().Err(err).Uint64("sequence", meta.Sequence.Stream).Msg("passing over a message in " + logStream)
		return nil, nil
	}
	if piece.Commit != r.open {
		r.open = piece.Commit
		r.part = nil
		r.commit = nil
	}
	if message.Subject() != commitSubject {
		r.part = append(r.part, piece.Data)
		return nil, nil
	}
	r.commit = append(r.commit, piece.Data)
	if len(piece.Sizes) == 0 {
		return nil, nil
	}
	entry := &codec.Entry{
		At: codec.Position{Stream: r.at.Stream, Sequence: meta.Sequence.Stream}, ID: piece.Commit, Time: meta.Timestamp.Unix(),
		Commit: r.commit, Part: r.part, Fragment: piece.Fragment,
	}
	r.open = 0
	r.part = nil
	r.commit = nil
	isWhole := entry.Part.Len() == piece.Sizes[r.partition] && entry.Commit.Len() == piece.Sizes[len(piece.Sizes)-1]
	if !isWhole || entry.At.Sequence != r.at.Sequence+uint64(piece.Messages) {
		if err := r.checkGap(ctx, entry.ID); err != nil {
			return nil, err
		}
	}
	if !isWhole { // others may count it, so this partition cannot pass it over
		return nil, Final(fmt.Errorf("commit %d of %s: some of its messages are missing or damaged", entry.At.Sequence, logStream))
	}
	return entry, nil
}

// checkGap makes sure that no commit came before the next one, since a consumer passes a trimmed gap in silence.
func (r *logReader) checkGap(ctx context.Context, next ledger.ID) error {
	// The consumer's replica may have been trimmed a moment before the leader.
	first, _, err := r.log.pieceAfter(ctx, commitSubject, r.at.Sequence)
	if _, err := r.checkPosition(ctx); err != nil {
		return err
	}
	if first != nil && len(first.Sizes) > 0 && first.Commit != next {
		return errors.New("the consumer passed over a commit")
	}
	return err
}

// decodePiece fails for a foreign message. It goes by the message alone, so all partitions pass over the same ones.
func (l *Log) decodePiece(subject string, header nats.Header, data []byte) (*codec.Piece, error) {
	piece := &codec.Piece{}
	err := codec.Decode(data, piece)
	if v1.Is(data) {
		piece, err = v1.Piece(data)
	}
	if err != nil {
		return nil, err
	}
	place := header.Get(jetstreamext.BatchSeqHeader)
	isLast := len(piece.Sizes) > 0
	switch {
	case place == "" && piece.Messages != 1, isLast && subject != commitSubject,
		isLast && piece.Messages > 1 && place != strconv.Itoa(piece.Messages):
		return nil, errors.New("it is a copy, outside its batch")
	case isLast && len(piece.Sizes) != l.layout.partitions+1:
		return nil, errors.New("it was made for another number of partitions")
	}
	return piece, nil
}

// pieceAfter asks the log's leader for the first message on a subject after a sequence. The piece is nil if it is foreign.
func (l *Log) pieceAfter(ctx context.Context, subject string, after uint64) (piece *codec.Piece, sequence uint64, err error) {
	stream, err := l.stream(ctx, logStream)
	if err != nil {
		return nil, 0, err
	}
	message, err := nextOn(ctx, stream, subject, after)
	if err != nil {
		return nil, 0, err
	}
	if piece, err = l.decodePiece(message.Subject, message.Header, message.Data); !IsFinal(err) {
		err = nil
	}
	return piece, message.Sequence, err
}

// PassForeign returns the position after the foreign messages that follow another, or as far as it gets before ctx ends.
func (l *Log) PassForeign(ctx context.Context, at codec.Position) codec.Position {
	for {
		piece, sequence, err := l.pieceAfter(ctx, logSubjects, at.Sequence)
		if err != nil || piece != nil || sequence != at.Sequence+1 {
			return at
		}
		at.Sequence = sequence
	}
}
