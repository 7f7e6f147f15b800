package cluster

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"

	"tally/internal/testbed"
)

// TestChaos ingests file after file, and follows another, through every kind of
// fault in a seeded order. A query runs across each fault, and another after it.
func TestChaos(t *testing.T) {
	t.Parallel()
	testbed.Seeds(t, 1, func(t *testing.T, random *rand.Rand) {
		clusters := 2 // most of a fault's time is the wait for a failover, so they go side by side
		if os.Getenv("TALLY_SEEDS") != "" {
			clusters = 1
		}
		shuffled := slices.Clone(faults)
		random.Shuffle(len(shuffled), reflect.Swapper(shuffled))
		for share := range slices.Chunk(shuffled, len(shuffled)/clusters) {
			own := testbed.Random(random.Int())
			t.Run("cluster", func(t *testing.T) {
				t.Parallel()
				startChaos(newCluster(t, 3, "", chaosLayout(own)...), own).suffer(share)
			})
		}
	})
}

// suffer causes the faults in a seeded order, or only those whose names match TALLY_FAULTS.
func (c *chaos) suffer(faults []fault) {
	chosen := regexp.MustCompile(os.Getenv("TALLY_FAULTS"))
	for _, i := range c.random.Perm(len(faults)) {
		if !chosen.MatchString(faults[i].name) {
			continue
		}
		c.T.Log(time.Now().Format(time.TimeOnly), faults[i].name)
		across := c.ask()
		undo := faults[i].cause(c)
		c.judge(across)
		for tries := 1; !c.judge(c.ask()); tries++ {
			if tries == 4 {
				c.T.Fatal("queries do not recover while the fault lasts")
			}
		}
		if undo != nil {
			undo()
		}
	}
	c.finish()
}

type fault struct {
	name  string
	cause func(*chaos) (undo func())
}

var faults = []fault{
	{"kill a mapper", func(c *chaos) func() { return c.replace("mapper", syscall.SIGKILL, false) }},
	{"stop a mapper", func(c *chaos) func() { return c.replace("mapper", syscall.SIGTERM, false) }},
	{"pause a mapper", func(c *chaos) func() { return c.pause(c.pick("mapper").Process) }},
	{"add a mapper", func(c *chaos) func() { return c.join("mapper") }},
	{"kill a reducer", func(c *chaos) func() { return c.replace("reducer", syscall.SIGKILL, false) }},
	{"wipe a reducer", func(c *chaos) func() { return c.replace("reducer", syscall.SIGKILL, true) }},
	{"stop a reducer", func(c *chaos) func() { return c.replace("reducer", syscall.SIGTERM, false) }},
	{"pause a reducer", func(c *chaos) func() { return c.pause(c.pick("reducer").Process) }},
	{"add a reducer", func(c *chaos) func() { return c.join("reducer") }},
	{"kill the log's leader", func(c *chaos) func() { return c.crash(c.leader(logStream)) }},
	{"pause a server, or lose a machine", func(c *chaos) func() {
		s := c.servers[c.random.IntN(len(c.servers))]
		if c.random.IntN(2) == 0 {
			return c.loseMachine(s)
		}
		s.Pause()
		return func() { s.Resume(); s.awaitHealthy() }
	}},
	{"kill both ingests", func(c *chaos) func() {
		c.replay.Kill()
		c.follower.Kill()
		c.replayLast()
		c.follow()
		return nil
	}},
}

type chaos struct {
	*cluster
	random, text *rand.Rand // apart, so that the faults do not depend on how many files there is time for
	workers      map[string][]*worker

	replay, follower *testbed.Process
	// truths[n] is the totals of the first n files. The last of them is being ingested.
	truths []testbed.Counts
	live   string
}

func chaosLayout(random *rand.Rand) []string {
	return append(slices.Clone(small[1:]), fmt.Sprint("--partitions=", []int{5, 8, 16}[random.IntN(3)]))
}

func startChaos(in *cluster, random *rand.Rand) *chaos {
	c := &chaos{cluster: in, random: random, text: testbed.Random(random.Int()), workers: map[string][]*worker{}, truths: []testbed.Counts{{}}}
	for range 3 {
		c.join("mapper")
		c.join("reducer")
	}
	for _, s := range c.servers {
		s.awaitHealthy()
	}
	c.workers["reducer"][0].connected()
	c.Must("ingest", "--job", "wordcount", c.Write("empty", ""))
	c.Write("live", "")
	c.follow()
	c.replayNext()
	return c
}

func (c *chaos) join(role string) (undo func()) {
	c.workers[role] = append(c.workers[role], c.launchAt(len(c.workers[role]), role, testbed.StoreDir(c.T)))
	return nil
}

func (c *chaos) pick(role string) *worker {
	return c.workers[role][c.random.IntN(len(c.workers[role]))].connected()
}

// replace ends a worker, and undoes that by starting another on its disk.
func (c *chaos) replace(role string, signal syscall.Signal, wipe bool) (undo func()) {
	w := c.pick(role)
	c.workers[role] = slices.DeleteFunc(c.workers[role], func(other *worker) bool { return other == w })
	w.Signal(signal)
	return func() {
		if result := w.Wait(); signal == syscall.SIGTERM && result.Code != 0 {
			c.T.Fatalf("%s exits %d after SIGTERM", w, result.Code)
		}
		if wipe {
			testbed.Check(c.T, os.RemoveAll(w.data))
		}
		c.workers[role] = append(c.workers[role], c.launchAt(w.place, role, w.data))
	}
}

// pause lasts until two more files are counted without the process, which is then far behind.
func (c *chaos) pause(p *testbed.Process) (undo func()) {
	p.Pause()
	files := len(c.truths)
	return func() {
		c.until("ingest to go on past a paused worker", func() bool { return len(c.truths) >= files+2 })
		p.Resume()
	}
}

func (c *chaos) leader(stream string) *server {
	name := c.stream(stream).Cluster.Leader
	return c.servers[slices.IndexFunc(c.servers, func(s *server) bool { return s.name == name })]
}

// crash lasts until a file is counted without the server.
func (c *chaos) crash(s *server) (undo func()) {
	s.Kill()
	files := len(c.truths)
	return func() {
		c.until("ingest to go on without a server", func() bool { return len(c.truths) > files })
		s.start()
		s.awaitHealthy()
	}
}

// loseMachine takes a server, a mapper and a reducer at once, with their disks.
func (c *chaos) loseMachine(s *server) (undo func()) {
	undos := []func(){c.crash(s), c.replace("mapper", syscall.SIGKILL, true), c.replace("reducer", syscall.SIGKILL, true)}
	testbed.Check(c.T, os.RemoveAll(s.store))
	return func() {
		for _, undo := range undos {
			undo()
		}
	}
}

func (c *chaos) follow() {
	c.follower = c.Start("ingest", "--job", "live", "--format", "lines", "--follow", "live")
}

func (c *chaos) lastFile() string { return fmt.Sprint("words-", len(c.truths)-1) }

func (c *chaos) replayLast() {
	route := []string{"queue", "queue", "queue", "local"}[c.text.IntN(4)]
	c.replay = c.Start("ingest", "--job", "wordcount", "--map", route, c.lastFile())
}

func (c *chaos) replayNext() {
	text, truth := testbed.Words(c.text, 2<<20, 40_000), maps.Clone(c.truths[len(c.truths)-1])
	for key, count := range testbed.CountWords(text) {
		truth[key] += count
	}
	c.truths = append(c.truths, truth)
	c.Write(c.lastFile(), text)
	c.replayLast()
}

// until keeps the input coming while it waits. Nothing may end that was not made to.
func (c *chaos) until(what string, condition func() bool) {
	c.T.Helper()
	testbed.WaitFor(c.T, what, func() bool {
		for _, w := range slices.Concat(c.workers["mapper"], c.workers["reducer"], []*worker{{Process: c.follower}}) {
			if w.HasEnded() {
				c.T.Fatalf("%s has ended: %s", w, w.Cmd.ProcessState)
			}
		}
		if c.replay.HasEnded() {
			c.replay.Succeed()
			lines := testbed.Lines(c.text, 20<<10, 1000)
			c.live += lines
			c.Append("live", lines)
			c.replayNext()
		}
		return condition()
	})
}

// A question is a query under way, with the number of files that were confirmed before it began.
type question struct {
	*testbed.Process
	confirmed int
}

func (c *chaos) ask() question {
	return question{c.Start("query", "dump", "--job", "wordcount", "--output", "json"), len(c.truths) - 2}
}

var honestFailure = regexp.MustCompile(`gave up waiting for|the dump broke off`)

// judge checks that an answer has all that was confirmed and nothing that was
// not sent, and that a complete one is the totals of whole files. It reports whether there was one.
func (c *chaos) judge(q question) (answered bool) {
	c.T.Helper()
	c.until("a query to end", q.HasEnded)
	result := q.Wait()
	if result.Code == 1 && honestFailure.MatchString(result.Stderr) {
		c.T.Log(result.Stderr)
		return false
	}
	var answer struct {
		Complete bool
		Rows     []struct {
			Key   []string
			Count int64
		}
	}
	testbed.Check(c.T, json.Unmarshal([]byte(q.Succeed().Stdout), &answer))
	got, possible := testbed.Counts{}, c.truths[q.confirmed:]
	for _, row := range answer.Rows {
		got[row.Key[0]] += row.Count
	}
	least, most := possible[0], possible[len(possible)-1]
	for _, keys := range []testbed.Counts{got, least} {
		for key := range keys {
			if got[key] < least[key] || got[key] > most[key] {
				c.T.Fatalf("%q is %d, outside %d to %d", key, got[key], least[key], most[key])
			}
		}
	}
	if answer.Complete && !slices.ContainsFunc(possible, func(truth testbed.Counts) bool { return maps.Equal(got, truth) }) {
		c.T.Fatalf("a partial answer is marked complete: %s", got.Diff(most))
	}
	return true
}

// finish checks the totals, and checks them again on a reducer that has only NATS to go by.
func (c *chaos) finish() {
	c.until("the log to be trimmed", func() bool { return c.stream(logStream).State.FirstSeq > 1 })
	c.replay.Succeed()
	check := func() {
		c.Await("live", testbed.CountLines(c.live))
		c.Expect("wordcount", c.truths[len(c.truths)-1])
	}
	check()
	for _, w := range c.workers["reducer"] {
		w.Kill()
	}
	c.add("reducer")
	check()
	c.T.Logf("%d files", len(c.truths)-1)
}
