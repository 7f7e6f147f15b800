// Package ingest reconciles inputs with the ledger: it compares each source with
// what is counted and sends what is missing, until nothing is. That one loop is
// the first run, a repeat, growth, and recovery from any crash.
//
// The packages under input feed it. They have a [Session] survey what they found,
// which gives a [Task] for each text, and deliver the tasks, again as the texts grow.
//
// A run may feed several jobs, each of which is a target. A task is read once, and has a
// lane for each target that counts it. A survey decides which source each input is, and
// how to read it. It works out each source's entry in the ledger as a draft, and stores
// nothing until all of the drafts fit together.
//
// Each step from a file to its commit has a file here. A survey (survey.go) takes these for each job:
//
//	probe.go     opens the files, and the members of archives
//	identify.go  asks package identity which source each is, among those in catalog.go
//	describe.go  drafts each source's entry in the ledger; sniff.go and trial.go settle how to read it
//	early.go     counts small new files in the read that sniffs them
//	register.go  commits the entries, and makes the tasks (task.go)
//
// A delivery (deliver.go) then repeats these until nothing is missing:
//
//	send.go      has workers cut the tasks into chunks (pass.go), and map or enqueue those
//	confirm.go   reads from the ledger what has been counted
//
// If that leaves rows in doubt, doubts.go has the file surveyed and delivered again.
//
// Other inputs than files use the same loop: pushed bodies in bodies.go, and a user's
// JetStream stream in stream.go. A recount reads a job's files again through mirror.go.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"tally/internal/budget"
	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/health"
	"tally/internal/ledger"
	"tally/internal/source"
)

// A Session is one run.
type Session struct {
	Options
	bus     *bus.Bus
	targets []*target
	// pushTargets holds the jobs that have had bodies, by name.
	pushTargets map[string]*pushTarget
	sender      *sender
	report      Report
	host        string
	look        *source.Look // the last survey's
	log         ledger.ID    // the NATS log that the last read of the ledger came from

	// Stopping ends when a follower is to read no more.
	Stopping context.Context

	refusals map[string][]refusal // the report's, by name
	// isLive says that what is read from now on was appended while following.
	isLive bool
	// heldSince is when whole lines of a source were first held back.
	heldSince map[ledger.ID]time.Time
}

// finishTime bounds the wait for what was read, once a follower is told to stop.
const finishTime = 9 * time.Second

func newSession(ctx context.Context, b *bus.Bus, options Options) *Session {
	options.Workers = cmp.Or(options.Workers, runtime.GOMAXPROCS(0))
	options.Progress = cmp.Or(options.Progress, &Progress{})
	s := &Session{Options: options, bus: b, Stopping: ctx, heldSince: map[ledger.ID]time.Time{}, refusals: map[string][]refusal{}}
	s.host, _ = os.Hostname() // without one, its sources may be any host's
	s.pushTargets = map[string]*pushTarget{}
	s.sender = &sender{bus: b, options: &s.Options}
	for _, given := range options.Jobs {
		t := &target{given: given, fresh: options.Fresh, report: &JobReport{Name: given.Name}}
		if options.Follow {
			t.seen = newSeenSources(func(lost *ledger.Source) {
				s.Log().Warn().Msgf("%s was forgotten in job %s, so this run counts no more of it", lost.Name(), t.Name)
			})
		}
		s.addTarget(t)
	}
	return s
}

func (s *Session) addTarget(t *target) {
	s.targets = append(s.targets, t)
	s.report.Jobs = append(s.report.Jobs, t.report)
}

// Run starts a session, and calls feed to count inputs in it. When it returns no error, everything in the report is
// durable. Under Follow, the end of ctx only ends Session.Stopping, and feed has some seconds to finish.
func Run(ctx context.Context, b *bus.Bus, options Options, feed func(context.Context, *Session) error) (*Report, error) {
	s := newSession(ctx, b, options)
	if options.Follow {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(context.WithoutCancel(ctx))
		defer cancel(nil)
		defer context.AfterFunc(s.Stopping, func() {
			time.AfterFunc(finishTime, func() { cancel(errors.New("stopped before the last lines were confirmed: run again to count them")) })
		})()
	}
	ctx, cancel := b.Bind(ctx)
	defer cancel()
	var replayed atomic.Bool
	caughtUp := s.CaughtUp
	s.CaughtUp = func() {
		replayed.Store(true)
		if caughtUp != nil {
			caughtUp()
		}
	}
	var names []string
	for _, given := range options.Jobs {
		names = append(names, given.Name)
	}
	if options.Follow {
		s.Health = cmp.Or(s.Health, &health.Inputs{})
		s.Health.Feed(names)
	}
	leave, err := s.Health.Attend(b, func() []string {
		if replayed.Load() {
			return nil
		}
		return names
	})
	if err != nil {
		return nil, err
	}
	defer leave()
	s.sender.chooseRoute(ctx)
	if err := s.checkJobs(ctx); err != nil { // a mistake in a job is reported before one in a file
		return nil, err
	}
	if err := feed(ctx, s); err != nil {
		return nil, err
	}
	return s.finish(ctx)
}

// Open returns a session that has no end and no report. It stores the jobs of options that are new, unless any of them could not be fed.
func Open(ctx context.Context, b *bus.Bus, options Options) (*Session, error) {
	s := newSession(ctx, b, options)
	if err := s.checkJobs(ctx); err != nil {
		return nil, err
	}
	s.sender.chooseRoute(ctx)
	return s, s.KeepUp(ctx)
}

func (s *Session) checkJobs(ctx context.Context) error {
	err := s.loadJobs(ctx)
	for i := 0; i < len(s.targets) && err == nil && s.CheckPlan != nil; i++ {
		err = s.CheckPlan(s.targets[i].plan)
	}
	return err
}

func (s *Session) loadJobs(ctx context.Context) error {
	for _, t := range s.targets {
		if err := t.load(ctx, s.bus); err != nil {
			return err
		}
	}
	return nil
}

// finish waits until every partition is durable, and completes the report.
func (s *Session) finish(ctx context.Context) (*Report, error) {
	for _, t := range s.targets {
		answers, err := gather.All(ctx, s.bus, codec.Read{Kind: codec.ReadJobs, Job: t.given.Name})
		if err != nil {
			return nil, err
		}
		if jobs := answers[0].Jobs; len(jobs) > 0 {
			t.report.Sources, t.report.Unfinished = jobs[0].Sources, jobs[0].Unfinished
		}
		t.report.conclude()
	}
	s.report.Route = s.sender.route
	return &s.report, nil
}

// Budget returns the memory that the run shares with the rest of its process.
func (s *Session) Budget() *budget.Budget { return s.bus.Budget() }

// Log returns the run's logger.
func (s *Session) Log() *zerolog.Logger { return s.bus.Logger() }
