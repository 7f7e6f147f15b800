package cluster

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"tally/internal/testbed"
)

// BenchmarkFailover ends one of three reducers that hold a million keys, on three
// servers. Those that take over have empty disks, and restore from snapshots.
// It reports the longest that a query took, from the signal until the partitions had moved.
func BenchmarkFailover(b *testing.B) {
	const keys = 1_000_000
	var text strings.Builder
	for key := range keys {
		fmt.Fprintf(&text, "user-%x\n", uint64(key)*0x9e3779b97f4a7c15)
	}
	for _, end := range []struct {
		name   string
		signal syscall.Signal
	}{{"kill", syscall.SIGKILL}, {"stop", syscall.SIGTERM}} {
		b.Run(end.name, func(b *testing.B) {
			c := newCluster(b, 3, "", "--log-size=16MiB")
			reducers := []*worker{c.add("reducer"), c.add("reducer"), c.add("reducer")}
			c.awaitShares(16, reducers...)
			c.Must("ingest", "--job", "wordcount", "--map", "local", c.Write("keys", text.String()))
			testbed.WaitFor(b, "snapshots", func() bool { return c.stream(logStream).State.FirstSeq > 1 })
			var longest time.Duration
			for b.Loop() {
				reducers[0].Signal(end.signal)
				for hasMoved := false; !hasMoved; {
					hasMoved = reducers[0].HasEnded()
					start := time.Now()
					top := c.Must("query", "top", "--job", "wordcount", "--output", "json")
					longest = max(longest, time.Since(start))
					contains(b, top.Stdout, fmt.Sprint(`"keys":`, keys))
				}
				b.StopTimer()
				reducers = append(reducers[1:], c.add("reducer"))
				c.awaitShares(16, reducers...)
				b.StartTimer()
			}
			b.ReportMetric(longest.Seconds(), "s-longest-query")
		})
	}
}

// BenchmarkCost ingests the file TALLY_BENCH_FILE, once, with the flags
// TALLY_BENCH_FLAGS, through one mapper and one reducer. It reports time and CPU
// for each GB of input, the most disk that one server used, and the reducer's disk at the end.
func BenchmarkCost(b *testing.B) {
	file, flags := os.Getenv("TALLY_BENCH_FILE"), strings.Fields(os.Getenv("TALLY_BENCH_FLAGS"))
	if !filepath.IsAbs(file) {
		b.Skip("set TALLY_BENCH_FILE to an absolute path, and TALLY_BENCH_FLAGS to such flags as --job youtube")
	}
	if len(flags) == 0 {
		flags = []string{"--job", "wordcount"}
	}
	gigabytes := float64(must(os.Stat(file)).Size()) / 1e9
	for _, servers := range []int{1, 3} {
		for _, route := range []string{"queue", "local"} {
			b.Run(fmt.Sprintf("servers=%d/route=%s", servers, route), func(b *testing.B) {
				c := newCluster(b, servers, "")
				mapper, reducer := c.add("mapper"), c.add("reducer")
				c.awaitShares(16, reducer)

				syscall.Sync() // or the servers' syncs would wait behind what the run before has written
				var brokerDisk int64
				start := time.Now()
				ingest := c.Start("ingest", slices.Concat(flags, []string{"--map", route, "--top", "1", file})...)
				for ; !ingest.HasEnded(); brokerDisk = max(brokerDisk, diskOf(c.servers[0].store)) {
					select {
					case <-ingest.Ended():
					case <-time.After(250 * time.Millisecond):
					}
				}
				ingest.Succeed()
				b.ReportMetric(time.Since(start).Seconds()/gigabytes, "s/GB")
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(brokerDisk)/1e6, "nats-peak-MB")
				b.ReportMetric(float64(diskOf(reducer.data))/1e6, "reducer-MB")

				var nats float64
				for _, s := range c.servers {
					nats += cpuOf(s.Process)
				}
				for name, seconds := range map[string]float64{"nats": nats, "ingest": cpuOf(ingest), "mapper": cpuOf(mapper.Process), "reducer": cpuOf(reducer.Process)} {
					b.ReportMetric(seconds/gigabytes, name+"-cpu-s/GB")
				}
			})
		}
	}
}

// cpuOf ends a process, and returns the seconds of CPU that it used.
func cpuOf(p *testbed.Process) float64 {
	p.Kill()
	return (p.Cmd.ProcessState.UserTime() + p.Cmd.ProcessState.SystemTime()).Seconds()
}

// diskOf returns the bytes in a directory whose files come and go.
func diskOf(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return nil
	})
	return size
}
