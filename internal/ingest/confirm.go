package ingest

import (
	"context"
	"errors"
	"time"

	"tally/internal/chunk"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/ledger"
)

// refresh reads the tasks' sources again. It reports whether more of any has been counted, or the log has been replaced.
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
		progressed = progressed || answer.At.Stream != s.log
		s.log = answer.At.Stream
		stored := byID(answer.Sources)
		for t, l := range lanesOf(tasks, target) {
			now := stored[l.source.ID]
			if now == nil {
				l.isForgotten = true
				t.Err = errForgotten
				continue
			}
			if read.IsBrief {
				now.Description = l.source.Description
			}
			progressed = progressed || now.CountedBytes() > l.source.CountedBytes()
			target.report.add(&l.source, now)
			target.seen.note(now)
			l.source = *now
		}
	}
	return progressed, nil
}

// isUnconfirmed reports whether the ledger lacks something that was sent. It sets the lanes' gaps to what must be sent
// again, and notes since when a lane has held lines back.
func (s *Session) isUnconfirmed(t *Task) (again bool) {
	for _, l := range t.lanes {
		l.feed.Gaps = nil
		if !l.isForgotten && len(l.source.Missing(l.feed.Reached)) > 0 {
			l.feed.Gaps = l.source.Missing(t.length)
			again = true
		}
		if _, isHeld := s.heldSince[l.source.ID]; !l.feed.HoldsLines {
			delete(s.heldSince, l.source.ID)
		} else if !isHeld {
			s.heldSince[l.source.ID] = time.Now()
		}
	}
	return again && (t.Err == nil || errors.Is(t.Err, errForgotten)) && !t.isCutShort
}

// CloseSources ends the replay of the sources that were opened without a length, and takes out those that proved damaged.
func (s *Session) CloseSources(ctx context.Context, tasks []*Task) error {
	for _, target := range s.targets {
		var update codec.Update
		for task, l := range lanesOf(tasks, target) {
			switch {
			case task.isDamaged() && l.source.Length == 0:
				update.Forget = append(update.Forget, l.source.ID)
				target.report.add(&l.source, &ledger.Source{Description: l.source.Description})
			case l.source.Open && s.hasEnded(task):
				l.close(task)
				update.Describe = append(update.Describe, l.source.Description)
			}
		}
		if len(update.Forget)+len(update.Describe) == 0 {
			continue
		}
		if err := target.commit(ctx, s.bus, update); err != nil {
			return err
		}
	}
	return nil
}

// hasEnded reports whether no more of a task is to be read. A follower that meets rotation finds the rest under another name, or there is none.
func (s *Session) hasEnded(t *Task) bool {
	return !t.isCutShort && (t.Err == nil || s.Follow && IsOutdated(t.Err))
}

// close gives the lane's source the length that reading has found.
func (l *lane) close(t *Task) {
	d := &l.source.Description
	d.Open = false
	if t.Err == nil && l.feed.Ending == chunk.CountRest {
		d.Length = t.length
		d.HasTrustedStamp = t.Input.HasTrustedStamp && d.Stamp == t.Input.Stamp
	}
}

// isDamaged reports whether a text that counts whole or not at all could not be read to its end.
func (t *Task) isDamaged() bool {
	return t.Err != nil && !IsOutdated(t.Err) && t.Input.IsAllOrNothing()
}
