package recount

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/ingest"
	"tally/internal/input/stream"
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

// recountStreams brings the mirror up to the job's streams, and returns what is missing of them.
func (r *recount) recountStreams(ctx context.Context, mirror *ingest.Mirror, sources []ledger.Source) (losses []ingest.Loss, _ error) {
	forgotten := slices.DeleteFunc(slices.Clone(r.streams), func(copied ledger.Selection) bool {
		return slices.ContainsFunc(sources, func(s ledger.Source) bool { return s.Stream == copied })
	})
	if err := mirror.ForgetStreams(ctx, forgotten); err != nil {
		return nil, err
	}
	for i := range sources {
		s := &sources[i]
		if s.Kind != ledger.Stream || s.IsBlank() {
			continue
		}
		if !slices.Contains(r.streams, s.Stream) {
			r.streams = append(r.streams, s.Stream)
		}
		loss, err := stream.Recount(ctx, mirror, s, r.StreamServer(s.Server))
		if err != nil {
			return nil, err
		}
		if loss != "" {
			losses = append(losses, ingest.Loss{Source: s, Reason: loss})
		}
	}
	return losses, nil
}

// lostPipes returns the job's pipes and pushes that have something to lose.
func (r *recount) lostPipes(sources []ledger.Source, isFirst bool) (losses []ingest.Loss) {
	for i := range sources {
		switch s := &sources[i]; {
		case s.Kind == ledger.File || s.Kind == ledger.Stream || s.IsBlank():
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

// explain adds advice to the failure of a file.
func (r *recount) explain(err error) error {
	if failure := (*source.Failure)(nil); errors.As(err, &failure) {
		return fmt.Errorf("%w. Nothing was changed: give other flags, or take that source out with `ingest forget --job %s`", err, r.Before.Name)
	}
	return err
}
