package push

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"golang.org/x/sync/semaphore"

	"tally/internal/budget"
	"tally/internal/ingest"
	"tally/internal/job"
	"tally/internal/parallel"
	"tally/internal/source"
)

// A body is pushed text, and the room that it holds until it is released.
type body struct {
	text   []byte
	buffer *[]byte // that the text came in, if it is large
	room   *semaphore.Weighted
	held   int64
	budget *budget.Budget // which is charged for what is held
}

// hold raises the body's room to a size.
func (b *body) hold(size int64) error {
	switch {
	case size > MaxBody:
		return ErrTooLarge
	case size <= b.held:
		return nil
	case !b.room.TryAcquire(size - b.held):
		return ErrBusy
	}
	b.budget.Charge(int(size - b.held))
	b.held = size
	return nil
}

func (b *body) release() {
	b.room.Release(b.held)
	b.budget.Charge(-int(b.held))
	if b.buffer != nil {
		buffers.Put(b.buffer)
	}
	b.text, b.buffer, b.held = nil, nil, 0
}

// buffers holds the memory of large bodies, which costs more to get anew than to fill.
var buffers parallel.Pool[[]byte]

// allocate makes an empty text of some capacity, and not much more.
func (b *body) allocate(size int) {
	if size < 64<<10 {
		b.text = make([]byte, 0, size)
		return
	}
	b.buffer = buffers.Get()
	if room := cap(*b.buffer); room < size || room > size+size/4 {
		*b.buffer = make([]byte, 0, size+size/16)
	}
	b.text = *b.buffer
}

// read takes room for the stated size at once, and for the rest as it comes.
func (b *body) read(from io.Reader, size int64) error {
	if err := b.hold(size); err != nil {
		return err
	}
	for b.allocate(int(max(size, 0)) + bytes.MinRead); ; {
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
	if b.text, err = source.DecodeAll(b.text, encoding, MaxBody); errors.Is(err, source.ErrPastLimit) {
		return ErrTooLarge
	} else if err != nil {
		return ingest.RefuseBody(err)
	}
	return b.hold(int64(len(b.text)))
}
