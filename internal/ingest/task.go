package ingest

import (
	"errors"
	"iter"
	"slices"
	"time"

	"tally/internal/chunk"
	"tally/internal/ledger"
	"tally/internal/source"
)

// A Task is one text to count, for one or more jobs. A survey makes it for all of an
// input. Offer gives it more of the same text, for as long as IsProvisional is false.
type Task struct {
	Input *source.Input
	// Err is why its last delivery failed.
	Err error

	content  source.Content // what was offered, or nil for the input's own
	length   int64          // chunk.Endless until it has been read
	lanes    []*lane
	replaced []ledger.ID // sources that the input held, and that are counted afresh
	progress *Progress
	// isLast says that the text will not go on.
	isLast bool
	// mustFinish says that the text is counted even when the run is stopping, since it is short or has been read already.
	mustFinish bool
	isCutShort bool // by a follower's stopping
}

// A lane is one job's part of a task. The text is read once, but each job has its own source and cuts it its own way.
type lane struct {
	target *target
	source ledger.Source // as last read from the ledger
	feed   chunk.Feed

	// isProvisional says that more text could change how the source is read.
	isProvisional, isForgotten bool
}

// reading returns how the lane's source is read.
func (l *lane) reading() source.Reading {
	reading, _ := source.ParseReading(l.source.Reading) // a survey has read or written it
	return reading
}

// dateUpTo makes the lane put stamps without a year in the twelve months up to now, for all that it reads from here on.
func (l *lane) dateUpTo(now time.Time) {
	layout := l.feed.Cutter.Layout()
	if moved, isOther := layout.MoveOn(now, layout.Plan.Calendar.Zone); isOther {
		l.feed.Chunk.Dialect = moved.JSON()
	}
}

var errForgotten = errors.New("its source was forgotten or replaced while it was being counted")

// IsOutdated reports whether a failure means only that a file or its source is no longer what a survey found.
func IsOutdated(err error) bool {
	return errors.Is(err, source.ErrChanged) || errors.Is(err, errForgotten)
}

func (s *Session) newTask(in *source.Input) *Task {
	return &Task{Input: in, length: lengthOrEndless(in), isLast: !s.Follow, progress: s.Progress}
}

func lengthOrEndless(in *source.Input) int64 {
	if in.Length() < 0 {
		return chunk.Endless
	}
	return in.Length()
}

// Offer has the next delivery read the text up to a length from content, which starts no later than FirstUncounted.
func (t *Task) Offer(content source.Content, length int64, isLast bool) {
	t.content = content
	t.length = length
	t.isLast = isLast
	t.mustFinish = true
}

func (t *Task) open() (source.Content, error) {
	if t.content != nil {
		return t.content, nil
	}
	return t.Input.Content(func(n int64) { t.progress.Done.Add(n) })
}

// Sources returns the sources that the text is or was until this task, in any job.
func (t *Task) Sources() []ledger.ID {
	ids := slices.Clone(t.replaced)
	for _, l := range t.lanes {
		ids = append(ids, l.source.ID)
	}
	return ids
}

// laneOf returns the task's lane in a job, or nil.
func (t *Task) laneOf(job *target) *lane {
	if i := slices.IndexFunc(t.lanes, func(l *lane) bool { return l.target == job }); i >= 0 {
		return t.lanes[i]
	}
	return nil
}

// CopyProgress copies from another task how much of their common sources has been counted.
func (t *Task) CopyProgress(other *Task) {
	for _, l := range t.lanes {
		if i := slices.IndexFunc(other.lanes, func(o *lane) bool { return o.source.ID == l.source.ID }); i >= 0 {
			l.source = other.lanes[i].source
		}
	}
}

// MayGrow reports whether bytes appended to the input would continue its sources.
// That is not so for a compressed file, or for a copy that is shorter than what was counted.
func (t *Task) MayGrow() bool {
	return !t.Input.IsCompressed && !slices.ContainsFunc(t.lanes, func(l *lane) bool { return l.source.Copy.End > 0 })
}

// HoldsLines reports whether whole lines were held back. A later delivery counts them, even if no more text comes.
func (t *Task) HoldsLines() bool {
	return slices.ContainsFunc(t.lanes, func(l *lane) bool { return l.feed.HoldsLines })
}

// IsProvisional reports whether the task must be surveyed again before it is given more text. That is so if
// a job has changed, or if more text could change how some job reads it.
func (t *Task) IsProvisional() bool {
	return t.IsStale() || t.hasNewDoubts() || slices.ContainsFunc(t.lanes, func(l *lane) bool { return !l.isForgotten && l.isProvisional })
}

// IsStale reports whether one of the task's jobs has been recounted or dropped since its survey.
func (t *Task) IsStale() bool { return slices.ContainsFunc(t.lanes, (*lane).isStale) }

func (l *lane) isStale() bool {
	return !l.isForgotten && (l.target.isDropped || l.feed.Chunk.Job != l.target.ID)
}

// FirstUncounted returns the offset up to which every job has counted the task for good.
func (t *Task) FirstUncounted() int64 {
	first := t.length
	for _, l := range t.lanes {
		switch counted := l.source.Counted; {
		case l.isForgotten:
		case len(counted) == 0 || counted[0].Start > 0:
			return 0
		default:
			first = min(first, counted[0].End)
		}
	}
	return first
}

func (t *Task) rawBytesMissing() (size int64) {
	if t.Input.IsPiped() {
		return 0
	} else if !t.Input.IsPlain() {
		return t.Input.Stamp.Size
	}
	for _, l := range t.lanes {
		var missing int64
		for _, gap := range l.feed.Gaps {
			missing += gap.End - gap.Start
		}
		size = max(size, missing)
	}
	return size
}

func lanesOf(tasks []*Task, target *target) iter.Seq2[*Task, *lane] {
	return func(yield func(*Task, *lane) bool) {
		for _, t := range tasks {
			for _, l := range t.lanes {
				if l.target == target && !l.isForgotten && !yield(t, l) {
					return
				}
			}
		}
	}
}
