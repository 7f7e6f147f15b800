package ingest

import (
	"context"
	"sync"

	"tally/internal/chunk"
	"tally/internal/source"
)

// A pass reads one task, once. Workers share it, unless it is one that a worker reads alone.
type pass struct {
	*Task
	isAlone bool

	opening sync.Once
	content source.Content
	reader  *chunk.Reader
	openErr error
	workers int
}

// A passQueue hands out passes to workers in order.
type passQueue struct {
	mu     sync.Mutex
	passes []*pass
}

func (q *passQueue) join() *pass {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.passes) == 0 {
		return nil
	}
	r := q.passes[0]
	r.workers++
	if r.isAlone {
		q.passes = q.passes[1:]
	}
	return r
}

// leave says that a pass has no more blocks. The last to leave closes it.
func (q *passQueue) leave(r *pass) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.passes) > 0 && q.passes[0] == r {
		q.passes = q.passes[1:]
	}
	r.workers--
	if r.workers == 0 && r.content != nil {
		r.content.Close()
		r.length = min(r.length, r.reader.End)
	}
}

// withLock makes a change to a pass that other workers may be reading.
func (q *passQueue) withLock(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
}

// read sends blocks of a pass until none is left. What goes wrong with the text is the task's failure, and not the worker's.
func (w *worker) read(ctx, stopping context.Context, r *pass, queue *passQueue) error {
	r.opening.Do(func() {
		r.content, r.openErr = r.open()
		if r.openErr == nil {
			var feeds []*chunk.Feed
			for _, l := range r.lanes {
				if !l.isForgotten {
					feeds = append(feeds, &l.feed)
				}
			}
			r.reader = chunk.NewReader(r.content, feeds, w.blockSize())
		}
	})
	err := r.openErr
	for more := err == nil; more; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if stopping.Err() != nil && !r.mustFinish {
			queue.withLock(func() { r.isCutShort = true })
			return nil
		}
		var pieces []chunk.Piece
		pieces, more, err = r.reader.Next(&w.block)
		for i := range pieces {
			var others bool
			if !pieces[i].More {
				queue.withLock(func() { others = len(queue.passes) > 1 })
			}
			pieces[i].More = pieces[i].More || others
			if err := w.put(ctx, &pieces[i]); err != nil {
				return err
			}
		}
	}
	if err != nil {
		queue.withLock(func() { r.Err = err })
	}
	return nil
}
