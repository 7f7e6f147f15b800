// Package ingest reconciles inputs with the ledger: it compares each source with
// what is counted and sends what is missing, until nothing is. That one loop is
// the first run, a repeat, growth, and recovery from any crash.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/source"
)

// A Route is the way that lines take to a mapper.
type Route string

// The routes. Without one, lines take the queue if some other process can map them.
const (
	Local Route = "local"
	Queue Route = "queue"
)

// Options say what to ingest.
type Options struct {
	// Jobs holds each job's name and the definition flags that were given for it.
	Jobs   []job.Definition
	Inputs []string
	Stdin  io.Reader
	// DataDir is never read as input.
	DataDir string

	ReadAs                               source.Options
	Source                               string
	Add, Replace, Fresh, Follow, FromEnd bool

	Route  Route
	Memory int
	// BlockSize and Workers have defaults, and change no result.
	BlockSize, Workers int

	// CheckPlan, if not nil, may refuse a job before anything is read.
	CheckPlan func(*job.Plan) error
	// Progress, if not nil, counts the raw bytes of a replay.
	Progress *Progress
	// CaughtUp, if not nil, is called when a follower has counted what existed at its start.
	CaughtUp func()
}

// Progress is bytes to read and bytes read. The total is 0 for a pipe.
type Progress struct{ Total, Done atomic.Int64 }

// A session is one run.
type session struct {
	Options
	bus     *bus.Bus
	targets []*target
	sender  *sender
	report  Report
	surveys int
	log     ledger.ID // the one that last confirmed something

	// stopping ends when a follower is to read no more.
	stopping context.Context // the run's
	// isLive says that what is read from now on was appended while following.
	isLive bool
	// heldSince is when whole lines of a source were first held back.
	heldSince map[ledger.ID]time.Time
}

// finishTime bounds the wait for what was read, once a follower is told to stop.
const finishTime = 9 * time.Second

func newSession(ctx context.Context, b *bus.Bus, options Options) *session {
	options.Workers = cmp.Or(options.Workers, runtime.GOMAXPROCS(0))
	options.Progress = cmp.Or(options.Progress, &Progress{})
	s := &session{Options: options, bus: b, stopping: ctx, heldSince: map[ledger.ID]time.Time{}}
	s.sender = &sender{bus: b, options: &s.Options}
	for _, given := range options.Jobs {
		t := &target{given: given, fresh: options.Fresh, report: &JobReport{Name: given.Name}}
		s.targets, s.report.Jobs = append(s.targets, t), append(s.report.Jobs, t.report)
	}
	return s
}

// Run ingests. When it returns no error, all that the report tells of is
// durable. A follower runs until ctx ends, and then finishes what it has read.
func Run(ctx context.Context, b *bus.Bus, options Options) (*Report, error) {
	s := newSession(ctx, b, options)
	if options.Follow {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(context.WithoutCancel(ctx))
		defer cancel(nil)
		defer context.AfterFunc(s.stopping, func() {
			time.AfterFunc(finishTime, func() { cancel(errors.New("stopped before the last lines were confirmed: run again to count them")) })
		})()
	}
	ctx, cancel := b.Bind(ctx)
	defer cancel()
	var replayed atomic.Bool
	caughtUp := s.CaughtUp
	s.CaughtUp = func() {
		if replayed.Store(true); caughtUp != nil {
			caughtUp()
		}
	}
	self := bus.NewWorker(bus.IngestRole)
	leave, err := b.Attend(bus.IngestRole, func() codec.Worker {
		worker := self
		for _, given := range options.Jobs {
			if !replayed.Load() {
				worker.Jobs = append(worker.Jobs, given.Name)
			}
		}
		return worker
	})
	if err != nil {
		return nil, err
	}
	defer leave()
	s.sender.chooseRoute(ctx)
	if err := s.run(ctx); err != nil {
		return nil, err
	}
	return s.finish(ctx)
}

func (s *session) run(ctx context.Context) error {
	for _, t := range s.targets { // a wrong job is told before a wrong file
		if _, err := t.load(ctx, s.bus, codec.ReadJobs); err != nil {
			return err
		}
		if s.CheckPlan != nil {
			if err := s.CheckPlan(t.plan); err != nil {
				return err
			}
		}
	}
	found := source.Find(s.Inputs, s.DataDir)
	switch count := len(found.Files) + len(found.Pipes); {
	case s.Source != "" && count > 1:
		return job.Mistakef("--source names one input, and there are %d", count)
	case s.Follow && len(found.Pipes) > 0 && len(s.Inputs) > 1:
		return job.Mistakef("--follow takes files or one pipe: run another ingest for each pipe")
	case s.Follow && len(found.Pipes) == 0:
		return s.follow(ctx)
	}
	s.report.Refused = found.Failures
	if err := s.replay(ctx, found.Files); err != nil {
		return err
	}
	for _, name := range found.Pipes {
		if err := s.pipe(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// mostSurveys is how often a replay looks at files that keep moving under it.
const mostSurveys = 20

func (s *session) replay(ctx context.Context, files []source.File) error {
	if len(files) == 0 {
		return nil
	}
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	for tries := 1; ; tries++ {
		v, refused := s.newSurvey(), s.report.Refused
		tasks, err := v.run(ctx, func() []*source.Input { return v.probeAll(paths) })
		if err == nil {
			return s.count(ctx, tasks)
		} else if !errors.Is(err, source.ErrChanged) || tries == mostSurveys {
			return err
		}
		s.report.Refused = refused
	}
}

// count delivers tasks, closes the sources that were opened for them, and reports those that failed.
func (s *session) count(ctx context.Context, tasks []*task) error {
	if err := s.deliver(ctx, tasks); err != nil {
		return err
	}
	for _, task := range tasks {
		if task.err != nil && !s.isRoutine(task.err) {
			s.refuse(task.input.Name, task.err)
		}
	}
	return s.closeSources(ctx, tasks)
}

// isRoutine reports whether a task's failure is one that a follower's next survey deals with.
func (s *session) isRoutine(err error) bool {
	return s.Follow && (errors.Is(err, source.ErrChanged) || errors.Is(err, errForgotten))
}

// finish waits until every partition is durable, and completes the report.
func (s *session) finish(ctx context.Context) (*Report, error) {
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

// refuse reports an input that is not counted. A follower says so at once, and once.
func (s *session) refuse(name string, err error) {
	failure := &source.Failure{Name: name, Err: err}
	if slices.ContainsFunc(s.report.Refused, func(f *source.Failure) bool { return f.Name == name && (s.Follow || errors.Is(f, err)) }) {
		return
	}
	if s.report.Refused = append(s.report.Refused, failure); s.isLive {
		s.bus.Log().Error().Msg(failure.Error())
	}
}

// keepUp defines the jobs that are new, and expires old buckets.
func (s *session) keepUp(ctx context.Context) error {
	for _, t := range s.targets {
		if err := t.keepUp(ctx, s.bus); err != nil {
			return err
		}
	}
	return nil
}
