package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/format"
	"tally/internal/gather"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/source"
)

// Limits of one push.
const (
	MaxPushBody = job.MaxRecord
	MaxPushKey  = 200
)

// ErrKeyReused is an idempotency key that came with another body before.
var ErrKeyReused = errors.New("this Idempotency-Key was used for another body within the last hour")

// A RefusedBody is a push that is plainly not in its job's format. Nothing of it is stored.
type RefusedBody struct{ error }

func (e RefusedBody) Unwrap() error { return e.error }

// A Pusher counts pushed bodies. Those that wait at the same time share one commit and one sync.
type Pusher struct {
	*session
	byName  map[string]*pushTarget
	waiting chan *push
}

type pushTarget struct {
	*target
	source ledger.ID // zero until it is known to exist
}

type push struct {
	job, key string
	body     []byte
	arrival  int64

	piece   source.Piece
	receipt ledger.Receipt
	err     error
	done    chan struct{}
}

// mostPushes keeps a batch's keys within one read.
const mostPushes = 2048

// NewPusher defines the jobs of options. Stored and built-in jobs take pushes too.
func NewPusher(ctx context.Context, b *bus.Bus, options Options) (*Pusher, error) {
	p := &Pusher{session: newSession(ctx, b, options), byName: map[string]*pushTarget{}, waiting: make(chan *push, mostPushes)}
	for _, t := range p.targets {
		if _, err := t.load(ctx, b, codec.ReadJobs); err != nil {
			return nil, err
		}
	}
	p.sender.chooseRoute(ctx)
	return p, p.keepUp(ctx)
}

// Push returns a body's receipt once it is durable. With a key that was used
// within the hour it counts nothing, and returns the first receipt. The body
// may be counted even if ctx ends first, and must not be changed.
func (p *Pusher) Push(ctx context.Context, jobName, key string, body []byte) (ledger.Receipt, error) {
	if len(body) > MaxPushBody || len(key) > MaxPushKey {
		return ledger.Receipt{}, job.Mistakef("a push has at most %d MiB, and its key at most %d bytes", MaxPushBody>>20, MaxPushKey)
	}
	if len(body) == 0 {
		body = []byte{} // nil marks a push that has its answer
	}
	// Every body needs a name, since we may send it twice ourselves.
	one := &push{job: jobName, key: "k" + key, body: body, arrival: time.Now().Unix(), done: make(chan struct{})}
	if key == "" {
		one.key = "r" + ledger.NewID().String() + ledger.NewID().String()
	}
	select {
	case p.waiting <- one:
	case <-ctx.Done():
		return ledger.Receipt{}, context.Cause(ctx)
	}
	select {
	case <-one.done:
		return one.receipt, one.err
	case <-ctx.Done():
		return ledger.Receipt{}, context.Cause(ctx)
	}
}

// Run counts pushes until ctx ends.
func (p *Pusher) Run(ctx context.Context) {
	for tick := time.Tick(time.Minute); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			p.tidy(ctx)
		case first := <-p.waiting:
			batches := map[string][]*push{first.job: {first}}
			for range len(p.waiting) {
				next := <-p.waiting
				batches[next.job] = append(batches[next.job], next)
			}
			for name, batch := range batches {
				err := p.countBatch(ctx, name, batch)
				for _, one := range batch {
					if one.body != nil {
						one.err = err
					}
					close(one.done)
				}
			}
		}
	}
}

// tidy lets old keys and buckets go, though no push comes. What fails is tried again next time.
func (p *Pusher) tidy(ctx context.Context) {
	p.sender.rest()
	p.sender.chooseRoute(ctx)
	_ = p.bus.Commit(ctx, &codec.Commit{Clock: time.Now().Unix()}, nil)
	for _, t := range p.byName {
		_ = t.keepUp(ctx, p.bus)
	}
}

// settle gives a push its answer.
func (one *push) settle(receipt ledger.Receipt, err error) {
	one.receipt, one.err, one.body, one.piece = receipt, err, nil, source.Piece{}
}

func (p *Pusher) countBatch(ctx context.Context, name string, batch []*push) error {
	const mostAttempts = 20
	for range mostAttempts {
		if batch = slices.DeleteFunc(slices.Clone(batch), func(one *push) bool { return one.body == nil }); len(batch) == 0 {
			return nil
		}
		t, err := p.pushTarget(ctx, name)
		if err == nil {
			err = p.attempt(ctx, t, batch)
		}
		if errors.Is(err, errDropped) || errors.Is(err, errForgotten) {
			delete(p.byName, name)
		} else if err != nil {
			return err
		}
	}
	return errors.New("the lines were sent and not counted: look at the mappers' logs")
}

// pushTarget returns a job and its one source for pushes, which it makes if need be.
func (p *Pusher) pushTarget(ctx context.Context, name string) (*pushTarget, error) {
	if t := p.byName[name]; t != nil {
		return t, nil
	}
	t := &pushTarget{target: &target{given: job.Definition{Name: name}}}
	if i := slices.IndexFunc(p.Jobs, func(d job.Definition) bool { return d.Name == name }); i >= 0 {
		t.given = p.Jobs[i]
	}
	for t.source == 0 {
		sources, err := t.load(ctx, p.bus, codec.ReadSources)
		if i := slices.IndexFunc(sources, func(s ledger.Source) bool { return s.Kind == ledger.Pushes }); i >= 0 && err == nil {
			t.source, t.isFed = sources[i].ID, true
		} else if err == nil {
			added := ledger.Description{ID: ledger.NewID(), Kind: ledger.Pushes, Names: []string{"pushes"}}
			_, _, err = t.commit(ctx, p.bus, codec.Update{Add: []ledger.Description{added}}, []ledger.ID{added.ID})
		}
		if err != nil {
			return nil, err
		}
	}
	p.byName[name] = t
	return t, nil
}

// attempt sends the bodies, and settles those whose keys the ledger then has.
func (p *Pusher) attempt(ctx context.Context, t *pushTarget, batch []*push) error {
	var size, next atomic.Int64
	for _, one := range batch {
		size.Add(int64(len(one.body)))
	}
	err := p.sender.each(ctx, size.Load(), func(ctx context.Context, w *worker) error {
		for i := next.Add(1) - 1; i < int64(len(batch)); i = next.Add(1) - 1 {
			one := batch[i]
			if err := p.prepare(t, one); err != nil {
				one.settle(ledger.Receipt{}, RefusedBody{err})
			} else if one.piece.More = i < int64(len(batch))-1; len(one.piece.Data) == 0 {
				one.settle(ledger.Receipt{}, nil)
			} else if err := w.put(ctx, &one.piece); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	read := t.sourcesRead([]ledger.ID{t.source})
	for _, one := range batch {
		read.Keys = append(read.Keys, []byte(one.key))
	}
	answer, err := gather.Ledger(ctx, p.bus, read)
	if err == nil {
		err = t.update(answer)
	}
	if err != nil {
		return err
	}
	if len(answer.Sources) == 0 {
		return errForgotten
	}
	counted := map[string]codec.Push{}
	for _, receipt := range answer.Pushes {
		counted[receipt.Key] = receipt
	}
	for _, one := range batch {
		if first, found := counted[one.key]; !found || one.body == nil {
			continue
		} else if first.Size == int64(len(one.piece.Data)) && first.CRC == ledger.Checksum(one.piece.Data) {
			one.settle(first.Receipt, nil)
		} else {
			one.settle(ledger.Receipt{}, ErrKeyReused)
		}
	}
	return nil
}

// prepare makes a body's one chunk. Each body is read as a file of its own would be.
func (p *Pusher) prepare(t *pushTarget, one *push) error {
	text, err := source.DecodeAll(one.body, p.Encoding, MaxPushBody)
	if err != nil {
		return err
	}
	sample := source.Sample{Data: text[:min(len(text), format.SampleSize)], Reopen: func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(text)), nil
	}}
	reading, _, err := source.Sniff(t.plan, sample, p.Options.Options)
	// A shipper's line may well lack the key, or be no message. That skips it, and refuses nothing.
	if err != nil && (!errors.Is(err, format.ErrTooFewLines) || isTable(reading)) {
		return err
	}
	if len(text) > 1<<10 {
		if err := tryFirstRecords(t.target, reading, sample, true); err != nil {
			return err
		}
	}
	one.piece.Chunk = codec.Chunk{
		Job: t.ID, Source: t.source, Definition: t.Definition, Dialect: string(reading.Dialect), Arrival: one.arrival, PushKey: one.key, Data: text,
	}
	return nil
}

// isTable reports whether the lines need a header, without which they would vanish as titles.
func isTable(reading source.Reading) bool {
	var dialect format.Dialect
	return json.Unmarshal(reading.Dialect, &dialect) == nil && dialect.Body > 0
}
