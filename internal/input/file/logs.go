package file

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"tally/internal/ingest"
	"tally/internal/ledger"
	"tally/internal/logname"
	"tally/internal/source"
)

// A log is a live file and its rotations, as far as the arguments name them.
// Each bears on what the others are, so a follower surveys them together.
type log struct {
	files []source.File // as the last scan found them
	// stamps and passed are what the last survey saw, by path, and what it did not count.
	stamps map[string]ledger.Stamp
	passed []ingest.Passed
	failed map[string]error // by path, the files that it could not count to their end
	// due is when to survey it though nothing has changed, or zero.
	due time.Time
}

func familyOf(path string) string { return logname.Parse(path).Live }

func isAbsence(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, source.ErrNoMatch)
}

// scan finds the files that the arguments name now. It marks the open ones that changed, and the logs that did more than grow.
func (f *follower) scan() {
	f.mustScan = false
	found := f.find()
	for _, l := range f.logs {
		l.files = l.files[:0]
	}
	named := make(map[ledger.Stamp]bool, len(found))
	for _, file := range found {
		family := familyOf(file.Path)
		if f.logs[family] == nil {
			f.logs[family] = &log{}
		}
		f.logs[family].files = append(f.logs[family].files, file)
		named[inodeOf(source.StampOf(file.Info))] = true
	}
	for t := range f.trackers {
		t.isStray = t.Stamp.Inode == 0 || !named[inodeOf(t.Stamp)]
	}
	for family, l := range f.logs {
		if f.compare(l) {
			f.stale[l] = true
		} else if len(l.files) == 0 && !f.stale[l] {
			delete(f.logs, family)
		}
	}
	for t := range f.trackers {
		if t.isStray && (t.HasChanged() || !t.IsDetached && !t.IsAtPath()) {
			f.dirty[t] = true
		}
	}
}

func inodeOf(stamp ledger.Stamp) ledger.Stamp {
	return ledger.Stamp{Device: stamp.Device, Inode: stamp.Inode}
}

// compare marks a log's open files that changed, and reports whether it has to be surveyed.
func (f *follower) compare(l *log) (isStale bool) {
	isStale = len(l.files) != len(l.stamps) || !l.due.IsZero() && !l.due.After(time.Now())
	for _, file := range l.files {
		stamp, wasSurveyed := l.stamps[file.Path]
		t := f.byPath[file.Path]
		isOpen := t != nil && t.Is(file.Info)
		if isOpen {
			t.isStray = false
		}
		if isOpen && t.Differs(file.Info) {
			f.dirty[t] = true
		}
		// One job may count a file that another passes over.
		isSettled := isOpen && wasSurveyed && !slices.ContainsFunc(l.passed, func(p ingest.Passed) bool { return p.Path == file.Path })
		isStale = isStale || !isSettled && stamp != source.StampOf(file.Info)
	}
	return isStale
}

// find lists the files that the arguments name, and watches their directories.
func (f *follower) find() []source.File {
	found := source.Find(f.Inputs, f.DataDir)
	for _, dir := range found.Directories {
		if !f.watched[dir] && f.watcher != nil && f.watcher.Add(dir) == nil { // otherwise polling serves
			f.watched[dir] = true
			f.quiet.Reset(0) // a file may have come before the watch did
		}
	}
	f.unreadable = found.Failures
	for _, failure := range found.Failures {
		if !isAbsence(failure) {
			f.Refuse(failure.Name, failure.Err)
		}
	}
	return found.Files
}

// survey finds out what the files of the stale logs are, counts them, and keeps those open that may grow.
func (f *follower) survey(ctx context.Context) error {
	if len(f.stale) == 0 {
		return nil
	}
	files := ingest.Files{Open: f}
	for _, l := range f.logs {
		if slices.ContainsFunc(l.passed, func(p ingest.Passed) bool { return f.stale[f.logs[familyOf(p.Repeats)]] }) {
			f.stale[l] = true
		}
	}
	for _, family := range slices.Sorted(maps.Keys(f.logs)) {
		if l := f.logs[family]; f.stale[l] {
			files.Named = append(files.Named, l.files...)
		}
	}
	for t := range f.trackers {
		if t.isDeleted {
			files.Deleted = append(files.Deleted, t.task.Sources()...)
		}
	}
	findings, err := f.Survey(ctx, files)
	if err != nil {
		return err
	}
	f.remember(findings)
	f.mustScan = f.mustScan || findings.HasVanished
	return f.count(ctx, findings.Tasks)
}

// remember notes what a survey saw of the stale logs, so that only a change calls for the next.
func (f *follower) remember(findings *ingest.Findings) {
	for l := range f.stale {
		*l = log{files: l.files, stamps: make(map[string]ledger.Stamp, len(l.files))}
		for _, file := range l.files {
			l.stamps[file.Path] = source.StampOf(file.Info)
		}
	}
	clear(f.stale)
	for _, task := range findings.Tasks {
		f.WithdrawRefusal(task.Input.Stamp)
	}
	for _, passed := range findings.Passed {
		if passed.Err != nil {
			f.RefuseFile(passed.Name, passed.Stamp, passed.Err)
		}
		l := f.logs[familyOf(passed.Path)]
		if l == nil {
			continue
		}
		l.passed = append(l.passed, passed)
		if _, isNamed := l.stamps[passed.Path]; !isNamed && passed.Waits != "" { // no scan would see it change
			passed.Recheck = pollInterval
		}
		if due := time.Now().Add(passed.Recheck); passed.Recheck > 0 && (l.due.IsZero() || due.Before(l.due)) {
			l.due = due
		}
	}
	if due, isWaiting := f.nextDue(); isWaiting {
		f.recheck.Reset(time.Until(due))
	}
}

func (f *follower) nextDue() (first time.Time, isWaiting bool) {
	for _, l := range f.logs {
		if !l.due.IsZero() && (first.IsZero() || l.due.Before(first)) {
			first = l.due
		}
	}
	return first, !first.IsZero()
}
