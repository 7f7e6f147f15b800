package cli

import (
	"context"
	"errors"
	"os"
	"reflect"
	"slices"
	"time"

	"tally/internal/ingest"
	"tally/internal/render"
	"tally/internal/source"
)

// awaitNewJobs reads --jobs again at each SIGHUP, until it finds other jobs that can be fed. It defines those, and
// reports true. A file with a mistake changes nothing. It reports false when ctx ends.
func (a *app) awaitNewJobs(ctx context.Context, f *feedFlags) bool {
	for {
		select {
		case <-ctx.Done():
			return false
		case <-a.hangUps.reloads:
		}
		if f.file == "" {
			a.log.Info().Msg("there is no --jobs file to read again")
			continue
		}
		next := *f
		next.Jobs = nil
		next.Fresh = false
		err := next.settle(a)
		if err == nil && reflect.DeepEqual(next.Jobs, f.Jobs) {
			a.log.Info().Msgf("read %s again: the jobs are the same", f.file)
			continue
		}
		if err == nil && f.followsPipe() {
			err = errors.New("the jobs of a pipe cannot change, since it cannot be read again")
		}
		if err == nil {
			_, err = ingest.Open(ctx, a.bus, next.Options)
		}
		if err != nil {
			a.log.Error().Msgf("keeping the jobs as they were: %s", withRemedy(err))
			continue
		}
		*f = next
		a.log.Info().Msgf("read %s again: %s", f.file, render.Count(len(f.Jobs), "job"))
		return true
	}
}

func (f *feedFlags) followsPipe() bool {
	return slices.ContainsFunc(f.Inputs, func(path string) bool {
		info, err := os.Stat(path)
		return path == source.Stdin || err == nil && !info.IsDir() && !info.Mode().IsRegular()
	})
}

// follow runs a follower. When its jobs change, it finishes what it has read and starts again, as a restart would.
func (a *app) follow(ctx context.Context, f *feedFlags) (*ingest.Report, error) {
	for {
		options, start := f.Options, time.Now()
		running, stop := context.WithCancel(ctx)
		changed := make(chan bool)
		go func() {
			hasChanged := a.awaitNewJobs(running, f)
			stop()
			changed <- hasChanged
		}()
		report, err := a.runWithProgress(running, options)
		stop()
		if !<-changed || err != nil || ctx.Err() != nil {
			return report, err
		}
		a.say(render.Receipt(report, time.Since(start), true)...)
	}
}
