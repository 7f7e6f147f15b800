package ingest

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"tally/internal/bus"
	"tally/internal/chunk"
	"tally/internal/codec"
	"tally/internal/combine"
	"tally/internal/gather"
	"tally/internal/ledger"
	"tally/internal/mapper"
	"tally/internal/metrics"
	"tally/internal/record"
	"tally/internal/source"
)

const (
	// localBlock stays in a core's cache from the read to the last pass over it.
	localBlock = 512 << 10
	// queueBlock leaves room in a message for the record that the block before left open.
	queueBlock = 896 << 10
	// sharedFrom is the size from which workers share a text, and do not take one each.
	sharedFrom = 2 << 20
)

// A sender gets pieces of text into the log, by either route.
type sender struct {
	bus     *bus.Bus
	options *Options
	route   Route
	group   *mapper.Group
	workers []*worker
	// isFleeting says that the text cannot be read again, so each commit is kept until it is durable.
	isFleeting bool
}

// A worker is one goroutine's memory.
type worker struct {
	*sender
	block    chunk.Block
	piece    chunk.Piece // of a stream
	mapper   *mapper.Worker
	message  []byte
	enqueued uint64 // the last chunk's sequence
}

func (s *sender) chooseRoute(ctx context.Context) {
	if s.route = s.options.Route; s.route == "" {
		if s.route = Local; s.bus.IsCluster() || s.bus.Workers.Has(ctx, bus.MapperRole) {
			s.route = Queue
		}
	}
}

func (s *sender) blockSize() int {
	if s.route == Queue {
		return cmp.Or(s.options.BlockSize, min(queueBlock, s.bus.Queue.MaxChunk()/8*7))
	}
	return cmp.Or(s.options.BlockSize, localBlock)
}

// rest gives back the memory of a replay.
func (s *sender) rest() {
	if s.group != nil {
		s.group.Close()
	}
	s.group, s.workers = nil, nil
}

func (s *sender) commit(ctx context.Context, commit *codec.Commit, parts []codec.Part) error {
	if !s.isFleeting {
		return s.bus.Log.CommitSections(ctx, commit, parts)
	}
	_, err := gather.Commit(ctx, s.bus, commit, codec.Read{Kind: codec.ReadJobs}, parts...)
	return err
}

// each runs work on enough workers for some bytes, and returns once all that they sent is in the log.
func (s *sender) each(ctx context.Context, size int64, work func(context.Context, *worker) error) error {
	count := s.options.Workers
	if s.route == Queue && s.bus.IsCluster() { // each waits out a round trip for every chunk
		count *= 4
	}
	if s.group == nil {
		s.group = mapper.NewGroup(s.bus, s.options.Memory, s.options.Workers)
		s.group.Send = s.commit
	}
	for len(s.workers) < count {
		s.workers = append(s.workers, &worker{sender: s, mapper: s.group.NewWorker()})
	}
	group, working := errgroup.WithContext(ctx)
	for _, w := range s.workers[:min(int64(count), 1+size/int64(s.blockSize()))] {
		group.Go(func() error {
			if err := work(working, w); err != nil {
				return err
			}
			return w.mapper.Commit(working)
		})
	}
	if err := group.Wait(); err != nil {
		s.rest() // with what they hold
		return err
	}
	var last uint64
	for _, w := range s.workers {
		last, w.enqueued = max(last, w.enqueued), 0
	}
	if last == 0 {
		return nil
	}
	return s.bus.Queue.AwaitMapped(ctx, last)
}

// send makes one pass over the gaps of some tasks, or less if stopping ends.
func (s *sender) send(ctx, stopping context.Context, tasks []*Task) error {
	board := &board{}
	var size, streams int64
	for _, t := range tasks {
		if size += max(t.rawBytesMissing(), 1<<10); t.Input.IsPiped() || !t.Input.IsPlain() {
			size, streams = size+min(t.length-t.FirstUncounted(), 1<<30), streams+1
		}
	}
	for _, t := range tasks {
		// Decoding is serial, so with enough archives it is best that each worker has its own.
		isAlone := len(tasks) > 1 && t.rawBytesMissing() < sharedFrom || !t.Input.IsPlain() && streams >= int64(s.options.Workers)
		for _, l := range t.lanes {
			// Expiry would soon take a bundle apart again.
			l.feed.IsOneOfMany = len(tasks) > 1 && l.source.End() == 0 && l.target.plan.KeepFor == 0
		}
		board.passes = append(board.passes, &pass{Task: t, isAlone: isAlone})
	}
	return s.each(ctx, size, func(ctx context.Context, w *worker) error {
		for r := board.join(); r != nil; r = board.join() {
			err := w.read(ctx, stopping, r, board)
			if board.leave(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// A pass reads one task, once.
type pass struct {
	*Task
	isAlone bool

	opening sync.Once
	content source.Content
	reader  *chunk.Reader
	openErr error
	workers int
}

// A board hands out passes in order.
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
	if r.workers++; r.isAlone {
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
	if r.workers--; r.workers == 0 && r.content != nil {
		r.content.Close()
		r.length = min(r.length, r.reader.End)
	}
}

func (b *board) mark(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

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

// put sends one piece on its way.
func (w *worker) put(ctx context.Context, piece *chunk.Piece) (err error) {
	metrics.ReadBytes.Add(float64(len(piece.Data)))
	if w.route == Queue && !piece.IsVoid && len(piece.Data) < w.bus.Queue.MaxChunk() {
		if w.message = codec.Append(w.message[:0], &piece.Chunk); len(w.message) <= w.bus.Queue.MaxChunk() {
			w.enqueued, err = w.bus.Queue.Enqueue(ctx, w.message)
			return err
		}
	}
	if piece.IsVoid {
		w.mapper.Add(void(piece))
	} else if err := w.mapper.Map(&piece.Chunk); err != nil {
		return err
	}
	if w.mapper.IsDue() {
		return w.mapper.CommitFinished(ctx)
	}
	return nil
}

// void returns the section of a piece that has no keys.
func void(piece *chunk.Piece) combine.Result {
	counted := combine.RangeOf(&piece.Chunk, piece.Newline)
	section := ledger.Section{Job: piece.Job, Source: piece.Source, IsTail: piece.IsTail}
	if piece.TooLong {
		section.Receipt.Rejected, counted.Rejects = 1, []ledger.Reject{{Reason: record.TooLong}}
	}
	for _, m := range piece.Messages {
		counted.Rejects = record.RejectMessage(&section.Receipt, counted.Rejects, m)
	}
	section.Ranges = ledger.Ranges{counted}
	return combine.Result{Section: section}
}
