// Package mapper combines chunks and commits the keyed records. The same Worker
// serves the work queue and, on the local route, runs inside ingest.
package mapper

import (
	"context"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/combine"
	"tally/internal/ledger"
	"tally/internal/metrics"
	"tally/internal/run"
)

const (
	// commitBytes is the size at which finished sections are worth a commit.
	commitBytes = 4 << 20
	// sectionBytes is a rough size of a section besides its records.
	sectionBytes = 1 << 10
	// mostJobs is how many jobs keep their tables between commits.
	mostJobs = 8
)

// A Worker is one goroutine's share of mapping.
type Worker struct {
	bus       *bus.Bus
	memory    int
	combiners map[ledger.ID]*combine.Combiner // by job, each with one open section

	commit codec.Commit
	parts  []codec.Part
	size   int
}

// NewWorker returns a worker that stays within some bytes of memory.
func NewWorker(b *bus.Bus, memory int) *Worker {
	return &Worker{bus: b, memory: min(memory, 192<<20), combiners: map[ledger.ID]*combine.Combiner{}}
}

// Map counts a chunk, whose memory is free again on return. It fails only for a chunk that it cannot read.
func (w *Worker) Map(chunk *codec.Chunk) error {
	c := w.combiners[chunk.Job]
	if c == nil {
		if len(w.combiners) == mostJobs {
			w.closeAll()
			clear(w.combiners)
		}
		c = &combine.Combiner{}
		w.combiners[chunk.Job] = c
	}
	if !c.Accepts(chunk) {
		w.close(c)
	}
	if err := c.Add(chunk); err != nil {
		return err
	}
	metrics.MappedBytes.Add(float64(len(chunk.Data)))
	if chunk.PushKey != "" {
		w.commit.Clock = max(w.commit.Clock, chunk.Arrival)
	}
	if c.IsFull(w.memory / len(w.combiners)) {
		w.close(c)
	}
	return nil
}

func (w *Worker) close(c *combine.Combiner) {
	if !c.IsEmpty() {
		w.Add(c.Flush(w.bus.Partitions()))
	}
}

func (w *Worker) closeAll() {
	for _, c := range w.combiners {
		w.close(c)
	}
}

var counted, skipped, rejected = metrics.Records.WithLabelValues("counted"), metrics.Records.WithLabelValues("skipped"), metrics.Records.WithLabelValues("rejected")

// Add puts a finished section into the next commit.
func (w *Worker) Add(result combine.Result) {
	if w.parts == nil {
		w.parts = make([]codec.Part, w.bus.Partitions())
	}
	for i, pages := range result.Runs {
		if part := &w.parts[i]; len(pages) > 0 {
			part.Sections = append(append(part.Sections, make([][]codec.Blocks, len(w.commit.Sections)-len(part.Sections))...), []codec.Blocks{pages})
			w.size += run.Size(pages)
		}
	}
	w.commit.Sections, w.size = append(w.commit.Sections, result.Section), w.size+sectionBytes
	counted.Add(float64(result.Receipt.Counted))
	skipped.Add(float64(result.Receipt.Skipped))
	rejected.Add(float64(result.Receipt.Rejected))
}

// IsDue reports whether Commit should be called before more is mapped.
func (w *Worker) IsDue() bool { return w.size >= min(commitBytes, w.memory/32) }

// Commit puts all that was mapped into the log.
func (w *Worker) Commit(ctx context.Context) error {
	if w.closeAll(); len(w.commit.Sections) == 0 {
		return nil
	}
	commit, parts := w.commit, w.parts
	w.commit, w.parts, w.size = codec.Commit{}, nil, 0
	return w.bus.Commit(ctx, &commit, parts)
}
