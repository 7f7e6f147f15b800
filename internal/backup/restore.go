package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/segment"
)

// A Backup is a file that has been read through, and found whole.
type Backup struct {
	Contents
	file *os.File
}

// Open checks a backup from its first byte to its last.
func Open(ctx context.Context, path string) (*Backup, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file, and a backup is read twice: once to check it", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	contents, err := read(file, func(*record) error { return context.Cause(ctx) })
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return &Backup{contents, file}, nil
}

// Close closes the file.
func (k *Backup) Close() { _ = k.file.Close() } // it was only read

// Restore loads the backup where there are no jobs. They are staged, where no one
// sees them, until all are whole. So a restore that fails or is killed can be run again.
func (k *Backup) Restore(ctx context.Context, b *bus.Bus) error {
	before, err := gather.Ledger(ctx, b, codec.Read{Kind: codec.ReadJobs})
	if err != nil {
		return err
	}
	if len(before.Jobs) > 0 {
		return job.Mistakef("a backup loads only where there are no jobs, and job %s is here: name an empty --data or cluster, or `ingest drop` every job", before.Jobs[0].Name)
	}
	l := &loader{bus: b, from: k.Partitions, jobs: map[ledger.ID]*stagedJob{}}
	_, err = read(k.file, func(next *record) error { return l.add(ctx, next) })
	if err == nil {
		err = l.commit(ctx)
	}
	if err == nil {
		err = l.confirm(ctx, before.At.Stream)
	}
	if err != nil {
		return err
	}
	return l.swap(ctx)
}

// A loader turns the records of a backup into commits.
type loader struct {
	bus  *bus.Bus
	from int                      // the backup's partitions
	jobs map[ledger.ID]*stagedJob // by their IDs in the backup

	next  codec.Commit
	parts []codec.Part
	size  int
}

type stagedJob struct {
	codec.Status // as in the backup, but staged and with a new ID, since none is used twice
	schema       func() (segment.Schema, error)
	imports      int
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
	segments, err := l.partition(ctx, j, next)
	if l.parts == nil {
		l.parts = make([]codec.Part, l.bus.Partitions())
	}
	for i, blocks := range segments {
		if blocks != nil {
			earlier := make([][]codec.Blocks, len(l.next.Imports)-len(l.parts[i].Sections))
			l.parts[i].Sections = append(append(l.parts[i].Sections, earlier...), []codec.Blocks{blocks})
		}
	}
	return err
}

// partition returns what each partition gets of a segment.
func (l *loader) partition(ctx context.Context, j *stagedJob, next *record) ([]codec.Blocks, error) {
	partitions := l.bus.Partitions()
	whole, err := segment.FromBlocks(next.blocks)
	if err != nil {
		return nil, err
	}
	if l.from%partitions == 0 { // a partition is a hash's remainder, so keys that were together stay so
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
