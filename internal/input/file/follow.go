package file

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"tally/internal/identity"
	"tally/internal/ingest"
	"tally/internal/ledger"
	"tally/internal/source"
)

const (
	// pollInterval finds what the system gives no event for.
	pollInterval = 2 * time.Second
	// quietTime is how long a file that is not open must be left alone to be worth another look.
	quietTime = 50 * time.Millisecond
	// strayTime is how long a file that no argument names is kept open, for a writer that has not noticed.
	strayTime = time.Minute
	// restPolls is how many polls with no new line pass before a follower frees its memory. It does so again after as many more.
	restPolls = 3
)

// A follower counts what is appended to files. An open file that only grew goes
// straight to delivery. Anything else, such as a new name, a truncation or a file
// still too short to settle its dialect, makes it survey that log as a replay would.
// Events only say when to look: what counts depends on what the files hold.
type follower struct {
	*ingest.Session
	watcher *fsnotify.Watcher // nil where the system gives no events
	watched map[string]bool
	// quiet and recheck each call for a scan: after a write to a file that is not open, and when a log is due.
	quiet, recheck *time.Timer

	logs  map[string]*log // by the path of the live file
	stale map[*log]bool   // those to survey
	// unreadable holds the arguments and directories that the last scan failed on.
	unreadable []*source.Failure

	trackers map[*tracker]bool
	byPath   map[string]*tracker
	byInode  map[ledger.Stamp]*tracker
	bySource map[ledger.ID]*tracker
	dirty    map[*tracker]bool // those to read
	mostOpen int

	lost    map[ledger.ID]lostFile
	endings map[string][]byte // the last that a survey asked for, by name

	mustScan      bool
	buffer        []byte
	idlePolls     int
	ledgerVersion uint64 // at the last poll
}

// Follow counts the files that the session's arguments name, now and later, until the session stops.
func Follow(ctx context.Context, s *ingest.Session) error {
	f := &follower{
		Session: s, watched: map[string]bool{}, quiet: time.NewTimer(pollInterval), recheck: time.NewTimer(pollInterval),
		logs: map[string]*log{}, stale: map[*log]bool{}, mustScan: true, mostOpen: mostOpenFiles(),
		trackers: map[*tracker]bool{}, byPath: map[string]*tracker{}, bySource: map[ledger.ID]*tracker{},
		byInode: map[ledger.Stamp]*tracker{}, dirty: map[*tracker]bool{},
		lost: map[ledger.ID]lostFile{}, endings: map[string][]byte{},
	}
	defer func() {
		for t := range f.trackers {
			f.drop(t)
		}
	}()
	var events <-chan fsnotify.Event
	var failures <-chan error
	if watcher, err := fsnotify.NewBufferedWatcher(1024); err != nil {
		s.Log().Warn().Err(err).Msgf("no file events, so files are looked at every %s", pollInterval)
	} else {
		defer func() { _ = watcher.Close() }()
		f.watcher, events, failures = watcher, watcher.Events, watcher.Errors
	}
	if err := f.catchUp(ctx); err != nil || !f.IsLive() {
		return err
	}
	for poll := time.Tick(pollInterval); s.Stopping.Err() == nil; {
		if !f.IsLive() { // a recount has left this host's files to be counted anew
			if err := f.catchUp(ctx); err != nil {
				return err
			}
		}
		var work chan struct{} // ready if there is some, so that a busy file starves nothing else
		if f.mustScan || len(f.dirty) > 0 {
			work = make(chan struct{})
			close(work)
		}
		select {
		case <-work:
		case event := <-events:
			f.notice(event)
		case err := <-failures:
			s.Log().Debug().Err(err).Msg("file events were lost")
			f.mustScan = true
		case <-f.quiet.C:
			f.mustScan = true
		case <-f.recheck.C:
			f.mustScan = true
		case <-poll:
			if err := f.tick(ctx); err != nil {
				return err
			}
		case <-s.Stopping.Done():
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
	return f.finish(ctx)
}

// catchUp counts what exists, as a replay would, and goes live unless every input is refused.
func (f *follower) catchUp(ctx context.Context) error {
	for isFirst := true; (isFirst || len(f.stale) > 0) && f.Stopping.Err() == nil; isFirst = false {
		if err := f.step(ctx); err != nil {
			return err
		}
	}
	if f.IsRefusingAll() {
		return nil
	}
	for _, failure := range f.unreadable {
		if isAbsence(failure) {
			f.Log().Warn().Msg(failure.Name + ": nothing is there yet, so waiting for it")
		}
	}
	f.freeMemory()
	return f.adoptJobChanges(ctx, f.GoLive(ctx))
}

// finish counts what was written just before the signal, which may have had no event yet.
func (f *follower) finish(ctx context.Context) error {
	// Look for a recount, whose generation may lack the last lines. The wait is short, so that a missing broker cannot delay the exit.
	brief, cancel := context.WithTimeout(ctx, pollInterval)
	defer cancel()
	_ = f.adoptJobChanges(brief, f.Poll(brief))
	for range mostSurveys {
		f.mustScan = true
		if err := f.step(ctx); err != nil {
			return err
		}
		due, isWaiting := f.nextDue()
		if isWaiting && time.Until(due) <= identity.RestTime {
			time.Sleep(time.Until(due))
		} else if len(f.stale) == 0 {
			break
		}
	}
	for _, l := range f.logs {
		for _, passed := range l.passed {
			if passed.Waits != "" {
				f.Log().Warn().Msg(passed.Name + ": " + passed.Waits)
			}
		}
	}
	return nil
}

func (f *follower) freeMemory() {
	f.FreeMemory()
	debug.FreeOSMemory()
}

func (f *follower) notice(event fsnotify.Event) {
	t := f.byPath[event.Name]
	switch isWrite := event.Op&^(fsnotify.Write|fsnotify.Chmod) == 0; {
	case !isWrite:
		f.mustScan = true
	case t != nil:
		f.dirty[t] = true
	case f.logs[familyOf(event.Name)] != nil:
		f.quiet.Reset(quietTime)
	}
	if event.Has(fsnotify.Remove) || event.Has(fsnotify.Rename) {
		delete(f.watched, event.Name)
	}
	if t != nil && event.Has(fsnotify.Remove) && !t.IsAtPath() {
		t.isDeleted = true
	}
}

func (f *follower) tick(ctx context.Context) error {
	f.mustScan, f.buffer = true, nil
	f.idlePolls++
	if f.idlePolls%restPolls == 0 {
		f.freeMemory()
	}
	f.forgetEndings()
	for t := range f.trackers {
		if t.task.HoldsLines() {
			f.dirty[t] = true
		} else if t.isStray && time.Since(t.active) > strayTime && !t.HasChanged() {
			f.drop(t)
		}
	}
	err := f.Poll(ctx)
	f.retryRefused()
	return f.adoptJobChanges(ctx, err)
}

// retryRefused has the logs with a refused file surveyed if the ledger has changed, since another run may have settled the doubt.
func (f *follower) retryRefused() {
	if f.ledgerVersion == f.LedgerVersion() {
		return
	}
	f.ledgerVersion = f.LedgerVersion()
	for _, l := range f.logs {
		if slices.ContainsFunc(l.passed, func(p ingest.Passed) bool { return p.Err != nil }) {
			f.stale[l] = true
		}
	}
}

// step counts what the open files have gained, and only then surveys the logs
// that did more than grow, so that a rotated file is finished before its successor is judged.
func (f *follower) step(ctx context.Context) error {
	if f.mustScan || len(f.stale) > 0 {
		defer f.report()
	}
	if f.mustScan {
		f.scan()
	}
	if len(f.dirty) > 0 {
		f.idlePolls = 0
	}
	if err := f.drain(ctx); err != nil {
		return f.adoptJobChanges(ctx, err)
	}
	if f.mustScan && len(f.stale) > 0 { // a file turned out to have been rotated
		f.scan()
	}
	err := f.survey(ctx)
	if errors.Is(err, source.ErrChanged) { // rotation is under way
		f.mustScan = true
		time.Sleep(2 * time.Millisecond)
		return nil
	}
	return f.adoptJobChanges(ctx, err)
}

// adoptJobChanges returns an error, unless it says only that the jobs have changed. Then all files are surveyed again.
func (f *follower) adoptJobChanges(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if err := f.AdoptJobChanges(ctx, err); err != nil {
		return err
	}
	for t := range f.trackers {
		f.dirty[t] = true
	}
	for _, l := range f.logs {
		f.stale[l] = true
	}
	f.mustScan = true
	return nil
}
