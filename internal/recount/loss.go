package recount

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/ingest"
	"tally/internal/ledger"
	"tally/internal/source"
)

// A MissingError refuses a recount that would lose what some sources have counted.
type MissingError struct {
	Job    string
	Losses []ingest.Loss
}

func (e *MissingError) Error() string {
	advice := "Give --drop-missing to go on without what is listed"
	if slices.ContainsFunc(e.Losses, func(loss ingest.Loss) bool { return loss.Source.Kind == ledger.File }) {
		advice += ", or --search PATH if files have moved"
	}
	return fmt.Sprintf("not all of job %s can be read again, so nothing was changed. %s", e.Job, advice)
}

// lostStreams returns those of the job's sources that are no files, and have something to lose.
func (r *recount) lostStreams(sources []ledger.Source, isFirst bool) (losses []ingest.Loss) {
	for i := range sources {
		switch s := &sources[i]; {
		case s.Kind == ledger.File || s.IsBlank():
		case s.Kind == ledger.Stream:
			losses = append(losses, ingest.Loss{Source: s, Reason: "a recount reads no stream, but `ingest --stream` then counts what it still has"})
		case s.Kind != ledger.Pushes:
			losses = append(losses, ingest.Loss{Source: s, Reason: "it was a " + s.Kind.String()})
		case isFirst:
			r.unshared = s
		}
	}
	if r.unshared != nil {
		losses = append(losses, ingest.Loss{Source: r.unshared, Reason: "pushed lines are not kept"})
	}
	return losses
}

// accept fails unless the user has agreed to some losses.
func (r *recount) accept(ctx context.Context, losses []ingest.Loss) error {
	r.Dropped = losses
	if len(losses) == 0 || r.DropMissing {
		return nil
	}
	answer, err := gather.Job(ctx, r.bus, codec.Read{Kind: codec.ReadJobs, Job: r.Before.Name})
	if err != nil {
		return err
	}
	if answer.Jobs[0].Version != r.Before.Version && !r.hasLookedTwice { // what is missing may have been replaced just now
		r.hasLookedTwice = true
		return source.ErrChanged
	}
	return &MissingError{Job: r.Before.Name, Losses: losses}
}

// explain adds the way out to the failure of a file.
func (r *recount) explain(err error) error {
	if failure := (*source.Failure)(nil); errors.As(err, &failure) {
		return fmt.Errorf("%w. Nothing was changed: give other flags, or take that source out with `ingest forget --job %s`", err, r.Before.Name)
	}
	return err
}
