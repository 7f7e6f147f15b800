// Package recount changes the definition of a stored job.
//
// It stages a new generation beside the job, and counts the job's sources in that while the old one answers and is fed.
// One commit swaps the two, and applies only if the old one has gained and lost no source since it was last read. So
// whenever a recount is killed, one whole generation is the job. Followers then go on from the new one's ledger, and
// pushers feed both for as long as there are two. A staged generation that nobody renews is dropped by the store.
package recount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/ingest"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/segment"
	"tally/internal/source"
)

// Options say what to change.
type Options struct {
	// Run says how to read and count. Its inputs are more places in which to look for the sources.
	Run ingest.Options
	// Given is the job's name, and the values of Flags, which are those to change.
	Given job.Definition
	Flags []string
	// As, if not empty, names a new job that gets the result, and leaves the old one as it is.
	As          string
	DropMissing bool
	// StreamServer returns how to reach a stream, given the server that the ledger has for it.
	StreamServer func(stored string) bus.Config
}

// A Result is what a recount did.
type Result struct {
	// Report is nil if only the keep was changed.
	Report        *ingest.Report
	Before, After codec.Status
	Dropped       []ingest.Loss
	// HasExpiredEarly says that a new keep reaches back to buckets which the old one has dropped.
	HasExpiredEarly bool
}

// Run changes a job. When it fails, the job is as it was unless the error says otherwise.
func Run(ctx context.Context, b *bus.Bus, options Options) (*Result, error) {
	answer, err := gather.Job(ctx, b, codec.Read{Kind: codec.ReadJobs, Job: options.Given.Name})
	if err != nil {
		return nil, err
	}
	r := &recount{Options: options, bus: b, Result: Result{Before: answer.Jobs[0]}}
	if err := r.define(ctx); err != nil {
		return nil, err
	}
	if r.changesOnlyKeep() {
		return &r.Result, r.setKeep(ctx)
	}
	if r.Report, err = ingest.Run(ctx, b, r.Run, r.count); err != nil {
		return nil, err
	}
	r.Report.Jobs[0].Added = r.After.Receipt // a source may have been read twice
	return &r.Result, nil
}

type recount struct {
	Options
	Result
	bus *bus.Bus

	former, definition job.Definition
	plan               *job.Plan
	staged             codec.Job
	// unshared is the job's source for pushes as it was when pushers began to feed the staged generation too, if it had one.
	unshared *ledger.Source
	// streams holds those of which the staged generation may have a source.
	streams []ledger.Selection
	// maySwap says that a swap was sent, and is not known to have been refused.
	maySwap        bool
	hasLookedTwice bool // for what is missing
}

// mostPasses bounds the wait for a moment in which the job's sources stay the same.
const mostPasses = 100

func (r *recount) count(ctx context.Context, s *ingest.Session) error {
	search := source.Find(s.Inputs, s.DataDir)
	if len(search.Failures) > 0 {
		return job.Mistakef("--search %w", search.Failures[0])
	}
	release, err := r.stage(ctx)
	defer release()
	if err != nil {
		return err
	}
	mirror := s.NewMirror(r.staged, r.plan)
	mirror.Search = search.Files
	for pass := range mostPasses {
		switch isSwapped, err := r.pass(ctx, mirror, pass == 0); {
		case isSwapped: // a follower may have fed the old generation since the last pass, and then stopped
			return mirror.Extend(ctx)
		case errors.Is(err, ingest.ErrDropped):
			return r.overtaken()
		case err != nil && !ingest.IsTransient(err):
			return r.explain(err)
		}
	}
	return fmt.Errorf("the sources of job %s keep changing, so nothing was changed: stop what feeds it, and run this again", r.Before.Name)
}

// pass brings the staged generation up to the job, and tries to swap them.
// The first pass is the long one, so another takes in what came meanwhile.
func (r *recount) pass(ctx context.Context, mirror *ingest.Mirror, isFirst bool) (isSwapped bool, err error) {
	stored, err := gather.Ledger(ctx, r.bus, codec.Read{Kind: codec.ReadSources, Job: r.Before.Name, WithArrivals: true})
	if err != nil {
		return false, err
	}
	if len(stored.Jobs) == 0 || stored.Jobs[0].ID != r.Before.ID || stored.Jobs[0].Definition != r.Before.Definition {
		return false, r.overtaken()
	}
	r.Before = stored.Jobs[0]
	losses, err := r.recountStreams(ctx, mirror, stored.Sources)
	if err != nil {
		return false, err
	}
	losses = append(losses, r.lostPipes(stored.Sources, isFirst)...)
	err = mirror.Update(ctx, stored, func(files []ingest.Loss) error { return r.accept(ctx, append(losses, files...)) })
	if err == nil && r.former.Time == "" && r.former.Format == r.definition.Format { // or the user has asked for other dates
		err = r.accept(ctx, append(r.Dropped, mirror.LostDates(stored)...))
	}
	if err != nil || isFirst {
		return false, err
	}
	return r.swap(ctx)
}

func (r *recount) overtaken() error {
	return fmt.Errorf("another command has dropped, changed or begun to recount job %s, so this recount changed nothing", r.definition.Name)
}

// stage defines the new generation, and renews its lease until release, which drops it unless it has become the job.
func (r *recount) stage(ctx context.Context) (release func(), err error) {
	r.staged = codec.Job{ID: ledger.NewID(), Name: r.definition.Name, Definition: r.definition.JSON(), Horizon: segment.FirstBucket, IsStaged: true}
	if r.As == "" {
		r.staged.Origin = r.Before.FirstGeneration()
		r.staged.RecountedOn, _ = os.Hostname() // without one, it may be any
	}
	renewing, stop := context.WithCancel(ctx)
	go func() {
		for tick := time.Tick(codec.Lease / 15); renewing.Err() == nil; {
			select {
			case <-tick:
				_ = r.bus.Log.Commit(renewing, r.renewal(), nil) // the next may get through
			case <-renewing.Done():
			}
		}
	}()
	release = func() {
		stop()
		r.discard(ctx)
	}
	commit := r.renewal()
	commit.Define = []codec.Job{r.staged}
	_, err = gather.Commit(ctx, r.bus, commit, codec.Read{Kind: codec.ReadJobs, Job: r.staged.Name})
	return release, err
}

func (r *recount) renewal() *codec.Commit {
	return &codec.Commit{Updates: []codec.Update{{Job: r.staged.ID, Renew: true}}, Clock: time.Now().Unix()}
}

// discard drops the staged generation, also after a signal. If that fails, its lease will end.
func (r *recount) discard(ctx context.Context) {
	const patience = 3 * time.Second
	if r.maySwap { // it may be the job
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	_, _ = gather.Commit(ctx, r.bus, &codec.Commit{Drop: []ledger.ID{r.staged.ID}}, codec.Read{Kind: codec.ReadJobs, Job: r.staged.Name})
}

func (r *recount) swap(ctx context.Context) (isSwapped bool, err error) {
	swap := codec.Swap{Job: r.staged.ID}
	if r.As == "" {
		swap.Replaces, swap.Version = r.Before.ID, r.Before.Version
	}
	r.maySwap = true
	answer, err := gather.Commit(ctx, r.bus, &codec.Commit{Swaps: []codec.Swap{swap}}, codec.Read{Kind: codec.ReadJobs, Job: r.staged.Name})
	if err != nil {
		return false, fmt.Errorf("%w. `query jobs` shows whether job %s has changed", err, r.staged.Name)
	}
	r.After = cmp.Or(answer.Jobs...)
	r.maySwap = r.After.ID == r.staged.ID
	if !r.maySwap && r.As != "" && len(answer.Jobs) > 0 {
		return false, r.nameIsTaken()
	}
	return r.maySwap, nil
}
