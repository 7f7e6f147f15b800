package identity

import (
	"fmt"
	"slices"

	"tally/internal/ledger"
	"tally/internal/source"
)

const skipCopy = "a copy of what is counted under another name"

// isAlike reports whether an input and a source start alike, as far as the shorter head goes.
func isAlike(in *source.Input, s *ledger.Source) bool {
	head := HeadOf(in.Start())
	return head.Start != "" && s.Head.Start != "" && (mayHold(head, s.Head) || mayHold(s.Head, head))
}

// findCopy passes over an input whose lines count under another name.
func (id *Identifier) findCopy(m *Match) {
	if m.Length() == 0 || m.IsDetached {
		return
	}
	for _, s := range id.byFamily[m.name.live] {
		if !m.isOpen() || s.Name() == m.Name || !isAlike(m.Input, s) {
			continue
		}
		if original := id.whereIs(s); original != nil {
			id.compareWithOriginal(m, s, original)
		} else if m.name.isMarked() && id.isShorterCopy(m, s) {
			id.recordCopy(m, s)
		}
	}
	if m.isOpen() && id.Follow && id.isCopyOfNewFile(m) {
		m.Skip = skipCopy
	}
}

// compareWithOriginal settles an input that may be a copy of a source that is still there.
func (id *Identifier) compareWithOriginal(m *Match, s *ledger.Source, original *source.Input) {
	name := parseName(original.Name)
	isArchive := m.name == name
	// A file that is older than the original is an earlier generation, however alike they are.
	isRotation := m.name.isRotationOf(original.Name) && (id.Follow || !m.name.isInfix) && isFileOf(original, s) && m.Born >= original.Born
	isEarlierExport := slices.Contains(s.Names, m.Name) && !name.isOlder(m.name) && compareTimes(m.Input, s) <= 0
	if !isArchive && !isRotation && !isEarlierExport || id.Add && m.beside == nil || !id.isStartOf(m, original) {
		return
	}
	isInDoubt := m.Length() < telling && !id.Follow && (original.Length() > m.Length() || original.Stamp.Modified > m.Stamp.Modified)
	switch {
	case !isRotation:
		m.Skip = skipCopy
	case isInDoubt && !id.isRecordedCopy(m, s):
		m.Err = fmt.Errorf("it is too short to tell whether it is a copy of %s, which starts with the same lines: give --add to count it too, or leave it out", original.Name)
	default:
		id.recordCopy(m, s)
	}
}

func (id *Identifier) isStartOf(m *Match, original *source.Input) bool {
	is, err := m.IsStartOf(original)
	return id.check(m.Input, err) && is
}

// recordCopy keeps a copy's checksum, by which it is known once the original is truncated.
func (id *Identifier) recordCopy(m *Match, s *ledger.Source) {
	if all, err := m.Whole(); id.check(m.Input, err) {
		m.Skip, id.Copies[s.ID] = skipCopy, all
	}
}

// isRecordedCopy knows the copies of this survey too, which sees a copy beside its archive while rotation compresses it.
func (id *Identifier) isRecordedCopy(m *Match, s *ledger.Source) bool {
	return slices.ContainsFunc([]ledger.Range{s.Copy, id.Copies[s.ID]}, func(recorded ledger.Range) bool {
		if recorded.End == 0 || m.Length() >= 0 && m.Length() != recorded.End {
			return false
		}
		all, err := m.Whole()
		return id.check(m.Input, err) && all.End == recorded.End && all.CRC == recorded.CRC
	})
}

// isShorterCopy reports whether rotation copied a source that is now nowhere before its last lines
// were written and read. The source's checksums cannot show that, so its head and its fate have to.
func (id *Identifier) isShorterCopy(m *Match, s *ledger.Source) bool {
	if !id.check(m.Input, m.Measure()) || m.Length() >= s.End() {
		return false
	}
	if id.isRecordedCopy(m, s) {
		return true
	}
	isFound := slices.ContainsFunc(id.families[m.name.live], func(other *Match) bool { return other.isOpen() && id.holds(other.Input, s) })
	isAnother := slices.ContainsFunc(id.candidates(m.Input), func(other *ledger.Source) bool {
		return id.holder[other.ID] == nil && other.End() == m.Length() && other.Total().Read() > 0 && id.holds(m.Input, other)
	})
	if was := parseName(s.Name()); isFound || isAnother || id.Copies[s.ID].End > 0 || m.name != was && !m.name.isOlder(was) {
		return false
	}
	if there := id.atNameOf(s); there != nil && isFileOf(there, s) && compareTimes(m.Input, s) >= 0 && m.Born >= s.Born {
		return true // it was truncated
	}
	return id.isStartOfDeleted(m, s) || s.Head.Sum != 0 && s.Head.Sum == HeadOf(m.Start()).Sum && (id.Follow || !m.name.isInfix)
}

// isStartOfDeleted compares an input with a source that only a follower can still read.
func (id *Identifier) isStartOfDeleted(m *Match, s *ledger.Source) bool {
	if id.Followed[s.ID] == nil || m.Born < s.Born {
		return false
	}
	deleted, err := id.Followed[s.ID].Look()
	if err != nil {
		return false
	}
	defer deleted.Close()
	return deleted.IsDetached && id.isStartOf(m, deleted)
}

// isCopyOfNewFile reports whether rotation is compressing or copying a file that is about to become a source.
func (id *Identifier) isCopyOfNewFile(m *Match) bool {
	return slices.ContainsFunc(id.families[m.name.live], func(original *Match) bool {
		last := id.byName[original.Name]
		isArchive := original.Name == source.WithoutCompression(m.Name)
		isRotation := m.name.isRotationOf(original.Name) && last != nil && isFileOf(original.Input, last) && m.Born >= original.Born
		return original != m && original.isOpen() && (original.beside == nil || m.beside != nil) && (isArchive || isRotation) && id.isStartOf(m, original.Input)
	})
}

// refuseLookalike refuses a new input that may well be a counted source, since only the user can tell.
func (id *Identifier) refuseLookalike(m *Match) {
	if id.Add || m.beside != nil && m.name.isMarked() && id.Follow {
		return
	}
	for _, s := range id.candidates(m.Input) {
		isGeneration := id.Follow && slices.Contains(id.byFamily[m.name.live], s) && slices.Contains(s.Names, m.name.live) && !m.name.isInfix
		mayHaveMoved := !id.Follow && s.Total().Read() > 0 && m.Length() == s.End() && hasBaseOf(m, s) && s.Name() != m.Name &&
			parseName(s.Name()).live != m.name.live && id.whereIs(s) == nil
		if (isTelling(s) && !isGeneration || mayHaveMoved) && id.holds(m.Input, s) {
			m.Err = fmt.Errorf("it begins with all of %s, which is counted already: give --source %s to count only what is new, or --add to count all of it again", s.Name(), id.handle(s))
			return
		}
	}
}

// handle returns what --source takes for a source.
func (id *Identifier) handle(s *ledger.Source) string {
	if id.byName[s.Name()] == s {
		return s.Name()
	}
	return s.ID.String()
}
