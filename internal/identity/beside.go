package identity

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tally/internal/ledger"
	"tally/internal/source"
)

// lookBeside adds the files to which rotation may have taken what an input's
// name used to hold. Those that turn out to be something else are strangers.
func (id *Identifier) lookBeside(m *Match) {
	s := id.byName[m.Name]
	if s == nil || s.Kind != ledger.File || m.Err != nil || m.IsDetached || id.Replace || !id.mayHaveRotated(m, s) {
		return
	}
	for _, path := range id.neighbours(m) {
		info, err := os.Lstat(path)
		if id.byPath[path] != nil || err == nil && !info.Mode().IsRegular() {
			continue
		}
		in, err := id.Probe(path)
		if errors.Is(err, fs.ErrNotExist) {
			id.err = &source.Failure{Name: path, Err: source.ErrChanged}
		}
		if err != nil || slices.ContainsFunc(id.matches, func(other *Match) bool { return other.Stamp.SameInode(in.Stamp) }) {
			continue
		}
		if compareTimes(in, s) >= 0 || len(id.candidates(in)) > 0 || isAlike(in, s) {
			id.add(in, m)
		}
	}
}

func (id *Identifier) mayHaveRotated(m *Match, s *ledger.Source) bool {
	// What follows a truncation may well start with all of a short source.
	if id.holder[s.ID] != m || !isTelling(s) && !IsUnchanged(m.Input, s) {
		return true
	}
	// An earlier generation may have got late lines, or a crash may have left it unfinished.
	return !id.IsLive && !m.name.isMarked() && slices.ContainsFunc(id.byFamily[m.name.live], func(earlier *ledger.Source) bool {
		return id.holder[earlier.ID] == nil && wasGenerationOf(earlier, m)
	})
}

// wasGenerationOf reports whether a source of an input's family came from the input's name.
// A mark before the extension proves nothing: app.2.log may be another writer's.
func wasGenerationOf(s *ledger.Source, m *Match) bool {
	return slices.Contains(s.Names, m.Name) || parseName(s.Name()).hasSuffix()
}

// neighbours lists the paths that extend an input's or are of its family.
func (id *Identifier) neighbours(m *Match) (paths []string) {
	dir := filepath.Dir(m.Path)
	listing, isListed := id.listings[dir]
	if !isListed {
		entries, _ := os.ReadDir(dir) // with none, the old content is not found
		for _, entry := range entries {
			listing = append(listing, filepath.Join(dir, entry.Name()))
		}
		id.listings[dir] = listing
	}
	stem := strings.TrimSuffix(m.name.live, filepath.Ext(m.name.live))
	for i, _ := slices.BinarySearch(listing, stem); i < len(listing) && strings.HasPrefix(listing[i], stem); i++ {
		if path := listing[i]; !isBackup(path) && (strings.HasPrefix(path, m.Path) || parseName(path).live == m.name.live) {
			paths = append(paths, path)
		}
	}
	return paths
}

// isStranger reports whether a match was only found beside an input, and is no generation of it.
func (id *Identifier) isStranger(m *Match) bool {
	switch {
	case m.beside == nil:
		return false
	case m.Source != nil:
		isEarlier := m.name.isOlder(m.beside.name) && wasGenerationOf(m.Source, m.beside)
		return m.Source != id.byName[m.beside.Name] && !isEarlier
	}
	return !m.isOpen() || m.Length() == 0 || !m.name.isOlder(m.beside.name) || !id.isMissedGeneration(m, id.byName[m.beside.Name])
}

// isMissedGeneration reports whether a new, rotated file was the log at some time after a source was last seen there.
func (id *Identifier) isMissedGeneration(m *Match, last *ledger.Source) bool {
	isNewer := m.name.hasSuffix() && !m.beside.name.isMarked() && m.Stamp.Modified > last.Stamp.Modified
	switch holder := id.holder[last.ID]; {
	case isFileOf(m.Input, last) && last.End() == 0:
		return true
	case isNewer && !isTelling(last) && id.holds(m.Input, last): // where a short source seems to be says little
		return true
	case holder == nil:
		return isNewer && (id.Follow || id.Copies[last.ID].End > 0)
	default:
		return holder.name.isOlder(m.name) && holder.name.isInfix == m.name.isInfix && compareTimes(m.Input, last) >= 0
	}
}
