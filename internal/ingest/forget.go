package ingest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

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

// partsOf returns the members or sheets of the file with a name. A directory is none.
func partsOf(sources []ledger.Source, name string) (parts []*ledger.Source) {
	path, _ := filepath.Abs(name)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil
	}
	for i := range sources {
		if strings.HasPrefix(sources[i].Name(), path+string(filepath.Separator)) {
			parts = append(parts, &sources[i])
		}
	}
	return parts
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
		if found = append(found, partsOf(answer.Sources, name)...); len(found) == 0 {
			return nil, fmt.Errorf("job %s has no source %q: `query sources --job %[1]s` lists them", jobName, name)
		}
		for _, s := range found {
			if !isForgotten[s.ID] {
				isForgotten[s.ID] = true
				forgotten, update.Forget = append(forgotten, s), append(update.Forget, s.ID)
			}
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
