package ingest

import (
	"context"
	"sync"

	"tally/internal/chunk"
	"tally/internal/source"
)

// A pass is one reading of a task. Workers take its blocks in turn, unless isAlone leaves it all to one.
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
	p := q.passes[0]
	p.workers++
	if p.isAlone {
		q.passes = q.passes[1:]
	}
	return p
}

// leave says that a pass has no more blocks. The last to leave closes it.
func (q *passQueue) leave(p *pass) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.passes) > 0 && q.passes[0] == p {
		q.passes = q.passes[1:]
	}
	p.workers--
	if p.workers == 0 && p.content != nil {
		p.content.Close()
		p.length = min(p.length, p.reader.End)
	}
}

// withLock makes a change to a pass that other workers may be reading.
func (q *passQueue) withLock(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
}

// read sends blocks of a pass until none is left. What goes wrong with the text is the task's failure, and not the worker's.
func (w *worker) read(ctx, stopping context.Context, p *pass, queue *passQueue) error {
	p.opening.Do(func() {
		p.content, p.openErr = p.open()
		if p.openErr == nil {
			var feeds []*chunk.Feed
			for _, l := range p.lanes {
				if !l.isForgotten {
					feeds = append(feeds, &l.feed)
				}
			}
			p.reader = chunk.NewReader(p.content, feeds, w.blockSize())
		}
	})
	err := p.openErr
	for more := err == nil; more; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if stopping.Err() != nil && !p.mustFinish {
			queue.withLock(func() { p.isCutShort = true })
			return nil
		}
		var pieces []chunk.Piece
		pieces, more, err = p.reader.Next(&w.block)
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
		queue.withLock(func() { p.Err = err })
	}
	return nil
}
