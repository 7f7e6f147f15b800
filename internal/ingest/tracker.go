package ingest

import (
	"context"
	"maps"
	"slices"
	"time"

	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/source"
)

// roundBytes is the most that one round reads. It exceeds the longest record, so a round always gets on.
const roundBytes = job.MaxRecord + 8<<20

// A tracker is an open file and its sources.
type tracker struct {
	*source.Growth
	task *task
	// isInDoubt says that only a survey can tell what the file is now.
	isInDoubt bool
	isStray   bool // no argument names it any more
	active    time.Time
}

// drain counts what the dirty files have gained, and returns those that did more than grow.
func (f *follower) drain(ctx context.Context) (doubtful []*tracker, err error) {
	var grown []*tracker
	var tasks []*task
	read := 0
	for t := range f.dirty {
		if read >= roundBytes {
			break
		}
		if delete(f.dirty, t); t.isInDoubt || !t.IsPlain() || t.task.isProvisional() {
			doubtful = append(doubtful, t)
			continue
		}
		text, more, err := t.Read(f.buffer[min(read, cap(f.buffer)):cap(f.buffer)], t.task.firstUncounted(), roundBytes)
		if err != nil {
			t.isInDoubt, doubtful = true, append(doubtful, t)
			continue
		}
		if read += len(text.Data); more {
			f.dirty[t] = true
		}
		t.task.length, t.task.mustFinish, t.active = text.Offset+int64(len(text.Data)), true, time.Now()
		t.task.open = func() (source.Content, error) { return text, nil }
		grown, tasks = append(grown, t), append(tasks, t.task)
	}
	if err := f.deliver(ctx, tasks); err != nil {
		return nil, err
	}
	if read > cap(f.buffer) {
		f.buffer = make([]byte, read+read/4)
	}
	for _, t := range grown {
		if t.task.open = nil; t.task.err != nil { // the text goes with it
			t.isInDoubt, doubtful = true, append(doubtful, t)
		}
	}
	return doubtful, nil
}

// review surveys files that are open, wherever they are now.
func (f *follower) review(ctx context.Context, doubtful []*tracker) error {
	err := f.takeIn(ctx, func(*survey) (inputs []*source.Input) {
		for _, t := range doubtful {
			if in, err := t.Look(); err == nil {
				inputs = append(inputs, in)
			}
		}
		return inputs
	})
	if err != nil {
		return err
	}
	for _, t := range doubtful {
		f.drop(t) // unless a new tracker has taken its place
		f.rescan = f.rescan || f.byPath[t.Path] == nil
	}
	return nil
}

// adopt surveys the files at some paths.
func (f *follower) adopt(ctx context.Context, paths []string) error {
	return f.takeIn(ctx, func(v *survey) []*source.Input { return v.probeAll(paths) })
}

// takeIn surveys inputs, counts them, and tracks those that may grow.
func (f *follower) takeIn(ctx context.Context, look func(*survey) []*source.Input) error {
	v, before := f.newSurvey(), map[ledger.ID]*tracker{}
	v.followed = map[ledger.ID]*source.Growth{}
	for t := range f.trackers {
		for _, l := range t.task.lanes {
			before[l.source.ID], v.followed[l.source.ID] = t, t.Growth
		}
	}
	var inputs []*source.Input
	defer func() {
		for _, in := range slices.AppendSeq(inputs, maps.Values(v.probes)) {
			in.Close() // a tracker has its own hold on the file
		}
	}()
	tasks, err := v.run(ctx, func() []*source.Input { inputs = look(v); return inputs })
	if err != nil {
		return err
	}
	for _, task := range tasks {
		task.mustFinish = f.isLive && task.length-task.firstUncounted() < roundBytes
	}
	if err := f.count(ctx, tasks); err != nil {
		return err
	}
	for _, task := range tasks {
		for _, l := range task.lanes {
			if old := before[l.former]; old != nil {
				f.drop(old)
				f.rescan = f.rescan || old.Path != task.input.Path // for what that path holds now
			}
		}
		if f.isRoutine(task.err) {
			f.lookAgain(task.input.Path)
		} else if task.err == nil && !task.input.IsCompressed {
			f.track(task)
		}
	}
	return nil
}

func (f *follower) track(task *task) {
	in := task.input
	t := &tracker{Growth: in.Follow(task.firstUncounted()), task: task, active: time.Now()}
	if f.trackers[t] = true; !in.IsDetached {
		f.byPath[in.Path] = t
		delete(f.passed, in.Path)
	}
	if t.HasChanged() {
		f.dirty[t] = true
	}
}

// drop closes a tracker. If its file is still named, the next scan finds it.
func (f *follower) drop(t *tracker) {
	if !f.trackers[t] {
		return
	}
	t.Close()
	delete(f.trackers, t)
	delete(f.dirty, t)
	if f.byPath[t.Path] == t {
		delete(f.byPath, t.Path)
	}
}
