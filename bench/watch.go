//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"
)

// timeWatchBesideLoad appends a line to a followed log every 10 ms while another command loads ids, and times each until a watcher has it.
func timeWatchBesideLoad() {
	heading("`--watch` on another job while ids loads", "lines", "median", "99th percentile")
	ids := warm(input("ids", large()))
	emptyData()
	live := must(os.Create(filepath.Join(scratch, "live.log")))
	defer os.Remove(live.Name())
	defer live.Close()
	must(live.WriteString("k\n"))
	_, stop := serve(tally("ingest", "--job", "live", "--format", "lines", "--follow", live.Name()), "following")
	defer stop()
	watcher := tally("query", "top", "--job", "live", "--watch")
	answers := json.NewDecoder(must(watcher.StdoutPipe()))
	check(watcher.Start())
	defer func() { check(watcher.Process.Kill()); _ = watcher.Wait() }()
	var answer struct{ Records struct{ Read int } }
	for answer.Records.Read == 0 {
		check(answers.Decode(&answer))
	}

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
		for answer.Records.Read < len(delays)+2 {
			check(answers.Decode(&answer))
			seen = time.Now()
		}
		delays = append(delays, seen.Sub(at))
	}
	slices.Sort(delays)
	row("from the write to the `--watch` line", fmt.Sprint(len(delays)), duration(delays[len(delays)/2]), duration(delays[len(delays)*99/100]))
}
