package cluster

import (
	"regexp"
	"testing"

	"tally/internal/testbed/browser"
)

func TestPageShowsAClustersHealth(t *testing.T) {
	t.Parallel()
	b, c := browser.New(t), newCluster(t, 1, "", small...)
	reducer := c.add("reducer")
	c.add("mapper")
	follower := c.Start("ingest", "--job", "wordcount", "--follow", c.Write("live.log", "tea jam tea\n"))
	server := c.Start("query", "serve", "--listen", "127.0.0.1:0")
	server.AwaitOutput("serving queries")
	page := b.Open(t, regexp.MustCompile(`"url":"(.*?)"`).FindStringSubmatch(server.Stderr())[1])
	page.AwaitShown("#live, #ranking :is(.key, .value), #health, .partition.good", "Live", "tea", "2", "jam", "1", "Healthy", "0", "1", "2", "3")
	page.AwaitShown("#ranking pre", "query top --nats nats://USER:PASSWORD@"+c.servers[0].address+" --job wordcount -n 10")

	reducer.Kill()
	page.AwaitShown("#live, #health, .partition.bad", "Not live", "1 problem", "0", "1", "2", "3")
	page.AwaitPart("#problem", "start a `reducer`")
	follower.Kill()
	c.add("reducer")
	page.AwaitShown("#live, #health", "Follower stopped", "No follower")
}
