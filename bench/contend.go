//go:build unix

package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A result is one run of a contender.
type result struct {
	took   time.Duration
	peakMB int64
	lines  []string
}

func (r result) String() string { return fmt.Sprintf("%s, %d MB", duration(r.took), r.peakMB) }

func duration(d time.Duration) string {
	switch {
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < 100*time.Millisecond:
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func ratio(peer, tally time.Duration) string {
	return fmt.Sprintf("%.1fx", peer.Seconds()/tally.Seconds())
}

// run times a whole process.
func run(command *exec.Cmd) result {
	var stdout, stderr bytes.Buffer
	if command.Stderr = &stderr; command.Stdout == nil {
		command.Stdout = &stdout
	}
	// On Linux a child's peak starts at its parent's.
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
	began := time.Now()
	if err := command.Run(); err != nil {
		log.Panicf("%s: %v: %s", command, err, &stderr)
	}
	r := result{took: time.Since(began), lines: strings.FieldsFunc(stdout.String(), func(r rune) bool { return r == '\n' })}
	if usage, ok := command.ProcessState.SysUsage().(*syscall.Rusage); ok {
		if r.peakMB = int64(usage.Maxrss) >> 10; runtime.GOOS == "darwin" { //nolint:unconvert // its type differs between systems
			r.peakMB >>= 10
		}
	}
	return r
}

func fastest(contend func() result) result {
	best := contend()
	const long = 5 * time.Second // beside which a cold cache matters little
	for round := 1; round < *rounds && best.took < long; round++ {
		if r := contend(); r.took < best.took {
			best = r
		}
	}
	return best
}

func dataDir() string { return filepath.Join(scratch, "data") }

func emptyData() { check(os.RemoveAll(dataDir())) }

func tally(name string, arguments ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(scratch, name), arguments...)
	command.Env = append(os.Environ(), "TALLY_DATA="+dataDir(), "TALLY_NATS=", "TALLY_TOKEN=", "TZ=UTC")
	return command
}

// replay is the whole process on an empty data directory, until its totals are durable and printed.
func replay(arguments ...string) result {
	emptyData()
	return run(tally("ingest", append([]string{"--top", "10"}, arguments...)...))
}

func isInstalled(path string) bool {
	_, err := os.Stat(filepath.Join(peersDir(), path))
	return err == nil
}

func duckdbCommand(sql string, database ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(peersDir(), "duckdb/bin/duckdb"), append(database, "-noheader", "-list", "-separator", "\t")...)
	command.Stdin = strings.NewReader(sql + ";\n")
	return command
}

func duckdb(sql string) result { return run(duckdbCommand(sql)) }

// clickhouse is not charged for starting.
func clickhouse(sql string) result {
	const script = `const {query} = require(process.argv[1]); query('select 1'); const start = performance.now();
const rows = query(process.argv[2], 'TSV'); console.log(rows + (performance.now() - start))`
	return runSelfTimed(exec.Command("node", "-e", script, filepath.Join(peersDir(), "node_modules/chdb"), sql))
}

// polars ranks column k of a lazy frame. It is not charged for starting.
func polars(frame, file string) result {
	const script = `import sys, time, polars as pl
frame, file = sys.argv[1:]
began = time.perf_counter()
counts = eval(frame).group_by('k').len().top_k(10, by='len').collect(engine='streaming')['len']
took = time.perf_counter() - began
for number in [*counts.sort(descending=True), took * 1000]: print(number)`
	return runSelfTimed(exec.Command(filepath.Join(peersDir(), "python/bin/python"), "-c", script, frame, file))
}

// runSelfTimed runs a command whose last line is the milliseconds that its work took.
func runSelfTimed(command *exec.Cmd) result {
	r := run(command)
	last := len(r.lines) - 1
	r.took, r.lines = time.Duration(must(strconv.ParseFloat(r.lines[last], 64))*float64(time.Millisecond)), r.lines[:last]
	return r
}

// flink reads a file on one core, so it gets a piece for each, free of charge.
func flink(file, sql string) result {
	pieces := must(os.MkdirTemp(scratch, "flink"))
	defer os.RemoveAll(pieces)
	check(os.Mkdir(pieces+"/in", 0o750))
	run(exec.Command("split", "-n", fmt.Sprint("l/", runtime.NumCPU()), file, pieces+"/in/"))
	return run(exec.Command("java", "-Xmx8g", "-XX:+UseParallelGC", "-Djava.io.tmpdir="+pieces,
		"-cp", peersDir()+"/flink/pyflink/lib/*:"+peersDir(), "FlinkSql", pieces+"/in", sql))
}

// agree stops the benchmark unless two rankings end each row in the same numbers. Keys are not compared, since each writes them its own way.
func agree(what string, numbers int, a, b []string) {
	tail := func(line string) string {
		cells := strings.Split(line, "\t")
		return strings.Join(cells[max(0, len(cells)-numbers):], " ")
	}
	if len(a) == 0 || !slices.EqualFunc(a, b, func(x, y string) bool { return tail(x) == tail(y) }) {
		log.Panicf("%s: the answers differ:\n%q\n%q", what, a, b)
	}
}
