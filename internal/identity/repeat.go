package identity

import (
	"fmt"
	"slices"
	"time"

	"tally/internal/logname"
)

const (
	// RestTime is how long a file must be left alone not to be in the middle of a copy.
	RestTime = 700 * time.Millisecond
	// rewriteTime is how long a file must be left alone not to be in the middle of a rewrite by a slow program.
	rewriteTime = 5 * time.Second
	// longestCopy is the age from which a file is no longer taken for a copy in progress, even if it keeps changing.
	longestCopy = time.Minute
)

func (v *view) canWait(f *file) bool { return v.Follow && !f.IsPiped }

func (v *view) isBeingWritten(f *file) bool {
	return v.canWait(f) && f.Idle < RestTime && f.Age < longestCopy
}

func (f *file) passOver(original *file) {
	f.Outcome, f.Reason, f.Repeats = IsCopy, "a copy of what is counted under another name", original.Path
}

// wait holds a file back until it has been idle for some time, or with 0 until it changes.
func (f *file) wait(s *source, idle time.Duration) {
	f.Outcome, f.Reason, f.Repeats = Waits, "not counted yet: so far it repeats what was counted of "+s.Name(), s.path
	f.Recheck = min(max(0, idle-f.Idle), idle)
}

func (f *file) refuse(s *source, format string, args ...any) {
	f.Outcome, f.Reason, f.Repeats = IsRefused, fmt.Sprintf(format, args...), s.path
}

// passOverArchive is rule 5, for another form of a file: its archive, its backup, or one that is not whole yet.
func (v *view) passOverArchive(f *file) {
	mayBeGeneration := f.name.IsMarked() && len(v.sources) > 0
	if !f.isNamed && !mayBeGeneration && !v.hasFreeSource { // it can neither count nor get a source, so it is not worth unpacking
		return
	}
	for _, original := range v.byName[f.name] {
		isOriginal := original.source != nil || original.isUndecided() && len(original.Path) < len(f.Path)
		isCounted := original.isNamed || v.isKnown(original, f)
		if original != f && isOriginal && isCounted && f.Head.Agrees(original.Head) && (f.isCut() || v.isCopyOf(f, original)) {
			f.passOver(original)
			return
		}
		if isOriginal && original.isNamed && !v.Add && f.isBackupOf(original) {
			f.passOver(original)
			f.Reason = "left out, as a backup of " + original.Name + " (--add counts it too)"
			return
		}
		if last := v.last(original); original != f && last != nil && logname.IsTemporary(f.Path) && !v.Add && !last.IsBlank() && v.holds(f, last) {
			f.wait(last, 0)
			return
		}
	}
	if v.canWait(f) && f.isCut() {
		f.awaitEnd()
	}
	// An editor has moved it aside, and its new version may have the same lines. None was counted, so no source would show that.
	plain := logname.Plain(f.Path)
	if last := v.atName[plain]; last != nil && last.End() == 0 && v.byPath[plain] == nil && logname.IsBackup(f.Path) && !f.isEmpty() && !v.Add {
		f.Outcome, f.Reason = Waits, "not counted yet: the backup of a file that is being replaced"
	}
}

// IncompleteArchive is the reason for which an archive waits.
const IncompleteArchive = "not counted yet: an archive that is not complete"

func (f *file) awaitEnd() { f.Outcome, f.Reason = Waits, IncompleteArchive }

// isKnown reports whether the job has counted anything of an original, or of the log that its copy is from.
func (v *view) isKnown(original, f *file) bool {
	return original.source != nil || v.last(original) != nil || v.generations[f.name.Live] > 0
}

// isCopyOf reports whether a file is the start of another, whose lines count or have counted.
func (v *view) isCopyOf(f, original *file) bool {
	isKnown := v.isKnown(original, f)
	switch {
	case !original.isNamed && !isKnown, v.Add && f.isNamed && !v.Follow:
		return false
	case !isKnown && !v.Follow && (!f.isDistinctive() || f.Length() == original.Length()):
		return false // equal files that a replay meets together are as many sources
	}
	return f.isStartOf(original)
}

// passOverCopy is rule 5, for the copy that rotation makes before it truncates a
// log, and for an export that the user has continued with a later one.
func (v *view) passOverCopy(f *file) {
	for _, s := range v.formerlyAt[f.Name] {
		if s.holder != nil && f.compareTimes(s) <= 0 && v.isCopyOf(f, s.holder) {
			f.passOver(s.holder)
			return
		}
	}
	log := v.byPath[f.name.Live]
	if log == nil || !f.name.IsMarked() || f.name.IsInfix && !v.Follow {
		return
	}
	// A generation that was renamed is older than the log, however alike they are. Its archive need not be.
	last := v.last(log)
	isLaterFile := last != nil && v.keepsItsFile(last) && f.Born >= log.Born || !f.IsCompressed && f.Born > log.Born
	switch {
	case !isLaterFile || !v.isCopyOf(f, log):
	case v.Follow || f.isEmpty() || f.Length() >= distinctiveLength || f.Length() == log.Length() && log.Stamp.Modified <= f.Stamp.Modified:
		f.passOver(log)
	default:
		f.Outcome = IsRefused
		f.Reason = "it is too short to tell whether it is a copy of " + log.Name + ", which starts with the same lines: give --add to count it too, or leave it out"
	}
}

// holdBackRepeat is rule 6, for sources under other names.
func (v *view) holdBackRepeat(f *file) {
	if v.Add || f.isEmpty() || !f.isNamed {
		return
	}
	if v.isBeingWritten(f) {
		i := slices.IndexFunc(v.sources, func(s *source) bool {
			return s.Total().Read() > 0 && f.Head.Agrees(s.Head) && s != v.last(f) && !isGeneration(f, s)
		})
		if i >= 0 {
			f.wait(v.sources[i], RestTime)
			return
		}
	}
	for _, s := range v.alike(f) {
		if v.Follow && isGeneration(f, s) {
			continue
		}
		mayHaveMoved := !v.Follow && v.isHere(s) && s.holder == nil && s.Total().Read() > 0 && f.name.Live != s.name.Live && baseOf(f.Name) == baseOf(s.Name())
		if (s.isDistinctive() || mayHaveMoved && f.Length() == s.End()) && v.holds(f, s) {
			f.refuse(s, "it begins with all of %s, which is counted already: give --source %s to count only what is new, or --add to count all of it again", s.Name(), v.sourceArgument(s))
			return
		}
		isSettledLater := s == v.last(f) || v.Continues != nil && v.Continues.ID == s.ID // by settleName
		if !isSettledLater && f.mayContinueFolded(s) {
			f.refuse(s, foldedDoubt+": give --source %s --replace to count it in that one's place, or --add to count both", s.Name(), v.sourceArgument(s))
			return
		}
		isOwnName := s == v.last(f) || isGeneration(f, s)
		if s.isDistinctive() && !isOwnName && f.isDistinctive() && f.repeats(s) && (s.holder == nil || f.isStartOf(s.holder)) {
			f.refuse(s, "it repeats the start of %s, which is counted already: give --add to count it too, or leave it out", s.Name())
			return
		}
	}
}

// mayContinueFolded reports whether a file starts as a source does whose checksum no longer table would have, since its rows were folded.
func (f *file) mayContinueFolded(s *source) bool {
	return s.PlainLines > 0 && f.Head.Sum != 0 && f.Head.Sum == s.Head.Sum
}

const foldedDoubt = "it starts with the rows that were counted of %s, and in so large a Parquet file the later ones cannot be compared"

// isGeneration reports whether a file and a source are two generations of one
// log, which may repeat each other. Numbered or dated downloads of one export are not.
func isGeneration(f *file, s *source) bool {
	switch {
	case f.name.Live != s.name.Live || !s.wasLive():
		return false
	case s.holder == nil:
		return f.name != s.name || s.name.IsMarked() || s.Gone
	case s.holder.name.IsMarked():
		return f.name != s.holder.name
	}
	return f.name.IsMarked() && s.holder.Stamp.Modified >= min(f.Born, f.Stamp.Modified)
}

// sourceArgument returns what to give --source to mean a source: its name, or its ID if another has that name now.
func (v *view) sourceArgument(s *source) string {
	if v.atName[s.Name()] == s {
		return s.Name()
	}
	return s.ID.String()
}
