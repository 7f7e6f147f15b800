package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/segment"
)

// A loader turns the records of a backup into commits.
type loader struct {
	bus             *bus.Bus
	savedPartitions int
	jobs            map[ledger.ID]*stagedJob // by their IDs in the backup

	// The commit that is being put together, each partition's segments for it, and an estimate of its bytes.
	next  codec.Commit
	parts []codec.Part
	size  int
}

type stagedJob struct {
	codec.Status // as in the backup, but staged and with a new ID, since none is used twice
	schema       func() (segment.Schema, error)
	imports      int // so far, and so the next one's index
}

func (l *loader) add(ctx context.Context, next *record) error {
	if next.Job != nil {
		l.define(*next.Job)
		return nil
	}
	j := l.jobs[next.Of]
	if j == nil {
		return damaged(codec.ErrMalformed)
	}
	imported := codec.Import{Job: j.ID, Index: j.imports}
	switch {
	case next.Source != nil:
		imported.Source = *next.Source
	case next.Arrival != nil:
		imported.Source.ID = next.Arrival.Source
		imported.Arrivals = []ledger.Arrival{next.Arrival.Arrival}
	case next.Push != nil:
		imported.Pushes = []codec.Push{*next.Push}
	default:
		imported.Source.ID, imported.IsTail = next.From, next.IsTail
		if err := l.addSegment(ctx, j, next); err != nil {
			return fmt.Errorf("job %s: %w", j.Name, err)
		}
	}
	j.imports++
	l.next.Imports = append(l.next.Imports, imported)

	const importSize, commitSize = 1 << 10, 4 << 20
	l.size += importSize + codec.Rope(next.blocks).Len()
	if l.size < commitSize {
		return nil
	}
	return l.commit(ctx)
}

func (l *loader) define(saved codec.Status) {
	j := &stagedJob{Status: saved}
	j.Job = codec.Job{ID: ledger.NewID(), Name: saved.Name, Definition: saved.Definition, Horizon: saved.Horizon, IsStaged: true}
	j.schema = sync.OnceValues(func() (segment.Schema, error) {
		plan, err := job.CompileJSON(saved.Definition)
		if err != nil {
			return segment.Schema{}, err
		}
		return segment.SchemaOf(plan), nil
	})
	l.jobs[saved.ID] = j
	l.next.Define = append(l.next.Define, j.Job)
}

// addSegment gives the next import its segments.
func (l *loader) addSegment(ctx context.Context, j *stagedJob, next *record) error {
	segments, err := l.distribute(ctx, j, next)
	if err != nil {
		return err
	}
	if l.parts == nil {
		l.parts = make([]codec.Part, l.bus.Partitions())
	}
	for i, blocks := range segments {
		if blocks == nil {
			continue
		}
		// A part lists segments by their import's position, so those imports before this one that have none get an empty list.
		part := &l.parts[i]
		for len(part.Sections) < len(l.next.Imports) {
			part.Sections = append(part.Sections, nil)
		}
		part.Sections = append(part.Sections, []codec.Blocks{blocks})
	}
	return nil
}

// distribute returns what each partition gets of a segment.
func (l *loader) distribute(ctx context.Context, j *stagedJob, next *record) ([]codec.Blocks, error) {
	partitions := l.bus.Partitions()
	whole, err := segment.FromBlocks(next.blocks)
	if err != nil {
		return nil, err
	}
	if l.savedPartitions%partitions == 0 { // a partition is a hash's remainder, so keys that were together stay so
		segments := make([]codec.Blocks, partitions)
		segments[next.partition%partitions] = next.blocks
		return segments, nil
	}
	schema, err := j.schema()
	if err != nil {
		return nil, err
	}
	return whole.Split(ctx, schema, partitions, func(key []byte) int { return codec.Partition(key, partitions) })
}

func (l *loader) commit(ctx context.Context) error {
	err := l.bus.Log.Commit(ctx, &l.next, l.parts)
	l.next, l.parts, l.size = codec.Commit{}, nil, 0
	return err
}

var errOvertaken = errors.New("another command got in the way of the restore, or its host ended: run it again where there are no jobs")

// confirm waits until every partition has the staged jobs on its disk. An embedded log that is no longer the same has lost commits.
func (l *loader) confirm(ctx context.Context, log ledger.ID) error {
	for _, j := range l.jobs {
		answers, err := gather.All(ctx, l.bus, codec.Read{Kind: codec.ReadJobs, Job: j.Name, Generation: j.ID})
		if err != nil {
			return err
		}
		for _, answer := range answers {
			if answer.At.Stream != log || len(answer.Jobs) == 0 || answer.Jobs[0].Sources != j.Sources || answer.Jobs[0].Receipt != j.Receipt {
				return errOvertaken
			}
		}
	}
	return nil
}

// swap makes all staged jobs visible in one commit.
func (l *loader) swap(ctx context.Context) error {
	var commit codec.Commit
	for _, j := range l.jobs {
		commit.Swaps = append(commit.Swaps, codec.Swap{Job: j.ID})
	}
	answer, err := gather.Commit(ctx, l.bus, &commit, codec.Read{Kind: codec.ReadJobs})
	if err != nil {
		return err
	}
	for _, j := range l.jobs {
		if !slices.ContainsFunc(answer.Jobs, func(stored codec.Status) bool { return stored.ID == j.ID }) {
			return fmt.Errorf("job %s was defined by another command during the restore, and so is not restored", j.Name)
		}
	}
	return nil
}
