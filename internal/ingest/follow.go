package ingest

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"tally/internal/codec"
	"tally/internal/ledger"
	"tally/internal/source"
)

const (
	// pollInterval finds what the system gives no event for.
	pollInterval = 2 * time.Second
	// quietTime is how long a file that is not counted must be left alone to be worth another look.
	quietTime = 50 * time.Millisecond
	// strayTime is how long a file that left its name is kept open for a writer that has not noticed.
	strayTime = time.Minute
	// restPolls is after how many polls with no line an idle follower gives back its memory, and what polling has used.
	restPolls = 3
)

// A follower counts what is appended to files. A file that only grew goes
// straight to delivery. Anything else, such as a new name, a truncation or a
// file still too short to settle its dialect, takes the survey that a replay takes.
// Events only say when to look: what counts depends on what the files hold.
type follower struct {
	*session
	watcher *fsnotify.Watcher // nil where the system gives no events
	watched map[string]bool
	quiet   *time.Timer

	trackers map[*tracker]bool
	byPath   map[string]*tracker
	// passed holds the files that need no other look until they change.
	passed map[string]ledger.Stamp

	dirty     map[*tracker]bool
	rescan    bool
	buffer    []byte
	idlePolls int
}

func (s *session) follow(ctx context.Context) error {
	f := &follower{
		session: s, watched: map[string]bool{}, quiet: time.NewTimer(quietTime), trackers: map[*tracker]bool{},
		byPath: map[string]*tracker{}, dirty: map[*tracker]bool{}, rescan: true,
	}
	defer func() {
		for t := range f.trackers {
			f.drop(t)
		}
	}()
	var events <-chan fsnotify.Event
	var failures <-chan error
	if watcher, err := fsnotify.NewBufferedWatcher(1024); err != nil {
		s.bus.Log().Warn().Err(err).Msgf("no file events, so files are looked at every %s", pollInterval)
	} else {
		defer func() { _ = watcher.Close() }()
		f.watcher, events, failures = watcher, watcher.Events, watcher.Errors
	}
	if err := f.catchUp(ctx); err != nil || !f.isLive {
		return err
	}
	for poll := time.Tick(pollInterval); s.stopping.Err() == nil; {
		var work chan struct{} // ready if there is some, so that a busy file starves nothing else
		if f.rescan || len(f.dirty) > 0 {
			work = make(chan struct{})
			close(work)
		}
		select {
		case <-work:
		case event := <-events:
			f.notice(event)
		case err := <-failures:
			s.bus.Log().Debug().Err(err).Msg("file events were lost")
			f.rescan = true
		case <-f.quiet.C:
			f.rescan = true
		case <-poll:
			if err := f.tick(ctx); err != nil {
				return err
			}
		case <-s.stopping.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		for range len(events) {
			f.notice(<-events)
		}
		if err := f.step(ctx); err != nil {
			return err
		}
	}
	f.rescan = true // what was written just before the signal may have had no event yet
	return f.step(ctx)
}

// catchUp counts what exists, as a replay would, and goes live unless every input is refused.
func (f *follower) catchUp(ctx context.Context) error {
	for f.rescan && f.surveys == 0 && f.stopping.Err() == nil {
		if err := f.step(ctx); err != nil {
			return err
		}
	}
	if len(f.trackers) == 0 && len(f.report.Refused) > 0 {
		return nil
	}
	for _, failure := range f.report.Refused {
		f.bus.Log().Error().Msg(failure.Error())
	}
	f.isLive, f.surveys = true, max(f.surveys, 1)
	f.rest()
	if err := f.keepUp(ctx); err != nil {
		return err
	}
	f.CaughtUp()
	return nil
}

func (f *follower) rest() {
	f.sender.rest()
	debug.FreeOSMemory()
}

func (f *follower) notice(event fsnotify.Event) {
	t := f.byPath[event.Name]
	_, isPassed := f.passed[event.Name]
	switch isWrite := event.Op&^(fsnotify.Write|fsnotify.Chmod) == 0; {
	case !isWrite:
		f.rescan = true
	case t != nil:
		f.dirty[t] = true
	case isPassed:
		f.quiet.Reset(quietTime)
	}
	if event.Has(fsnotify.Remove) || event.Has(fsnotify.Rename) {
		delete(f.watched, event.Name)
	}
	if t != nil && event.Has(fsnotify.Remove) {
		t.IsDeleted = true
		// Its archive was a copy until now.
		maps.DeleteFunc(f.passed, func(path string, _ ledger.Stamp) bool { return strings.HasPrefix(path, event.Name) })
	}
}

func (f *follower) tick(ctx context.Context) error {
	f.rescan, f.buffer = true, nil
	if f.idlePolls++; f.idlePolls%restPolls == 0 {
		f.rest()
	}
	f.sender.chooseRoute(ctx)
	for t := range f.trackers {
		if slices.ContainsFunc(t.task.lanes, func(l *lane) bool { return l.feed.HoldsLines }) {
			f.dirty[t] = true
		} else if t.isStray && time.Since(t.active) > strayTime && !t.HasChanged() {
			f.drop(t)
		}
	}
	for _, t := range f.targets { // one that was dropped ends the run, even while no line comes
		if _, err := t.load(ctx, f.bus, codec.ReadJobs); err != nil {
			return err
		}
	}
	return f.keepUp(ctx)
}

// step counts what the files that are open have gained, and only then looks at
// the names, so that a rotated file is finished before its successor is judged.
func (f *follower) step(ctx context.Context) error {
	var unknown []string
	if f.rescan {
		f.rescan, unknown = false, f.scan()
	}
	if len(f.dirty) > 0 {
		f.idlePolls = 0
	}
	doubtful, err := f.drain(ctx)
	if err == nil && len(doubtful) > 0 {
		err = f.review(ctx, doubtful)
	}
	if err == nil && len(unknown) > 0 {
		err = f.adopt(ctx, unknown)
	}
	if !errors.Is(err, source.ErrChanged) {
		return err
	}
	// Rotation is under way.
	for _, t := range doubtful {
		if f.trackers[t] {
			f.dirty[t] = true
		}
	}
	f.lookAgain(unknown...)
	time.Sleep(2 * time.Millisecond)
	return nil
}

func (f *follower) lookAgain(paths ...string) {
	for _, path := range paths {
		delete(f.passed, path)
	}
	f.rescan = true
}

// scan marks the open files that changed or left their names, and returns the paths that hold some other file.
func (f *follower) scan() (unknown []string) {
	found := f.find()
	named, passed := map[*tracker]bool{}, map[string]ledger.Stamp{}
	for _, file := range found {
		stamp := source.StampOf(file.Info)
		if t := f.byPath[file.Path]; t != nil && t.Stamp.Inode == stamp.Inode {
			if named[t] = true; t.Differs(file.Info) {
				f.dirty[t] = true
			}
		} else if passed[file.Path] = stamp; f.passed[file.Path] != stamp {
			unknown = append(unknown, file.Path)
		}
	}
	f.passed = passed
	for t := range f.trackers {
		if t.isStray = !named[t]; t.isStray {
			if t.isInDoubt = t.isInDoubt || !t.IsDetached && !t.IsAtPath(); t.isInDoubt || t.HasChanged() {
				f.dirty[t] = true
			}
		}
	}
	return unknown
}

// find lists the files that the arguments name now, and watches their directories.
func (f *follower) find() []source.File {
	found := source.Find(f.Inputs, f.DataDir)
	for _, dir := range found.Directories {
		if !f.watched[dir] && f.watcher != nil && f.watcher.Add(dir) == nil { // otherwise polling serves
			f.watched[dir], f.rescan = true, true // a file may have come before the watch did
		}
	}
	for _, failure := range found.Failures {
		if !errors.Is(failure, fs.ErrNotExist) && !errors.Is(failure, source.ErrNoMatch) {
			f.refuse(failure.Name, failure.Err)
		} else if !f.isLive && !f.rescan {
			f.bus.Log().Warn().Msg(failure.Name + ": nothing is there yet, so waiting for it")
		}
	}
	return found.Files
}
