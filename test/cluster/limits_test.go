package cluster

import (
	"fmt"
	"testing"

	"tally/internal/testbed"
)

// limitedCluster is one server with some limits of its own, and some of the account that Tally uses.
func limitedCluster(t *testing.T, serverLimits, accountLimits string, layout ...string) *cluster {
	c := &cluster{Bed: testbed.New(t), layout: layout}
	c.servers = newServers(c.Bed, 1, "")
	c.servers[0].config = c.Write("limited.conf", fmt.Sprintf(`listen: $NATS_LISTEN, jetstream { store_dir: $NATS_STORE, limits { %s } }
		accounts { A { jetstream { max_mem: 0, max_file: 10GB, %s }, users: [{user: tally, password: $NATS_PASSWORD}] } }`, serverLimits, accountLimits))
	c.start()
	return c
}

func TestWorkersKeepWithinLimits(t *testing.T) {
	t.Parallel()
	c := limitedCluster(t, "max_request_batch: 3, max_ack_pending: 5, batch { max_msgs: 3 }", "max_consumers: 10")
	c.add("mapper")
	reducer, feed := c.add("reducer"), c.newFeed()
	c.awaitShares(5, reducer)
	feed.ingest(2 << 20)
	feed.check()
}

func TestConsumersAreNotLeftBehind(t *testing.T) {
	t.Parallel()
	c := limitedCluster(t, "", "max_consumers: 4", small...)
	killed := c.add("reducer")
	c.newFeed().ingest(1<<10, "--map", "local")
	killed.Kill()
	next := c.add("reducer")
	c.awaitShares(4, next)
	next.stop()
	if left := c.stream(logStream).State.Consumers; left != 0 {
		t.Errorf("%d consumers are left", left)
	}
}

func TestLimitsThatCannotBeKeptAreNamed(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ server, account, want string }{
		{"", "max_consumers: 3", "max_consumers"},
		{"default_max_consumers: 3", "", "max_consumers"},
		{"", "max_streams: 2", "max_streams"},
		{"", "disk_max_stream_bytes: 1MB", "--log-size"},
	} {
		t.Run(test.server+test.account, func(t *testing.T) {
			c := limitedCluster(t, test.server, test.account)
			refused(t, c.Run("reducer", small...), test.want)
		})
	}
}

func TestBatchesOfOneMessageAreRefused(t *testing.T) {
	t.Parallel()
	c := limitedCluster(t, "batch { max_msgs: 1 }", "", small...)
	c.add("reducer")
	refused(t, c.Run("ingest", "--job", "wordcount", "--map", "local", c.newFeed().next(1<<10)), "max_msgs")
}

// A leaf node has the name of a cluster, but is one server. Clients of its hub reach it by its domain.
func TestLeafNodesDomainsAndContexts(t *testing.T) {
	t.Parallel()
	bed, link := testbed.New(t), freeAddress()
	hub := plainServer(testbed.New(t), fmt.Sprintf("leafnodes { listen: %q }", link))
	leaf := plainServer(bed, fmt.Sprintf(`server_name: edge
		jetstream { store_dir: $NATS_STORE, domain: edge }
		leafnodes { remotes: [{url: "nats://%s"}] }`, link))
	bed.Start("reducer", append([]string{"--nats", leaf}, small...)...).AwaitOutput("answering")
	testbed.WaitFor(t, "the leaf to join", func() bool { return bed.Run("query", "status", "--nats", hub, "--js-domain", "edge").Code == 0 })
	refused(t, bed.Run("mapper", "--nats", hub), "--js-domain")
	refused(t, bed.Run("mapper", "--nats", hub, "--js-domain", "egde"), "egde", "--js-domain")

	bed.Env = []string{"XDG_CONFIG_HOME=" + bed.Path("config")}
	bed.Write("config/nats/context/edge.json", fmt.Sprintf(`{"url": %q, "jetstream_domain": "edge"}`, hub))
	bed.Write("config/nats/context/broken.json", `{"url": "nats://u:s3cret%zz@127.0.0.1:1"}`)
	refused(t, bed.Run("mapper", "--context", "egde"), "unknown context")
	refused(t, bed.Run("mapper", "--context", "broken"), "its url")
	countWith(bed, "--context", "edge")
}

func TestAReducerRefusesAnEmbeddedDirectory(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Must("ingest", "--job", "wordcount", bed.Write("in", "a\n"))
	result := bed.Run("reducer", "--nats", plainServer(bed, "jetstream { store_dir: $NATS_STORE }"))
	if contains(t, result.Stderr, "embedded", "ingest restore"); result.Code != 2 {
		t.Errorf("got exit %d, want 2", result.Code)
	}
}
