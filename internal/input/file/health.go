package file

import (
	"time"

	"tally/internal/health"
	"tally/internal/ingest"
	"tally/internal/source"
)

// report publishes the state of every input that the arguments name. It is called between deliveries, when what was read is counted.
func (f *follower) report() {
	inputs := map[string]health.Input{}
	for _, failure := range f.unreadable {
		if isAbsence(failure) {
			inputs[failure.Name] = health.Input{Waits: "nothing is there yet"}
		} else {
			inputs[failure.Name] = health.Input{Refusal: failure.Err}
		}
	}
	for _, l := range f.logs {
		for _, file := range l.files {
			inputs[file.Name] = f.stateOf(l, file)
		}
	}
	f.Health.Replace(inputs)
}

func (f *follower) stateOf(l *log, file source.File) health.Input {
	stamp := l.stamps[file.Path]
	in := health.Input{Path: file.Path, Refusal: l.failed[file.Path]}
	in.CountedTo(stamp.Size, time.Unix(0, stamp.Modified))
	if t := f.byPath[file.Path]; t != nil && t.Is(file.Info) {
		in.CountedTo(t.Seen())
	}
	for _, passed := range l.passed {
		if passed.Path == file.Path && passed.Err != nil {
			in.Refusal = passed.Err
		} else if passed.Path == file.Path {
			in.Waits = passed.Waits
		}
	}
	if in.Refusal != nil {
		in.CountedTo(0, time.Time{})
	}
	return in
}

// reportGrowth publishes the state of one file of which more has been read.
func (f *follower) reportGrowth(t *tracker) {
	if l := f.logs[familyOf(t.Path)]; l != nil {
		for _, file := range l.files {
			if file.Path == t.Path {
				f.Health.Note(file.Name, f.stateOf(l, file))
			}
		}
	}
}

// noteFailure keeps why a task failed, until its log is surveyed again.
func (f *follower) noteFailure(task *ingest.Task) {
	l := f.logs[familyOf(task.Input.Path)]
	if l == nil {
		return
	}
	if l.failed == nil {
		l.failed = map[string]error{}
	}
	l.failed[task.Input.Path] = task.Err
}
