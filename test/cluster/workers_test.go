package cluster

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"tally/internal/testbed"
)

func TestWorkersStartAtOnceShareAndHandOver(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, "")
	var mappers, reducers []*worker
	for range 4 {
		mappers, reducers = append(mappers, c.launch("mapper", testbed.StoreDir(t))), append(reducers, c.launch("reducer", c.Data))
	}
	c.awaitShares(16, reducers...)
	for _, name := range []string{logStream, workStream, "OBJ_" + snapshotBucket} {
		if config := c.stream(name).Config; config.Replicas != 3 || config.MaxBytes <= 0 {
			t.Errorf("%s has %d replicas and a limit of %d bytes", name, config.Replicas, config.MaxBytes)
		}
	}
	refused(t, c.Run("mapper", "--partitions", "8"), "made with 16")

	feed := c.newFeed()
	feed.ingest(2 << 20)
	testbed.Eventually(t, func() string {
		status := c.Run("query", "status", "--output", "json")
		for _, w := range slices.Concat(mappers, reducers) {
			if status.Code != 0 || !strings.Contains(status.Stdout, fmt.Sprint(w.Cmd.Process.Pid)) {
				return fmt.Sprintf("no %s in %+v", w, status)
			}
		}
		return ""
	})
	var mapped float64
	for _, w := range mappers {
		mapped += w.metric("tally_mapped_bytes_total")
		w.stop()
	}
	if mapped < 2<<20 {
		t.Errorf("the mappers report %v bytes", mapped)
	}
	for ; len(reducers) > 1; reducers = reducers[1:] {
		reducers[0].stop()
		c.awaitShares(16, reducers[1:]...)
	}
	feed.check()
	reducers[0].stop()
	if status := c.Run("query", "status"); status.Code != 1 || !strings.Contains(status.Stderr, "14 15] are missing") {
		t.Errorf("status without reducers: %+v", status)
	}
}

func TestMissingPartitionsAreNamed(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, "", small...)
	reducer := c.add("reducer")
	c.newFeed().ingest(1<<10, "--map", "local")
	reducer.Kill()
	refused(t, c.Run("query", "top", "--job", "wordcount"), "partitions [0 1 2 3] are missing", "`reducer`")
}

func TestIngestWaitsAndSaysForWhat(t *testing.T) {
	t.Parallel()
	t.Run("no reducer", func(t *testing.T) {
		t.Parallel()
		c := newCluster(t, 1, "", small...)
		c.add("mapper")
		feed := c.newFeed()
		ingest := c.Start("ingest", "--job", "wordcount", feed.next(1<<10))
		ingest.AwaitOutput("waiting for a reducer")
		c.add("reducer")
		ingest.Succeed()
		feed.check()
	})
	t.Run("full streams", func(t *testing.T) {
		t.Parallel()
		c := newCluster(t, 1, "", small...)
		reducer, feed := c.add("reducer"), c.newFeed()
		ingest := c.Start("ingest", "--job", "wordcount", feed.next(20<<20))
		ingest.AwaitOutput("waiting for a mapper")
		testbed.WaitFor(t, "a full queue", func() bool { return reducer.metric(`tally_backlog_bytes{stream="work"}`) > 3<<20 })
		reducer.stop()
		c.add("mapper").AwaitOutput("waiting for a reducer to make room")
		if ingest.HasEnded() {
			t.Fatal("ingest ended with nothing counted")
		}
		c.add("reducer")
		ingest.Succeed()
		feed.check()
	})
}

func TestHealthFollowsTheBroker(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, "", small...)
	workers, feed := []*worker{c.add("mapper"), c.add("reducer")}, c.newFeed()
	awaitHealth := func(status int) {
		for _, w := range workers {
			awaitStatus(t, "http://"+w.metrics+"/healthz", status)
		}
	}
	feed.ingest(1 << 10)
	awaitHealth(http.StatusOK)
	c.servers[0].Kill()
	awaitHealth(http.StatusServiceUnavailable)
	c.servers[0].start()
	awaitHealth(http.StatusOK)
	feed.ingest(1 << 10)
	feed.check()

	c.Must("ingest", "--job", "hobbies", c.Write("in.csv", "1,a,b,2,Chess\n2,c,d,3,Go\n3,e,f,4,Go\n4,short\n"))
	for _, series := range []string{`tally_mapped_records_total{outcome="rejected"}`, "tally_commit_seconds_count"} {
		if workers[0].metric(series) == 0 {
			t.Errorf("%s is 0", series)
		}
	}
}

func TestAnswersPagePastMaxPayload(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, "max_payload: 64KB", small...)
	c.add("mapper")
	reducer, feed := c.add("reducer"), c.newFeed()
	feed.trimPast()
	reducer.Kill()
	c.add("reducer")
	feed.check()
	top := c.Must("query", "top", "--job", "wordcount", "-n", "30000")
	if rows := testbed.ParseDump(t, top.Stdout); len(rows) != 30_000 || rows["w0"] != feed.truth["w0"] {
		t.Errorf("top has %d rows, and w0 is %d", len(rows), rows["w0"])
	}

	const files = 600
	for i := range files {
		c.Write(fmt.Sprintf("many/%0200d", i), fmt.Sprintln("file", i))
	}
	c.Must("ingest", "--job", "many", "--format", "lines", "many")
	if listed := strings.Count(c.Must("query", "sources", "--job", "many").Stdout, "\n"); listed != files {
		t.Errorf("%d sources are listed, want %d", listed, files)
	}
	// A line that no message can hold goes by the local route.
	c.Must("ingest", "--job", "long", "--format", "fields", "--key", "1", c.Write("long", "a "+strings.Repeat("x", 200<<10)+"\nb\n"))
	c.Expect("long", testbed.Counts{"a": 1, "b": 1})
}

func TestFollowWatchAndForget(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, "", small...)
	c.add("mapper")
	first := c.add("reducer")
	watch := c.Start("query", "top", "--job", "wordcount", "--watch")
	c.Must("ingest", "--job", "wordcount", c.Write("old", "a b c\n"))
	follower := c.Start("ingest", "--job", "wordcount", "--follow", c.Write("live", "a\n"))
	watch.AwaitOutput(`{"key":["a"],"count":2}`)

	c.add("reducer")
	first.stop()
	c.Append("live", "a d\n")
	watch.AwaitOutput(`{"key":["a"],"count":3}`)
	c.Must("ingest", "forget", "--job", "wordcount", "old")
	c.Expect("wordcount", testbed.Counts{"a": 2, "d": 1})
	watch.AwaitOutput(`"rows":[{"key":["a"],"count":2},{"key":["d"],"count":1}]`)
	follower.Signal(syscall.SIGTERM).Succeed()
}

func TestLinesWithNoWorkerAreIllHealth(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, "", small...)
	reducer, feed := c.add("reducer"), c.newFeed()
	c.awaitShares(4, reducer)
	c.Must("query", "status")
	ingest := c.Start("ingest", "--job", "wordcount", feed.next(1<<10))
	awaitStatus(t, "http://"+reducer.metrics+"/healthz", http.StatusServiceUnavailable)
	if status := c.Run("query", "status"); status.Code != 1 || !strings.Contains(status.Stderr, "start a `mapper`") {
		t.Errorf("status without mappers: %+v", status)
	}
	mapper := c.add("mapper")
	ingest.Succeed()
	awaitStatus(t, "http://"+reducer.metrics+"/healthz", http.StatusOK)
	reducer.stop()
	awaitStatus(t, "http://"+mapper.metrics+"/healthz", http.StatusServiceUnavailable)
}
