//go:build linux

package faults

import (
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"tally/internal/testbed"
)

func TestTooFewFileDescriptors(t *testing.T) {
	t.Parallel()
	bed := counted(t)
	texts := []string{small}
	for i := range 40 {
		texts = append(texts, testbed.Words(testbed.Random(i), 2000, 100))
		bed.Write(fmt.Sprint("in/", i), texts[i+1])
	}
	const fewest = 10 // that Go itself needs
	limit := fewest
	for ; ; limit++ {
		result := limited(bed, fmt.Sprint("-n ", limit), "ingest", "--job", "wordcount", "in").Run()
		if result.Code == 0 {
			break
		}
		if result.Code != 1 || !strings.Contains(result.Stderr, "open files") || strings.Contains(result.Stderr, "goroutine") {
			t.Fatalf("with %d descriptors: exit %d, %q", limit, result.Code, result.Stderr)
		}
	}
	if limit == fewest || limit > len(texts) {
		t.Errorf("the run needs %d descriptors, want more than %d and fewer than it has files", limit, fewest)
	}
	bed.Expect("wordcount", testbed.CountWords(texts...))
}

// host starts a process that hosts the data directory until the test ends.
func host(bed *testbed.Bed) *testbed.Process {
	p := bed.Start("ingest", "--job", "idle", "--format", "lines", "--follow", bed.Write("idle", ""))
	p.AwaitOutput("following")
	return p
}

func TestStoppedHost(t *testing.T) {
	t.Parallel()
	bed := counted(t)
	stopped := host(bed)
	joined := bed.Command("ingest", "--job", "wordcount", "--log-level", "error")
	input := joined.Pipe()
	joined.Start()
	testbed.WaitFor(t, "the guest to join", func() bool { return strings.Contains(bed.Must("query", "status").Stdout, "into wordcount") })

	stopped.Pause()
	_, err := io.WriteString(input, "lost\n")
	testbed.Check(t, err)
	testbed.Check(t, input.Close())
	count := []string{"--job", "wordcount", bed.Write("more", "c\n")}
	for _, guest := range []*testbed.Process{joined, bed.Start("query", "top", "--job", "wordcount"), bed.Start("ingest", count...)} {
		expectFailure(t, guest.Wait(), "process "+strconv.Itoa(stopped.Cmd.Process.Pid)+" hosts .* does not answer")
	}

	stopped.Resume()
	bed.Must("ingest", count...)
	bed.Expect("wordcount", testbed.CountWords(small, "c"))
}

func TestTwentyCommandsAtOnce(t *testing.T) {
	t.Parallel()
	testbed.Seeds(t, 2, func(t *testing.T, random *rand.Rand) {
		bed := testbed.New(t)
		var texts []string
		var commands []*testbed.Process
		for i := range 13 {
			texts = append(texts, testbed.Words(random, 1+random.IntN(1<<20), 5000))
			commands = append(commands, bed.Command("ingest", "--job", "wordcount", "--map", []string{"local", "queue"}[i%2], bed.Write(strconv.Itoa(i), texts[i])))
		}
		commands = append(commands, bed.Command("ingest", "--job", "wordcount", "0"), bed.Command("ingest", "--job", "lines", "--format", "lines", "0"))
		for len(commands) < 20 {
			commands = append(commands, bed.Command("query", "jobs"))
		}
		for _, i := range random.Perm(len(commands)) {
			commands[i].Start()
		}
		for _, command := range commands {
			command.Succeed()
		}
		bed.Expect("wordcount", testbed.CountWords(texts...))
		bed.Expect("lines", testbed.CountLines(texts[0]))
	})
}

func TestPathTooLongForASocket(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Data = filepath.Join(bed.Data, strings.Repeat("long", 50))
	first := host(bed)
	bed.Must("ingest", "--job", "wordcount", bed.Write("small", small))
	first.Kill()
	host(bed)
	bed.Expect("wordcount", testbed.CountWords(small))
}
