package ingest

import (
	"context"
	"os"

	"tally/internal/codec"
	"tally/internal/gather"
)

// These are the calls of a run that follows its inputs.

// GoLive says that a follower has counted what existed at its start.
func (s *Session) GoLive(ctx context.Context) error {
	for _, failure := range s.report.Refused {
		s.Log().Error().Msg(failure.Error())
	}
	s.isLive = true
	if err := s.KeepUp(ctx); err != nil {
		return err
	}
	if err := s.registerFollower(ctx); err != nil {
		return err
	}
	s.CaughtUp()
	return nil
}

// registerFollower stores this process as the jobs' follower, so that `query status` can tell when it has ended.
func (s *Session) registerFollower(ctx context.Context) error {
	commit := &codec.Commit{}
	for _, t := range s.targets {
		commit.Updates = append(commit.Updates, codec.Update{Job: t.ID, Follower: codec.Process{Host: s.host, PID: os.Getpid()}})
	}
	_, err := gather.Commit(ctx, s.bus, commit, codec.Read{Kind: codec.ReadJobs})
	return err
}

// IsLive reports whether GoLive has been called.
func (s *Session) IsLive() bool { return s.isLive }

// Poll is what a follower does now and then, though no line comes. It fails if a job has changed: see AdoptJobChanges.
func (s *Session) Poll(ctx context.Context) error {
	s.sender.chooseRoute(ctx)
	if err := s.loadJobs(ctx); err != nil {
		return err
	}
	return s.KeepUp(ctx)
}

// LedgerVersion grows whenever the sources of one of the jobs are seen to have changed.
func (s *Session) LedgerVersion() (sum uint64) {
	for _, t := range s.targets {
		sum += t.Version
	}
	return sum
}

// FreeMemory gives back the memory that counting has used.
func (s *Session) FreeMemory() {
	s.sender.freeMemory()
	s.look = nil
}

// KeepUp defines the jobs that are new, and expires old buckets.
func (s *Session) KeepUp(ctx context.Context) error {
	for _, t := range s.targets {
		if err := t.keepUp(ctx, s.bus); err != nil {
			return err
		}
	}
	return nil
}
