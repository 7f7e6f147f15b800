package source

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"tally/internal/ledger"
)

// telling is the length from which equal content is no coincidence.
const telling = 1 << 10

// Rules are what the user said about inputs that clash with the ledger.
type Rules struct {
	Add, Replace bool
	// Follow takes other content at a known path for rotation.
	Follow bool
	// Continues is the source that the one input goes on from.
	Continues *ledger.Source
}

// A Match says what an input is.
type Match struct {
	*Input
	// Source is the source that the input holds, or nil if it is new.
	Source *ledger.Source
	// IsCopy is an input whose lines count under another name.
	IsCopy bool
	// Err is why the input is refused.
	Err error
	// Displaced is the source that the input's name used to hold, and that is now nowhere.
	Displaced *ledger.Source
}

// An Identifier matches inputs with one job's sources, by content.
type Identifier struct {
	Rules
	Sources []ledger.Source
	// Probe looks at a file that is not among the inputs.
	Probe func(path string) (*Input, error)
	// Known may vouch that an input holds a source, which spares reading it.
	Known func(*Input, ledger.ID) bool

	// Copies holds the shorter copies that were found of sources.
	Copies map[ledger.ID]ledger.Range

	matches []*Match
	byPath  map[string]*Match
	holder  map[ledger.ID]*Input
	byName  map[string]*ledger.Source // those that are not gone
	bySum   map[uint64][]*ledger.Source
	held    map[holding]bool
	err     error
}

type holding struct {
	input  *Input
	source ledger.ID
}

// Identify returns a match for each input, and one for each rotated file that
// it found beside them. It fails with ErrChanged if files move under it.
func (id *Identifier) Identify(inputs []*Input) ([]*Match, error) {
	id.byPath, id.holder, id.held, id.Copies = map[string]*Match{}, map[ledger.ID]*Input{}, map[holding]bool{}, map[ledger.ID]ledger.Range{}
	id.byName, id.bySum = map[string]*ledger.Source{}, map[uint64][]*ledger.Source{}
	byInode := map[uint64][]*ledger.Source{}
	for i := range id.Sources {
		if s := &id.Sources[i]; s.Kind == ledger.File || s.Kind == ledger.Named {
			id.bySum[s.Head.Sum], byInode[s.Stamp.Inode] = append(id.bySum[s.Head.Sum], s), append(byInode[s.Stamp.Inode], s)
			if !s.Gone {
				id.byName[s.Name()] = s
			}
		}
	}
	for _, in := range inputs {
		id.add(in)
	}
	if id.Continues != nil && len(id.matches) == 1 {
		return id.matches, id.continueSource(id.matches[0])
	}
	// Stronger evidence goes first. Looking beside a file adds matches, which take the same steps.
	for done := 0; done < len(id.matches) && id.err == nil; {
		fresh := id.matches[done:]
		done = len(id.matches)
		id.each(fresh, func(m *Match) {
			id.claimFirst(m, byInode[m.Stamp.Inode], func(s *ledger.Source) bool { return isFileOf(m.Input, s) })
		})
		id.each(fresh, func(m *Match) {
			if s := id.byName[m.Name]; s != nil && id.holder[s.ID] == nil && id.holds(m.Input, s) && !id.wasRenamed(s) {
				id.claim(m, s)
			}
		})
		id.each(fresh, id.claimMoved)
		for _, m := range fresh {
			id.lookBeside(m)
		}
	}
	id.each(id.matches, id.findCopy)
	for _, m := range id.matches {
		id.displace(m)
	}
	return id.matches, id.err
}

func (id *Identifier) add(in *Input) *Match {
	m := &Match{Input: in}
	id.matches, id.byPath[in.Path] = append(id.matches, m), m
	return m
}

// each takes a step for the matches that are still open.
func (id *Identifier) each(matches []*Match, step func(*Match)) {
	for _, m := range matches {
		if m.Source == nil && !m.IsCopy && m.Err == nil {
			step(m)
		}
	}
}

func (id *Identifier) claim(m *Match, s *ledger.Source) { m.Source, id.holder[s.ID] = s, m.Input }

// claimFirst claims the longest candidate that fits and that the input holds.
func (id *Identifier) claimFirst(m *Match, candidates []*ledger.Source, fits func(*ledger.Source) bool) {
	var best *ledger.Source
	for _, s := range candidates {
		if id.holder[s.ID] == nil && (best == nil || s.End() > best.End()) && fits(s) && id.holds(m.Input, s) {
			best = s
		}
	}
	if best != nil {
		id.claim(m, best)
	}
}

func isFileOf(in *Input, s *ledger.Source) bool {
	return in.Stamp.SameInode(s.Stamp) && in.Born == s.Born
}

// IsUnchanged reports whether a file is, by its stamp alone, exactly a source.
func IsUnchanged(stamp ledger.Stamp, path string, s *ledger.Source) bool {
	return s.Vouches && !s.Gone && stamp == s.Stamp && (stamp.Inode != 0 || path == s.Name())
}

func (id *Identifier) holds(in *Input, s *ledger.Source) bool {
	if IsUnchanged(in.Stamp, in.Path, s) || id.Known != nil && id.Known(in, s.ID) {
		return true
	}
	holds, checked := id.held[holding{in, s.ID}]
	if !checked {
		var err error
		holds, err = in.Holds(s)
		id.held[holding{in, s.ID}] = id.check(in, err) && holds
	}
	return holds
}

// check reports whether there was no error. One that is the input's own refuses only it.
func (id *Identifier) check(in *Input, err error) bool {
	if m := id.byPath[in.Path]; err != nil && m != nil && m.Input == in && !errors.Is(err, ErrChanged) {
		m.Err = err
	} else if errors.Is(err, ErrChanged) {
		id.err = &Failure{in.Name, err}
	}
	return err == nil
}

// candidates returns the sources whose head the input has.
func (id *Identifier) candidates(in *Input) (found []*ledger.Source) {
	head := in.Head()
	for _, sum := range slices.Compact([]uint64{head.Sum, 0}) {
		for _, s := range id.bySum[sum] {
			if s.Head.Start != "" && mayHold(head, s.Head) {
				found = append(found, s)
			}
		}
	}
	return found
}

// isTelling reports whether holding all of a source shows that content is the source's.
func isTelling(s *ledger.Source) bool { return s.End() >= telling && s.Total().Read() > 0 }

// isRelated reports whether a name suggests the source: one that it had, or what moving or rotation makes of one.
func isRelated(in *Input, s *ledger.Source) bool {
	return slices.ContainsFunc(s.Names, func(name string) bool {
		return name == in.Name || isRotationOf(in.Name, name) || withoutCompression(name) == in.Name
	})
}

// at returns the input at a path, which need not be one of those to count.
func (id *Identifier) at(path string) *Input {
	if m := id.byPath[path]; m != nil {
		return m.Input
	}
	in, err := id.Probe(path)
	if err != nil {
		return nil
	}
	return in
}

// whereIs returns the input that holds a source under its present name, or nil.
func (id *Identifier) whereIs(s *ledger.Source) *Input {
	if in := id.holder[s.ID]; in != nil || s.Gone || s.Kind != ledger.File {
		return in
	}
	if in := id.at(s.Name()); in != nil && id.holds(in, s) {
		return in
	}
	return nil
}

// wasRenamed reports whether a short source's own file is beside its name, whatever that holds now.
func (id *Identifier) wasRenamed(s *ledger.Source) bool {
	return !isTelling(s) && slices.ContainsFunc(beside(s.Name()), func(f File) bool {
		if !StampOf(f.Info).SameInode(s.Stamp) {
			return false
		}
		in := id.at(f.Path)
		return in != nil && isFileOf(in, s) && id.holds(in, s)
	})
}

// claimMoved finds a source that was moved, compressed, or copied by rotation and then truncated.
func (id *Identifier) claimMoved(m *Match) {
	id.claimFirst(m, id.candidates(m.Input), func(s *ledger.Source) bool {
		moved := s.Name() != m.Name && (isRelated(m.Input, s) || filepath.Base(s.Name()) == filepath.Base(m.Name) && m.Stamp.Modified == s.Stamp.Modified)
		return (isTelling(s) || moved) && (s.Name() == m.Name || id.whereIs(s) == nil)
	})
}

// lookBeside adds the files to which rotation took what the input's name used to hold.
func (id *Identifier) lookBeside(m *Match) {
	s := id.byName[m.Name]
	if s == nil || id.holder[s.ID] != nil || s.Kind != ledger.File || m.Err != nil || id.Replace {
		return
	}
	var since []*Input // rotations after the last time that the source was seen
	for _, f := range beside(m.Path) {
		if other := id.byPath[f.Path]; other != nil {
			if other.Source == nil && other.Err == nil && id.holds(other.Input, s) {
				id.claim(other, s)
				break
			}
			continue
		}
		in, err := id.Probe(f.Path)
		if errors.Is(err, fs.ErrNotExist) {
			id.err = &Failure{f.Path, ErrChanged}
		}
		if err != nil {
			continue
		}
		isOwn := isFileOf(in, s)
		if (isOwn || s.End() > 0 && (isTelling(s) || in.Stamp.Modified >= s.Stamp.Modified)) && id.holds(in, s) && !id.isAnother(in, s) {
			id.claim(id.add(in), s)
			break
		}
		if isRotationOf(f.Path, m.Path) && in.Stamp.Modified >= s.Stamp.Modified && (in.isPlain || in.Measure() == nil) {
			since = append(since, in)
		}
	}
	for _, in := range since {
		// Unless the old content was found, a neighbour may be anything but its copy, and is not for us to count.
		if suffixed := len(in.Path) > len(m.Path) && in.Path[:len(m.Path)] == m.Path; suffixed && (id.holder[s.ID] != nil || id.Follow) || id.isShorterCopy(in, s) {
			id.add(in)
		}
	}
}

// isAnother reports whether an input is, by its inode, a source other than s.
func (id *Identifier) isAnother(in *Input, s *ledger.Source) bool {
	return !isFileOf(in, s) && slices.ContainsFunc(id.candidates(in), func(other *ledger.Source) bool {
		return other != s && isFileOf(in, other) && id.holds(in, other)
	})
}

// isShorterCopy reports whether rotation copied a source before its last lines
// were written and read. Its checksums cannot show that, so its head has to.
func (id *Identifier) isShorterCopy(in *Input, s *ledger.Source) bool {
	head := in.Head()
	alike := mayHold(s.Head, head) && head.Start != "" && (head.Sum == s.Head.Sum || head.Sum == 0) || mayHold(head, s.Head) && s.Head.Start != ""
	return alike && !s.Gone && in.Name != s.Name() && isRelated(in, s) && in.Stamp.Modified >= s.Stamp.Modified &&
		id.check(in, in.Measure()) && in.length < s.End()
}

// findCopy settles an input that holds no source which is missing.
func (id *Identifier) findCopy(m *Match) {
	if m.length == 0 || id.Add {
		return
	}
	for i := range id.Sources {
		s := &id.Sources[i]
		if len(s.Head.Start) == 0 || len(m.head) == 0 || s.Head.Start[0] != m.head[0] || s.Kind == ledger.Pipe {
			continue
		}
		if m.IsCopy = id.isCopy(m, s); m.IsCopy || m.Err != nil {
			return
		}
	}
	if original := id.byPath[withoutCompression(m.Path)]; id.Follow && original != nil && original != m { // rotation is compressing it
		is, err := m.isStartOf(original.Input)
		m.IsCopy = id.check(m.Input, err) && is
	}
	for _, s := range id.candidates(m.Input) {
		if !m.IsCopy && isTelling(s) && id.holds(m.Input, s) {
			m.Err = fmt.Errorf("it begins with all of %s, which is counted already: give --source %[1]s to count only what is new, or --add to count all of it again", s.Name())
		}
	}
}

func (id *Identifier) isCopy(m *Match, s *ledger.Source) bool {
	head := m.Head()
	if !mayHold(head, s.Head) && !mayHold(s.Head, head) || m.Name == s.Name() || !isRelated(m.Input, s) {
		return false
	}
	if s.Copy.End > 0 {
		if all, err := m.whole(); id.check(m.Input, err) && all.End == s.Copy.End && all.CRC == s.Copy.CRC {
			return true
		}
	}
	if original := id.whereIs(s); original != nil {
		// A numbered name alone is weak: part-1.csv is no copy of part.csv, and a short log may repeat itself.
		if !id.isCopyName(m.Input, original, s) || !id.Follow && !isTelling(s) && !id.holds(m.Input, s) {
			return false
		}
		is, err := m.isStartOf(original)
		return id.check(m.Input, err) && is
	}
	if !id.isShorterCopy(m.Input, s) || id.Copies[s.ID].End > 0 {
		return false
	}
	all, err := m.whole()
	id.Copies[s.ID] = all
	return id.check(m.Input, err)
}

// isCopyName reports whether an input is named as rotation or compression names a copy of another, or as the source once was.
func (id *Identifier) isCopyName(in, original *Input, s *ledger.Source) bool {
	suffixed := len(in.Name) > len(original.Name) && in.Name[:len(original.Name)] == original.Name
	return suffixed && isRotationOf(in.Name, original.Name) || withoutCompression(original.Name) == in.Name ||
		isTelling(s) && slices.Contains(s.Names, in.Name) && in.Stamp.Modified <= s.Stamp.Modified && in.length >= telling
}

// displace settles a name whose old content is nowhere to be found.
func (id *Identifier) displace(m *Match) {
	s := id.byName[m.Name]
	if s == nil || id.holder[s.ID] != nil || m.Err != nil {
		return
	}
	shifted := m.Source != nil && !m.Source.Gone // rotation moved another source onto the name
	if s.End() > 0 && !id.Add && !id.Replace && !id.Follow && !shifted && id.Copies[s.ID].End == 0 {
		m.Err = errOtherContent
		return
	}
	m.Displaced = s
}

var errOtherContent = errors.New("it no longer holds what was counted under this name: give --add to count both, or --replace to take the old counts out")

func (id *Identifier) continueSource(m *Match) error {
	switch s := id.Continues; {
	case id.holds(m.Input, s):
		id.claim(m, s)
	case m.Err == nil && !id.Add && !id.Replace && !id.Follow:
		m.Err = fmt.Errorf("it does not begin with what was counted of %s: give --add to count both, or --replace to take the old counts out", s.Name())
	default:
		m.Displaced = s
	}
	return id.err
}
