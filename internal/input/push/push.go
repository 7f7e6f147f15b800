// Package push feeds a run with bodies that senders hand over, and holds them within a budget until they are counted.
package push

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"tally/internal/budget"
	"tally/internal/bus"
	"tally/internal/ingest"
	"tally/internal/job"
	"tally/internal/ledger"
)

// Limits of one push.
const (
	MaxBody = job.MaxRecord
	MaxKey  = 200
)

// Refusals of a push. Nothing of it is counted.
var (
	ErrTooLarge = fmt.Errorf("a body has at most %d MiB, also when unpacked: send it in parts", MaxBody>>20)
	ErrBusy     = errors.New("too many bodies are waiting to be counted: send this one again in a moment")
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

// A Pusher counts pushed bodies. Those that wait at the same time share one commit and one sync.
type Pusher struct {
	session *ingest.Session
	// Patience is how long a push waits to be counted, once its body is read.
	Patience time.Duration

	// Bodies without a key are numbered. Keys that follow each other are the cheapest to store and to look up.
	id      ledger.ID
	unnamed atomic.Int64

	waiting   chan *push
	budget    *budget.Budget
	room      *semaphore.Weighted // bytes of the bodies in flight
	unpacking *semaphore.Weighted // bodies whose unpacked size is not known yet
}

// A push belongs to Run from the time it waits until it is settled.
type push struct {
	job string
	body
	sent    ingest.Body
	settled chan struct{}
}

// mostPushes keeps a batch's keys within one read.
const mostPushes = 2048

// NewPusher defines the jobs of options. Stored and built-in jobs take pushes too.
func NewPusher(ctx context.Context, b *bus.Bus, options ingest.Options) (*Pusher, error) {
	room := options.Memory / 3 // for the bodies, and the rest for counting them
	options.Memory -= room
	session, err := ingest.Open(ctx, b, options)
	if err != nil {
		return nil, err
	}
	p := &Pusher{session: session, budget: b.Budget(), Patience: time.Minute, id: ledger.NewID(), waiting: make(chan *push, mostPushes)}
	p.room, p.unpacking = semaphore.NewWeighted(int64(max(room, MaxBody))), semaphore.NewWeighted(int64(session.Workers))
	return p, nil
}

// Push returns a body's receipt once it is durable. With a key that was used
// within the hour it counts nothing, and returns the first receipt. If ctx or
// patience ends first, the body may be counted all the same.
func (p *Pusher) Push(ctx context.Context, sent Push) (ingest.BodyReceipt, error) {
	if len(sent.Key) > MaxKey {
		return ingest.BodyReceipt{}, job.Mistakef("an Idempotency-Key has at most %d bytes", MaxKey)
	}
	// Every body needs a name, since we may send it twice ourselves.
	one := &push{job: sent.Job, sent: ingest.Body{Key: "k" + sent.Key}, body: body{room: p.room, budget: p.budget}, settled: make(chan struct{})}
	if sent.Key == "" {
		one.sent.Key = fmt.Sprintf("r%s%016x", p.id, p.unnamed.Add(1))
	}
	if err := p.admit(ctx, one, sent); err != nil {
		one.release()
		return ingest.BodyReceipt{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, p.Patience)
	defer cancel()
	select {
	case <-one.settled:
		return one.sent.Receipt, one.sent.Err
	case <-ctx.Done():
		one.sent.IsAbandoned.Store(true)
		return ingest.BodyReceipt{}, context.Cause(ctx)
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
	if err := one.decode(p.session.ReadAs.Encoding); err != nil {
		return err
	}
	one.sent.Text, one.sent.Arrival = one.text, time.Now().Unix()
	select {
	case p.waiting <- one:
		return nil
	default:
		return ErrBusy
	}
}

// Run counts pushes until ctx ends.
func (p *Pusher) Run(ctx context.Context) {
	for tick := time.Tick(time.Minute); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			p.session.FreeMemory()
			p.session.ExpireBodies(ctx)
		case first := <-p.waiting:
			batches := map[string][]*push{first.job: {first}}
			for range len(p.waiting) {
				next := <-p.waiting
				batches[next.job] = append(batches[next.job], next)
			}
			for name, batch := range batches {
				p.count(ctx, name, batch)
			}
		}
	}
}

func (p *Pusher) count(ctx context.Context, jobName string, batch []*push) {
	var bodies []*ingest.Body
	for _, one := range batch {
		if !one.sent.IsAbandoned.Load() {
			bodies = append(bodies, &one.sent)
		}
	}
	p.session.DeliverBodies(ctx, jobName, bodies)
	for _, one := range batch {
		one.sent.Text = nil
		one.release()
		close(one.settled)
	}
}
