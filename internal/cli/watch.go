package cli

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"tally/internal/job"
	"tally/internal/query"
	"tally/internal/render"
)

// frameInterval keeps a busy ranking readable.
const frameInterval = 100 * time.Millisecond

func (a *app) watch(ctx context.Context, ask query.Asker, q *queryRun) error {
	style := q.style()
	if style.Format == render.Table && style.Width > 0 {
		return a.watchOnScreen(ctx, ask, q)
	}
	if q.output != "" && style.Format != render.JSON {
		return job.Mistakef("--watch draws on a terminal or prints JSON lines, so --output %s does not apply", q.output)
	}
	style.Format = render.JSON
	return q.WatchTotals(ctx, ask, q.request(), func(totals *query.Totals, rowsChanged bool) error {
		if !rowsChanged {
			return nil
		}
		return q.outcome(totals.Any, render.Totals(os.Stdout, style, totals))
	})
}

func (a *app) watchOnScreen(ctx context.Context, ask query.Asker, q *queryRun) error {
	var latest atomic.Pointer[query.Totals]
	watching := make(chan error, 1)
	go func() {
		watching <- q.WatchTotals(ctx, ask, q.request(), func(totals *query.Totals, _ bool) error {
			latest.Store(totals)
			time.Sleep(frameInterval / 2) // more answers than frames would be wasted
			return q.outcome(totals.Any, nil)
		})
	}()
	var live render.Live
	var shown string
	var shownAt time.Time
	for tick := time.Tick(frameInterval); ; {
		select {
		case err := <-watching:
			if shown != "" {
				fmt.Print(render.LeaveScreen)
			}
			if totals := latest.Load(); totals != nil { // the last answer stays behind
				_ = a.print(q.style(), totals)
			}
			return err
		case now := <-tick:
			if totals := latest.Load(); totals != nil {
				if shown == "" {
					fmt.Print(render.EnterScreen)
				}
				_, height := screenSize()
				// Typing and log lines spoil the screen, so even a still ranking is drawn now and then.
				if frame := live.Frame(q.style(), height, totals, now); frame != shown || now.Sub(shownAt) > time.Second {
					fmt.Print(frame)
					shown, shownAt = frame, now
				}
			}
		}
	}
}
