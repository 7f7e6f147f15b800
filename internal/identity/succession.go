package identity

import (
	"slices"
	"time"

	"tally/internal/logname"
)

// isGenerationBeside reports whether a file that no argument names is to be
// counted all the same, as what a named log was at some time since the job first saw it.
func (v *view) isGenerationBeside(f *file) bool {
	if f.source != nil && f.source.isWanted {
		return true
	}
	return slices.ContainsFunc(v.anchors[f.name.Live], func(log *file) bool {
		switch {
		case !f.name.IsOlder(log.name):
			return false
		case f.source != nil: // it may have got late lines, or a crash may have left it unfinished
			return f.source.wasLive()
		}
		return !f.isEmpty() && v.wasMissed(f, log, v.last(log))
	})
}

// wasMissed reports whether a rotated file was the log at some time after a source was last seen there.
func (v *view) wasMissed(f, log *file, last *source) bool {
	isNewer := !log.name.IsMarked() && (f.Stamp.Modified > max(last.Stamp.Modified, last.History) || v.isCopiedSince(f, last))
	switch holder := last.holder; {
	case last.End() == 0 && f.isFileOf(last.Source):
		return true
	case holder == nil:
		return isNewer && (f.name.HasSuffix() || last.End() == 0 && !f.name.Shifts())
	case holder == log: // the source may be no more than what each generation starts with
		return isNewer && f.name.HasSuffix() && (last.IsBlank() || f.Head.SharesFirstLine(last.Head))
	default:
		isBetween := holder.name.IsOlder(f.name) && holder.name.IsInfix == f.name.IsInfix && f.compareTimes(last) >= 0
		return isBetween || !holder.isFileOf(last.Source) && isNewer && f.name.HasSuffix() && f.Head.SharesFirstLine(last.Head)
	}
}

// settleName decides about the source that a file's name used to hold, if that
// is nowhere to be found. It is rule 6 for that source.
func (v *view) settleName(f *file) {
	s := v.last(f)
	live := v.atName[f.name.Live]
	f.IsSuccessor = s != nil || !f.isNamed || live != nil && f.compareTimes(live) > 0
	f.history, f.log = v.historyOf(f), v.logOf(f)
	if v.canWait(f) && f.source != nil && f.Copy.End == 0 && !f.IsUnchanged(f.Source) && f.isCut() {
		f.awaitEnd()
	}
	switch {
	case f.Outcome == Waits || f.Outcome == IsRefused:
	case s == nil && v.Continues != nil && f.isNamed && f.isUndecided():
		v.leaveContinued(f, v.byID[v.Continues.ID])
	case s == nil || s.holder != nil || logname.IsBackup(f.Path) && v.byPath[logname.Plain(f.Path)] != nil:
	case s.End() == 0 || v.Replace && !v.isShifted(f):
		f.Displaced, f.Replaces = s.Source, true
		if !v.Replace && !s.IsBlank() { // a trimmed log may be trimmed again before it is counted
			f.From = f.offsetAfter(f.distinctiveEnding(s))
		}
	case v.Add || v.isShifted(f) || v.wasDeleted(s):
		f.Displaced = s.Source
	case f.source != nil && v.holds(f, s): // it was written under another name, and counted there
		f.Displaced, f.Replaces = s.Source, true
	case f.mayContinueFolded(s):
		f.refuse(s, foldedDoubt+addOrReplace, s.Name())
	case v.Follow:
		v.settleSuccessor(f, s)
	default:
		f.refuse(s, "it no longer holds what was counted under this name"+addOrReplace)
	}
}

// historyOf returns the History for a live file's source, or 0 if its family was not looked at.
func (v *view) historyOf(f *file) (history int64) {
	if f.name.IsMarked() || !f.hasFamily {
		return 0
	}
	history = 1
	last := v.last(f)
	if last != nil {
		history = max(history, last.History)
	}
	for _, other := range v.families[f.name.Live] {
		// A copy that came after the log was first seen may yet turn out to be the source.
		if other.name.IsMarked() && (other.Outcome == Counts || last == nil) {
			history = max(history, other.Stamp.Modified)
		}
	}
	return history
}

// logOf returns the name of the log that a file is a generation of, or nothing if only its own name can tell.
func (v *view) logOf(f *file) string {
	log := v.byPath[f.name.Live]
	if log == nil || !log.isNamed || f.isNamed && f.name.IsInfix && !f.IsSuccessor {
		return ""
	}
	if last := v.last(log); last != nil && last.name.Live == f.name.Live {
		return last.File()
	}
	return logname.WithoutCompression(log.Name)
}

const addOrReplace = ": give --add to count both, or --replace to take the old counts out"

// isShifted reports whether rotation has brought a file to its name, and so has dropped what was there.
func (v *view) isShifted(f *file) bool {
	if f.source != nil && f.name.Shifts() && f.name.Live == f.source.name.Live {
		return !f.source.name.IsOlder(f.name)
	}
	if f.source != nil || !f.isNamed || f.Outcome == IsCopy {
		return f.source == nil
	}
	return f.name.Shifts() && (v.hasRotated(f.name.Live) || v.hasRotatedPast(f, v.last(f)))
}

// hasRotated reports whether a log has begun anew since it was last seen, or may have.
func (v *view) hasRotated(live string) bool {
	log, last := v.byPath[live], v.atName[live]
	if log == nil || last == nil {
		return last != nil || log != nil && log.isNamed
	}
	return last.holder != log || !last.isDistinctive() && !log.isAsLastSeen(last.Source)
}

// settleSuccessor is how a follower settles a name whose source is nowhere. The file is
// the log's next generation, unless it looks like the source being written anew.
func (v *view) settleSuccessor(f *file, s *source) {
	isRepeat := v.canWait(f) && f.source == nil && f.repeats(s)
	isEdit := v.canWait(f) && s.isDistinctive() && f.isDistinctive() && f.Head.Sum != 0 && f.Head.Sum == s.Head.Sum
	longestWait := rewriteTime
	if f.isEmpty() {
		longestWait = RestTime
	}
	switch {
	case isRepeat && s.isDistinctive() && !f.isDistinctive():
		f.wait(s, 0)
	case isRepeat && f.Idle < longestWait:
		f.wait(s, longestWait)
	case isRepeat && s.isDistinctive() || isEdit:
		f.refuse(s, "it starts as what was counted under this name did, and no longer holds all of that"+addOrReplace)
	case v.canWait(f) && v.hasRowsOf(f, s):
		f.refuse(s, "it has most of the rows that were counted under this name, and others have changed"+addOrReplace)
	default:
		f.settleByEnding(s)
	}
}

// settleByEnding looks in a successor for the last lines of its source. A log that
// was trimmed to its last lines, as by tail or sed, still has them, and counts from there on.
func (f *file) settleByEnding(s *source) {
	const copyPause = 100 * time.Millisecond // the longest between two writes of one copy
	ending := f.distinctiveEnding(s)
	switch end := f.offsetAfter(ending); {
	case end == 0 && ending.IsJustLost && f.Idle < copyPause:
		f.wait(s, copyPause)
	case end >= s.End() || end > 0 && f.Head.SharesFirstLine(s.Head):
		f.refuse(s, "it has the last lines that were counted under this name, and others have changed"+addOrReplace)
	default:
		f.Displaced = s.Source
		f.From = end
	}
}

// leaveContinued settles a new file that was said to continue a source, and does not.
func (v *view) leaveContinued(f *file, s *source) {
	switch {
	case v.Replace || s.End() == 0:
		f.Displaced, f.Replaces = s.Source, true
	case !v.Add && !v.Follow:
		f.refuse(s, "it does not begin with what was counted of %s"+addOrReplace, s.Name())
	case s.holder == nil && (f.IsPiped || v.disk.File(s.path) == nil):
		f.Displaced = s.Source
	}
}
