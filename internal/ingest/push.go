package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"tally/internal/bus"
	"tally/internal/chunk"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/job"
	"tally/internal/ledger"
)

// Limits of one push.
const (
	MaxPushBody = job.MaxRecord
	MaxPushKey  = 200
)

// Refusals of a push. Nothing of it is counted.
var (
	ErrKeyReused = errors.New("this Idempotency-Key came with another body within the last hour: give each body a key of its own")
	ErrTooLarge  = fmt.Errorf("a body has at most %d MiB, also when unpacked: send it in parts", MaxPushBody>>20)
	ErrBusy      = errors.New("too many bodies are waiting to be counted: send this one again in a moment")
)

// A Push is lines for a job.
type Push struct {
	Job string
	// Key, if not empty, makes a retry within the hour count nothing.
	Key  string
	Body io.Reader
	// Size is the body's length, or less if that is not known.
	Size int64
}

// A PushReceipt accounts for a body. Its notes say what was inferred, and what was left out as no record.
type PushReceipt struct {
	ledger.Receipt
	Notes []string
}

// A Pusher counts pushed bodies. Those that wait at the same time share one commit and one sync.
type Pusher struct {
	*Session
	// Patience is how long a push waits to be counted, once its body is read.
	Patience time.Duration

	byName    map[string]*pushTarget
	waiting   chan *push
	room      *semaphore.Weighted // bytes of the bodies in flight
	unpacking *semaphore.Weighted // bodies whose unpacked size is not known yet
}

type pushTarget struct {
	*target
	source ledger.ID // zero until it is known to exist
	units  *currencies
}

// A push belongs to Run from the time it waits until it is settled.
type push struct {
	job, key string
	body
	arrival int64
	// isAbandoned says that its sender has had no receipt, and so will send it again.
	isAbandoned atomic.Bool

	piece   chunk.Piece
	receipt PushReceipt
	err     error
	settled chan struct{}
}

// mostPushes keeps a batch's keys within one read.
const mostPushes = 2048

// NewPusher defines the jobs of options. Stored and built-in jobs take pushes too.
func NewPusher(ctx context.Context, b *bus.Bus, options Options) (*Pusher, error) {
	p := &Pusher{Session: newSession(ctx, b, options), Patience: time.Minute, byName: map[string]*pushTarget{}, waiting: make(chan *push, mostPushes)}
	p.room, p.unpacking = semaphore.NewWeighted(int64(max(p.Memory/3, MaxPushBody))), semaphore.NewWeighted(int64(p.Workers))
	for _, t := range p.targets {
		if err := t.load(ctx, b); err != nil {
			return nil, err
		}
	}
	p.sender.chooseRoute(ctx)
	return p, p.KeepUp(ctx)
}

// Push returns a body's receipt once it is durable. With a key that was used
// within the hour it counts nothing, and returns the first receipt. If ctx or
// patience ends first, the body may be counted all the same.
func (p *Pusher) Push(ctx context.Context, sent Push) (PushReceipt, error) {
	if len(sent.Key) > MaxPushKey {
		return PushReceipt{}, job.Mistakef("an Idempotency-Key has at most %d bytes", MaxPushKey)
	}
	// Every body needs a name, since we may send it twice ourselves.
	one := &push{job: sent.Job, key: "k" + sent.Key, body: body{room: p.room}, settled: make(chan struct{})}
	if sent.Key == "" {
		one.key = "r" + ledger.NewID().String() + ledger.NewID().String()
	}
	if err := p.admit(ctx, one, sent); err != nil {
		one.release()
		return PushReceipt{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, p.Patience)
	defer cancel()
	select {
	case <-one.settled:
		return one.receipt, one.err
	case <-ctx.Done():
		one.isAbandoned.Store(true)
		return PushReceipt{}, context.Cause(ctx)
	}
}

// admit reads a body and hands it to Run. It never waits for room.
func (p *Pusher) admit(ctx context.Context, one *push, sent Push) error {
	if err := one.read(sent.Body, sent.Size); err != nil {
		return err
	}
	if err := p.unpacking.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.unpacking.Release(1)
	if err := one.decode(p.ReadAs.Encoding); err != nil {
		return err
	}
	one.arrival = time.Now().Unix()
	select {
	case p.waiting <- one:
		return nil
	default:
		return ErrBusy
	}
}

func (one *push) settle(err error) {
	one.err, one.piece = err, chunk.Piece{}
	one.release()
	close(one.settled)
}

func (one *push) isSettled() bool {
	select {
	case <-one.settled:
		return true
	default:
		return false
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
				p.countBatch(ctx, name, batch)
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

// countBatch settles every push of one job.
func (p *Pusher) countBatch(ctx context.Context, name string, batch []*push) {
	const mostAttempts = 20
	var err error
	for attempts := 0; ; attempts++ {
		for _, one := range batch {
			if !one.isSettled() && (err != nil || attempts == mostAttempts || one.isAbandoned.Load()) {
				one.settle(cmp.Or(err, errNotCounted))
			}
		}
		if batch = slices.DeleteFunc(batch, (*push).isSettled); len(batch) == 0 {
			return
		}
		if err = p.attempt(ctx, name, batch); errors.Is(err, errDropped) || errors.Is(err, errForgotten) {
			delete(p.byName, name)
			err = nil
		}
	}
}

var errNotCounted = errors.New("the lines were sent and not counted: look at the mappers' logs")

const pushesName = "pushes"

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
		if err := t.load(ctx, p.bus); err != nil {
			return nil, err
		}
		c := newCatalog(ctx, p.bus, t.target)
		t.units = storedUnits(c, nil)
		sources := c.lookUp(ledger.NameKeys(pushesName))
		if i := slices.IndexFunc(sources, func(s ledger.Source) bool { return s.Kind == ledger.Pushes }); i >= 0 {
			t.source, t.isFed = sources[i].ID, true
		} else if c.err == nil {
			c.err = t.commit(ctx, p.bus, codec.Update{Add: []ledger.Description{{ID: ledger.NewID(), Kind: ledger.Pushes, Names: []string{pushesName}}}})
		}
		if c.err != nil && !errors.Is(c.err, errOvertaken) {
			return nil, c.err
		}
	}
	p.byName[name] = t
	return t, nil
}

// attempt sends the bodies, and settles those that are refused or that the ledger then has.
func (p *Pusher) attempt(ctx context.Context, name string, batch []*push) error {
	t, err := p.pushTarget(ctx, name)
	if err != nil {
		return err
	}
	var size int64
	var next atomic.Int64
	for _, one := range batch {
		if size += int64(len(one.text)); p.sender.route == Queue { // where even a short body waits out a round trip
			size += queueBlock / 4
		}
	}
	err = p.sender.each(ctx, size, func(ctx context.Context, w *worker) error {
		for i := next.Add(1) - 1; i < int64(len(batch)); i = next.Add(1) - 1 {
			one := batch[i]
			if one.prepare(t, p.ReadAs); one.err != nil || len(one.piece.Data) == 0 {
				continue
			}
			one.piece.More = i < int64(len(batch))-1
			if err := w.put(ctx, &one.piece); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return p.confirm(ctx, t, batch)
}

// confirm waits until every partition is durable. Only then is a refusal
// settled too, since it may be by a job that has been replaced.
func (p *Pusher) confirm(ctx context.Context, t *pushTarget, batch []*push) error {
	read := t.sourcesRead([]ledger.ID{t.source})
	for _, one := range batch {
		read.Keys = append(read.Keys, []byte(one.key))
	}
	answers, err := gather.All(ctx, p.bus, read)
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
	for _, one := range batch {
		switch first, found := counted[one.key]; {
		case one.err != nil || len(one.piece.Data) == 0:
			one.settle(one.err)
		case !found: // it was lost on the way, and is sent again
		case first.Size != int64(len(one.piece.Data)) || first.CRC != ledger.Checksum(one.piece.Data):
			one.settle(ErrKeyReused)
		default:
			if one.receipt.Receipt = first.Receipt; first.Receipt.Read() == 0 {
				one.receipt.Notes = append(one.receipt.Notes, noRecords)
			}
			one.settle(nil)
		}
	}
	return nil
}

const noRecords = "the body has no record: blank lines, the rest of a chat message, and titles or a header (see --no-header) are none"
