// Package parallel spreads work over all cores.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// For calls work with each number below n, on all cores, and returns when all calls have.
func For(n int, work func(i int)) {
	var next atomic.Int64
	loop := func() {
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			work(int(i))
		}
	}
	var workers sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		workers.Go(loop)
	}
	loop()
	workers.Wait()
}

// InOrder calls work with each number below n, on all cores, and passes the results to emit in order. No more
// calls are under way or waiting than there are cores. It stops at the first error, and returns when no call runs.
func InOrder[T any](ctx context.Context, n int, work func(i int) (T, error), emit func(T) error) error {
	var mu sync.Mutex
	changed := sync.NewCond(&mu)
	var turn int
	var failure error
	var failed atomic.Bool
	For(n, func(i int) {
		var result T
		err := ctx.Err()
		if err == nil && !failed.Load() {
			result, err = work(i)
		}
		mu.Lock()
		defer mu.Unlock()
		for turn != i {
			changed.Wait()
		}
		if failure == nil {
			if err == nil {
				err = emit(result)
			}
			failure = err
			failed.Store(err != nil)
		}
		turn++
		changed.Broadcast()
	})
	return failure
}

// A Pool is a sync.Pool of one type, whose zero value is ready for use.
type Pool[T any] struct{ pool sync.Pool }

// Get returns a value that was put back, or a new one.
func (p *Pool[T]) Get() *T {
	if v, found := p.pool.Get().(*T); found {
		return v
	}
	return new(T)
}

// Put gives a value back.
func (p *Pool[T]) Put(v *T) { p.pool.Put(v) }
