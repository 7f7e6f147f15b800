package ingest

import (
	"cmp"
	"context"
	"iter"
	"sync/atomic"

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
	// isReadOnce says that the text cannot be read again, so each commit is kept until it is durable.
	isReadOnce bool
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
	switch {
	case s.options.Route != "":
		s.route = s.options.Route
	case s.bus.IsCluster() || s.bus.Workers.Has(ctx, bus.MapperRole):
		s.route = Queue
	default:
		s.route = Local
	}
}

func (s *sender) blockSize() int {
	if s.route == Queue {
		return cmp.Or(s.options.BlockSize, min(queueBlock, s.bus.Queue.MaxChunk()/8*7))
	}
	return cmp.Or(s.options.BlockSize, localBlock)
}

// freeMemory gives back the memory of a replay.
func (s *sender) freeMemory() {
	if s.group != nil {
		s.group.Close()
	}
	s.group, s.workers = nil, nil
}

func (s *sender) commit(ctx context.Context, commit *codec.Commit, parts []codec.Part) error {
	if !s.isReadOnce {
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
		s.freeMemory() // the workers may hold counts that were never committed
		return err
	}
	var last uint64
	for _, w := range s.workers {
		last = max(last, w.enqueued)
		w.enqueued = 0
	}
	if last == 0 {
		return nil
	}
	return s.bus.Queue.AwaitMapped(ctx, last)
}

// sharedIndexes yields each index below n once, to whichever of the goroutines that range over it is free first.
func sharedIndexes(n int) iter.Seq[int] {
	var taken atomic.Int64
	return func(yield func(int) bool) {
		for {
			i := int(taken.Add(1)) - 1
			if i >= n || !yield(i) {
				return
			}
		}
	}
}

// send makes one pass over the gaps of some tasks, or less if stopping ends.
func (s *sender) send(ctx, stopping context.Context, tasks []*Task) error {
	queue := &passQueue{}
	var size, streams int64
	for _, t := range tasks {
		size += max(t.rawBytesMissing(), 1<<10)
		if t.Input.IsPiped() || !t.Input.IsPlain() {
			size += min(t.length-t.FirstUncounted(), 1<<30)
			streams++
		}
	}
	for _, t := range tasks {
		// Decoding is serial, so with enough archives it is best that each worker has its own.
		isAlone := len(tasks) > 1 && t.rawBytesMissing() < sharedFrom || !t.Input.IsPlain() && streams >= int64(s.options.Workers)
		for _, l := range t.lanes {
			l.feed.IsOneOfMany = len(tasks) > 1 && l.source.End() == 0 && l.target.mayBundle()
		}
		queue.passes = append(queue.passes, &pass{Task: t, isAlone: isAlone})
	}
	return s.each(ctx, size, func(ctx context.Context, w *worker) error {
		for p := queue.join(); p != nil; p = queue.join() {
			err := w.read(ctx, stopping, p, queue)
			queue.leave(p)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// put sends one piece on its way.
func (w *worker) put(ctx context.Context, piece *chunk.Piece) (err error) {
	if w.route == Queue && !piece.IsVoid && len(piece.Data) < w.bus.Queue.MaxChunk() {
		w.message = codec.Append(w.message[:0], &piece.Chunk)
		if len(w.message) <= w.bus.Queue.MaxChunk() {
			metrics.ReadBytes.Add(float64(len(piece.Data)))
			w.enqueued, err = w.bus.Queue.Enqueue(ctx, w.message)
			return err
		}
	}
	if err := w.mapHere(piece); err != nil || !w.mapper.IsDue() {
		return err
	}
	return w.mapper.CommitFinished(ctx)
}

// mapHere gives a piece to the worker's own mapper.
func (w *worker) mapHere(piece *chunk.Piece) error {
	metrics.ReadBytes.Add(float64(len(piece.Data)))
	if piece.IsVoid {
		w.mapper.Add(emptySection(piece))
		return nil
	}
	return w.mapper.Map(&piece.Chunk)
}

// emptySection returns the section of a piece that has no keys.
func emptySection(piece *chunk.Piece) combine.Result {
	counted := combine.RangeOf(&piece.Chunk, piece.Newline)
	section := ledger.Section{Job: piece.Job, Source: piece.Source, IsTail: piece.IsTail}
	if piece.TooLong {
		section.Receipt.Rejected = 1
		counted.Rejects = []ledger.Reject{{Reason: record.TooLong}}
	}
	for _, m := range piece.Messages {
		counted.Rejects = record.RejectMessage(&section.Receipt, counted.Rejects, m)
	}
	section.Ranges = ledger.Ranges{counted}
	return combine.Result{Section: section}
}
