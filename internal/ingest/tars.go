package ingest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"tally/internal/ledger"
	"tally/internal/source"
)

// A compressed tar has no list of its members, so looking at any of them means unpacking it all. To spare a rerun that
// work, each member's source stores a hash of the tar's state and the number of members. A rerun skips a tar whose members are all there.

// isNamedAsCompressedTar goes by the name, so that a run of many files need not look each one up. A tar of another name still counts right.
func isNamedAsCompressedTar(name string) bool {
	extension := filepath.Ext(name)
	return strings.HasSuffix(name, ".tar"+extension) || slices.Contains([]string{".tgz", ".txz", ".tbz", ".tbz2", ".tzst"}, extension)
}

// tarStates returns, by their names, a hash for each tar among some files. It covers all that decides which members count, and how.
func (v *survey) tarStates(t *target, files []source.File) map[string]uint64 {
	states := map[string]uint64{}
	for _, file := range files {
		if file.Part == "" && !v.Follow && v.Source == "" && isNamedAsCompressedTar(file.Name) {
			states[file.Name] = xxh3.HashString(fmt.Sprint(v.host, file.Name, file.Stamp(), t.Definition, v.ReadAs))
		}
	}
	return states
}

// withoutCountedTars leaves out the tars whose members are all counted, and takes those members into the report.
func withoutCountedTars(c *catalog, files []source.File, states map[string]uint64) []source.File {
	if len(states) == 0 {
		return files
	}
	var keys []string
	for _, state := range states {
		keys = append(keys, ledger.TarKey(state))
	}
	counted := map[uint64][]*ledger.Source{}
	sources := c.lookUp(keys)
	for i := range sources {
		if s := &sources[i]; s.Tar.State != 0 && s.HasTrustedStamp && !s.Gone && s.IsComplete() {
			counted[s.Tar.State] = append(counted[s.Tar.State], s)
		}
	}
	return slices.DeleteFunc(slices.Clone(files), func(file source.File) bool {
		members := counted[states[file.Name]]
		if len(members) == 0 || len(members) != members[0].Tar.Sources {
			return false
		}
		for _, s := range members {
			c.target.report.meet(s)
		}
		return true
	})
}

// noteTars notes in each draft its tar's state, if every member of that either counts or is of another kind.
func (v *survey) noteTars(drafts []*draft, states map[string]uint64) {
	sources, hasFault := map[string]int{}, map[string]bool{}
	for _, d := range drafts {
		sources[d.Archive()]++
		if !d.counts() {
			hasFault[d.Archive()] = true
		}
	}
	for name := range states {
		isMember := func(passed Passed) bool { return strings.HasPrefix(passed.Name, name+string(filepath.Separator)) }
		hasFault[name] = hasFault[name] || slices.ContainsFunc(v.Passed, isMember)
	}
	for _, d := range drafts {
		d.Tar = ledger.Tar{}
		if name := d.Archive(); states[name] != 0 && !hasFault[name] {
			d.Tar = ledger.Tar{State: states[name], Sources: sources[name]}
		}
	}
}
