package identity

import (
	"path/filepath"
	"slices"
	"strings"

	"tally/internal/ledger"
	"tally/internal/logname"
)

// A view is the files and the sources that bear on the named files, and who
// has claimed whom so far. It grows outward from the named files, so its size
// does not depend on how many sources the job has.
type view struct {
	Rules
	disk   Disk
	lookup Lookup

	files    []*file
	byPath   map[string]*file
	byInode  map[inode]*file
	byName   map[logname.Name][]*file // the forms of one generation
	families map[string][]*file
	lookedUp int // how many of the files have had their place looked up

	sources []*source
	byID    map[ledger.ID]*source
	atName  map[string]*source // the one that each of this host's names and paths last held
	// elsewhere holds the sources that other hosts have at each name.
	elsewhere map[string][]*source
	onInode   map[uint64][]*source
	telling   map[string][]*source // by their heads' keys
	short     map[string][]*source // by baseOf their names
	// formerlyAt holds, by name, the sources that went on from there to a name that is no rotation of it.
	formerlyAt  map[string][]*source
	anchors     map[string][]*file // by family, the named files beside which we looked
	generations map[string]int     // by family, how many of the sources are of it
	holdings    map[pair]bool
	// hasFreeSource says that rule 1 has left some source without a file.
	hasFreeSource bool
}

type file struct {
	Verdict
	name    logname.Name
	isNamed bool
	// hasFamily says that all files of its family are in the view.
	hasFamily bool
	source    *source
}

type source struct {
	*ledger.Source
	path   string // where its file was last seen
	name   logname.Name
	holder *file
	// isWanted says that a named file's name held it, so that it is finished wherever it turns up.
	isWanted bool
	// isAdopted says that the host which it names is this one, under an earlier name.
	isAdopted bool
}

func (s *source) isFree() bool { return s.holder == nil }

type inode struct{ device, number uint64 }

type pair struct {
	file   *file
	source *source
}

func newView(disk Disk, lookup Lookup, rules Rules, files int) *view {
	return &view{
		Rules: rules, disk: disk, lookup: lookup,

		byPath:   make(map[string]*file, files),
		byInode:  make(map[inode]*file, files),
		byName:   make(map[logname.Name][]*file, files),
		families: make(map[string][]*file, files),

		byID:        map[ledger.ID]*source{},
		atName:      map[string]*source{},
		elsewhere:   map[string][]*source{},
		onInode:     map[uint64][]*source{},
		telling:     map[string][]*source{},
		short:       map[string][]*source{},
		formerlyAt:  map[string][]*source{},
		anchors:     map[string][]*file{},
		generations: map[string]int{},
		holdings:    map[pair]bool{},
	}
}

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

func (v *view) add(found *File, isNamed bool) {
	id := inode{found.Stamp.Device, found.Stamp.Inode}
	if v.byInode[id] != nil {
		return
	}
	f := &file{Verdict: Verdict{File: found}, name: logname.Parse(found.Path), isNamed: isNamed}
	if id.number != 0 {
		v.byInode[id] = f
	}
	v.files = append(v.files, f)
	v.byPath[f.Path] = f
	v.families[f.name.Live] = append(v.families[f.name.Live], f)
	v.byName[f.name] = append(v.byName[f.name], f)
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

func (v *view) learn(stored *ledger.Source) *source {
	if s := v.byID[stored.ID]; s != nil {
		return s
	}
	s := &source{Source: stored, path: stored.Path(), name: logname.Parse(stored.Path())}
	v.byID[s.ID] = s
	if s.Kind != ledger.File && s.Kind != ledger.Named {
		return s
	}
	v.sources = append(v.sources, s)
	v.generations[s.name.Live]++
	v.onInode[s.Stamp.Inode] = append(v.onInode[s.Stamp.Inode], s)
	if s.isTelling() {
		for _, key := range s.Head.Keys() {
			v.telling[key] = append(v.telling[key], s)
		}
	} else {
		v.short[baseOf(s.Name())] = append(v.short[baseOf(s.Name())], s)
	}
	for _, name := range s.Names[:len(s.Names)-1] {
		if !s.name.IsOlder(logname.Parse(name)) && name != s.Name() {
			v.formerlyAt[name] = append(v.formerlyAt[name], s)
		}
	}
	for _, name := range []string{s.Name(), s.path} {
		if !s.Gone && v.isHere(s) && (v.atName[name] == nil || s.Host != "" || logname.IsBackup(v.atName[name].path)) {
			v.atName[name] = s
		}
	}
	if !s.Gone && !v.isHere(s) {
		v.elsewhere[s.Name()] = append(v.elsewhere[s.Name()], s)
	}
	// An editor has moved it aside, and is about to put its new version here.
	if plain := logname.Plain(s.path); !s.Gone && v.isHere(s) && logname.IsBackup(s.path) && v.atName[plain] == nil {
		v.atName[plain] = s
	}
	return s
}

// isHere reports whether a source's name means something on this host. One that has no host may be from any.
func (v *view) isHere(s *source) bool {
	return s.Host == v.Host || s.Host == "" || s.Kind != ledger.File || s.isAdopted
}

// adoptRenamedHosts takes another host's source for this one's if a generation of the
// log at its name holds it. A container gets a new name with each start, and its log stays.
func (v *view) adoptRenamedHosts() {
	for _, f := range v.files {
		if v.last(f) != nil || len(v.elsewhere[f.Name]) == 0 {
			continue
		}
		v.addFamily(f, false)
		for _, s := range v.elsewhere[f.Name] {
			isHolder := func(other *file) bool {
				isTied := s.isTelling() || other.isFileOf(s.Source) || f.isFileOf(s.Source) || other.isLaterArchiveOf(s)
				return isTied && v.holds(other, s)
			}
			if slices.ContainsFunc(v.families[f.name.Live], isHolder) {
				s.isAdopted, v.atName[f.Name] = true, s
			}
		}
	}
}

// last returns the source that a file's name held when it was last seen, or nil.
func (v *view) last(f *file) *source {
	if s := v.atName[f.Path]; s != nil {
		return s
	}
	return v.atName[f.Name]
}

// lookBeside adds the files that a named one may be a copy of, and those to
// which rotation may have taken what its name held.
func (v *view) lookBeside(f *file) {
	if f.IsPiped {
		return
	}
	if f.isOpen() {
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

// alike returns the sources that start as a file does, and that it could be
// taken for: the telling ones, and short ones that had its name in some directory.
func (v *view) alike(f *file) (found []*source) {
	if len(v.sources) == 0 || f.isEmpty() {
		return nil
	}
	found = slices.Clone(v.short[baseOf(f.Name)])
	for _, key := range f.Head.AlikeKeys() {
		found = append(found, v.telling[key]...)
	}
	found = append(found, v.formerlyAt[f.Name]...)
	return slices.DeleteFunc(found, func(s *source) bool { return s == f.source || s.IsBlank() || !f.Head.Agrees(s.Head) })
}

func baseOf(name string) string { return filepath.Base(logname.WithoutCompression(name)) }

// eachOpen takes a step for each file of which it is still to be settled what it is.
func (v *view) eachOpen(step func(*file)) {
	for _, f := range v.files {
		if f.isOpen() {
			step(f)
		}
	}
}

func (f *file) isOpen() bool { return f.source == nil && f.Outcome == Counts }

// eachUnproven is eachOpen that also takes files which had no more than a header when they became sources.
func (v *view) eachUnproven(step func(*file)) {
	for _, f := range v.files {
		if f.isOpen() || f.Outcome == Counts && f.source.Total().Read() == 0 && f.Head != f.source.Head && !f.isRotated() {
			step(f)
		}
	}
}
