// Package mapper combines chunks and commits their totals. The same Worker
// serves the work queue and, on the local route, runs inside ingest.
package mapper

import (
	"context"
	"maps"
	"slices"

	"tally/internal/codec"
	"tally/internal/combine"
	"tally/internal/ledger"
	"tally/internal/lex"
	"tally/internal/metrics"
)

const (
	// commitBytes is the size at which finished sections are worth a commit.
	commitBytes = 4 << 20
	// sectionBytes is a rough size of a section besides its totals.
	sectionBytes = 1 << 10
	// mostLanes is how many lanes keep their tables between commits.
	mostLanes = 16
)

// A Worker is one goroutine's share of mapping.
type Worker struct {
	group *Group
	lanes map[laneKey]*lane

	finished []combine.Result
	clock    int64
	size     int // of what is finished
}

// A laneKey is a job. The tails of small sources have a lane of their own, since they are bundled apart.
type laneKey struct {
	job        ledger.ID
	isForTails bool
}

// A lane is a worker's open section of one job.
type lane struct {
	account
	largest int   // the size of its largest section
	pool    *pool // nil if the section is empty, or cannot be joined with others
}

// Map counts a chunk, whose memory is free again on return. It fails only for a chunk that it cannot read.
func (w *Worker) Map(chunk *codec.Chunk) error {
	g, l := w.group, w.lane(laneKey{chunk.Job, chunk.IsSmall && chunk.IsTail})
	if !l.Accepts(chunk) || l.pool != nil && l.pool.key != keyOf(chunk) {
		w.close(l)
	}
	l.Memory = g.memory / g.workers / len(w.lanes)
	if err := l.Add(chunk); err != nil {
		return err
	}
	metrics.MappedBytes.Add(float64(len(chunk.Data)))
	if chunk.PushKey != "" {
		w.clock = max(w.clock, chunk.Arrival)
	}
	if l.pool == nil && keyOf(chunk) != (poolKey{}) {
		l.pool = g.join(keyOf(chunk))
	}
	l.memos = l.MemoSize()
	fits := g.update(&l.account)
	l.largest = max(l.largest, l.held)
	switch {
	case l.pool != nil && l.pool.isShared.Load() && (!fits || l.IsFull() || l.pool.wants(&l.Combiner)):
		w.handOver(l, false)
	case chunk.IsSmall && l.IsFull(): // with the bundle of their tails, so that the store writes each source once
		w.closeAll()
	case !fits || l.IsFull():
		w.close(l)
	}
	return nil
}

func (w *Worker) lane(key laneKey) *lane {
	l := w.lanes[key]
	if l == nil {
		if len(w.lanes) == mostLanes {
			w.closeAll()
			clear(w.lanes)
		}
		l = &lane{}
		l.Partitions = w.group.bus.Partitions()
		w.lanes[key] = l
	}
	return l
}

// handOver moves a lane's section into its pool, which it flushes if that is full, or if the worker is the last to leave it.
func (w *Worker) handOver(l *lane, isLeaving bool) {
	g, p := w.group, l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	isLast := isLeaving && g.leave(p)
	if !p.IsEmpty() && p.Size()+l.Size() > p.Memory {
		w.flush(&p.account)
	}
	isAlone := isLast && p.IsEmpty()
	if !l.IsEmpty() && (isAlone || !p.Absorb(&l.Combiner)) {
		w.flush(&l.account)
	}
	g.update(&l.account)
	if p.IsEmpty() {
		return
	}
	p.isLarge.Store(p.isLarge.Load() || p.Census().Keys >= manyKeys)
	if fits := g.update(&p.account); isLast || !fits || p.IsFull() {
		w.flush(&p.account)
	}
}

func (w *Worker) flush(a *account) {
	w.Add(a.Flush())
	w.group.update(a)
}

func (w *Worker) close(l *lane) {
	l.memos = 0
	if l.pool != nil {
		w.handOver(l, true)
		l.pool = nil
	} else if !l.IsEmpty() {
		w.flush(&l.account)
	}
}

func (w *Worker) closeAll() {
	for _, l := range w.lanes {
		w.close(l)
	}
}

// Add puts a finished section or bundle into the next commit.
func (w *Worker) Add(result combine.Result) {
	sections := result.Sections()
	for _, section := range sections {
		counted.Add(float64(section.Receipt.Counted))
		skipped.Add(float64(section.Receipt.Skipped))
		rejected.Add(float64(section.Receipt.Rejected))
	}
	w.finished = append(w.finished, result)
	w.size += sectionBytes*len(sections) + result.Size()
}

var counted, skipped, rejected = metrics.Records.WithLabelValues("counted"), metrics.Records.WithLabelValues("skipped"), metrics.Records.WithLabelValues("rejected")

// IsDue reports whether the finished sections should be committed before more is mapped.
func (w *Worker) IsDue() bool { return w.size >= min(commitBytes, w.group.memory/w.group.workers/32) }

// FinishedSize estimates the bytes of the finished sections.
func (w *Worker) FinishedSize() int { return w.size }

// Take returns all that the worker has mapped, for the caller to commit.
func (w *Worker) Take() []combine.Result {
	w.closeAll()
	results := w.finished
	w.finished, w.clock, w.size = nil, 0, 0
	return results
}

// Commit puts all that the worker has mapped into the log. What it has added to a pool is committed by the last worker to leave that pool.
func (w *Worker) Commit(ctx context.Context) error {
	w.closeAll()
	// An empty table keeps its memory, of which the budget knows nothing. So only small ones are kept for the next commit.
	kept := w.group.memory / w.group.workers / 8 / max(len(w.lanes), 1)
	maps.DeleteFunc(w.lanes, func(_ laneKey, l *lane) bool { return l.largest > kept })
	return w.CommitFinished(ctx)
}

// CommitFinished puts only the finished sections into the log. Open ones go on growing, and the worker keeps its place in their pools.
func (w *Worker) CommitFinished(ctx context.Context) error {
	if len(w.finished) == 0 {
		return nil
	}
	commit, parts := CommitOf(w.finished, w.group.bus.Partitions())
	commit.Clock = w.clock
	w.finished, w.clock, w.size = nil, 0, 0
	return w.group.Send(ctx, commit, parts)
}

// CommitOf returns the commit of some results, and each partition's part of it.
func CommitOf(results []combine.Result, partitions int) (*codec.Commit, []codec.Part) {
	slices.SortStableFunc(results, func(a, b combine.Result) int { return lex.One(a.Bundle != nil) - lex.One(b.Bundle != nil) })
	commit, parts := &codec.Commit{}, make([]codec.Part, partitions)
	for i, result := range results {
		if result.Bundle != nil {
			commit.Bundles = append(commit.Bundles, *result.Bundle)
		} else {
			commit.Sections = append(commit.Sections, result.Section)
		}
		for partition, segments := range result.Segments {
			if part := &parts[partition]; len(segments) > 0 {
				part.Sections = append(part.Sections, make([][]codec.Blocks, i-len(part.Sections))...)
				part.Sections = append(part.Sections, segments)
			}
		}
	}
	return commit, parts
}
