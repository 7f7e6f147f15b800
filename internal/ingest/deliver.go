package ingest

import (
	"context"
	"errors"
	"slices"
	"time"

	"tally/internal/chunk"
	"tally/internal/source"
)

// longestHold is how long a follower holds back whole lines, such as those after an open quote.
const longestHold = 5 * time.Second

// ending decides whether a lane counts or holds back the last bytes of a task, which may be an unfinished record.
func (s *Session) ending(t *Task, l *lane) chunk.Ending {
	since, isHeld := s.heldSince[l.source.ID]
	switch {
	case t.isLast || isRotated(t.Input, l.source.Names[0]):
		return chunk.CountRest
	case t.Input.IsPiped() && s.Stopping.Err() != nil: // no later run can read them
		return chunk.CountLines
	case !s.Follow && !t.Input.IsPiped(): // a recount of a log that another run follows
		return chunk.CountLines
	case l.target.plan.Format == "chat" || l.target.plan.Multiline != "" || isHeld && time.Since(since) > longestHold: // a message may have no further line
		return chunk.CountLines
	}
	return chunk.HoldRest
}

// start readies a task's lanes, and reports whether any has something to send.
func (s *Session) start(t *Task) (missing bool) {
	for _, l := range t.lanes {
		l.feed.Gaps = nil
		l.feed.Reached = 0
		if l.isForgotten {
			l.feed.HoldsLines = false
			continue
		}
		l.feed.Ending = s.ending(t, l)
		if s.isLive {
			l.feed.Chunk.Arrival = time.Now().Unix()
		}
		if l.source.End() > 0 && (s.isLive || t.Input.IsPiped()) {
			l.dateUpTo(time.Now())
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

// CountFindings counts the tasks of a run's only survey, and refuses the inputs that cannot be counted.
func (s *Session) CountFindings(ctx context.Context, findings *Findings) error {
	if err := s.countOnce(ctx, findings); err != nil {
		return err
	}
	return s.settleDoubts(ctx, findings.Tasks)
}

func (s *Session) countOnce(ctx context.Context, findings *Findings) error {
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
// task that fails does not stop the others. Afterwards the tasks no longer hold the content from Task.Offer.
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
	for batch := range slices.Chunk(tasks, mostTasks) {
		if err := s.deliverBatch(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// mostTasks bounds what is sent before the ledger is read, and so the size of its answer.
const mostTasks = 1 << 14

func (s *Session) deliverBatch(ctx context.Context, tasks []*Task) error {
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

// DeliverOnce delivers a task's text to its end, from content that can be read only once.
// The mappers' commits are kept in place of the text until they are durable, and sent again if need be.
func (s *Session) DeliverOnce(ctx context.Context, t *Task, content source.Content) error {
	s.sender.isReadOnce = true
	defer func() { s.sender.isReadOnce = false }()
	t.Offer(content, chunk.Endless, false)
	return s.Deliver(ctx, []*Task{t})
}

var errNotCounted = errors.New("what is sent is not being counted: look at the mappers' logs, and check that they are this version of Tally")

// reconcile is the retry loop of every delivery. An attempt sends what the ledger lacks, and then reads the ledger again.
// Any message may be lost on the way, so it gives up only after several attempts in a row have made no progress.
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
