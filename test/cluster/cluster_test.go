package cluster

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"tally/internal/testbed"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "10") // these tests mostly wait for a failover
	testbed.Main(m)
}

const (
	logStream      = "TALLY_LOG"
	workStream     = "TALLY_WORK"
	snapshotBucket = "TALLY_SNAPSHOTS"
	smallLog       = 4 << 20
)

// small makes streams that a few megabytes fill, so that snapshots and trims happen.
var small = []string{"--partitions=4", "--log-size=4MiB", "--queue-size=4MiB", "--snapshot-size=256MiB"}

// A cluster is a bed whose commands use its own NATS servers.
type cluster struct {
	*testbed.Bed
	servers []*server
	url     string
	// layout is given to every worker, since any of them may be the first.
	layout []string
	js     jetstream.JetStream
	// workerBeds are where workers run, if not beside the other commands.
	workerBeds []*testbed.Bed
}

func newCluster(t testing.TB, servers int, settings string, layout ...string) *cluster {
	t.Helper()
	c := &cluster{Bed: testbed.New(t), layout: layout}
	c.servers = newServers(c.Bed, servers, settings)
	c.start()
	return c
}

// start starts the servers, and leads commands to them.
func (c *cluster) start() {
	var routes, urls []string
	for _, s := range c.servers {
		routes = append(routes, fmt.Sprintf(`"nats://route:%s@%s"`, password, s.hub))
		urls = append(urls, "nats://tally:"+password+"@"+s.address)
	}
	for _, s := range c.servers {
		s.routes = "[" + strings.Join(routes, ",") + "]"
		s.start()
	}
	c.url = strings.Join(urls, ",")
	c.Env = append(c.Env, "TALLY_NATS="+c.url)
}

// A worker is a mapper or a reducer.
type worker struct {
	*testbed.Process
	data, metrics string
	place         int
}

func (c *cluster) launch(role, data string, args ...string) *worker {
	return c.launchAt(0, role, data, args...)
}

// launchAt starts a worker on one of the workers' beds, if there are such.
func (c *cluster) launchAt(place int, role, data string, args ...string) *worker {
	w, bed := &worker{data: data, metrics: freeAddress(), place: place}, c.Bed
	if len(c.workerBeds) > 0 {
		bed = c.workerBeds[place%len(c.workerBeds)]
	}
	w.Process = bed.Start(role, slices.Concat([]string{"--data", data, "--metrics", w.metrics}, c.layout, args)...)
	return w
}

// add starts a worker with an empty disk, and returns once it is connected.
func (c *cluster) add(role string, args ...string) *worker {
	c.T.Helper()
	return c.launch(role, testbed.StoreDir(c.T), args...).connected()
}

func (w *worker) connected() *worker {
	w.AwaitOutput("serving metrics")
	return w
}

// stop is a graceful stop, which must succeed.
func (w *worker) stop() { w.Signal(syscall.SIGTERM).Succeed() }

// metric returns the value of a series, or 0.
func (w *worker) metric(series string) float64 {
	_, text := call(http.MethodGet, "http://"+w.metrics+"/metrics", "", "")
	_, rest, _ := strings.Cut(text, "\n"+series+" ")
	rest, _, _ = strings.Cut(rest, "\n")
	value, _ := strconv.ParseFloat(rest, 64)
	return value
}

// awaitShares waits until these reducers, and no others, answer for even shares of some partitions.
func (c *cluster) awaitShares(partitions int, reducers ...*worker) {
	c.T.Helper()
	testbed.Eventually(c.T, func() string {
		var shares []int
		sum := 0
		for _, r := range reducers {
			share := int(r.metric("tally_partitions"))
			shares, sum = append(shares, share), sum+share
		}
		if sum != partitions || slices.Max(shares)-slices.Min(shares) > 1 {
			return fmt.Sprintf("the reducers hold %v of %d partitions", shares, partitions)
		}
		return ""
	})
}

// broker is the test's own connection.
func (c *cluster) broker() jetstream.JetStream {
	c.T.Helper()
	if c.js == nil {
		conn, err := nats.Connect(c.url, nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond), nats.PingInterval(time.Second),
			nats.SetCustomDialer(c.servers[0].dial), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
		testbed.Check(c.T, err)
		c.T.Cleanup(conn.Close)
		c.js, err = jetstream.New(conn)
		testbed.Check(c.T, err)
	}
	return c.js
}

// stream returns a stream's state, as its leader has it.
func (c *cluster) stream(name string) (info *jetstream.StreamInfo) {
	c.T.Helper()
	testbed.Eventually(c.T, func() string {
		ctx, cancel := context.WithTimeout(c.T.Context(), 2*time.Second)
		defer cancel()
		stream, err := c.broker().Stream(ctx, name)
		if err != nil {
			return name + ": " + err.Error()
		}
		if info = stream.CachedInfo(); info.Config.Replicas > 1 && info.Cluster.Leader == "" {
			return name + " has no leader"
		}
		return ""
	})
	return info
}

// A feed makes files of words, and keeps their totals.
type feed struct {
	*cluster
	files int
	truth testbed.Counts
}

func (c *cluster) newFeed() *feed { return &feed{cluster: c, truth: testbed.Counts{}} }

// next writes a file, and returns its name. Its records take about as many bytes as it does.
func (f *feed) next(size int) string {
	f.files++
	name, text := fmt.Sprint("words-", f.files), bulkyWords(testbed.Random(f.files), size, 200_000)
	for key, count := range testbed.CountWords(text) {
		f.truth[key] += count
	}
	f.Write(name, text)
	return name
}

// bulkyWords is a quarter of words that recur, and then long random ones, which fill a log with less counting.
func bulkyWords(random *rand.Rand, size, keys int) string {
	text := []byte(testbed.Words(random, size/4, keys))
	for len(text) < size {
		for range 25 {
			text = strconv.AppendUint(text, random.Uint64(), 36)
		}
		text = append(text, '\n')
	}
	return string(text)
}

func (f *feed) ingest(size int, args ...string) {
	f.T.Helper()
	f.Must("ingest", append([]string{"--job", "wordcount", f.next(size)}, args...)...)
}

// trimPast ingests until the log no longer holds what it holds now.
func (f *feed) trimPast(args ...string) {
	f.T.Helper()
	for last := f.stream(logStream).State.LastSeq; f.stream(logStream).State.FirstSeq <= last+1; {
		f.ingest(2<<20, args...)
	}
}

func (f *feed) check() { f.T.Helper(); f.Expect("wordcount", f.truth) }

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// refused checks that a command fails, says why, and keeps the password to itself.
func refused(t testing.TB, result testbed.Result, parts ...string) {
	t.Helper()
	if contains(t, result.Stderr, parts...); result.Code != 1 || result.Stdout != "" || strings.Contains(result.Stderr, "s3cret") {
		t.Errorf("want exit 1, no results and no secret: %+v", result)
	}
}
