package cluster

import (
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"tally/internal/testbed"
)

func TestTheLogIsTrimmedBehindSnapshots(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, "", small...)
	c.add("mapper")
	paused, feed := c.add("reducer"), c.newFeed()
	feed.trimPast()

	paused.Pause()
	other := c.add("reducer")
	feed.trimPast()
	if restored := other.metric("tally_restores_total"); restored < 4 {
		t.Errorf("a reducer with an empty disk restored %v partitions", restored)
	}
	other.Kill()
	paused.Resume()
	feed.check()

	// The bucket is an ordinary one, and old snapshots do not pile up in it.
	bucket := must(c.broker().ObjectStore(t.Context(), snapshotBucket))
	testbed.WaitFor(t, "one sound snapshot of each partition", func() bool {
		objects, err := bucket.List(t.Context())
		for i := 0; i < len(objects) && err == nil; i++ {
			_, err = bucket.GetBytes(t.Context(), objects[i].Name)
		}
		return err == nil && len(objects) == 4
	})
}

func TestAFullBucketIsReportedAndCanGrow(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, "", "--partitions=2", "--log-size=4MiB", "--snapshot-size=100KiB")
	reducer, feed := c.add("reducer"), c.newFeed()
	for c.stream(logStream).State.Bytes < 2<<20 { // a log that is half full calls for snapshots
		feed.ingest(2<<20, "--map", "local")
	}
	ingest := c.Start("ingest", "--job", "wordcount", "--map", "local", feed.next(10<<20))
	reducer.AwaitOutput("--snapshot-size")
	c.Run("query", "status", "--snapshot-size=256MiB")
	ingest.Succeed()
	feed.trimPast("--map", "local")
	feed.check()
}

func TestGarbageIsReportedAndNeverCounted(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, "", small...)
	mapper, reducer, feed := c.add("mapper"), c.add("reducer"), c.newFeed()
	feed.ingest(100 << 10)

	log := must(c.broker().Stream(t.Context(), logStream))
	for _, subject := range []string{"tally.work", "tally.log.commit", "tally.log.part.1"} {
		part := must(log.GetMsg(t.Context(), 1, jetstream.WithGetMsgSubject("tally.log.part.1")))
		commit := must(log.GetMsg(t.Context(), part.Sequence, jetstream.WithGetMsgSubject("tally.log.commit")))
		for _, garbage := range [][]byte{nil, []byte("w1 w2 w3\n"), commit.Data[:len(commit.Data)/2], part.Data, commit.Data} {
			must(c.broker().Publish(t.Context(), subject, garbage))
		}
	}
	for _, subject := range []string{"tally.read.0", "tally.heartbeat", "tally.workers.all"} {
		testbed.Check(t, c.broker().Conn().Publish(subject, []byte("garbage")))
	}
	feed.check()
	mapper.AwaitOutput("dropping a message from the work queue")
	reducer.AwaitOutput("passing over a message")
	testbed.WaitFor(t, "an empty queue", func() bool { return c.stream(workStream).State.Msgs == 0 })

	// Garbage fills the log to the last byte, and no commit has room.
	reducer.stop()
	for size := 512 << 10; size > 0; {
		if _, err := c.broker().Publish(t.Context(), "tally.log.part.2", []byte(strings.Repeat("x", size))); err != nil {
			size /= 2
		}
	}
	if held := c.stream(logStream).State.Bytes; held < smallLog-100 {
		t.Fatalf("the log holds only %d bytes", held)
	}
	reducer = c.add("reducer")
	feed.ingest(100 << 10)
	reducer.Kill()
	c.add("reducer")
	feed.check()
}

func TestReducersFollowAWipedNATS(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, "", small...)
	c.add("mapper")
	running, stopped := c.add("reducer"), c.add("reducer")
	c.awaitShares(4, running, stopped)
	c.newFeed().ingest(1 << 20)
	stopped.stop()

	c.servers[0].Kill()
	testbed.Check(t, os.RemoveAll(c.servers[0].store))
	c.servers[0].start()
	c.awaitShares(4, running, c.launch("reducer", stopped.data))
	c.Must("ingest", "--job", "wordcount", c.Write("new", "a b a\n"))
	c.Expect("wordcount", testbed.Counts{"a": 2, "b": 1})
}
