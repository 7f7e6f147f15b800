package ingest

import (
	"context"
	"errors"
	"io/fs"
	"runtime/debug"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/source"
)

const (
	// pollInterval finds what the system gives no event for.
	pollInterval = 2 * time.Second
	// strayTime is how long a file that left its name is kept open for a writer that has not noticed.
	strayTime = time.Minute
	// roundBytes is the most that one round reads. It exceeds the longest record, so a round always gets on.
	roundBytes = job.MaxRecord + 8<<20
)

// A follower counts what is appended to files. A file that only grew goes
// straight to delivery. Anything else, such as a new name, a truncation or a
// file still too short to settle its dialect, takes the survey that a replay takes.
type follower struct {
	*session
	watcher *fsnotify.Watcher // nil where the system gives no events
	watched map[string]bool

	trackers map[*tracker]bool
	byPath   map[string]*tracker
	// passed holds the files that need no other look until they change.
	passed map[string]ledger.Stamp
	// forgotten holds the files whose source was forgotten.
	forgotten []*source.Input

	dirty  map[*tracker]bool
	rescan bool
	buffer []byte
}

// A tracker is an open file and its sources.
type tracker struct {
	*source.Growth
	task    *task
	isStray bool // no argument names it any more
	active  time.Time
}

func (s *session) follow(ctx context.Context) error {
	f := &follower{
		session: s, watched: map[string]bool{}, trackers: map[*tracker]bool{}, byPath: map[string]*tracker{},
		passed: map[string]ledger.Stamp{}, dirty: map[*tracker]bool{}, rescan: true,
	}
	defer func() {
		for t := range f.trackers {
			t.Close()
		}
	}()
	var events <-chan fsnotify.Event
	var failures <-chan error
	if watcher, err := fsnotify.NewBufferedWatcher(1024); err != nil {
		s.bus.Log().Warn().Err(err).Msgf("no file events, so files are looked at every %s", pollInterval)
	} else {
		defer watcher.Close()
		f.watcher, events, failures = watcher, watcher.Events, watcher.Errors
	}
	if err := f.catchUp(ctx); err != nil || len(f.trackers) == 0 && len(s.report.Refused) > 0 {
		return err
	}
	for poll := time.Tick(pollInterval); s.stopping.Err() == nil; {
		if !f.rescan && len(f.dirty) == 0 {
			select {
			case event := <-events:
				f.notice(event)
			case <-failures: // events were lost
				f.rescan = true
			case <-poll:
				if err := f.tick(ctx); err != nil {
					return err
				}
			case <-s.stopping.Done():
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		for range len(events) {
			f.notice(<-events)
		}
		select {
		case <-poll: // a busy file must not starve the rest
			f.rescan = true
		default:
		}
		if err := f.step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// catchUp counts what exists, as a replay would.
func (f *follower) catchUp(ctx context.Context) error {
	for f.surveys == 0 && f.stopping.Err() == nil {
		if err := f.step(ctx); err != nil {
			return err
		}
		if !f.rescan {
			break
		}
	}
	if len(f.trackers) == 0 && len(f.report.Refused) > 0 {
		return nil
	}
	for _, failure := range f.report.Refused {
		f.bus.Log().Error().Msg(failure.Error())
	}
	f.isLive, f.surveys = true, max(f.surveys, 1)
	f.sender.rest()
	debug.FreeOSMemory()
	if err := f.keepUp(ctx); err != nil {
		return err
	}
	f.CaughtUp()
	return nil
}

func (f *follower) notice(event fsnotify.Event) {
	_, isPassed := f.passed[event.Name]
	if t := f.byPath[event.Name]; t != nil && event.Op == fsnotify.Write {
		f.dirty[t] = true
	} else if t != nil || isPassed || event.Op != fsnotify.Write && event.Op != fsnotify.Chmod {
		f.rescan = true
	}
	if event.Has(fsnotify.Remove) || event.Has(fsnotify.Rename) {
		delete(f.watched, event.Name)
	}
}

func (f *follower) tick(ctx context.Context) error {
	f.rescan, f.buffer = true, nil
	f.sender.chooseRoute(ctx)
	for t := range f.trackers {
		if slices.ContainsFunc(t.task.lanes, func(l *lane) bool { return l.feed.HoldsLines }) {
			f.dirty[t] = true
		} else if t.isStray && time.Since(t.active) > strayTime && !t.HasChanged() {
			f.drop(t)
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
	if err := f.drain(ctx); err != nil || len(unknown) == 0 {
		return err
	}
	return f.adopt(ctx, unknown, nil)
}

// scan marks the open files that changed or left their names, and returns the paths that hold some other file.
func (f *follower) scan() (unknown []string) {
	found := source.Find(f.Inputs, f.DataDir)
	for _, dir := range found.Directories {
		if !f.watched[dir] && f.watcher != nil && f.watcher.Add(dir) == nil { // otherwise polling serves
			f.watched[dir], f.rescan = true, true // a file may have come before the watch did
		}
	}
	for _, failure := range found.Failures {
		if !errors.Is(failure, fs.ErrNotExist) && !errors.Is(failure, source.ErrNoMatch) {
			f.refuse(failure.Name, failure.Err)
		} else if !f.isLive {
			f.bus.Log().Warn().Msg(failure.Name + ": nothing is there yet, so waiting for it")
		}
	}
	named, passed := map[*tracker]bool{}, map[string]ledger.Stamp{}
	for _, file := range found.Files {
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
		if wasStray := t.isStray; !named[t] && (!wasStray || t.HasChanged()) {
			f.dirty[t] = true
		}
		t.isStray = !named[t]
	}
	return unknown
}

// drain counts what the dirty files have gained.
func (f *follower) drain(ctx context.Context) error {
	var grown, doubtful []*tracker
	read := 0
	for t := range f.dirty {
		if read >= roundBytes {
			break
		}
		if delete(f.dirty, t); t.isStray || !t.IsPlain() || t.task.isProvisional() {
			doubtful = append(doubtful, t)
			continue
		}
		text, more, err := t.Read(f.buffer[min(read, cap(f.buffer)):cap(f.buffer)], t.task.firstUncounted(), roundBytes)
		if err != nil {
			doubtful = append(doubtful, t)
			continue
		}
		if read += len(text.Data); more {
			f.dirty[t] = true
		}
		t.task.length, t.task.isInMemory, t.active = text.Offset+int64(len(text.Data)), true, time.Now()
		t.task.open, grown = func() (source.Content, error) { return text, nil }, append(grown, t)
	}
	if err := f.deliver(ctx, tasksOf(grown)); err != nil {
		return err
	}
	if read > cap(f.buffer) {
		f.buffer = make([]byte, read+read/4)
	}
	for _, t := range grown {
		t.task.open = nil // and the text with it
	}
	// A survey would take a forgotten source for a new one.
	if _, err := f.refresh(ctx, tasksOf(doubtful)); err != nil {
		return err
	}
	var inputs []*source.Input
	for i, t := range slices.Concat(grown, doubtful) {
		if errors.Is(t.task.err, errForgotten) {
			f.bus.Log().Warn().Msg(t.Name + ": its source was forgotten, so it is no longer followed")
			f.forgotten = append(f.forgotten, t.Input)
			f.drop(t)
		} else if i >= len(grown) || t.task.err != nil {
			if in, err := t.Refresh(); err == nil {
				inputs = append(inputs, in)
			}
			f.drop(t)
		}
	}
	if len(inputs) == 0 {
		return nil
	}
	return f.adopt(ctx, nil, inputs)
}

func tasksOf(trackers []*tracker) (tasks []*task) {
	for _, t := range trackers {
		tasks = append(tasks, t.task)
	}
	return tasks
}

func (f *follower) drop(t *tracker) {
	t.Close()
	delete(f.trackers, t)
	delete(f.dirty, t)
	if f.byPath[t.Path] == t {
		delete(f.byPath, t.Path)
	}
}

// adopt surveys files, counts them, and tracks those that may grow.
func (f *follower) adopt(ctx context.Context, paths []string, held []*source.Input) error {
	bySource := map[ledger.ID]*tracker{}
	for t := range f.trackers {
		for _, l := range t.task.lanes {
			bySource[l.source.ID] = t
		}
	}
	tasks, seen, err := f.survey(ctx, paths, held, func(v *survey) {
		v.known = func(in *source.Input, id ledger.ID) bool {
			t := bySource[id]
			return t != nil && !t.task.isProvisional() && in.Stamp.SameInode(t.Stamp) && in.Length() >= t.task.length && t.IsIntact()
		}
		v.ignores = func(in *source.Input) bool {
			return slices.ContainsFunc(f.forgotten, in.IsGrowthOf)
		}
	})
	kept := map[*source.Input]bool{}
	defer func() {
		for _, in := range seen {
			if !kept[in] {
				in.Close()
			}
		}
	}()
	if errors.Is(err, source.ErrChanged) { // rotation is under way
		f.lookAgain(paths...)
		return nil
	}
	if err == nil {
		err = f.count(ctx, tasks)
	}
	if err != nil {
		return err
	}
	for _, task := range tasks {
		for _, l := range task.lanes {
			if old := bySource[l.source.ID]; old != nil {
				f.drop(old)
			}
		}
		if in := task.input; errors.Is(task.err, source.ErrChanged) {
			f.lookAgain(in.Path)
		} else if task.err == nil && !in.IsCompressed {
			f.track(task)
			kept[in] = true
		}
	}
	for _, in := range held { // so that it is looked at when it changes
		if !kept[in] && !in.IsDetached {
			f.passed[in.Path], f.rescan = in.Stamp, true
		}
	}
	return nil
}

func (f *follower) lookAgain(paths ...string) {
	for _, path := range paths {
		delete(f.passed, path)
	}
	f.rescan = true
	time.Sleep(time.Millisecond)
}

func (f *follower) track(task *task) {
	in := task.input
	t := &tracker{Growth: in.Follow(task.firstUncounted()), task: task, isStray: in.IsDetached, active: time.Now()}
	for other := range f.trackers { // its source was counted afresh, under another id
		if other.Stamp.SameInode(in.Stamp) {
			f.drop(other)
		}
	}
	f.trackers[t], f.byPath[in.Path] = true, t
	if delete(f.passed, in.Path); t.HasChanged() {
		f.dirty[t] = true
	}
}
