package file

import (
	"context"
	"errors"
	"time"

	"tally/internal/ingest"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/logname"
	"tally/internal/source"
)

// roundBytes is the most that one round reads. It exceeds the longest record, so a round always gets on.
const roundBytes = job.MaxRecord + 8<<20

// A tracker is an open file and its sources.
type tracker struct {
	*source.GrowingFile
	task      *ingest.Task
	isStray   bool // no argument names it
	isDeleted bool // its name was seen to be removed, and not renamed or written over
	active    time.Time
}

// drain counts what the dirty files have gained. It leaves a named file that may have done more than grow to a survey.
func (f *follower) drain(ctx context.Context) error {
	var grown, strays []*tracker
	var tasks []*ingest.Task
	read := 0
	for t := range f.dirty {
		if read >= roundBytes {
			break
		}
		delete(f.dirty, t)
		needsSurvey := !t.IsPlain() || t.task.IsProvisional()
		if t.isStray && (needsSurvey || !t.IsDetached && !t.IsAtPath()) {
			strays = append(strays, t)
			continue
		}
		if needsSurvey {
			f.requestSurvey(t)
			continue
		}
		text, more, err := t.Read(f.buffer[min(read, cap(f.buffer)):cap(f.buffer)], t.task.FirstUncounted(), roundBytes)
		if err != nil {
			f.giveUp(t)
			continue
		}
		if more && (t.isStray || f.Stopping.Err() != nil) {
			f.dirty[t] = true
		} else if more { // a survey counts a backlog as a replay does, with no pause for the ledger after each round
			f.requestSurvey(t)
		}
		read += len(text.Data)
		t.task.Offer(text, text.Offset+int64(len(text.Data)), false)
		grown, tasks = append(grown, t), append(tasks, t.task)
	}
	if err := f.Deliver(ctx, tasks); err != nil {
		return err
	}
	if read > cap(f.buffer) {
		f.buffer = make([]byte, read+read/4)
	}
	for _, t := range grown {
		f.conclude(t)
	}
	for _, t := range strays {
		if err := f.drainStray(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

// drainStray counts a file that no survey of a name may find any more, to its end if it has left its path.
func (f *follower) drainStray(ctx context.Context, t *tracker) error {
	// A rotated name that was empty when last surveyed may have got a copy, which only a survey can tell.
	if t.Renew() != nil || t.task.FirstUncounted() == 0 && logname.Parse(t.Path).IsMarked() && t.IsDetached {
		f.giveUp(t)
		return nil //nolint:nilerr // a file that cannot be read is left to the next survey
	}
	findings, err := f.Continue(ctx, t.task, t.Input)
	if ingest.IsOutdated(err) || err == nil && len(findings.Tasks) == 0 {
		f.giveUp(t)
		return nil
	} else if err != nil {
		return err
	}
	f.assign(t, findings.Tasks[0])
	if err := f.Count(ctx, findings.Tasks); err != nil {
		return err
	}
	f.conclude(t)
	return nil
}

// conclude takes in how the delivery of a tracker's task went.
func (f *follower) conclude(t *tracker) {
	if t.task.Err != nil {
		f.giveUp(t)
		return
	}
	t.active = time.Now()
	f.reportGrowth(t)
}

// requestSurvey has an open file's log surveyed.
func (f *follower) requestSurvey(t *tracker) {
	f.surveyAgain(t.Path)
	f.mustScan = f.mustScan || !t.IsIntact() || !t.IsAtPath()
}

// giveUp closes a file that is no longer what it was, and has its log surveyed.
func (f *follower) giveUp(t *tracker) {
	f.noteLoss(t)
	f.drop(t)
	f.surveyAgain(t.Path)
	f.mustScan = true
}

func (f *follower) surveyAgain(path string) {
	if l := f.logs[familyOf(path)]; l != nil {
		f.stale[l] = true
	}
}

// count opens the files of a survey's tasks that may grow, and counts all.
func (f *follower) count(ctx context.Context, tasks []*ingest.Task) error {
	opened := map[*ingest.Task]*tracker{}
	for _, task := range tasks {
		opened[task] = f.track(task)
	}
	if err := f.Count(ctx, tasks); err != nil {
		return err
	}
	for _, task := range tasks {
		switch t := opened[task]; {
		case ingest.IsOutdated(task.Err):
			f.surveyAgain(task.Input.Path)
			f.mustScan = true
		case task.Err != nil:
			f.RefuseFile(task.Input.Name, task.Input.Stamp, task.Err)
			f.noteFailure(task)
			f.drop(t)
		case t != nil:
			f.conclude(t)
			if t.HasChanged() {
				f.dirty[t] = true
			}
		default: // the file of which this is an archive may still be open
			for _, id := range task.Sources() {
				if original := f.bySource[id]; original != nil {
					original.task.CopyProgress(task)
				}
			}
		}
	}
	return nil
}

// track opens a task's file in place of those that had its sources or were that file. It returns nil if it
// does not. Past the limit of open files it does not, and each change of such a file takes a survey.
func (f *follower) track(task *ingest.Task) *tracker {
	if !task.MayGrow() {
		return nil
	}
	growing, err := task.Input.Hold()
	// If the file has just moved on, a tracker that has it open for the same source still reads it to its end.
	old := f.byInode[inodeOf(task.Input.Stamp)]
	if errors.Is(err, source.ErrChanged) && old != nil && f.bySource[task.Sources()[0]] == old {
		return nil
	}
	for _, id := range task.Sources() {
		f.drop(f.bySource[id])
	}
	f.drop(old)
	if same := f.byPath[task.Input.Path]; same != nil && same.IsAtPath() { // where there are no inodes
		f.drop(same)
	}
	if err != nil {
		return nil
	}
	if len(f.trackers) >= f.mostOpen {
		growing.Close()
		return nil
	}
	task.Input = growing.Input
	t := &tracker{GrowingFile: growing, isStray: !f.isNamed(growing.Path)}
	f.trackers[t], f.byPath[t.Path] = true, t
	if t.Stamp.Inode != 0 {
		f.byInode[inodeOf(t.Stamp)] = t
	}
	f.assign(t, task)
	return t
}

func (f *follower) isNamed(path string) (is bool) {
	if l := f.logs[familyOf(path)]; l != nil {
		_, is = l.stamps[path]
	}
	return is
}

func (f *follower) assign(t *tracker, task *ingest.Task) {
	t.task = task
	for _, id := range task.Sources() {
		f.bySource[id] = t
		delete(f.lost, id)
	}
}

// HasOnlyGrown implements ingest.OpenFiles.
func (f *follower) HasOnlyGrown(in *source.Input, id ledger.ID) bool {
	t := f.bySource[id]
	return t != nil && t.HasOnlyGrown(in)
}

// drop closes a tracker, which may be nil.
func (f *follower) drop(t *tracker) {
	if !f.trackers[t] {
		return
	}
	t.Close()
	delete(f.trackers, t)
	delete(f.dirty, t)
	delete(f.byInode, inodeOf(t.Stamp))
	for _, id := range t.task.Sources() {
		if f.bySource[id] == t {
			delete(f.bySource, id)
		}
	}
	if f.byPath[t.Path] == t {
		delete(f.byPath, t.Path)
	}
}
