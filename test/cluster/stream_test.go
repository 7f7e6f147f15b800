package cluster

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"tally/internal/testbed"
)

// A userStream is the stream EVENTS on a server of its own. The totals go to the bed's data directory.
type userStream struct {
	*testbed.Bed
	server *server
	url    string
	js     jetstream.JetStream
	stream jetstream.Stream
}

func newUserStream(t *testing.T) *userStream {
	u := &userStream{Bed: testbed.New(t)}
	u.server = newServers(u.Bed, 1, "")[0]
	u.server.start()
	u.url = "nats://tally:" + password + "@" + u.server.address
	u.connect()
	u.create(jetstream.StreamConfig{})
	return u
}

func (u *userStream) connect() {
	conn, err := nats.Connect(u.url, nats.NoReconnect())
	testbed.Check(u.T, err)
	u.T.Cleanup(conn.Close)
	u.js, err = jetstream.New(conn)
	testbed.Check(u.T, err)
}

// create makes the stream, in the place of the one before.
func (u *userStream) create(config jetstream.StreamConfig) {
	if u.stream != nil {
		testbed.Check(u.T, u.js.DeleteStream(u.T.Context(), "EVENTS"))
	}
	config.Name, config.Subjects = "EVENTS", []string{"ev.>"}
	var err error
	u.stream, err = u.js.CreateStream(u.T.Context(), config)
	testbed.Check(u.T, err)
}

// publish stores messages, and returns once the server has the last.
func (u *userStream) publish(subject string, texts ...string) {
	last := len(texts) - 1
	for _, text := range texts[:last] {
		testbed.Check(u.T, u.js.Conn().Publish(subject, []byte(text)))
	}
	_, err := u.js.Publish(u.T.Context(), subject, []byte(texts[last]))
	testbed.Check(u.T, err)
}

func (u *userStream) flags(job string, more ...string) []string {
	return append([]string{"--job", job, "--stream", "EVENTS", "--stream-nats", u.url}, more...)
}

// ingest expects an exit code, and some words on standard error.
func (u *userStream) ingest(code int, words, job string, more ...string) {
	u.T.Helper()
	if got := u.Run("ingest", u.flags(job, more...)...); got.Code != code || !strings.Contains(got.Stderr, words) {
		u.T.Fatalf("ingest %q: exit %d with %s\nwant exit %d with %q", more, got.Code, got.Stderr, code, words)
	}
}

func (u *userStream) query(words string, args ...string) {
	u.T.Helper()
	if got := u.Must("query", args...).Stdout; !strings.Contains(got, words) {
		u.T.Fatalf("query %q lacks %q:\n%s", args, words, got)
	}
}

func TestStreamStaysExactThroughKillsAndRestarts(t *testing.T) {
	t.Parallel()
	testbed.Seeds(t, 1, func(t *testing.T, random *rand.Rand) {
		u := newUserStream(t)
		var all, some []string
		publish := func() {
			for _, subject := range []string{"ev.a", "ev.b"} {
				text := testbed.Words(random, 5_000+random.IntN(20_000), 500)
				u.publish(subject, strings.Split(strings.TrimSuffix(text, "\n"), "\n")...)
				if all = append(all, text); subject == "ev.a" {
					some = append(some, text)
				}
			}
		}
		filtered := []string{"--format", "lines", "--split", "space", "--subject", "ev.a"}
		steady := u.Start("ingest", u.flags("some", append(filtered, "--follow")...)...)
		steady.AwaitOutput("following")
		for round := range 6 {
			publish()
			victim := u.Start("ingest", u.flags("wordcount", "--follow", "--map", []string{"local", "queue"}[round%2])...)
			if random.IntN(2) == 0 {
				victim.AwaitOutput("following")
			}
			publish()
			switch round {
			case 1:
				u.server.Kill()
			case 4:
				u.server.Signal(syscall.SIGTERM).Wait()
			}
			if u.server.HasEnded() {
				u.server.start()
				u.connect()
				publish()
			}
			time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond) // only to vary where the kill lands
			victim.Kill()
		}
		u.ingest(0, "cover 1 source.", "wordcount")
		u.Expect("wordcount", testbed.CountWords(all...))
		u.Await("some", testbed.CountWords(some...))
		steady.Signal(syscall.SIGTERM).Succeed()
		u.ingest(0, "nothing added", "wordcount")
		u.ingest(0, "some: ", "some", filtered...)
		u.Expect("some", testbed.CountWords(some...))
	})
}

func TestStreamMessagesAreReadAsBodies(t *testing.T) {
	t.Parallel()
	u := newUserStream(t)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	fmt.Fprint(packer, `{"who":"gz"}`)
	testbed.Check(t, packer.Close())
	u.publish("ev.a", `{"who":"ann"}`, `{"who":"ann"}`+"\r\n", "", `{"who":`, "{\n  \"who\": \"bob\"\n}", `{"who":"ann"}`+"\n"+`{"who":"bob"}`)
	u.publish("ev.b", `{"who":"ann"}`, packed.String(), "\x00\x01\x02\x03", "n,who\n1,cy\n2,cy", "who,n\ndee,1\n", "who=eve n=1 x=2", "\ufeff"+`{"who":"ann"}`, "oops")
	for _, route := range []string{"local", "queue"} {
		u.ingest(0, "stream:EVENTS:4 rejected", route, "--key", "@subject,who", "--map", route)
		u.Expect(route, testbed.Counts{"ev.a\tann": 3, "ev.a\tbob": 2, "ev.b\tann": 2, "ev.b\tgz": 1, "ev.b\tcy": 2, "ev.b\tdee": 1, "ev.b\teve": 1})
		for _, sequence := range []string{"9", "14"} {
			u.query("stream:EVENTS\t"+sequence+"\t", "rejects", "--job", route, "--output", "tsv")
		}
	}
	u.ingest(1, "nobody", "wrong", "--key", "nobody")
	if got := u.Run("query", "top", "--job", "wrong"); got.Code == 0 {
		t.Error("a refused stream has left its job behind")
	}

	// A quote that one message leaves open does not swallow the next.
	u.publish("ev.csv", "a,1", "b,2", `"c,3`, "a,4", `b",5`, "a,6")
	u.ingest(0, "", "table", "--subject", "ev.csv", "--format", "csv", "--key", "1", "--where", "@subject='ev.csv'")
	if got := u.Dump("table"); got["a"] != 3 || got["b"] != 1 {
		t.Errorf("the rows around an open quote count as %v", got)
	}
	u.query("\t3\n", "top", "--job", "table", "--since", "1h", "--output", "tsv") // dated by the stream's clock
}

func TestStreamIdentity(t *testing.T) {
	t.Parallel()
	u := newUserStream(t)
	u.create(jetstream.StreamConfig{MaxMsgs: 3})
	u.publish("ev.a", "lost", "lost", "a", "a")
	u.publish("ev.b", "b")
	u.ingest(0, "dropped 2 of its messages", "j", "--format", "lines", "--subject", "ev.a")
	u.ingest(0, "cover 2 sources", "j", "--subject", "ev.b")
	u.ingest(1, "may have the same messages", "j", "--subject", "ev.*")
	u.ingest(1, "may have the same messages", "j")
	u.ingest(1, "matches none of its subjects", "j", "--subject", "other")
	u.Expect("j", testbed.Counts{"a": 2, "b": 1})
	u.Must("ingest", "forget", "--job", "j", "stream:EVENTS:ev.a")
	u.Expect("j", testbed.Counts{"b": 1})
	u.ingest(0, "cover 1 source.", "j", "--replace")
	u.Expect("j", testbed.Counts{"a": 2, "b": 1})

	u.publish("ev.a", "c", "deleted", "deleted")
	testbed.Check(t, u.stream.DeleteMsg(t.Context(), 7))
	testbed.Check(t, u.stream.DeleteMsg(t.Context(), 8))
	u.ingest(0, "dropped 2 of its messages", "j")
	u.query("complete, 4 dropped unread", "sources", "--job", "j")
	info, err := u.stream.Info(t.Context())
	testbed.Check(t, err)
	if info.State.Msgs != 1 || info.State.Consumers != 0 {
		t.Errorf("the stream is left with %d messages and %d consumers, want 1 and 0", info.State.Msgs, info.State.Consumers)
	}

	late := u.Start("ingest", u.flags("late", "--format", "lines", "--follow", "--from-end")...)
	late.AwaitOutput("following")
	u.publish("ev.a", "new")
	u.Await("late", testbed.Counts{"new": 1})
	u.create(jetstream.StreamConfig{})
	u.publish("ev.a", "a")
	u.Await("late", testbed.Counts{"new": 1, "a": 1})
	u.Must("ingest", "recount", "--job", "late", "--key", "@subject", "--drop-missing")
	u.Await("late", testbed.Counts{"ev.a": 1})
	late.Signal(syscall.SIGTERM).Succeed()
	u.ingest(0, "made again", "j")
	u.Expect("j", testbed.Counts{"a": 3, "b": 1, "c": 1})

	for _, retention := range []jetstream.RetentionPolicy{jetstream.WorkQueuePolicy, jetstream.InterestPolicy} {
		u.create(jetstream.StreamConfig{Retention: retention})
		u.ingest(1, "reading a message can delete it", "j")
	}
}

func TestStreamIsPreviewedAndRecounted(t *testing.T) {
	t.Parallel()
	u := newUserStream(t)
	u.publish("ev.a", "who=ann n=1", "\x00\x01", "who=bob n=2")
	u.publish("ev.b", "who=ann n=3")
	if got := u.Must("ingest", u.flags("j", "--key", "who", "--where", "@subject='ev.a'", "--dry-run")...).Stdout; !strings.Contains(got, "bob") {
		t.Errorf("the dry run shows\n%s", got)
	}
	u.ingest(0, "4 records read", "j", "--key", "who")
	recount := func(code int, words string, more ...string) {
		t.Helper()
		if got := u.Run("ingest", append([]string{"recount", "--job", "j"}, more...)...); got.Code != code || !strings.Contains(got.Stderr, words) {
			t.Fatalf("recount %q: exit %d with %s", more, got.Code, got.Stderr)
		}
	}
	recount(1, "needs a password", "--key", "@subject,who") // the job has the server's URL, but not that
	u.publish("ev.b", "who=cy n=4")
	recount(0, "", "--key", "@subject,who", "--stream-nats", u.url)
	u.Expect("j", testbed.Counts{"ev.a\tann": 1, "ev.a\tbob": 1, "ev.b\tann": 1})
	u.ingest(0, "1 record read", "j")

	testbed.Check(t, u.stream.DeleteMsg(t.Context(), 3))
	recount(1, "has dropped 1 of its messages", "--key", "who", "--stream-nats", u.url)
	recount(0, "", "--key", "who", "--stream-nats", u.url, "--drop-missing")
	u.Expect("j", testbed.Counts{"ann": 2, "cy": 1})
}

func TestStreamThatWasRolledBackIsRefused(t *testing.T) {
	t.Parallel()
	u := newUserStream(t)
	restart := func(store string) {
		u.server.store = store
		u.server.start()
		u.connect()
	}
	u.publish("ev.a", "a")
	u.server.Signal(syscall.SIGTERM).Wait()
	backup := t.TempDir()
	testbed.Check(t, os.CopyFS(backup, os.DirFS(u.server.store)))
	restart(u.server.store)
	u.publish("ev.a", "b")
	u.ingest(0, "", "wordcount")
	u.server.Kill()
	restart(backup)
	u.ingest(1, "uses their sequences again", "wordcount")
	u.publish("ev.a", "c", "d")
	u.ingest(1, "uses their sequences again", "wordcount")
	u.ingest(0, "", "wordcount", "--replace")
	u.Expect("wordcount", testbed.Counts{"a": 1, "c": 1, "d": 1})
}
