package identity

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tally/internal/ledger"
	"tally/internal/source"
)

// telling is the length from which equal content is no coincidence.
const telling = 1 << 10

// isTelling reports whether holding all of a source shows that content is the source's.
func isTelling(s *ledger.Source) bool { return s.End() >= telling && s.Total().Read() > 0 }

// IsBlank reports whether a source only records that its name was empty. Content never continues one, but replaces it.
func IsBlank(s *ledger.Source) bool { return s.End() == 0 && s.Head.Start == "" }

// IsUnchanged reports whether a file is, by its stamp alone, exactly a source.
func IsUnchanged(in *source.Input, s *ledger.Source) bool {
	return s.Vouches && !s.Gone && in.Stamp == s.Stamp && (in.Stamp.Inode != 0 || in.Path == s.Name())
}

func isFileOf(in *source.Input, s *ledger.Source) bool {
	return in.Stamp.SameInode(s.Stamp) && in.Born == s.Born
}

// compareTimes compares when an input was last written with when a source was, as last seen. Some compressors keep only seconds.
func compareTimes(in *source.Input, s *ledger.Source) int {
	const second = int64(time.Second)
	if in.Stamp.Modified%second == 0 {
		return cmp.Compare(in.Stamp.Modified/second, s.Stamp.Modified/second)
	}
	return cmp.Compare(in.Stamp.Modified, s.Stamp.Modified)
}

type holding struct {
	input *source.Input
	id    ledger.ID
}

// holds reports whether an input has all that was counted of a source.
func (id *Identifier) holds(in *source.Input, s *ledger.Source) bool {
	if followed := id.Followed[s.ID]; IsUnchanged(in, s) || followed != nil && followed.VouchesFor(in, s) {
		return true
	}
	if in.IsCompressed && s.Vouches && isFileOf(in, s) && in.Name != s.Name() && in.Stamp.Size == s.Stamp.Size && in.Stamp.Modified == s.Stamp.Modified {
		in.SetLength(s.Length) // each rotation renames every archive, and need not unpack them all
		return true
	}
	holds, isChecked := id.held[holding{in, s.ID}]
	if !isChecked {
		var err error
		if holds, err = hasCounted(in, s); err == nil && isFileOf(in, s) && (!holds || IsShorterThan(in, s)) && isOvertaken(in, s) {
			err = source.ErrChanged
		}
		holds = id.check(in, err) && holds
		id.held[holding{in, s.ID}] = holds
	}
	return holds
}

// isOvertaken reports whether another run has seen more of a growing file than this look at it did.
func isOvertaken(in *source.Input, s *ledger.Source) bool {
	later, err := in.Again()
	if err != nil || later.Stamp.Size == in.Stamp.Size {
		return false
	}
	holds, _ := hasCounted(later, s) // a fault is met again when the input is read
	return holds
}

// claim gives an input the longest free candidate that fits and that it holds.
func (id *Identifier) claim(m *Match, candidates []*ledger.Source, fits func(*ledger.Source) bool) {
	for _, s := range candidates {
		if id.holder[s.ID] == nil && (m.Source == nil || s.End() > m.Source.End()) && fits(s) && id.holds(m.Input, s) {
			m.Source = s
		}
	}
	if m.Source != nil {
		id.holder[m.Source.ID] = m
	}
}

// claimOwnFile goes by inode and birth. A file that was truncated has been several sources, and is the last of them.
func (id *Identifier) claimOwnFile(m *Match) {
	isOwn := func(s *ledger.Source) bool { return isFileOf(m.Input, s) && (!IsBlank(s) || m.Length() == 0) }
	id.claim(m, id.byInode[m.Stamp.Inode], func(s *ledger.Source) bool { return isOwn(s) && !s.Gone })
	if m.isOpen() {
		id.claim(m, id.byInode[m.Stamp.Inode], func(s *ledger.Source) bool { return isOwn(s) && (s.Name() != m.Name || m.IsDetached) })
	}
}

// claimContinued takes the user's word, where that says more than the input's own name does.
func (id *Identifier) claimContinued(m *Match) {
	if id.Continues != nil {
		id.claim(m, []*ledger.Source{id.Continues}, func(s *ledger.Source) bool { return s.Name() != m.Name || m.IsPiped() })
	}
}

// claimTelling goes by content alone, wherever the source has moved to.
func (id *Identifier) claimTelling(m *Match) {
	id.claim(m, id.candidates(m.Input), func(s *ledger.Source) bool {
		if !isTelling(s) || s.Name() == m.Name {
			return isTelling(s) && (!s.Gone || s.Copy.End == 0)
		}
		return !id.isNextGeneration(m, s) && id.hasLeftFor(m, s)
	})
}

// claimShort takes the name's word for a source that is too short to tell by its content.
func (id *Identifier) claimShort(m *Match) {
	candidates := id.candidates(m.Input)
	if s := id.byName[m.Name]; s != nil && IsBlank(s) && m.Length() == 0 {
		candidates = append(candidates, s)
	}
	id.claim(m, candidates, func(s *ledger.Source) bool {
		if isTelling(s) || m.IsDetached {
			return false
		} else if s.Name() == m.Name {
			return !s.Gone && (id.Followed[s.ID] == nil || !id.Followed[s.ID].IsDeleted)
		}
		return compareTimes(m.Input, s) >= 0 && id.isNamedAsMoved(m, s) && id.hasLeftFor(m, s)
	})
}

// isNextGeneration reports whether a follower has seen rotation take a source from the input's name.
// What comes there next is new, even if the log repeats itself.
func (id *Identifier) isNextGeneration(m *Match, s *ledger.Source) bool {
	return id.Follow && parseName(s.Name()).isRotationOf(m.Name)
}

// isNamedAsMoved reports whether moving, compressing or rotating a source would give the input's name.
func (id *Identifier) isNamedAsMoved(m *Match, s *ledger.Source) bool {
	was, isSameTime := parseName(s.Name()), compareTimes(m.Input, s) == 0
	isShifted := m.name.number > 0 && m.name.isOlder(was) && (isSameTime || slices.Contains(s.Names, was.live))
	isBeside := id.byPath[s.Name()] != nil && strings.HasPrefix(m.Name, s.Name()) && !isBackup(m.Name)
	return m.name == was || m.name.isRotationOf(s.Name()) || isShifted || isBeside || isSameTime && hasBaseOf(m, s)
}

func hasBaseOf(m *Match, s *ledger.Source) bool {
	return filepath.Base(source.WithoutCompression(m.Name)) == filepath.Base(source.WithoutCompression(s.Name()))
}

// hasLeftFor reports whether a source has left its name, and so may be the input. If a
// new file there holds it too, a rotation of that name has the better claim.
func (id *Identifier) hasLeftFor(m *Match, s *ledger.Source) bool {
	there := id.whereIs(s)
	return there == nil || !isFileOf(there, s) && s.Stamp.Inode != 0 && m.name.isRotationOf(s.Name()) && compareTimes(m.Input, s) >= 0
}

// whereIs returns the input that has claimed a source, or the one that holds it under its present name, or nil.
func (id *Identifier) whereIs(s *ledger.Source) *source.Input {
	if m := id.holder[s.ID]; m != nil {
		return m.Input
	}
	if in := id.atNameOf(s); in != nil && id.holds(in, s) {
		return in
	}
	return nil
}

// atNameOf returns the file that has a source's name, which need not be one of those to count.
func (id *Identifier) atNameOf(s *ledger.Source) *source.Input {
	if s.Gone || s.Kind != ledger.File {
		return nil
	}
	if m := id.byPath[s.Name()]; m != nil {
		return m.Input
	}
	if in, err := id.Probe(s.Name()); err == nil {
		return in
	}
	return nil
}
