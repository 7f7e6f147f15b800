package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"tally/internal/container/archive"
	"tally/internal/container/chatexport"
	"tally/internal/logname"
)

// A Look is one view of the file system. It remembers each file and directory as it was when first asked about, and
// gives the same answer again. Files may be rotated between two questions, so Check tells afterwards whether the
// answers are consistent. It is safe for concurrent use.
type Look struct {
	mu sync.Mutex
	// earlier holds the inputs of the look before, which serve again if their files have not changed.
	inputs, earlier map[probeKey]*Input
	absent          []string
	listings        map[string][]string // by directory
	prefixes        []string

	scratch *archive.Scratch
	users   map[string]func() (chatexport.SlackUsers, error) // by the path of their list
}

type probeKey struct{ name, encoding string }

// NewLook starts a look. The one before it may be nil.
func NewLook(before *Look) *Look {
	l := &Look{inputs: map[probeKey]*Input{}, listings: map[string][]string{}, scratch: new(archive.Scratch)}
	l.users = map[string]func() (chatexport.SlackUsers, error){}
	if before != nil {
		l.earlier = before.inputs
	}
	return l
}

// Probe is the function Probe, once for each file and encoding.
func (l *Look) Probe(file File, encoding string) (in *Input, err error) {
	key := probeKey{file.Name, encoding}
	l.mu.Lock()
	in = l.inputs[key]
	l.mu.Unlock()
	if in != nil {
		return in, nil
	}
	in = l.earlier[key]
	if in == nil || in.Path != file.Path || in.IsPiped() || !in.isCurrent() {
		in, err = probe(file, encoding, l.scratch)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		l.inputs[key] = in
	} else if errors.Is(err, fs.ErrNotExist) {
		l.absent = append(l.absent, file.Path)
	}
	return in, err
}

// List returns the paths in a directory that start with a prefix, in order.
func (l *Look) List(prefix string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.prefixes = append(l.prefixes, prefix)
	return list(l.listings, prefix)
}

func list(listings map[string][]string, prefix string) []string {
	dir, _ := filepath.Split(prefix)
	listing, isListed := listings[dir]
	if !isListed {
		listing = pathsIn(dir)
		listings[dir] = listing
	}
	first, _ := slices.BinarySearch(listing, prefix)
	end := first
	for end < len(listing) && strings.HasPrefix(listing[end], prefix) {
		end++
	}
	return listing[first:end]
}

// pathsIn lists a directory in order, as far as it can be read.
func pathsIn(dir string) []string {
	file, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	paths, _ := file.Readdirnames(0)
	slices.Sort(paths)
	for i := range paths {
		paths[i] = dir + paths[i]
	}
	return paths
}

// Check fails with ErrChanged if a log was rotated between two of the look's answers, which could then show one
// generation twice or not at all. A file may have grown, unless mustNotGrow says otherwise. A file with no other
// generation in the look is not checked here, since each read of it checks it.
func (l *Look) Check(mustNotGrow func(*Input) bool) error {
	members := make(map[string]int, len(l.inputs)) // by family
	for _, in := range l.inputs {
		members[logname.Parse(in.Path).Live]++
	}
	for _, in := range l.inputs {
		if members[logname.Parse(in.Path).Live] == 1 {
			continue
		}
		if later, err := in.Again(); err != nil || later.Stamp.Size != in.Stamp.Size && mustNotGrow(in) {
			return &Failure{in.Name, ErrChanged}
		}
	}
	for _, path := range l.absent {
		if members[logname.Parse(path).Live] > 0 {
			return &Failure{path, ErrChanged}
		}
	}
	listings := map[string][]string{}
	for _, prefix := range l.prefixes {
		if !slices.Equal(list(l.listings, prefix), list(listings, prefix)) {
			return &Failure{prefix + "*", ErrChanged}
		}
	}
	return nil
}
