package identity

import (
	"path/filepath"
	"slices"
	"strings"

	"tally/internal/ledger"
	"tally/internal/logname"
)

// gather widens the view in three steps: the named files, the files beside
// them, and the files at the names of the sources that any of them may be.
func (v *view) gather(named []*File) {
	for _, f := range named {
		v.add(f, true)
	}
	v.lookUp(nil)
	if v.Continues != nil {
		v.claimContinued(v.files[0], v.learn(v.Continues))
	}
	v.adoptRenamedHosts()
	for _, f := range v.files[:v.lookedUp] {
		v.lookBeside(f)
	}
	var keys []string
	v.eachUnproven(func(f *file) { keys = append(keys, v.contentKeys(f)...) })
	v.lookUp(keys)
	v.eachUnproven(func(f *file) {
		for _, s := range v.alike(f) {
			if s.holder == nil && !s.Gone && s.Kind == ledger.File {
				v.addPath(s.path)
			}
		}
	})
	v.lookUp(nil)
}

func (v *view) addPath(path string) {
	if v.byPath[path] != nil {
		return
	}
	if found := v.disk.File(path); found != nil {
		v.add(found, false)
	}
}

// PlaceKeys returns the index keys of the sources that a file's name and path last held, and those of its log.
func PlaceKeys(name, path string) []string {
	parsed := logname.Parse(path)
	keys := []string{ledger.SlotKey(parsed.Slot())}
	if parsed.Slot() != parsed.Live {
		keys = append(keys, ledger.SlotKey(parsed.Live))
	}
	if name != path {
		keys = append(keys, ledger.SlotKey(logname.Parse(name).Slot()))
	}
	return keys
}

// lookUp learns the sources that have some keys, and those that were last seen
// where the view's newest files are. Those files then claim their own.
func (v *view) lookUp(keys []string) {
	added := v.files[v.lookedUp:]
	v.lookedUp = len(v.files)
	for _, f := range added {
		keys = append(append(keys, PlaceKeys(f.Name, f.Path)...), ledger.InodeKey(f.Stamp.Inode, f.Born))
	}
	if len(keys) == 0 {
		return
	}
	found := v.lookup(keys)
	for i := range found {
		v.learn(&found[i])
	}
	for _, f := range added {
		// A source that has no host has no record of its link's target either.
		if s := v.atName[f.Name]; s != nil && s.Host == "" {
			s.path, s.name = f.Path, f.name
		}
		v.claimOwn(f)
	}
}

// adoptRenamedHosts treats another host's source as this host's, if a
// generation of the log at its name holds it. A container gets a new name with each start, and its log stays.
func (v *view) adoptRenamedHosts() {
	for _, f := range v.files {
		if v.last(f) != nil || len(v.elsewhere[f.Name]) == 0 {
			continue
		}
		v.addFamily(f, false)
		for _, s := range v.elsewhere[f.Name] {
			isHolder := func(other *file) bool {
				isTied := s.isDistinctive() || other.isFileOf(s.Source) || f.isFileOf(s.Source) || other.isLaterArchiveOf(s)
				return isTied && v.holds(other, s)
			}
			if slices.ContainsFunc(v.families[f.name.Live], isHolder) {
				s.isAdopted, v.atName[f.Name] = true, s
			}
		}
	}
}

// lookBeside adds the files that a named one may be a copy of, and those to
// which rotation may have taken what its name held.
func (v *view) lookBeside(f *file) {
	if f.IsPiped {
		return
	}
	if f.isUndecided() {
		v.addPath(f.name.Live)
		v.addPath(logname.Plain(f.Path))
	}
	last := v.last(f)
	switch {
	case last != nil && f.source == last && (f.name.IsMarked() || f.IsUnchanged(last.Source) && v.generations[f.name.Live] == 1):
	case last != nil && last.Kind == ledger.File && !v.Replace:
		last.isWanted = true
		v.anchors[f.name.Live] = append(v.anchors[f.name.Live], f)
		v.addPath(last.path) // a link may lead elsewhere by now
		v.addFamily(f, f.source != last)
	case !f.name.IsMarked(): // for its History
		v.addFamily(f, false)
	}
}

// addFamily adds the files of a file's family, and if asked those whose path extends its own.
func (v *view) addFamily(f *file, withExtensions bool) {
	f.hasFamily = true
	for _, path := range v.disk.List(strings.TrimSuffix(f.name.Live, filepath.Ext(f.name.Live))) {
		if v.byPath[path] != nil || logname.IsBackup(path) {
			continue
		}
		if logname.Parse(path).Live == f.name.Live || withExtensions && strings.HasPrefix(path, f.Path) {
			v.addPath(path)
		}
	}
}

// contentKeys returns the keys of the sources that a file may be, or repeat, wherever they are.
func (v *view) contentKeys(f *file) []string {
	if f.isEmpty() {
		return nil
	}
	keys := f.Head.AlikeKeys()
	if f.IsChat {
		keys = append(keys, f.Head.Opening().AlikeKeys()...)
	}
	if v.last(f) == nil {
		keys = append(keys, ledger.FormerNameKey(f.Name))
	}
	return keys
}
