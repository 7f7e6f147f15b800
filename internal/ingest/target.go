package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/format"
	"tally/internal/gather"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/segment"
)

// A target is a job that a run feeds.
type target struct {
	given  job.Definition
	fresh  bool // until the job has been emptied
	report *JobReport

	codec.Job // as stored, or as it will be if isNew
	plan      *job.Plan
	isNew     bool
	isProven  bool      // an input has shown that the new job's fields exist
	replaces  ledger.ID // the stored job that --fresh drops
	isFed     bool      // whether the run has sources in it
	// sourceCount is how many sources it had when it was last read.
	sourceCount int
	recalled    *recollection // a follower's
}

// load reads the job and settles its definition.
func (t *target) load(ctx context.Context, b *bus.Bus) error {
	if err := job.CheckName(t.given.Name); err != nil {
		return job.AsMistake(err)
	}
	answer, err := gather.Ledger(ctx, b, codec.Read{Kind: codec.ReadJobs, Job: t.given.Name})
	if err != nil {
		return err
	}
	if t.isFed {
		return t.update(answer)
	}
	var definition job.Definition
	if t.isNew = len(answer.Jobs) == 0; t.isNew {
		if definition, err = define(t.given); definition.IsBare() && err == nil {
			err = fmt.Errorf("%w. To define it, add --key or --format", gather.Unknown(ctx, b, t.given.Name))
		}
	} else {
		t.Job, t.sourceCount = answer.Jobs[0].Job, answer.Jobs[0].Sources
		definition, err = agreeWithStored(t.Definition, t.given)
	}
	if err != nil {
		return err
	}
	if t.replaces = 0; t.fresh && !t.isNew {
		t.replaces, t.isNew = t.ID, true
	}
	if t.isNew {
		t.sourceCount = 0
		definition.Timezone = cmp.Or(definition.Timezone, job.MachineZone())
		t.Job = codec.Job{ID: ledger.NewID(), Name: definition.Name, Definition: definition.JSON(), Horizon: segment.FirstBucket}
	}
	if t.plan, err = definition.Compile(); err == nil {
		err = format.Check(t.plan)
	}
	return job.AsMistake(err)
}

// update takes in the job's state, unless it is no longer the job that the run feeds.
func (t *target) update(answer *codec.Answer) error {
	if len(answer.Jobs) == 0 || answer.Jobs[0].ID != t.ID {
		return fmt.Errorf("job %s %w", t.Name, errDropped)
	}
	t.Job, t.sourceCount = answer.Jobs[0].Job, answer.Jobs[0].Sources
	return nil
}

var errDropped = errors.New("was dropped or emptied while it was being fed")

// define returns the definition of a job that is not stored. A built-in one keeps its meaning, but its time and the shape of its lines can be set.
func define(given job.Definition) (job.Definition, error) {
	builtin, found := job.Builtin(given.Name)
	if !found {
		return given, nil
	}
	builtin.Time, builtin.TimeFormat, builtin.Timezone, builtin.Bucket, builtin.Keep = given.Time, given.TimeFormat, given.Timezone, given.Bucket, given.Keep
	builtin.Unwrap = given.Unwrap
	switch builtin.Format {
	case "chat":
		builtin.Pattern = given.Pattern
	case "access":
		builtin.LogFormat = given.LogFormat
	}
	if differences := builtin.Contradictions(given); len(differences) > 0 {
		if !job.IsReserved(given.Name) {
			return given, nil
		}
		return builtin, job.Mistakef("in the built-in job %s, %s. Give your job another name", given.Name, strings.Join(differences, "; "))
	}
	return builtin, nil
}

func agreeWithStored(stored string, given job.Definition) (definition job.Definition, err error) {
	if err := json.Unmarshal([]byte(stored), &definition); err != nil {
		return definition, err
	}
	if differences := definition.Contradictions(given); len(differences) > 0 {
		return definition, job.Mistakef("in the stored job %s, %s. Use another name, or remove it with `ingest drop --job %[1]s`", given.Name, strings.Join(differences, "; "))
	}
	return definition, nil
}

// commit applies an update, and defines the job with it if that is new, so that nothing is
// stored before something is to be counted. It fails with errOvertaken if another run got there first.
func (t *target) commit(ctx context.Context, b *bus.Bus, update codec.Update) error {
	update.Job, update.Version = t.ID, t.Version
	update.Horizon, update.Expire = t.horizon()
	commit := &codec.Commit{Updates: []codec.Update{update}}
	if t.isNew {
		commit.Define, commit.Drop = []codec.Job{t.Job}, []ledger.ID{t.replaces}
	}
	read := codec.Read{Kind: codec.ReadJobs, Job: t.Name}
	if len(update.Add) > 0 { // an update applies whole or not at all
		read = t.sourcesRead([]ledger.ID{update.Add[0].ID})
	}
	answer, err := gather.Commit(ctx, b, commit, read)
	if err != nil {
		return err
	}
	if err := t.update(answer); err != nil && t.isFed {
		return err
	} else if err != nil {
		return errOvertaken
	}
	t.isNew, t.fresh, t.isFed = false, false, true
	if len(update.Add) > 0 && len(answer.Sources) == 0 {
		return errOvertaken
	}
	return nil
}

func (t *target) sourcesRead(ids []ledger.ID) codec.Read {
	return codec.Read{Kind: codec.ReadSources, Job: t.Name, Sources: ids}
}

// horizon returns the first bucket to keep, and whether that is far enough on to be worth rewriting runs for.
func (t *target) horizon() (bucket int64, due bool) {
	if t.plan.KeepFor == 0 {
		return 0, false
	}
	bucket = t.plan.Calendar.Bucket(time.Now().Add(-t.plan.KeepFor).Unix())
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
