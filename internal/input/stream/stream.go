// Package stream feeds a run from a user's own JetStream stream. The ledger alone says how
// far that has been read, so a run keeps nothing on the server and can start again anywhere.
package stream

import (
	"context"
	"errors"
	"math"
	"time"

	"tally/internal/bus"
	"tally/internal/health"
	"tally/internal/ingest"
	"tally/internal/ledger"
)

const (
	// replayBatch is the size at which messages are worth a commit, while more are there to be read.
	replayBatch = 12 << 20
	// patience is how long a run that does not follow waits for a stream that gives it nothing.
	patience = 30 * time.Second
	// retryPause is the wait before another attempt.
	retryPause = 250 * time.Millisecond
)

// A feeder is one run's reading of a stream.
type feeder struct {
	*ingest.Session
	stream   *bus.UserStream
	task     *ingest.StreamTask
	name     string
	lastLine time.Time // when the last message that was counted had been stored
	advanced time.Time // when the run last got further
}

// Count counts the stream up to where it ends now, or under Follow until the session stops.
func Count(ctx context.Context, s *ingest.Session) error {
	wait := patience
	if s.Follow {
		wait = 0
	}
	stream, err := bus.DialStream(s.Stream, wait, *s.Log())
	if err != nil {
		return err
	}
	defer stream.Close()
	selection := ledger.Selection{Name: stream.Name, Subject: stream.Subject}
	f := &feeder{Session: s, stream: stream, task: s.NewStreamTask(stream), name: selection.String(), advanced: time.Now()}
	defer f.task.Conclude()
	for {
		err := f.read(ctx)
		if err == nil || s.Follow && s.Stopping.Err() != nil && errors.Is(err, context.Cause(s.Stopping)) {
			return nil
		}
		switch err = s.AdoptJobChanges(ctx, err); {
		case err == nil: // the jobs have changed, and a recounted one has to read the stream from its start
		case errors.Is(err, bus.ErrNoStream) && s.IsLive():
			f.report("the stream has been deleted")
		case errors.Is(err, bus.ErrInterrupted) && (s.Follow || time.Since(f.advanced) < patience):
			s.Log().Debug().Err(err).Msg("reading " + f.name + " again")
			f.report(err.Error())
		case errors.Is(err, bus.ErrNoStream), errors.Is(err, bus.ErrInterrupted), errors.As(err, new(ingest.StreamRefusal)):
			s.Refuse(f.name, err)
			return nil
		default:
			return err
		}
		select {
		case <-s.Stopping.Done():
		case <-time.After(retryPause):
		}
	}
}

// read surveys the stream, and counts what the ledger lacks of it until the run is done or something breaks.
func (f *feeder) read(ctx context.Context) error {
	f.report("its server has not answered yet")
	state, err := f.stream.State(f.Stopping)
	if err != nil {
		return refusalIfFinal(err)
	}
	if err := f.task.Survey(ctx, state); err != nil {
		return err
	}
	f.report("")
	start := f.task.FirstUncounted()
	batch := bus.StreamBatch{After: start, End: start}
	cursor, err := f.stream.Read(f.Stopping, state, start, batchRoom(f.Session))
	if err != nil {
		return refusalIfFinal(err)
	}
	defer cursor.Close()
	for {
		if err := f.task.Deliver(ctx, batch); err != nil {
			return err
		}
		f.note(batch)
		size, until := replayBatch, state.Last
		if batch.End >= state.Last {
			if !f.Follow {
				return nil
			}
			if err := f.follow(ctx, len(batch.Messages) == 0); err != nil {
				return err
			}
			size, until = 1, math.MaxInt64
		}
		if f.Stopping.Err() != nil {
			return context.Cause(f.Stopping)
		}
		if batch, err = cursor.Take(f.Stopping, size, until, batch); err != nil {
			return err
		}
	}
}

func batchRoom(s *ingest.Session) int { return min(s.Memory/8, 2*replayBatch) }

func refusalIfFinal(err error) error {
	if bus.IsFinal(err) {
		return ingest.StreamRefusal{Cause: err}
	}
	return err
}

func (f *feeder) note(batch bus.StreamBatch) {
	if len(batch.Messages) == 0 {
		return
	}
	f.advanced, f.lastLine = time.Now(), time.Unix(0, batch.Messages[len(batch.Messages)-1].Time)
	f.Progress.Done.Add(int64(batch.Size))
	f.report("")
}

// report tells how a followed stream stands, and why it waits if it does.
func (f *feeder) report(waits string) {
	if f.Follow {
		f.Health.Note(f.name, health.Input{LastLine: f.lastLine, Waits: waits})
	}
}

// follow is what a follower does between batches, once it has counted what existed at its start.
func (f *feeder) follow(ctx context.Context, isIdle bool) error {
	switch {
	case !f.IsLive():
		return f.GoLive(ctx)
	case isIdle:
		return f.Poll(ctx)
	}
	return f.KeepUp(ctx)
}
