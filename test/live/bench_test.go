//go:build linux

package live

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"tally/internal/testbed"
)

// The benchmarks that follow a log do so for b.N seconds:
//
//	go test ./test/live -run '^$' -bench . -benchtime 10x

// A feed writes a log at a steady rate, a batch each millisecond.
type feed struct {
	*story
	file  *os.File
	batch string
	lines int64 // in a batch
	// written holds the time just before each batch's write.
	written []time.Time
}

func newFeed(b *testing.B, linesPerSecond int) *feed {
	f := &feed{story: newStory(b), lines: int64(linesPerSecond / 1000)}
	for i := range f.lines {
		f.batch += fmt.Sprintf("[21:05:11] <user%d> the quick brown fox jumps over it\n", i%1000)
	}
	f.open()
	b.Cleanup(func() { _ = f.file.Close() })
	return f
}

func (f *feed) open() {
	var err error
	f.file, err = os.Create(f.Path("log"))
	testbed.Check(f.T, err)
}

func (f *feed) start() *testbed.Process {
	return following(f.Command("ingest", "--job", "chat", "--follow", "log"))
}

// writeFor writes the batches of some time, at once where it is behind.
func (f *feed) writeFor(duration time.Duration) {
	for start, due := time.Now(), time.Duration(0); due < duration; due += time.Millisecond {
		time.Sleep(due - time.Since(start))
		f.written = append(f.written, time.Now())
		f.send(f.file, f.batch)
	}
}

// A sighting is a line of --watch.
type sighting struct {
	at      time.Time
	counted int64
}

// watch starts a watch, and returns what gives each batch's delay once all have been seen.
func (f *feed) watch() (delays func() []time.Duration) {
	watch := f.Command("query", "top", "--job", "chat", "--watch")
	reader, writer, err := os.Pipe()
	testbed.Check(f.T, err)
	watch.Cmd.Stdout = writer
	watch.Start()
	testbed.Check(f.T, writer.Close())
	sightings := make(chan sighting, 1<<20)
	go func() {
		defer close(sightings)
		defer reader.Close()
		for lines := bufio.NewScanner(reader); lines.Scan(); {
			var line answer
			if at := time.Now(); json.Unmarshal(lines.Bytes(), &line) == nil {
				sightings <- sighting{at, line.Records.Counted}
			}
		}
	}()
	seen := <-sightings
	return func() (delays []time.Duration) {
		defer time.AfterFunc(testbed.Deadline, watch.Kill).Stop()
		for i, written := range f.written {
			for seen.counted < int64(i+1)*f.lines {
				var isOpen bool
				if seen, isOpen = <-sightings; !isOpen {
					f.T.Fatalf("batch %d was never seen", i)
				}
			}
			delays = append(delays, seen.at.Sub(written))
		}
		return delays
	}
}

func reportMilliseconds(b *testing.B, d time.Duration, name string) {
	b.ReportMetric(float64(d)/float64(time.Millisecond), name+"-ms")
}

// From a line's write to the --watch line that counts it. A follower keeps up if the last line is no later than the rest.
func BenchmarkWriteToWatch(b *testing.B) {
	for _, rate := range []int{100_000, 2_000_000} {
		b.Run(fmt.Sprint(rate, "_lines_a_second"), func(b *testing.B) {
			syscall.Sync() // or the kernel may write out what other programs have left, and the store's syncs wait behind that
			f := newFeed(b, rate)
			f.start()
			delaysOf := f.watch()
			for b.Loop() {
				f.writeFor(time.Second)
			}
			delays := delaysOf()
			reportMilliseconds(b, delays[len(delays)-1], "last")
			slices.Sort(delays)
			reportMilliseconds(b, delays[len(delays)/2], "median")
			reportMilliseconds(b, delays[len(delays)*99/100], "p99")
			b.ReportMetric(float64(len(delays))*float64(f.lines)/b.Elapsed().Seconds(), "lines/s")
		})
	}
}

// usage returns the processor time that a process has used, and its resident megabytes.
func usage(t testing.TB, p *testbed.Process) (cpu time.Duration, megabytes float64) {
	const userTime, systemTime, residentPages, tick = 13, 14, 23, 10 * time.Millisecond // see proc_pid_stat(5)
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Cmd.Process.Pid))
	testbed.Check(t, err)
	field := func(i int) int {
		n, err := strconv.Atoi(strings.Fields(string(stat))[i])
		testbed.Check(t, err)
		return n
	}
	return time.Duration(field(userTime)+field(systemTime)) * tick, float64(field(residentPages)*os.Getpagesize()) / 1e6
}

func BenchmarkIdleOn1000Files(b *testing.B) {
	s := newStory(b)
	for i := range 1000 {
		s.Write(fmt.Sprintf("logs/%d.log", i), testbed.Lines(s.random, 20_000, 100))
	}
	follower := s.follow("logs/*.log")
	before, _ := usage(b, follower)
	for b.Loop() {
		time.Sleep(time.Second)
	}
	after, megabytes := usage(b, follower)
	b.ReportMetric(100*float64(after-before)/float64(b.Elapsed()), "%core")
	b.ReportMetric(megabytes, "RSS-MB")
}

func BenchmarkUnchangedGigabyte(b *testing.B) {
	s := newStory(b)
	for text, written := testbed.Lines(s.random, 10<<20, 1000), 0; written < 1e9; written += len(text) {
		s.Append("in", text)
	}
	s.ingest("in")
	s.ingest("in") // the first run may have come too soon after the write to trust its time
	for b.Loop() {
		s.ingest("in")
	}
	reportMilliseconds(b, b.Elapsed()/time.Duration(b.N), "run")
}

func megabytesIn(t testing.TB, dir string) (megabytes float64) {
	testbed.Check(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil { // the store may have deleted it
			megabytes += float64(info.Size()) / 1e6
		}
		return nil
	}))
	return megabytes
}

// The peaks of memory and disk in the last two thirds of a follow with fixed keys, which should be alike.
func BenchmarkLongFollow(b *testing.B) {
	for _, rotates := range []bool{false, true} {
		b.Run(map[bool]string{false: "one_file", true: "rotated_each_second"}[rotates], func(b *testing.B) {
			f := newFeed(b, 100_000)
			follower := f.start()
			var memory, disk []float64
			for b.Loop() {
				if f.writeFor(time.Second); rotates {
					testbed.Check(b, f.file.Close())
					f.move("log", "log.1")
					f.open()
				}
				_, megabytes := usage(b, follower)
				memory, disk = append(memory, megabytes), append(disk, megabytesIn(b, f.Data))
			}
			for name, samples := range map[string][]float64{"RSS": memory, "disk": disk} {
				third := len(samples) / 3
				b.ReportMetric(slices.Max(samples[third:max(2*third, 1)]), "middle-"+name+"-MB")
				b.ReportMetric(slices.Max(samples[2*third:]), "last-"+name+"-MB")
			}
		})
	}
}
