// Package identity tells which of the ledger's sources each input is, through
// growth, renaming, copying, compression and rotation.
package identity

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"tally/internal/ledger"
	"tally/internal/source"
)

// Rules are what the user said about inputs that clash with the ledger.
type Rules struct {
	Add, Replace bool
	// Follow takes other content at a known path for rotation.
	Follow bool
	// IsLive says that a follower has caught up, and so has met the earlier rotations.
	IsLive bool
	// Continues is the source that the one input goes on from.
	Continues *ledger.Source
}

// A Match says what an input is.
type Match struct {
	*source.Input
	// Source is the source that the input holds, or nil if it is new.
	Source *ledger.Source
	// Skip is why the input is passed over, such as that its lines count under another name.
	Skip string
	// Err is why the input is refused.
	Err error
	// Displaced is the source that the input's name used to hold, and that is now nowhere.
	// If Replaces is set, that source is to be forgotten.
	Displaced *ledger.Source
	Replaces  bool
	// IsSuccessor says that the input is a later generation of a log that the job knows.
	IsSuccessor bool

	name logName
	// beside is the input that this one was found next to, if no argument named it.
	beside *Match
}

// isOpen reports whether it is still to be settled what the input is. One that stays open is a new source.
func (m *Match) isOpen() bool { return m.Source == nil && m.Skip == "" && m.Err == nil }

// An Identifier matches inputs with one job's sources. An input is a source
// only if it holds all that was counted of it; inodes, names and times choose
// among those that do, and make up for content that is too short to tell.
type Identifier struct {
	Rules
	// Sources come in the order in which they are preferred, all else being equal.
	Sources []ledger.Source
	// Probe looks at a file that is not among the inputs.
	Probe func(path string) (*source.Input, error)
	// Followed holds the files that a follower has open, by source.
	Followed map[ledger.ID]*source.Growth

	// Copies is filled with the copies that rotation was found to have made of sources.
	Copies map[ledger.ID]ledger.Range

	index
	matches  []*Match
	byPath   map[string]*Match
	families map[string][]*Match
	holder   map[ledger.ID]*Match
	held     map[holding]bool
	listings map[string][]string // each directory's paths, in order
	err      error
}

// Identify returns a match for each input, and one for each rotated file that
// it found beside them. It fails with source.ErrChanged if files move under it.
func (id *Identifier) Identify(inputs []*source.Input) ([]*Match, error) {
	for i := range id.Sources {
		trimHead(&id.Sources[i])
	}
	id.index, id.Copies, id.listings = indexOf(id.Sources), map[ledger.ID]ledger.Range{}, map[string][]string{}
	id.byPath, id.families, id.holder, id.held = map[string]*Match{}, map[string][]*Match{}, map[ledger.ID]*Match{}, map[holding]bool{}
	for _, in := range distinct(inputs) {
		id.add(in, nil)
	}
	// Stronger evidence goes first.
	id.eachOpen(id.claimOwnFile)
	id.eachOpen(id.claimContinued)
	for _, m := range id.matches {
		id.lookBeside(m)
	}
	id.eachOpen(id.claimOwnFile)
	id.eachOpen(id.awaitArchive)
	id.eachOpen(id.claimTelling)
	id.eachOpen(id.findCopy)
	id.eachOpen(id.claimShort)
	id.eachOpen(id.leaveContinued)
	id.eachOpen(id.refuseLookalike)
	matches := slices.DeleteFunc(slices.Clone(id.matches), id.isStranger)
	for _, m := range matches {
		id.settleName(m)
	}
	id.checkFamilies()
	return matches, id.err
}

// trimHead cuts a source's head back to what was counted. A file can be truncated
// between a look and the count, and then its copy need not have all that was seen.
func trimHead(s *ledger.Source) {
	if end := s.End(); 0 < end && end < source.StartSize {
		s.Head = ledger.Head{Start: s.Head.Start[:min(len(s.Head.Start), int(end))]}
	}
}

// distinct keeps one input for each file, which rotation may have shown under two names: if possible, one at its present name.
func distinct(inputs []*source.Input) (kept []*source.Input) {
	type fileID struct{ device, inode uint64 }
	places := make(map[fileID]int, len(inputs))
	for _, in := range inputs {
		file := fileID{in.Stamp.Device, in.Stamp.Inode}
		if i, isSeen := places[file]; !isSeen || file.inode == 0 {
			places[file], kept = len(kept), append(kept, in)
		} else if _, isThere := in.Now(); isThere {
			kept[i] = in
		}
	}
	return kept
}

func (id *Identifier) add(in *source.Input, beside *Match) {
	m := &Match{Input: in, name: parseName(in.Name), beside: beside}
	if id.matches = append(id.matches, m); !in.IsDetached {
		id.byPath[in.Path], id.families[m.name.live] = m, append(id.families[m.name.live], m)
	}
}

// eachOpen takes a step for the open matches, the older generations of a log first.
func (id *Identifier) eachOpen(step func(*Match)) {
	open := slices.DeleteFunc(slices.Clone(id.matches), func(m *Match) bool { return !m.isOpen() })
	slices.SortStableFunc(open, func(a, b *Match) int { return compareNames(a.name, b.name) })
	for _, m := range open {
		if m.isOpen() && id.err == nil {
			step(m)
		}
	}
}

// check reports whether there was no error. One that is the input's own refuses only it.
func (id *Identifier) check(in *source.Input, err error) bool {
	if m := id.byPath[in.Path]; errors.Is(err, source.ErrChanged) {
		id.err = &source.Failure{Name: in.Name, Err: err}
	} else if err != nil && m != nil && m.Input == in {
		m.Err = err
	}
	return err == nil
}

// checkFamilies fails if rotation came between the looks at two generations, which may then be one.
func (id *Identifier) checkFamilies() {
	for _, family := range id.families {
		if len(family) == 1 {
			continue
		}
		for _, m := range family {
			if stamp, isThere := m.Now(); !m.IsPiped() && (!isThere || stamp.Size < m.Stamp.Size) {
				id.check(m.Input, source.ErrChanged)
			}
		}
	}
}

const skipUnfinished = "an archive that is not complete yet"

// awaitArchive keeps a follower from counting an archive that is still being written.
func (id *Identifier) awaitArchive(m *Match) {
	const longestMagic = 10
	switch {
	case !id.Follow:
	case m.IsCompressed:
		if err := m.Measure(); errors.Is(err, io.ErrUnexpectedEOF) {
			m.Skip = skipUnfinished
		} else {
			id.check(m.Input, err)
		}
	case m.Stamp.Size < longestMagic && source.WithoutCompression(m.Path) != m.Path:
		m.Skip = skipUnfinished
	}
}

// settleName decides about the source that an input's name used to hold, if that is nowhere to be found.
func (id *Identifier) settleName(m *Match) {
	live := id.byName[m.name.live]
	m.IsSuccessor = id.byName[m.Name] != nil || m.beside != nil || live != nil && m.Stamp.Modified > live.Stamp.Modified
	s := id.byName[m.Name]
	if s == nil || id.holder[s.ID] != nil || m.Err != nil || m.IsDetached || m.Skip == skipUnfinished {
		return
	}
	for _, other := range id.families[m.name.live] { // the source may be in what it has gained since
		if other != m && other.Source == nil && other.name.hasSuffix() && s.End() > 0 {
			if stamp, _ := other.Now(); stamp.Size != other.Stamp.Size {
				id.check(other.Input, source.ErrChanged)
			}
		}
	}
	isShifted := (m.name.hasSuffix() || m.name.number > 0) && m.Source != nil && !parseName(m.Source.Name()).isOlder(m.name) && slices.Contains(id.byFamily[m.name.live], m.Source)
	if isRotation := isShifted || m.beside != nil || m.Skip != "" || id.Copies[s.ID].End > 0; isRotation || s.End() == 0 {
		m.Displaced, m.Replaces = s, s.End() == 0
		return
	}
	id.displace(m, s, "it no longer holds what was counted under this name")
}

func (id *Identifier) displace(m *Match, s *ledger.Source, why string) {
	if id.Add || id.Replace || id.Follow || s.End() == 0 {
		m.Displaced, m.Replaces = s, id.Replace || s.End() == 0
	} else {
		m.Err = fmt.Errorf("%s: give --add to count both, or --replace to take the old counts out", why)
	}
}

// leaveContinued settles a new input that was said to continue a source, and does not.
func (id *Identifier) leaveContinued(m *Match) {
	s := id.Continues
	if s == nil || m.beside != nil || id.byName[m.Name] != nil {
		return
	}
	if id.displace(m, s, "it does not begin with what was counted of "+s.Name()); !m.Replaces && id.whereIs(s) != nil {
		m.Displaced = nil
	}
}
