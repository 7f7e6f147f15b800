package ingest

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/ledger"
)

// named returns the sources that a user means by an id, a name or a path. Those that have the name now come first.
func named(sources []ledger.Source, name string) (found []*ledger.Source) {
	path, _ := filepath.Abs(name)
	for _, fits := range []func(*ledger.Source) bool{
		func(s *ledger.Source) bool {
			return s.ID.String() == name || !s.Gone && (s.Name() == name || s.Name() == path)
		},
		func(s *ledger.Source) bool { return slices.Contains(s.Names, name) || slices.Contains(s.Names, path) },
	} {
		for i := range sources {
			if fits(&sources[i]) {
				found = append(found, &sources[i])
			}
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}

// readOfNames asks for the sources that some ids, names or paths may mean.
func readOfNames(names ...string) (read codec.Read) {
	for _, name := range names {
		path, _ := filepath.Abs(name)
		read.Lookup = slices.Concat(read.Lookup, ledger.NameKeys(name), ledger.NameKeys(path))
		if id, err := strconv.ParseUint(name, 16, 64); err == nil {
			read.Sources = append(read.Sources, ledger.ID(id))
		}
	}
	return read
}

// isOtherPath reports whether a name looks like the path of some file other than the given one.
func isOtherPath(name, own string) bool {
	path, _ := filepath.Abs(name)
	return path != own && (filepath.Ext(name) != "" || filepath.Base(name) != name)
}

// Forget takes sources' counts out of a job, and returns those sources.
func Forget(ctx context.Context, b *bus.Bus, jobName string, names []string) (forgotten []*ledger.Source, err error) {
	read := readOfNames(names...)
	read.Kind, read.Job = codec.ReadSources, jobName
	answer, err := gather.Job(ctx, b, read)
	if err != nil {
		return nil, err
	}
	update := codec.Update{Job: answer.Jobs[0].ID}
	for _, name := range names {
		switch found := named(answer.Sources, name); {
		case len(found) == 0:
			return nil, fmt.Errorf("job %s has no source %q: `query sources --job %[1]s` lists them", jobName, name)
		case len(found) > 1:
			return nil, fmt.Errorf("%d sources of job %s are or were called %q: give one's id, which `query sources --job %[2]s` lists", len(found), jobName, name)
		case !slices.Contains(update.Forget, found[0].ID):
			forgotten, update.Forget = append(forgotten, found[0]), append(update.Forget, found[0].ID)
		}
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
