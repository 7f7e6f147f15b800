package web

import (
	"context"
	"sync"
	"sync/atomic"
)

// rounds lets requests for one question share its computation. A request joins
// only a round that has not begun, so its answer has all that was durable when it came.
type rounds struct {
	compute func(*question) (body []byte, isComplete bool, err error)
	begun   atomic.Uint64

	mu sync.Mutex
	// next has an entry for each question that is being computed: the round after, or nil if no one waits for one.
	next map[string]*round
}

// A round is one computation. Its members are set once done is closed, and never change.
type round struct {
	done chan struct{}
	// number is higher for a round that began later.
	number     uint64
	body       []byte
	isComplete bool
	err        error
}

// ask returns a round that began after the call, with its error. It returns none if it could not wait for one.
func (r *rounds) ask(ctx context.Context, q *question) (*round, error) {
	joined, err := r.join(q)
	if err != nil {
		return nil, err
	}
	select {
	case <-joined.done:
		return joined, joined.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (r *rounds) join(q *question) (*round, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	next, isRunning := r.next[q.id]
	if !isRunning {
		if len(r.next) == mostQuestions {
			return nil, tooMany("different questions", mostQuestions)
		}
		go r.run(q)
	}
	if next == nil {
		next = &round{done: make(chan struct{})}
		r.next[q.id] = next
	}
	return next, nil
}

func (r *rounds) run(q *question) {
	for one := r.begin(q); one != nil; one = r.begin(q) {
		one.number = r.begun.Add(1)
		one.body, one.isComplete, one.err = r.compute(q)
		close(one.done)
	}
}

// begin closes the next round to newcomers and returns it, or nil if there is none.
func (r *rounds) begin(q *question) *round {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.next[q.id]
	r.next[q.id] = nil
	if next == nil {
		delete(r.next, q.id)
	}
	return next
}
