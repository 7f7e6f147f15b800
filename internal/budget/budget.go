// Package budget shares one amount of memory among all that a process does at once.
//
// Work that holds much memory takes a Lease, and grows it before it allocates. Work that can make do with less, as a
// mapper can by committing early, uses TryGrow. A scan finds out its need as it goes, so waiting for each other's memory
// could deadlock scans. One at a time therefore draws on a reserve that no other work can take, and that one always
// finishes. What cannot be refused is charged to the pool, so that other work makes way for it.
package budget

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// allowance is what a lease holds without asking, so that small work never waits. Callers bound the number of leases.
const allowance = 128 << 10

// ErrExceeded is work that needs more than the Limit, however long it waits.
var ErrExceeded = errors.New("it needs more memory than --memory allows")

// A Budget is safe for concurrent use.
type Budget struct {
	free        atomic.Int64 // bytes of the pool, which charges can take below zero
	reserveSize int
	reserve     *semaphore.Weighted // one holder

	mu        sync.Mutex
	unwritten int
	written   chan struct{} // closed and replaced when unwritten falls
}

// New returns a budget with a pool of some bytes for all, and a reserve for one scan.
func New(pool, reserve int) *Budget {
	b := &Budget{reserveSize: reserve, reserve: semaphore.NewWeighted(1), written: make(chan struct{})}
	b.free.Store(int64(pool))
	return b
}

// Charge takes some bytes from the pool whether or not it has them. A negative size gives them back.
func (b *Budget) Charge(size int) { b.free.Add(-int64(size)) }

// ChargeUnwritten is Charge for changes that are on their way to the disk, and so will soon give their memory back.
func (b *Budget) ChargeUnwritten(size int) {
	b.Charge(size)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unwritten += size
	if size < 0 {
		close(b.written)
		b.written = make(chan struct{})
	}
}

// AwaitWrites returns once no more than some bytes are charged as unwritten, or a time has passed.
func (b *Budget) AwaitWrites(most int, patience time.Duration) {
	for timeout := time.After(patience); ; {
		b.mu.Lock()
		unwritten, written := b.unwritten, b.written
		b.mu.Unlock()
		if unwritten <= most {
			return
		}
		select {
		case <-written:
		case <-timeout:
			return
		}
	}
}

func (b *Budget) tryTake(size int) bool {
	for free := b.free.Load(); free >= int64(size); free = b.free.Load() {
		if b.free.CompareAndSwap(free, free-int64(size)) {
			return true
		}
	}
	return false
}

// Unbounded returns a budget that refuses nothing.
func Unbounded() *Budget { return New(1<<50, 1<<50) }

// Limit returns the most that Grow gives one lease.
func (b *Budget) Limit() int { return b.reserveSize }

// A Lease is the memory of one piece of work. It is safe for concurrent use, and can be used again after Release.
type Lease struct {
	budget *Budget

	mu         sync.Mutex
	pooled     int
	hasReserve bool
}

// Lease returns a lease that holds nothing yet.
func (b *Budget) Lease() *Lease { return &Lease{budget: b} }

// TryGrow raises the lease to a total size, and reports whether there was room.
func (l *Lease) TryGrow(size int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tryGrow(size)
}

func (l *Lease) tryGrow(size int) bool {
	more := size - allowance - l.pooled
	if more <= 0 {
		return true
	}
	if !l.budget.tryTake(more) {
		return false
	}
	l.pooled += more
	return true
}

// Grow raises the lease to a total size. If the pool has no room, it waits its turn at the reserve.
func (l *Lease) Grow(ctx context.Context, size int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if size > l.budget.reserveSize {
		return ErrExceeded
	}
	if l.hasReserve || l.tryGrow(size) {
		return nil
	}
	if err := l.budget.reserve.Acquire(ctx, 1); err != nil {
		return err
	}
	l.hasReserve = true
	l.releasePooled()
	return nil
}

// Release gives back all that the lease holds.
func (l *Lease) Release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.releasePooled()
	if l.hasReserve {
		l.budget.reserve.Release(1)
		l.hasReserve = false
	}
}

func (l *Lease) releasePooled() {
	l.budget.Charge(-l.pooled)
	l.pooled = 0
}
