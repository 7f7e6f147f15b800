package ingest

import (
	"context"
	"fmt"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/ledger"
)

// Forget takes sources' counts out of a job, and returns those sources.
func Forget(ctx context.Context, b *bus.Bus, jobName string, names []string) (forgotten []*ledger.Source, err error) {
	answer, err := gather.Job(ctx, b, codec.Read{Kind: codec.ReadSources, Job: jobName}) // all, since no key finds an archive's members
	if err != nil {
		return nil, err
	}
	update := codec.Update{Job: answer.Jobs[0].ID}
	isForgotten := map[ledger.ID]bool{}
	for _, name := range names {
		found := named(answer.Sources, name)
		if len(found) > 1 {
			return nil, fmt.Errorf("%d sources of job %s are or were called %q: give one's id, which `query sources --job %[2]s` lists", len(found), jobName, name)
		}
		found = append(found, partsOf(answer.Sources, name)...)
		if len(found) == 0 {
			return nil, fmt.Errorf("job %s has no source %q: `query sources --job %[1]s` lists them", jobName, name)
		}
		for _, s := range found {
			if !isForgotten[s.ID] {
				isForgotten[s.ID] = true
				forgotten = append(forgotten, s)
				update.Forget = append(update.Forget, s.ID)
			}
		}
	}
	if err := checkNoMessagesLost(jobName, answer.Sources, update.Forget); err != nil {
		return nil, err
	}
	return forgotten, commitEverywhere(ctx, b, jobName, &codec.Commit{Updates: []codec.Update{update}})
}

// Drop removes a job with all that it has counted, unless confirm, which is told how much that is, fails.
func Drop(ctx context.Context, b *bus.Bus, jobName string, confirm func(counted int64, sources int) error) error {
	answer, err := gather.Job(ctx, b, codec.Read{Kind: codec.ReadJobs, Job: jobName})
	if err != nil {
		return err
	}
	status := answer.Jobs[0]
	if err := confirm(status.Receipt.Counted, status.Sources); err != nil {
		return err
	}
	return commitEverywhere(ctx, b, jobName, &codec.Commit{Drop: []ledger.ID{status.ID}})
}

func commitEverywhere(ctx context.Context, b *bus.Bus, jobName string, commit *codec.Commit) error {
	read := codec.Read{Kind: codec.ReadJobs, Job: jobName}
	_, err := gather.Commit(ctx, b, commit, read)
	if err == nil {
		_, err = gather.All(ctx, b, read)
	}
	return err
}
