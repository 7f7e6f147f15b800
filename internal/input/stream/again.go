package stream

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"

	"tally/internal/bus"
	"tally/internal/format/parse"
	"tally/internal/ingest"
	"tally/internal/ledger"
)

// Start returns enough of a stream's first messages to tell how a job would read them.
func Start(ctx context.Context, options *ingest.Options, log zerolog.Logger) (batch bus.StreamBatch, _ error) {
	const size = 16 * parse.SampleSize // a batch's size includes what a message takes besides its text
	stream, err := bus.DialStream(options.Stream, patience, log)
	if err != nil {
		return batch, err
	}
	defer stream.Close()
	state, err := stream.State(ctx)
	if err != nil {
		return batch, err
	}
	cursor, err := stream.Read(ctx, state, 0, size)
	if err != nil {
		return batch, err
	}
	defer cursor.Close()
	for err == nil && len(batch.Messages) == 0 && batch.End < state.Last {
		batch, err = cursor.Take(ctx, size, state.Last, batch)
	}
	return batch, err
}

// Recount counts in a mirror's job the sequences that a source has counted in the job which it
// mirrors. It goes on from any earlier call. It returns what is missing of them, or "" if nothing is.
func Recount(ctx context.Context, m *ingest.Mirror, former *ledger.Source, server bus.Config) (loss string, _ error) {
	address := bus.StreamAddress{Server: server, Name: former.Stream.Name, Subject: former.Stream.Subject}
	switch {
	case former.Gone:
		return "the stream has been made again", nil
	case !address.Server.IsCluster():
		return "--stream-nats does not say which server has it", nil
	}
	stream, err := bus.DialStream(address, patience, *m.Log())
	if err != nil && server.URL == former.Server { // it may be gone for good
		return err.Error() + ". Give --stream-nats if its server has moved, or needs a password", nil
	} else if err != nil {
		return "", err
	}
	defer stream.Close()
	state, err := stream.State(ctx)
	switch {
	case errors.Is(err, bus.ErrNoStream):
		return "the server has no such stream: it has been deleted, or --stream-nats should name another server", nil
	case err != nil:
		return "", err
	case state.Created != former.Stream.Created:
		return "the stream has been made again, or --stream-nats should name another server", nil
	}
	task := m.NewStreamTask(stream)
	if err := task.SurveyAgain(ctx, state, former); errors.Is(err, ingest.ErrRolledBack) {
		return err.Error(), nil
	} else if err != nil {
		return "", err
	}
	if err := readUpTo(ctx, task, stream, state, former.End(), batchRoom(m.Session)); err != nil {
		return "", fmt.Errorf("%s: %w", former.Name(), err)
	}
	switch own := task.Source(); {
	case own.Dropped() > former.Dropped():
		return "the stream has dropped " + humanize.Comma(own.Dropped()-former.Dropped()) + " of its messages since they were counted", nil
	case own.CountedBytes() < former.CountedBytes(): // under a filter, one that was deleted looks like one of another subject
		return "the stream has dropped some of its messages since they were counted", nil
	}
	return "", nil
}

func readUpTo(ctx context.Context, task *ingest.StreamTask, stream *bus.UserStream, state bus.StreamState, end int64, room int) error {
	start := task.FirstUncounted()
	cursor, err := stream.Read(ctx, state, start, room)
	if err != nil {
		return err
	}
	defer cursor.Close()
	for batch := (bus.StreamBatch{After: start, End: start}); ; {
		if err := task.Deliver(ctx, batch.UpTo(end)); err != nil || batch.End >= end {
			return err
		}
		if batch, err = cursor.Take(ctx, replayBatch, end, batch); err != nil {
			return err
		}
	}
}
