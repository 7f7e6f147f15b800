package cli

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"tally/internal/ingest"
	"tally/internal/input"
)

const progressInterval = 150 * time.Millisecond

// runWithProgress ingests, with a bar on a terminal if that takes long enough to be seen.
func (a *app) runWithProgress(ctx context.Context, options ingest.Options) (*ingest.Report, error) {
	stop := a.showProgress(ctx, &options)
	defer stop()
	options.CaughtUp = func() {
		stop()
		a.log.Info().Msg("caught up, and following")
	}
	return input.Run(ctx, a.bus, options)
}

// showProgress draws the progress of a run with some options, until stop is called.
func (a *app) showProgress(ctx context.Context, options *ingest.Options) (stop func()) {
	progress := &ingest.Progress{}
	options.Progress = progress
	replaying, done := context.WithCancel(ctx)
	var drawing sync.WaitGroup
	if isTerminal(os.Stderr) && !a.quiet {
		drawing.Go(func() { drawProgress(replaying, progress) })
	}
	return func() { done(); drawing.Wait() }
}

func drawProgress(ctx context.Context, progress *ingest.Progress) {
	var bar *mpb.Bar
	for tick, start := time.Tick(progressInterval), time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		total, done := progress.Total.Load(), progress.Done.Load()
		if done == 0 { // someone may be typing the input
			continue
		}
		if bar == nil {
			bars := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40), mpb.WithRefreshRate(progressInterval))
			amount := decor.Counters(decor.SizeB1000(0), "% .0f / % .0f ")
			filler := mpb.BarFillerBuilder(mpb.BarStyle())
			if total == 0 {
				amount = decor.Current(decor.SizeB1000(0), "% .0f ")
				filler = mpb.NopStyle()
			}
			bar = bars.New(0, filler, mpb.PrependDecorators(amount), mpb.AppendDecorators(decor.NewAverageSpeed(decor.SizeB1000(0), "% .0f", start)))
			defer func() { bar.Abort(true); bars.Wait() }()
		}
		bar.SetTotal(max(total, done), false) // what is sent again is read again
		bar.SetCurrent(done)
	}
}
