package cluster

import (
	"os"
	"testing"

	"tally/internal/testbed"
)

// The server's store is what testdata/v1/make.sh left.
func TestSnapshotsAndALogOfVersion1(t *testing.T) {
	t.Parallel()
	c := &cluster{Bed: testbed.New(t)}
	c.servers = newServers(c.Bed, 1, "")
	testbed.Check(t, os.CopyFS(c.servers[0].store, os.DirFS("testdata/v1")))
	c.start()
	expect := func(want string, args ...string) {
		t.Helper()
		if got := c.Must("query", args...).Stdout; got != want {
			t.Errorf("query %v: got %q, want %q", args, got, want)
		}
	}
	reducer, feed := c.add("reducer"), c.newFeed()
	expect("Chile\tmate\t1\t3\t1\nFrance\ttea\t2\t0.3\t2\nJapan\tcocoa\t1\t7\t1\nKenya\ttea\t1\t2\t1\n", "dump", "--job", "sales")
	expect("France\ttea\t1\t0.2\t1\nKenya\ttea\t1\t2\t1\n", "dump", "--job", "sales", "--since", "2026-01-06T10:30:00", "--until", "2026-02-02")
	expect("a\t2\nb\t1\n", "dump", "--job", "later")
	if result := c.Run("query", "top", "--job", "filler"); result.Code == 0 {
		t.Error("a job that was dropped is back")
	}
	if version := c.stream(logStream).Config.Metadata["tally.version"]; version == "1" {
		t.Error("the earlier release would still use the log")
	}

	// Shares and tails have come along: the last word goes on, and a source can be forgotten.
	c.Must("ingest", "--job", "wordcount", "--map", "local", "--source", "play", c.Write("play.txt", "to be or not to be\n"))
	c.Must("ingest", "forget", "--job", "sales", "january")
	feed.truth = testbed.CountWords("to be or not to be")
	for _, isTrimmed := range []bool{false, true} {
		if isTrimmed {
			feed.trimPast("--map", "local")
		}
		reducer.Kill()
		reducer = c.add("reducer")
		expect("Chile\tmate\t1\t3\t1\nFrance\ttea\t1\t0.2\t1\n", "dump", "--job", "sales")
		feed.check()
	}
}
