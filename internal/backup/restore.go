package backup

import (
	"context"
	"errors"
	"fmt"
	"os"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/job"
	"tally/internal/ledger"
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
	contents, err := check(ctx, file)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return &Backup{contents, file}, nil
}

// Close closes the file.
func (f *Backup) Close() { _ = f.file.Close() } // it was only read

// Restore loads the backup where there are no jobs. They are staged, where no one
// sees them, until all are whole. So a restore that fails or is killed can be run again.
func (f *Backup) Restore(ctx context.Context, b *bus.Bus) error {
	before, err := gather.Ledger(ctx, b, codec.Read{Kind: codec.ReadJobs})
	if err != nil {
		return err
	}
	if len(before.Jobs) > 0 {
		return job.Mistakef("a backup loads only where there are no jobs, and job %s is here: name an empty --data or cluster, or `ingest drop` every job", before.Jobs[0].Name)
	}
	l := &loader{bus: b, savedPartitions: f.Partitions, jobs: map[ledger.ID]*stagedJob{}}
	if _, err := eachRecord(f.file, func(next *record) error { return l.add(ctx, next) }); err != nil {
		return err
	}
	if err := l.commit(ctx); err != nil {
		return err
	}
	if err := l.confirm(ctx, before.At.Stream); err != nil {
		return err
	}
	return l.swap(ctx)
}
