//go:build unix

package main

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

// timeWatchBesideLoad appends a line to a followed log every 10 ms while another command loads ids, and times each until a watcher has it.
func timeWatchBesideLoad() {
	heading("`--watch` on another job while ids loads", "lines", "median", "99th percentile")
	ids := warm(input("ids", large()))
	live := follow(flags("--job live --format lines"), flags("--job live"))
	defer live.stop()

	var isLoaded atomic.Bool
	written := make(chan time.Time, 1<<16)
	go func() {
		defer close(written)
		for tick := time.Tick(10 * time.Millisecond); !isLoaded.Load(); <-tick {
			written <- time.Now()
			must(live.WriteString("k\n"))
		}
	}()
	go func() {
		defer isLoaded.Store(true)
		run(tally("ingest", append(idsJob, ids)...))
	}()
	var delays []time.Duration
	var seen time.Time
	for at := range written {
		if live.await(len(delays) + 1) {
			seen = time.Now()
		}
		delays = append(delays, seen.Sub(at))
	}
	slices.Sort(delays)
	row("from the write to the `--watch` line", fmt.Sprint(len(delays)), duration(delays[len(delays)/2]), duration(delays[len(delays)*99/100]))
}
