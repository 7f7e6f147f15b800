//go:build unix

// Bench generates inputs, races Tally against the peers that are installed,
// checks that the answers agree, and prints the tables of docs/performance.md.
//
//	go run ./bench [flags] [SECTION|WORKLOAD...]
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

var (
	megabytes = flag.Int("mb", 1000, "size of each large input in MB")
	seed      = flag.Uint64("seed", 1, "seed of the inputs, which changes their words too")
	rounds    = flag.Int("rounds", 3, "runs of each contender that takes under 5 s, of which the fastest counts")
	cache     = flag.String("cache", filepath.Join(os.TempDir(), "tally-bench"), "where inputs are kept between runs")
)

// sections are in the order of the page.
var sections = []struct {
	name string
	run  func()
	// isExtra is one that runs only when it is named.
	isExtra bool
}{
	{"batch", raceBatch, false},
	{"real", raceRealFiles, false},
	{"containers", raceContainers, false},
	{"logs", raceLogs, false},
	{"functions", raceFunctions, false},
	{"web", raceWeb, false},
	{"queue", raceQueue, false},
	{"interfaces", timeInterfaces, false},
	{"stream", raceStream, false},
	{"keys", timeManyKeys, false},
	{"watch", timeWatchBesideLoad, false},
	{"windows", raceWindows, false},
	{"questions", raceQuestions, false},
	{"page", timeClicks, false},
	{"picture", writePicture, true},
	{"scale", timeTenTimesTheKeys, true}, // it takes ten times the disk
	{"profile", writeProfile, true},
}

// scratch holds the built commands and the data directories.
var scratch string

func main() {
	flag.Parse()
	log.SetFlags(0)
	check(os.MkdirAll(*cache, 0o750))
	scratch = must(os.MkdirTemp(*cache, "run-"))
	defer os.RemoveAll(scratch)
	build := exec.Command("go", "build", "-trimpath", "-o", scratch+"/", "tally/cmd/...")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	check(build.Run())

	hasWorkload := slices.ContainsFunc(workloads, func(w workload) bool { return slices.Contains(flag.Args(), w.name) })
	ran := false
	for _, section := range sections {
		if slices.Contains(flag.Args(), section.name) || flag.NArg() == 0 && !section.isExtra || hasWorkload && section.name == "batch" {
			section.run()
			ran = true
		}
	}
	if !ran {
		log.Panicf("there is no section or workload among %q", flag.Args())
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func peersDir() string {
	return cmp.Or(os.Getenv("PEERS"), filepath.Join(must(os.UserHomeDir()), ".cache", "tally-peers"))
}

func heading(cells ...string) {
	fmt.Println()
	row(cells...)
	row(slices.Repeat([]string{"---"}, len(cells))...)
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }
