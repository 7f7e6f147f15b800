package recount

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"tally/internal/codec"
	"tally/internal/format"
	"tally/internal/gather"
	"tally/internal/ingest"
	"tally/internal/job"
	"tally/internal/segment"
	"tally/internal/source"
)

// define settles the new definition.
func (r *recount) define(ctx context.Context) (err error) {
	if err := json.Unmarshal([]byte(r.Before.Definition), &r.former); err != nil {
		return err
	}
	d := r.former.With(r.Given, r.Flags)
	d.Name = cmp.Or(r.As, d.Name)
	d.Timezone = cmp.Or(d.Timezone, job.MachineZone())
	if _, isBuiltin := job.Builtin(d.Name); isBuiltin && job.IsReserved(d.Name) && (r.As != "" || len(r.Flags) > 0) {
		builtin, _ := ingest.Define(d) // whose error tells of only half of the differences
		if len(builtin.Contradictions(d))+len(d.Contradictions(builtin)) > 0 {
			return job.Mistakef("the built-in job %s keeps its meaning, and takes only the time flags and --unwrap: give the changed job another name with --as", d.Name)
		}
	}
	if r.plan, err = d.Compile(); err == nil {
		err = format.Check(r.plan)
	}
	if err != nil {
		return job.AsMistake(err)
	}
	r.definition = d
	if r.As == "" {
		return nil
	}
	answer, err := gather.Ledger(ctx, r.bus, codec.Read{Kind: codec.ReadJobs, Job: r.As})
	if err == nil && len(answer.Jobs) > 0 {
		return r.nameIsTaken()
	}
	return err
}

func (r *recount) nameIsTaken() error {
	return job.Mistakef("--as names a new job, and %s is stored: choose another name, or remove it with `ingest drop --job %[1]s`", r.As)
}

// changesOnlyKeep reports whether the user gives --keep, and nothing that would change the counts.
func (r *recount) changesOnlyKeep() bool {
	rest := r.definition
	rest.Keep = r.former.Keep
	asksForKeep := r.definition.Keep != r.former.Keep || slices.Equal(r.Flags, []string{"keep"})
	return asksForKeep && rest.JSON() == r.former.JSON() && r.Run.ReadAs == source.Options{}
}

// setKeep changes the definition in place, and drops the buckets that it no longer keeps.
func (r *recount) setKeep(ctx context.Context) error {
	update := codec.Update{Job: r.Before.ID, Definition: r.definition.JSON(), Horizon: segment.FirstBucket}
	if r.plan.KeepFor > 0 {
		update.Expire, update.Horizon = true, r.plan.Horizon(time.Now())
	}
	r.HasExpiredEarly = update.Horizon < r.Before.Horizon
	read := codec.Read{Kind: codec.ReadJobs, Job: r.Before.Name}
	for r.After = r.Before; r.After.Definition != update.Definition; {
		if r.After.ID != r.Before.ID || r.After.Definition != r.Before.Definition {
			return r.overtaken()
		}
		update.Version = r.After.Version
		answer, err := gather.Commit(ctx, r.bus, &codec.Commit{Updates: []codec.Update{update}}, read)
		if err != nil {
			return err
		}
		r.After = cmp.Or(answer.Jobs...)
	}
	_, err := gather.All(ctx, r.bus, read)
	return err
}
