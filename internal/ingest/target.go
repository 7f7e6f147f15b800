package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/combine"
	"tally/internal/format"
	"tally/internal/gather"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/mapper"
	"tally/internal/segment"
)

// A target is a job that a run feeds.
type target struct {
	given  job.Definition
	fresh  bool // until the job has been emptied
	report *JobReport

	codec.Job   // as stored, or as it will be if isNew
	plan        *job.Plan
	isNew       bool
	isProven    bool      // records of some input have passed the checks of a new job
	replaces    ledger.ID // the stored job that --fresh drops
	isFed       bool      // whether the run has sources in it
	isDropped   bool      // and the run goes on with its other jobs
	isRecounted bool      // until AdoptJobChanges has dealt with that
	// sourceCount is how many sources it had when it was last read.
	sourceCount int
	seen        *seenSources // a follower's
}

// load reads the job and settles its definition.
func (t *target) load(ctx context.Context, b *bus.Bus) error {
	if err := job.CheckName(t.given.Name); err != nil {
		return job.AsMistake(err)
	}
	answer, err := gather.Ledger(ctx, b, t.read(codec.ReadJobs))
	if err != nil {
		return err
	}
	if t.isFed {
		return t.update(answer)
	}
	var definition job.Definition
	t.isNew = len(answer.Jobs) == 0
	if t.isNew {
		if definition, err = Define(t.given); definition.IsBare() && err == nil {
			err = fmt.Errorf("%w. To define it, add --key or --format", gather.Unknown(ctx, b, t.given.Name))
		}
	} else {
		t.setStatus(answer.Jobs[0])
		definition, err = agreeWithStored(t.Definition, t.given)
	}
	if err != nil {
		return err
	}
	t.replaces = 0
	if t.fresh && !t.isNew {
		t.replaces = t.ID
		t.isNew = true
	}
	if t.isNew {
		t.sourceCount = 0
		t.isProven = false
		definition.Timezone = cmp.Or(definition.Timezone, job.MachineZone())
		t.Job = codec.Job{ID: ledger.NewID(), Name: definition.Name, Definition: definition.JSON(), Horizon: segment.FirstBucket}
	}
	if t.plan, err = definition.Compile(); err == nil {
		err = format.Check(t.plan)
	}
	return job.AsMistake(err)
}

// setStatus copies the stored job's status into the target.
func (t *target) setStatus(stored codec.Status) {
	t.Job, t.sourceCount = stored.Job, stored.Sources
	t.isProven = t.isProven || stored.Receipt.Read() > 0
}

// read returns a read of the job, or of the generation that the run has staged.
func (t *target) read(kind codec.ReadKind) codec.Read {
	read := codec.Read{Kind: kind, Job: t.given.Name}
	if t.IsStaged {
		read.Generation = t.ID
	}
	return read
}

// update takes in the job's state, unless it is no longer the job that the run feeds.
// If that has been recounted, it moves on to the new generation, and fails once with errRecounted.
func (t *target) update(answer *codec.Answer) error {
	if len(answer.Jobs) == 0 || answer.Jobs[0].FirstGeneration() != t.FirstGeneration() {
		return fmt.Errorf("job %s %w", t.Name, ErrDropped)
	}
	before, now := t.Job, answer.Jobs[0]
	if now.Definition != before.Definition {
		plan, err := job.CompileJSON(now.Definition)
		if err != nil {
			return fmt.Errorf("job %s has been changed to what does not compile here: %w", t.Name, err)
		}
		t.plan = plan
	}
	t.setStatus(now)
	if t.ID != before.ID {
		t.isRecounted = true
		return fmt.Errorf("job %s %w", t.Name, errRecounted)
	}
	return nil
}

// commit applies an update, with what has been counted of the sources that it adds. It defines the job too if that is new,
// so that nothing is stored before something is to be counted. It fails with errOvertaken if another run got there first.
func (t *target) commit(ctx context.Context, b *bus.Bus, update codec.Update, counted ...combine.Result) error {
	update.Job, update.Version = t.ID, t.Version
	update.Horizon, update.Expire = t.horizon()
	commit, parts := mapper.CommitOf(counted, b.Partitions())
	commit.Updates = []codec.Update{update}
	commit.Clock = time.Now().Unix()
	if t.isNew {
		commit.Define = []codec.Job{t.Job}
		commit.Drop = []ledger.ID{t.replaces}
	}
	read := t.read(codec.ReadJobs)
	if len(update.Add) > 0 { // an update applies whole or not at all
		read = t.sourcesRead([]ledger.ID{update.Add[0].ID})
	}
	answer, err := gather.Commit(ctx, b, commit, read, parts...)
	if err != nil {
		return err
	}
	if err := t.update(answer); err != nil && t.isFed {
		return err
	} else if err != nil {
		return errOvertaken
	}
	t.isNew = false
	t.fresh = false
	t.isFed = true
	if len(update.Add) > 0 && len(answer.Sources) == 0 {
		return errOvertaken
	}
	return nil
}

// mayBundle reports whether small sources are to share a segment. Expiry would soon take a bundle apart again.
func (t *target) mayBundle() bool { return t.plan.KeepFor == 0 }

func (t *target) sourcesRead(ids []ledger.ID) codec.Read {
	read := t.read(codec.ReadSources)
	read.Sources = ids
	return read
}

// horizon returns the first bucket that --keep retains. Expiry rewrites segments, so it is due only once that
// bucket has moved on by a sixteenth of the period.
func (t *target) horizon() (bucket int64, due bool) {
	if t.plan.KeepFor == 0 {
		return 0, false
	}
	bucket = t.plan.Horizon(time.Now())
	return bucket, bucket > t.Horizon+int64(t.plan.KeepFor/time.Second)/t.plan.Calendar.Seconds/16
}

// keepUp defines the job if it is new, and expires its buckets if that is due.
func (t *target) keepUp(ctx context.Context, b *bus.Bus) error {
	for {
		if _, due := t.horizon(); !due && !t.isNew {
			t.isFed = true
			return nil
		}
		if err := t.commit(ctx, b, codec.Update{}); !errors.Is(err, errOvertaken) {
			return err
		}
		if err := t.load(ctx, b); err != nil {
			return err
		}
	}
}
