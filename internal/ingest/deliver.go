package ingest

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"tally/internal/chunk"
	"tally/internal/gather"
	"tally/internal/source"
)

// patience is how long a follower holds back whole lines, such as those after an open quote.
const patience = 5 * time.Second

func (s *Session) ending(t *Task, l *lane) chunk.Ending {
	since, isHeld := s.heldSince[l.source.ID]
	switch {
	case t.isLast || isRotated(t.Input, l.source.Names[0]):
		return chunk.CountRest
	case t.Input.IsPiped() && s.Stopping.Err() != nil: // no later run can read them
		return chunk.CountLines
	case !s.Follow && !t.Input.IsPiped(): // a recount of a log that another run follows
		return chunk.CountLines
	case l.target.plan.Format == "chat" || l.target.plan.Multiline != "" || isHeld && time.Since(since) > patience: // a message may have no further line
		return chunk.CountLines
	}
	return chunk.HoldRest
}

// start readies a task's lanes, and reports whether any has something to send.
func (s *Session) start(t *Task) (missing bool) {
	for _, l := range t.lanes {
		if l.feed.Gaps, l.feed.Reached = nil, 0; l.isForgotten {
			l.feed.HoldsLines = false
			continue
		}
		if l.feed.Ending = s.ending(t, l); s.isLive {
			l.feed.Chunk.Arrival = time.Now().Unix()
		}
		l.feed.Gaps = l.source.Missing(t.length)
		missing = missing || len(l.feed.Gaps) > 0
		l.target.report.meet(&l.source)
	}
	return missing
}

// Count delivers a survey's tasks, and closes the sources that were opened for them.
func (s *Session) Count(ctx context.Context, tasks []*Task) error {
	const short = 32 << 20
	for _, t := range tasks {
		t.mustFinish = t.mustFinish || s.isLive && t.length-t.FirstUncounted() < short
	}
	if err := s.Deliver(ctx, tasks); err != nil {
		return err
	}
	return s.CloseSources(ctx, tasks)
}

// CountFindings counts the tasks of a survey that will have no other, and refuses the inputs that cannot be counted.
func (s *Session) CountFindings(ctx context.Context, findings *Findings) error {
	for _, passed := range findings.Passed {
		if passed.Err != nil {
			s.Refuse(passed.Name, passed.Err)
		}
	}
	if err := s.Count(ctx, findings.Tasks); err != nil {
		return err
	}
	for _, task := range findings.Tasks {
		if task.Err != nil {
			s.Refuse(task.Input.Name, task.Err)
		}
	}
	return nil
}

// Deliver sends what the ledger lacks of the tasks until it lacks nothing. A
// task that fails does not stop the others. It lets go of what was offered to them.
func (s *Session) Deliver(ctx context.Context, all []*Task) error {
	defer func() {
		for _, t := range all {
			t.content = nil
		}
	}()
	var tasks []*Task
	for _, t := range all {
		if s.start(t) {
			tasks = append(tasks, t)
			s.Progress.Total.Add(t.rawBytesMissing())
		}
	}
	if len(tasks) == 0 {
		return nil
	}
	return reconcile(func() (isDone, hasProgressed bool, err error) {
		if err := s.sender.send(ctx, s.Stopping, tasks); err != nil {
			return false, false, err
		}
		if hasProgressed, err = s.refresh(ctx, tasks); err != nil {
			return false, false, err
		}
		tasks = slices.DeleteFunc(tasks, func(t *Task) bool { return !s.isUnconfirmed(t) })
		return len(tasks) == 0, hasProgressed, nil
	})
}

// MapsHere reports whether lines take the local route, which DeliverOnce needs.
func (s *Session) MapsHere() bool { return s.sender.route == Local }

// DeliverOnce delivers a task's text, to wherever that ends, from content that lets go of what has been read.
// What the mappers made of it is kept instead, and sent again if need be.
func (s *Session) DeliverOnce(ctx context.Context, t *Task, content source.Content) error {
	s.sender.isFleeting = true
	defer func() { s.sender.isFleeting = false }()
	t.Offer(content, chunk.Endless, false)
	return s.Deliver(ctx, []*Task{t})
}

var errNotCounted = errors.New("what is sent is not being counted: look at the mappers' logs, and check that they are this version of Tally")

// reconcile is the retry of every delivery. An attempt sends what the ledger lacks and
// reads the ledger again. Anything may be lost on the way, so only a row of attempts that gain nothing is a failure.
func reconcile(attempt func() (isDone, hasProgressed bool, err error)) error {
	const mostFruitless = 8
	for fruitless := 0; fruitless < mostFruitless; {
		isDone, hasProgressed, err := attempt()
		if isDone || err != nil {
			return err
		}
		fruitless++
		if hasProgressed {
			fruitless = 0
		}
	}
	return errNotCounted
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

// isUnconfirmed reports whether something that was sent is not counted, and readies the task to send it again.
func (s *Session) isUnconfirmed(t *Task) (again bool) {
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
	return again && (t.Err == nil || errors.Is(t.Err, errForgotten)) && !t.isCutShort
}

// refresh reads the tasks' sources again. It reports whether any gained, or the log is a new one.
func (s *Session) refresh(ctx context.Context, tasks []*Task) (progressed bool, err error) {
	for _, target := range s.targets {
		read := target.sourcesRead(nil)
		read.IsBrief = !s.Follow // descriptions matter only where they will be written again
		for _, l := range lanesOf(tasks, target) {
			read.Sources = append(read.Sources, l.source.ID)
			read.IsBrief = read.IsBrief && !l.source.Open
		}
		if len(read.Sources) == 0 {
			continue
		}
		answer, err := gather.Ledger(ctx, s.bus, read)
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
				t.Err = errForgotten
				continue
			}
			if read.IsBrief {
				now.Description = l.source.Description
			}
			progressed = progressed || now.CountedBytes() > l.source.CountedBytes()
			target.report.add(&l.source, now)
			target.recalled.note(now)
			l.source = *now
		}
	}
	return progressed, nil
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
