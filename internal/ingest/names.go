package ingest

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tally/internal/codec"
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

// continued returns the source that --source means, or nil.
func (c *catalog) continued(name string) *ledger.Source {
	c.fetch(readOfNames(name))
	found := named(c.sources, name)
	if i := slices.IndexFunc(found, func(s *ledger.Source) bool { return !s.Gone }); i >= 0 {
		return found[i]
	}
	return cmp.Or(found...)
}

// Continued returns the source that --source names, in the job that has counted most of it, or nil.
func (s *Session) Continued(ctx context.Context) (longest *ledger.Source, err error) {
	if s.Source == "" {
		return nil, nil
	}
	for _, t := range s.targets {
		c := newCatalog(ctx, s.bus, t)
		if found := c.continued(s.Source); found != nil && (longest == nil || found.End() > longest.End()) {
			longest = found
		}
		if c.err != nil && !errors.Is(c.err, errOvertaken) {
			return nil, c.err
		}
	}
	return longest, nil
}
