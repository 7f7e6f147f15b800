package ingest

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"golang.org/x/sync/semaphore"

	"tally/internal/chunk"
	"tally/internal/codec"
	"tally/internal/format"
	"tally/internal/job"
	"tally/internal/source"
)

// A body is pushed text, and the room that it holds until it is released.
type body struct {
	text []byte
	room *semaphore.Weighted
	held int64
}

// hold raises the body's room to a size.
func (b *body) hold(size int64) error {
	switch {
	case size > MaxPushBody:
		return ErrTooLarge
	case size <= b.held:
		return nil
	case !b.room.TryAcquire(size - b.held):
		return ErrBusy
	}
	b.held = size
	return nil
}

func (b *body) release() {
	b.room.Release(b.held)
	b.text, b.held = nil, 0
}

// read takes room for the stated size at once, and for the rest as it comes.
func (b *body) read(from io.Reader, size int64) error {
	if err := b.hold(size); err != nil {
		return err
	}
	for b.text = make([]byte, 0, max(size, 0)+bytes.MinRead); ; {
		b.text = slices.Grow(b.text, 1)
		n, err := from.Read(b.text[len(b.text):cap(b.text)])
		b.text = b.text[:len(b.text)+n]
		switch refusal := b.hold(int64(len(b.text))); {
		case refusal != nil:
			return refusal
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return job.Mistakef("the body did not arrive whole, so nothing of it is counted: %w", err)
		}
	}
}

// decode unpacks the text, and turns it into UTF-8.
func (b *body) decode(encoding string) (err error) {
	if b.text, err = source.DecodeAll(b.text, encoding, MaxPushBody); errors.Is(err, source.ErrPastLimit) {
		return ErrTooLarge
	} else if err != nil {
		return refusedBody(err)
	}
	return b.hold(int64(len(b.text)))
}

func refusedBody(err error) error {
	return job.Mistakef("the body is refused, and nothing of it is counted: %w", err)
}

// prepare makes the body's one chunk, which has no data if the body is empty, or else sets its refusal.
func (one *push) prepare(t *pushTarget, options source.Options) {
	one.piece, one.receipt, one.err = chunk.Piece{}, PushReceipt{}, nil
	if len(one.text) == 0 {
		return
	}
	reading, notes, err := sniffBody(t.target, one.text, options)
	if err == nil {
		err = t.units.admit(t.plan, "an earlier push", reading.Dialect.Units)
	}
	if err != nil {
		one.err = refusedBody(err)
		return
	}
	text := one.text
	// The next body starts a line, so that rejects have their true line numbers.
	if last := text[len(text)-1]; last != '\n' && last != '\r' {
		text = append(text, reading.Dialect.Newline)
	}
	one.receipt.Notes = notes
	one.piece.Chunk = codec.Chunk{
		Job: t.ID, Source: t.source, Definition: t.Definition, Dialect: reading.Dialect.JSON(), Arrival: one.arrival, PushKey: one.key, Data: text,
	}
}

// sniffBody reads a body as a file of its own, except that few lines prove nothing:
// a shipper's line may well lack the key or be no message, and is then skipped or rejected.
func sniffBody(t *target, text []byte, options source.Options) (source.Reading, []string, error) {
	sample := source.Sample{Data: text[:min(len(text), format.SampleSize)], Reopen: func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(text)), nil
	}}
	sample.IsJobProven = true
	reading, notes, err := source.Sniff(t.plan, sample, options)
	if errors.Is(err, format.ErrTooFewLines) {
		notes = append(notes, err.Error())
	} else if err != nil {
		return reading, nil, err
	}
	return reading, notes, tryFirstRecords(t, reading, sample, true)
}
