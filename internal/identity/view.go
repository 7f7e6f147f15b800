package identity

import (
	"path/filepath"
	"slices"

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

	// The files, and ways to find them.
	files    []*file
	byPath   map[string]*file
	byInode  map[inode]*file
	byName   map[logname.Name][]*file // the forms of one generation
	families map[string][]*file
	lookedUp int // how many of the files have had their place looked up

	// The sources, and ways to find them.
	sources []*source
	byID    map[ledger.ID]*source
	atName  map[string]*source // the one that each of this host's names and paths last held
	// elsewhere holds the sources that other hosts have at each name.
	elsewhere   map[string][]*source
	onInode     map[uint64][]*source
	distinctive map[string][]*source // by their heads' keys
	short       map[string][]*source // by baseOf their names
	// formerlyAt holds, by name, the sources that went on from there to a name that is no rotation of it.
	formerlyAt  map[string][]*source
	anchors     map[string][]*file // by family, the named files beside which we looked
	generations map[string]int     // by family, how many of the sources are of it
	holdings    map[pair]bool      // what holds has found by reading
	// hasFreeSource says that rule 1 has left some source without a file.
	hasFreeSource bool
}

// A file is one in the view, with its verdict so far.
type file struct {
	Verdict
	name    logname.Name
	isNamed bool
	// hasFamily says that all files of its family are in the view.
	hasFamily bool
	source    *source
}

// A source is one in the view. Its holder is the file that has claimed it, if any.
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
		distinctive: map[string][]*source{},
		short:       map[string][]*source{},
		formerlyAt:  map[string][]*source{},
		anchors:     map[string][]*file{},
		generations: map[string]int{},
		holdings:    map[pair]bool{},
	}
}

// add takes a file into the view, unless that has it under another name.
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

// learn takes a source into the view. Only those of files and named pipes can be claimed.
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
	if s.isDistinctive() {
		for _, key := range s.Head.Keys() {
			v.distinctive[key] = append(v.distinctive[key], s)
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

// last returns the source that a file's name held when it was last seen, or nil.
func (v *view) last(f *file) *source {
	if s := v.atName[f.Path]; s != nil {
		return s
	}
	return v.atName[f.Name]
}

// alike returns the sources that start as a file does, and that it could be
// taken for: the distinctive ones, and short ones that had its name in some directory.
func (v *view) alike(f *file) (found []*source) {
	if len(v.sources) == 0 || f.isEmpty() {
		return nil
	}
	found = slices.Clone(v.short[baseOf(f.Name)])
	for _, key := range f.Head.AlikeKeys() {
		found = append(found, v.distinctive[key]...)
	}
	found = append(found, v.formerlyAt[f.Name]...)
	return slices.DeleteFunc(found, func(s *source) bool { return s == f.source || s.IsBlank() || !f.Head.Agrees(s.Head) })
}

func baseOf(name string) string { return filepath.Base(logname.WithoutCompression(name)) }

// eachUndecided takes a step for each file that no rule has settled yet.
func (v *view) eachUndecided(step func(*file)) {
	for _, f := range v.files {
		if f.isUndecided() {
			step(f)
		}
	}
}

func (f *file) isUndecided() bool { return f.source == nil && f.Outcome == Counts }

// eachUnproven is eachUndecided that also takes files which had no more than a header when they became sources.
func (v *view) eachUnproven(step func(*file)) {
	for _, f := range v.files {
		if f.isUndecided() || f.Outcome == Counts && f.source.Total().Read() == 0 && f.Head != f.source.Head && !f.isRotated() {
			step(f)
		}
	}
}
