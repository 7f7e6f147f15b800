package state

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"tally/internal/codec"
	"tally/internal/exec"
	"tally/internal/job"
	"tally/internal/ledger"
)

// A jobState is what is in memory of one generation of a job. Its queue's lock guards it, but for pins and lastSegment.
type jobState struct {
	codec.StoredJob
	// plan fails if the definition does not compile here. The job's records are then kept, and cannot be read.
	plan func() (*job.Plan, error)
	// handles are those of the totals' segments, in order.
	handles     []*handle
	lastSegment atomic.Uint64
	pins        pins

	// sources holds some that were used lately, and all that the present transaction has changed.
	sources map[ledger.ID]*sourceState

	summary         *exec.Summary // nil while it is not known
	isSummaryLoaded bool
	summarizing     *semaphore.Weighted // one read at a time
	missed          *difference         // since that read began

	merging    []codec.Segment    // the compactor's inputs
	longShares map[ledger.ID]bool // sources that the compactor should look at
	lastGrowth time.Time          // when a segment that is not small was last added
}

func (s *Store) newJob(stored codec.StoredJob) *jobState {
	j := &jobState{
		StoredJob: stored, plan: compiler(stored.Job), summarizing: semaphore.NewWeighted(1),
		sources: map[ledger.ID]*sourceState{}, longShares: map[ledger.ID]bool{}, lastGrowth: time.Now(),
	}
	j.lastSegment.Store(stored.LastSegment)
	for _, ref := range segmentsOf(stored.Totals) {
		j.handles = append(j.handles, s.blocks.handle(j.ID, ref))
	}
	return j
}

func compiler(stored codec.Job) func() (*job.Plan, error) {
	return sync.OnceValues(func() (*job.Plan, error) {
		plan, err := job.CompileJSON(stored.Definition)
		if err != nil {
			return nil, fmt.Errorf("the reducer cannot compile job %s: %w. Mend that where it runs, or remove the job with `ingest drop --job %[1]s`", stored.Name, err)
		}
		return plan, nil
	})
}

func segmentsOf(stack codec.Stack) []codec.Segment { return slices.Concat(stack.Settled, stack.Tail) }

// account adds a source to the job's receipt and counts of sources, or with sign -1 takes it out.
func (j *jobState) account(source *sourceState, sign int) {
	j.Sources += sign
	if sign > 0 {
		j.Receipt = j.Receipt.Plus(source.Total())
	} else {
		j.Receipt = j.Receipt.Minus(source.Total())
	}
	if !source.IsComplete() {
		j.Unfinished += sign
	}
}

// named returns the queue's job of a name that answers reads, or else the one that is staged. It may be nil.
func (q *queue) named(name string, isStaged bool) *jobState {
	for _, j := range q.jobs {
		if j.Name == name && j.IsStaged == isStaged {
			return j
		}
	}
	return nil
}
