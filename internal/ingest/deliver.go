package ingest

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"tally/internal/chunk"
	"tally/internal/gather"
	"tally/internal/identity"
	"tally/internal/ledger"
	"tally/internal/source"
)

// A task is one text to count, for one or more jobs.
type task struct {
	input  *source.Input
	open   func() (source.Content, error)
	length int64 // chunk.Endless until it has been read
	// isLast says that the text will not go on.
	isLast bool
	// mustFinish is text that was read already or is short, and so is counted even when the run is stopping.
	mustFinish bool
	lanes      []*lane

	err        error
	isCutShort bool // by a follower's stopping
}

// A lane is one job's source in a task.
type lane struct {
	target *target
	input  *source.Input
	source ledger.Source // as last read from the ledger
	// former is the source that the input was found to hold, which differs if it is counted afresh.
	former  ledger.ID
	reading source.Reading
	feed    chunk.Feed

	isForgotten bool
}

var errForgotten = errors.New("its source was forgotten or replaced while it was being counted")

func (s *session) newTask(in *source.Input) *task {
	t := &task{input: in, length: in.Length(), isLast: !s.Follow}
	if t.length < 0 {
		t.length = chunk.Endless
	}
	t.open = func() (source.Content, error) { return in.Content(func(n int64) { s.Progress.Done.Add(n) }) }
	return t
}

// patience is how long a follower holds back whole lines, such as those after an open quote.
const patience = 5 * time.Second

func (s *session) ending(t *task, l *lane) chunk.Ending {
	since, isHeld := s.heldSince[l.source.ID]
	switch {
	case t.isLast || identity.IsRotated(t.input, l.source.Names[0]):
		return chunk.CountRest
	case t.input.IsPiped() && s.stopping.Err() != nil: // no later run can read them
		return chunk.CountLines
	case l.target.plan.Format == "chat" || isHeld && time.Since(since) > patience: // a message may have no further line
		return chunk.CountLines
	}
	return chunk.HoldRest
}

// start readies a task's lanes, and reports whether any has something to send.
func (s *session) start(t *task) (missing bool) {
	for _, l := range t.lanes {
		if l.feed.Gaps, l.feed.Reached = nil, 0; l.isForgotten {
			l.feed.HoldsLines = false
			continue
		}
		if l.feed.Ending = s.ending(t, l); s.isLive {
			l.feed.Chunk.Arrival = time.Now().Unix()
		}
		isUnchanged := identity.IsUnchanged(t.input, &l.source) && l.source.IsComplete()
		if !isUnchanged || t.length != chunk.Endless {
			l.feed.Gaps = l.source.Missing(t.length)
		}
		missing = missing || len(l.feed.Gaps) > 0
		l.target.report.meet(&l.source)
	}
	return missing
}

// deliver sends what the ledger lacks of the tasks until it lacks nothing. A
// task that fails does not stop the others.
func (s *session) deliver(ctx context.Context, all []*task) error {
	const mostFruitless = 8
	var tasks []*task
	for _, t := range all {
		if s.start(t) {
			tasks = append(tasks, t)
			s.Progress.Total.Add(t.rawBytesMissing())
		}
	}
	for fruitless := 0; len(tasks) > 0; {
		if err := s.sender.send(ctx, s.stopping, tasks); err != nil {
			return err
		}
		progressed, err := s.refresh(ctx, tasks)
		if err != nil {
			return err
		}
		if fruitless++; progressed {
			fruitless = 0
		} else if fruitless == mostFruitless {
			return errors.New("what is sent is not being counted: look at the mappers' logs, and check that they are this version of Tally")
		}
		tasks = slices.DeleteFunc(tasks, func(t *task) bool { return !s.isUnconfirmed(t) })
	}
	return nil
}

func (t *task) rawBytesMissing() (size int64) {
	if t.input.IsPiped() {
		return 0
	} else if !t.input.IsPlain() {
		return t.input.Stamp.Size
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

// isUnconfirmed reports whether something that was sent is not counted, and readies the task to send it again.
func (s *session) isUnconfirmed(t *task) (again bool) {
	for _, l := range t.lanes {
		if l.feed.Gaps = nil; !l.isForgotten && len(l.source.Missing(l.feed.Reached)) > 0 {
			l.feed.Gaps, again = l.source.Missing(t.length), true
		}
		if _, isHeld := s.heldSince[l.source.ID]; !l.feed.HoldsLines {
			delete(s.heldSince, l.source.ID)
		} else if !isHeld {
			s.heldSince[l.source.ID] = time.Now()
		}
	}
	return again && (t.err == nil || errors.Is(t.err, errForgotten)) && !t.isCutShort
}

// refresh reads the tasks' sources again. It reports whether any gained, or the log is a new one.
func (s *session) refresh(ctx context.Context, tasks []*task) (progressed bool, err error) {
	for _, target := range s.targets {
		var ids []ledger.ID
		for _, l := range lanesOf(tasks, target) {
			ids = append(ids, l.source.ID)
		}
		if len(ids) == 0 {
			continue
		}
		answer, err := gather.Ledger(ctx, s.bus, target.sourcesRead(ids))
		if err == nil {
			err = target.update(answer)
		}
		if err != nil {
			return false, err
		}
		progressed, s.log = progressed || answer.At.Stream != s.log, answer.At.Stream
		stored := byID(answer.Sources)
		for t, l := range lanesOf(tasks, target) {
			now := stored[l.source.ID]
			if l.isForgotten = now == nil; l.isForgotten {
				t.err = errForgotten
				continue
			}
			progressed = progressed || now.CountedBytes() > l.source.CountedBytes()
			target.report.add(&l.source, now)
			target.recalled.note(now)
			l.source = *now
		}
	}
	return progressed, nil
}

func lanesOf(tasks []*task, target *target) iter.Seq2[*task, *lane] {
	return func(yield func(*task, *lane) bool) {
		for _, t := range tasks {
			for _, l := range t.lanes {
				if l.target == target && !l.isForgotten && !yield(t, l) {
					return
				}
			}
		}
	}
}

// isProvisional reports whether more text could change how some job reads the task.
func (t *task) isProvisional() bool {
	return slices.ContainsFunc(t.lanes, func(l *lane) bool { return !l.isForgotten && l.reading.IsProvisional() })
}

// firstUncounted returns the offset up to which every job has counted the task for good.
func (t *task) firstUncounted() int64 {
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
