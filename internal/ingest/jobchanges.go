package ingest

import (
	"context"
	"errors"
	"slices"

	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/identity"
	"tally/internal/ledger"
	"tally/internal/source"
)

// What another command can do to a job that a run feeds.
var (
	ErrDropped   = errors.New("was dropped or emptied while it was being fed")
	errRecounted = errors.New("was recounted while it was being fed")
)

// AdoptJobChanges recovers from an error which says only that the session's jobs have changed: one was recounted,
// or some of a follower's were dropped. It then returns nil, and the caller must survey its stale tasks again.
// It returns any other error as it is.
func (s *Session) AdoptJobChanges(ctx context.Context, err error) error {
	if !errors.Is(err, ErrDropped) && !errors.Is(err, errRecounted) {
		return err
	}
	for _, t := range slices.Clone(s.targets) {
		switch err := t.load(ctx, s.bus); {
		case errors.Is(err, ErrDropped) && s.Follow && len(s.targets) > 1:
			s.Log().Warn().Msg(err.Error() + ", so this run goes on without it")
			s.leave(t)
		case err != nil && !errors.Is(err, errRecounted):
			return err
		case t.isRecounted:
			s.joinRecount(t)
		}
	}
	return nil
}

func (s *Session) leave(dropped *target) {
	dropped.isDropped = true
	s.targets = slices.DeleteFunc(s.targets, func(t *target) bool { return t == dropped })
	s.report.Jobs = slices.DeleteFunc(s.report.Jobs, func(r *JobReport) bool { return r == dropped.report })
	var names []string
	for _, t := range s.targets {
		names = append(names, t.given.Name)
	}
	s.Health.Feed(names)
}

// joinRecount moves a follower on to a job's new generation. A source that the new one lacks is normally taken as forgotten.
// But a recount on another host could not read this host's files, so the follower then counts them again, as at its start.
func (s *Session) joinRecount(t *target) {
	t.isRecounted = false
	s.Log().Info().Msgf("job %s was recounted, so this run goes on under its new definition", t.Name)
	if t.RecountedOn != s.host && t.seen.releaseFiles() {
		s.isLive = false
	}
}

// ContinueAfterRecount is Continue for a pipe whose job was recounted. The recount could not read the pipe's
// earlier lines, so in the new generation the pipe is a new source, which counts from here on.
func (s *Session) ContinueAfterRecount(ctx context.Context, earlier *Task) (*Findings, error) {
	passed := map[*target]*lane{}
	findings, err := s.survey(ctx, func(v *survey, c *catalog) ([]*draft, error) {
		l := earlier.laneOf(c.target)
		if l == nil || !l.isStale() {
			return v.continueTask(c, earlier, earlier.Input)
		}
		passed[c.target] = l
		d := newDraft(&identity.Verdict{File: v.fileOf(earlier.Input)})
		d.isContinued = true
		d.former = &formerSource{Source: &l.source, reading: source.Reading{Options: l.reading().Options}}
		if len(l.source.Counted) > 0 {
			d.former.reading.From = l.source.Counted[0].End
		}
		return []*draft{d}, nil
	})
	if err != nil {
		return nil, err
	}
	for t, former := range passed {
		for _, l := range lanesOf(findings.Tasks, t) {
			if err := s.passOver(ctx, l, former); err != nil {
				return nil, err
			}
		}
	}
	return findings, nil
}

// passOver marks as counted, with no records, the first bytes that a lane of the former generation had counted.
func (s *Session) passOver(ctx context.Context, l, former *lane) error {
	if len(former.source.Counted) == 0 {
		return nil
	}
	start := former.source.Counted[0]
	start.Rejects = nil
	if former.reading().Dialect.Format != l.reading().Dialect.Format {
		start.Context = 0
	}
	commit := &codec.Commit{Sections: []ledger.Section{{Job: l.feed.Chunk.Job, Source: l.source.ID, Ranges: ledger.Ranges{start}}}}
	if _, err := gather.Commit(ctx, s.bus, commit, l.target.read(codec.ReadJobs)); err != nil {
		return err
	}
	l.source.Counted = ledger.Ranges{start}
	return nil
}
