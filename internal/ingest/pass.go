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

// A board hands out passes to workers in order.
type board struct {
	mu     sync.Mutex
	passes []*pass
}

func (b *board) join() *pass {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.passes) == 0 {
		return nil
	}
	r := b.passes[0]
	r.workers++
	if r.isAlone {
		b.passes = b.passes[1:]
	}
	return r
}

// leave says that a pass has no more blocks. The last to leave closes it.
func (b *board) leave(r *pass) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.passes) > 0 && b.passes[0] == r {
		b.passes = b.passes[1:]
	}
	r.workers--
	if r.workers == 0 && r.content != nil {
		r.content.Close()
		r.length = min(r.length, r.reader.End)
	}
}

// mark makes a change to a pass that other workers may be reading.
func (b *board) mark(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

// read sends blocks of a pass until none is left. What goes wrong with the text is the task's failure, and not the worker's.
func (w *worker) read(ctx, stopping context.Context, r *pass, board *board) error {
	r.opening.Do(func() {
		if r.content, r.openErr = r.open(); r.openErr == nil {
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
			board.mark(func() { r.isCutShort = true })
			return nil
		}
		var pieces []chunk.Piece
		pieces, more, err = r.reader.Next(&w.block)
		for i := range pieces {
			var others bool
			if !pieces[i].More {
				board.mark(func() { others = len(board.passes) > 1 })
			}
			pieces[i].More = pieces[i].More || others
			if err := w.put(ctx, &pieces[i]); err != nil {
				return err
			}
		}
	}
	if err != nil {
		board.mark(func() { r.Err = err })
	}
	return nil
}
