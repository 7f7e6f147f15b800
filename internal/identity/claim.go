package identity

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"tally/internal/logname"
)

func (f *file) claim(s *source) {
	f.source, f.Source = s, s.Source
	s.holder = f
}

// claimOwn is rule 1. A file that was truncated has been several sources, and is the last of them.
// An editor's backup claims nothing here, so that the file which took its name can.
func (v *view) claimOwn(f *file) {
	var own *source
	for _, s := range v.onInode[f.Stamp.Inode] {
		// A source with no host may have been marked as gone by a machine that has another file at its path.
		isCurrent := !s.Gone || own == nil && (s.Name() != f.Name || s.Host == "")
		if isCurrent && f.isFileOf(s.Source) && (v.isHere(s) || !s.IsBlank()) {
			own = s
		}
	}
	switch {
	case own == nil || own.holder != nil:
	case logname.IsBackup(f.Path) && !own.Gone:
	case own.Copy.End > 0 && f.isRotated() && f.isAsLastSeen(own.Source):
		f.claim(own)
		f.Copy = own.Copy
	case v.holds(f, own):
		f.claim(own)
	}
}

// claimContinued gives a file the source that --source names. If that has the file's own name, the usual rules decide.
func (v *view) claimContinued(f *file, s *source) {
	if f.isUndecided() && (s.Name() != f.Name || f.IsPiped) && v.holds(f, s) {
		f.claim(s)
	}
}

// isRotationOf is rule 2.
func (v *view) isRotationOf(f *file, s *source) bool {
	if !v.isNamedAsRotated(f, s) {
		return false
	}
	isLateEnough := f.compareTimes(s) >= 0 || v.isCopiedSince(f, s) || f.isPackedSince(s)
	return isLateEnough && v.holds(f, s) || f.isRecordedCopyOf(s)
}

// isPackedSince reports whether a file is an archive that was made after a source's rotated file.
// Its time says nothing then: logrotate gives it the one that the log had before it was copied.
func (f *file) isPackedSince(s *source) bool {
	return f.IsCompressed && s.name.IsMarked() && s.path == logname.WithoutCompression(s.path) && f.Born >= s.Born
}

// keepsItsFile reports whether a source's path still has the file that it was seen in, as after a truncation.
func (v *view) keepsItsFile(s *source) bool {
	there := v.byPath[s.path]
	return there != nil && there.isFileOf(s.Source)
}

// isCopiedSince reports whether a file is a later copy of a source's log than
// any that was there before the source. Lines may have come after it, so the source's own time says nothing.
func (v *view) isCopiedSince(f *file, s *source) bool {
	return v.keepsItsFile(s) && s.History != 0 && f.Stamp.Modified > s.History
}

// isNamedAsRotated reports whether rotating, packing or unpacking a source could give a file's name.
func (v *view) isNamedAsRotated(f *file, s *source) bool {
	switch {
	case f.Path == s.path || f.isEmpty() || s.Gone && s.Copy.End == 0:
		return false
	case f.name.Live != s.name.Live: // such as log.prev
		return v.byPath[s.path] != nil && strings.HasPrefix(f.Path, s.path)
	case f.name == s.name:
		there := v.byPath[s.path]
		hasLeft := there == nil || logname.IsBackup(s.path) || !v.holds(there, s)
		return hasLeft && !v.hasRotatedPast(f, s)
	case !s.name.IsMarked():
		return true
	}
	// Without a sign of a log, day.2 is not what day.1 has become.
	isLog := v.byPath[s.name.Live] != nil || len(s.Names) > 1 || f.compareTimes(s) == 0
	// Renaming keeps a file's time. Packing need not.
	mayBeLater := f.IsCompressed && s.path == logname.WithoutCompression(s.path) || f.Stamp.Inode == 0
	return isLog && s.name.Shifts() && f.name.Shifts() && f.name.IsOlder(s.name) && (f.compareTimes(s) == 0 || mayBeLater && !v.mayBeLogsCopy(f))
}

// hasRotatedPast reports whether a newer generation than a source lies beyond a file, which thus cannot be that source.
func (v *view) hasRotatedPast(f *file, s *source) bool {
	return f.name.Shifts() && f.compareTimes(s) != 0 && slices.ContainsFunc(v.families[f.name.Live], func(other *file) bool {
		if !other.name.IsOlder(f.name) {
			return false
		}
		if other.source != nil {
			return s.name.IsOlder(other.source.name)
		}
		last := v.last(other)
		return other.compareTimes(s) > 0 && (last == nil && other.isNamed || last != nil && !v.holds(other, last))
	})
}

// claimByContent is rule 3. Of several sources, a file is the longest.
func (v *view) claimByContent(f *file) {
	var longest *source
	for _, s := range append([]*source{v.last(f)}, v.alike(f)...) {
		if s != nil && s.holder == nil && (longest == nil || s.End() > longest.End()) && v.mayBe(f, s) && v.holds(f, s) {
			longest = s
		}
	}
	if longest != nil {
		f.claim(longest)
	}
}

// mayBe reports whether holding a source shows that a file is that source, though rotation did not make it so.
func (v *view) mayBe(f *file, s *source) bool {
	switch there := v.byPath[s.path]; {
	case s == v.last(f):
		return !v.wasDeleted(s) && !v.hasRotatedPast(f, s) && (f.compareTimes(s) == 0 || !v.mayBeLogsCopy(f))
	case f.isRotated() && v.isNamedAsRotated(f, s) && !s.Gone: // rule 4 chooses among those
		return false
	case there != nil && there.isUndecided() && v.last(there) == s && v.mayBe(there, s) && v.holds(there, s):
		return false
	case !s.isDistinctive(): // it must have kept its name and its time
		return baseOf(f.Name) == baseOf(s.Name()) && f.compareTimes(s) == 0 && f.name.Live != s.name.Live
	case s.name.IsMarked() && isGeneration(f, s):
		return f.compareTimes(s) == 0 || s.name == f.name && !s.name.Shifts()
	}
	return true
}

// mayBeLogsCopy reports whether a numbered file may be a shorter copy of its log's last source, which no other file holds.
// It is then left for rule 4.
func (v *view) mayBeLogsCopy(f *file) bool {
	last := v.atName[f.name.Live]
	isFree := last != nil && !last.name.IsMarked() && (last.holder == nil || last.holder == f)
	return isFree && f.name.Shifts() && v.keepsItsFile(last) && v.isShorterCopyOf(f, last)
}

// wasDeleted reports whether a short source has ended for sure. A long one that comes back is the same file, exported again.
func (v *view) wasDeleted(s *source) bool {
	return !s.isDistinctive() && slices.Contains(v.Deleted, s.ID)
}

// isShorterCopyOf is rule 4. Only the head can be compared, so the files' inodes and times must also fit a rotation.
func (v *view) isShorterCopyOf(f *file, s *source) bool {
	if s.Gone || s.IsBlank() || !f.isRotated() || !v.isNamedAsRotated(f, s) {
		return false
	}
	mayBeRotation := v.keepsItsFile(s) || v.isHere(s) && (v.Follow || !f.name.IsInfix)
	isLaterFile := f.isPackedSince(s) || f.Born >= s.Born && compareTimes(f.Stamp.Modified, min(s.Born, s.Stamp.Modified)) >= 0
	if mayBeRotation && isLaterFile {
		return f.repeats(s) || v.holds(f, s)
	}
	return s.isDistinctive() && v.holds(f, s)
}

// match gives free sources to undecided files that fit them, within each log. Where a
// log repeats itself several fit, and a source that was left without a file
// would count again. So this is a maximum matching, by augmenting paths, that
// serves the longest sources first.
func (v *view) match(fits func(*file, *source) bool) {
	free := slices.DeleteFunc(slices.Clone(v.sources), func(s *source) bool { return !s.isFree() })
	if len(free) == 0 {
		return
	}
	undecided := slices.DeleteFunc(slices.Clone(v.files), func(f *file) bool { return !f.isUndecided() })
	slices.SortStableFunc(undecided, func(a, b *file) int { return logname.Compare(a.name, b.name) })
	slices.SortStableFunc(free, func(a, b *source) int { return cmp.Or(cmp.Compare(b.End(), a.End()), logname.Compare(a.name, b.name)) })

	tried := map[*file]bool{}
	var place func(*source) bool
	place = func(s *source) bool {
		near := v.candidates(undecided, s, fits)
		for _, mayEvict := range []bool{false, true} {
			for _, f := range near {
				if (f.source != nil) != mayEvict || tried[f] {
					continue
				}
				tried[f] = true
				if f.source == nil || place(f.source) {
					f.claim(s)
					return true
				}
			}
		}
		return false
	}
	for _, s := range free {
		clear(tried)
		place(s)
	}
	for _, f := range undecided {
		if f.source != nil && !v.holds(f, f.source) {
			f.Copy = f.Whole()
		}
	}
}

// candidates returns those of some sorted files that fit a source, the likeliest first: those that
// were not there before it, of them those that have most of it, and of them the oldest.
func (v *view) candidates(files []*file, s *source, fits func(*file, *source) bool) (found []*file) {
	first, _ := slices.BinarySearchFunc(files, s.name.Live, func(f *file, live string) int { return strings.Compare(f.name.Live, live) })
	for _, f := range files[first:] {
		if !strings.HasPrefix(f.name.Live, s.name.Live) {
			break
		}
		if fits(f, s) {
			found = append(found, f)
		}
	}
	lacks := func(f *file) int64 {
		switch {
		case f.Stamp.Modified <= s.History:
			return math.MaxInt64
		case f.isRecordedCopyOf(s):
			return -1
		case v.holds(f, s):
			return 0
		}
		return s.End() - f.Length()
	}
	slices.SortStableFunc(found, func(a, b *file) int { return cmp.Compare(lacks(a), lacks(b)) })
	return found
}
