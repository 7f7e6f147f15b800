package ingest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"tally/internal/chunk"
	"tally/internal/codec"
	"tally/internal/format/parse"
	"tally/internal/gather"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/source"
)

// A Body is decoded text that is read as a file of its own, and that has no place in a stream.
// Its key does what offsets do for a file: within the hour, the ledger counts it once.
type Body struct {
	Key     string
	Text    []byte
	Arrival int64 // Unix
	// IsAbandoned says that its sender has stopped waiting, and will send it again.
	IsAbandoned atomic.Bool

	// DeliverBodies sets one of these.
	Receipt BodyReceipt
	Err     error

	piece     chunk.Piece
	units     []string
	isSettled bool
}

// A BodyReceipt accounts for a body. Its notes say what was inferred, and what was left out as no record.
type BodyReceipt struct {
	ledger.Receipt
	Notes []string
}

// ErrKeyReused refuses a body.
var ErrKeyReused = errors.New("this Idempotency-Key came with another body within the last hour: give each body a key of its own")

// RefuseBody returns the refusal of a body for some cause.
func RefuseBody(cause error) error {
	return job.Mistakef("the body is refused, and nothing of it is counted: %w", cause)
}

// A pushTarget is a job that takes bodies.
type pushTarget struct {
	*target
	source ledger.ID // zero until it is known to exist
	units  *currencies
	staged *pushTarget // the last recount of the job that was met

	mu          sync.Mutex
	description ledger.Description // of the source
}

// DeliverBodies counts bodies in a job, which may be any that is stored or built in.
// They share one commit and one sync. A body that has no error afterwards is durable.
func (s *Session) DeliverBodies(ctx context.Context, jobName string, bodies []*Body) {
	t := s.pushTargets[jobName]
	if t == nil {
		t = &pushTarget{target: &target{given: job.Definition{Name: jobName}}}
		if i := slices.IndexFunc(s.targets, func(t *target) bool { return t.given.Name == jobName }); i >= 0 {
			t.target = s.targets[i]
		}
	}
	s.deliverBodies(ctx, t, bodies)
	if t.isFed {
		s.pushTargets[jobName] = t
	}
}

func (s *Session) deliverBodies(ctx context.Context, t *pushTarget, bodies []*Body) {
	open := slices.Clone(bodies)
	err := reconcile(func() (isDone, hasProgressed bool, err error) {
		err = s.sendBodies(ctx, t, open)
		// The next attempt creates the job or its source again. A staged generation that was dropped stays dropped.
		if errors.Is(err, ErrDropped) && !t.IsStaged {
			t.target = &target{given: t.given}
			t.source = 0
			err = nil
		} else if errors.Is(err, errRecounted) || errors.Is(err, errForgotten) {
			t.source = 0
			err = nil
		}
		sent := len(open)
		open = slices.DeleteFunc(open, func(body *Body) bool { return body.isSettled || body.IsAbandoned.Load() })
		return len(open) == 0, len(open) < sent, err
	})
	for _, body := range bodies {
		if !body.isSettled {
			body.Err = cmp.Or(err, errNotCounted)
		}
		body.piece = chunk.Piece{}
	}
}

// ExpireBodies expires old idempotency keys and time buckets while no body comes. What fails is tried again next time.
func (s *Session) ExpireBodies(ctx context.Context) {
	s.sender.chooseRoute(ctx)
	_ = s.bus.Log.Commit(ctx, &codec.Commit{Clock: time.Now().Unix()}, nil)
	for _, t := range s.pushTargets {
		_ = t.keepUp(ctx, s.bus)
	}
}

const pushesName = "pushes"

// findSource loads the job and its one source for pushes, which it makes if need be.
func (s *Session) findSource(ctx context.Context, t *pushTarget) error {
	for t.source == 0 {
		if err := t.load(ctx, s.bus); err != nil {
			return err
		}
		c := newCatalog(ctx, s.bus, t.target)
		sources := c.lookUp(ledger.NameKeys(pushesName))
		if i := slices.IndexFunc(sources, func(s ledger.Source) bool { return s.Kind == ledger.Pushes }); i >= 0 {
			t.source = sources[i].ID
			t.isFed = true
			t.description = sources[i].Description
		} else if c.err == nil {
			c.err = t.commit(ctx, s.bus, codec.Update{Add: []ledger.Description{{ID: ledger.NewID(), Kind: ledger.Pushes, Names: []string{pushesName}}}})
		}
		if c.err != nil && !errors.Is(c.err, errOvertaken) {
			return c.err
		}
	}
	return nil
}

// sendBodies sends the bodies, and settles those that are refused or that the ledger then has.
func (s *Session) sendBodies(ctx context.Context, t *pushTarget, batch []*Body) error {
	err := s.findSource(ctx, t)
	if err != nil {
		return err
	}
	var size int64
	indexes := sharedIndexes(len(batch))
	for _, body := range batch {
		size += int64(len(body.Text))
		if s.sender.route == Queue { // where even a short body waits out a round trip
			size += queueBlock / 4
		}
	}
	err = s.sender.each(ctx, size, func(ctx context.Context, w *worker) error {
		for i := range indexes {
			body := batch[i]
			body.prepare(t, s.ReadAs)
			if body.Err != nil || len(body.piece.Data) == 0 {
				continue
			}
			if refusal, err := t.claimUnits(ctx, s.bus, body.units); err != nil {
				return err
			} else if refusal != nil {
				body.Err = RefuseBody(refusal)
				continue
			}
			body.piece.More = i < len(batch)-1
			if err := w.put(ctx, &body.piece); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.confirmBodies(ctx, t, batch)
}

// confirmBodies waits until every partition is durable. Only then does a refusal stand,
// since the job that refused the body may have been replaced meanwhile.
func (s *Session) confirmBodies(ctx context.Context, t *pushTarget, batch []*Body) error {
	read := t.sourcesRead([]ledger.ID{t.source})
	for _, body := range batch {
		read.Keys = append(read.Keys, []byte(body.Key))
	}
	answers, err := gather.All(ctx, s.bus, read)
	if err != nil {
		return err
	}
	answer := slices.MinFunc(answers, func(a, b *codec.Answer) int { return cmp.Compare(a.At.Sequence, b.At.Sequence) })
	if err := t.update(answer); err != nil {
		return err
	}
	if len(answer.Sources) == 0 {
		return errForgotten
	}
	counted := map[string]codec.Push{}
	for _, receipt := range answer.Pushes {
		counted[receipt.Key] = receipt
	}
	for _, body := range batch {
		switch first, found := counted[body.Key]; {
		case body.Err != nil || len(body.piece.Data) == 0:
			body.isSettled = true
		case !found: // it was lost on the way, and is sent again
		case first.Size != int64(len(body.piece.Data)) || first.CRC != ledger.Checksum(body.piece.Data):
			body.Err = ErrKeyReused
			body.isSettled = true
		default:
			body.Receipt.Receipt = first.Receipt
			if first.Receipt.Read() == 0 {
				body.Receipt.Notes = append(body.Receipt.Notes, noRecords)
			}
			body.isSettled = true
		}
	}
	if answer.Staged.ID != 0 {
		s.shareWithRecount(ctx, t, answer.Staged, batch)
	}
	return nil
}

// shareWithRecount also counts the job's new bodies in the generation that a running recount has staged, since
// the recount could not read them again. If the new definition refuses a body, its sender is not told.
func (s *Session) shareWithRecount(ctx context.Context, t *pushTarget, staged codec.Job, batch []*Body) {
	if t.staged == nil || t.staged.ID != staged.ID {
		t.staged = &pushTarget{target: &target{given: job.Definition{Name: t.Name}, Job: codec.Job{ID: staged.ID, Name: t.Name, Origin: staged.Origin, IsStaged: true}, isFed: true}}
	}
	var taken, copies []*Body
	for _, body := range batch {
		if body.isSettled && body.Err == nil {
			taken = append(taken, body)
			copies = append(copies, &Body{Key: body.Key, Text: body.Text, Arrival: body.Arrival})
		}
	}
	s.deliverBodies(ctx, t.staged, copies)
	for i, copied := range copies {
		if !copied.isSettled && !errors.Is(copied.Err, ErrDropped) { // a recount that has ended needs none
			taken[i].Err = copied.Err
		}
	}
}

const noRecords = "the body has no record: blank lines, the rest of a chat message, and titles or a header (see --no-header) are none"

// prepare makes the body's one chunk, which has no data if the body is empty, or else sets its refusal.
func (body *Body) prepare(t *pushTarget, options source.Options) {
	body.piece = chunk.Piece{}
	body.Receipt = BodyReceipt{}
	body.Err = nil
	if len(body.Text) == 0 {
		return
	}
	reading, notes, err := sniffBody(t.target, sampleOfBody(body.Text), options)
	if err != nil {
		body.Err = RefuseBody(err)
		return
	}
	text := body.Text
	// The next body starts a line, so that rejects have their true line numbers.
	if last := text[len(text)-1]; last != '\n' && last != '\r' {
		text = append(text, reading.Dialect.Newline)
	}
	body.Receipt.Notes = notes
	body.units = reading.Dialect.Units
	body.piece.Chunk = codec.Chunk{
		Job: t.ID, Source: t.source, Definition: t.Definition, Dialect: reading.Dialect.JSON(), Arrival: body.Arrival, PushKey: body.Key, Data: text,
	}
}

func sampleOfBody(text []byte) source.Sample {
	return source.Sample{Data: text[:min(len(text), parse.SampleSize)], Reopen: func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(text)), nil
	}}
}

// sniffBody reads a body as a file of its own, except that few lines prove nothing:
// a shipper's line may well lack the key or be no message, and is then skipped or rejected.
func sniffBody(t *target, sample source.Sample, options source.Options) (source.Reading, []string, error) {
	sample.IsJobProven = t.isProven
	reading, notes, err := source.Sniff(t.plan, sample, options)
	if errors.Is(err, parse.ErrTooFewLines) {
		notes = append(notes, err.Error())
	} else if err != nil {
		return reading, nil, err
	}
	return reading, notes, tryFirstRecords(t, reading, sample, true)
}
