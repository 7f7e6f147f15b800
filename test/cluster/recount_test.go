package cluster

import (
	"strings"
	"syscall"
	"testing"

	"tally/internal/testbed"
)

func TestAFollowerCarriesOnAfterARecount(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, "", small...)
	c.add("reducer")
	c.add("mapper")
	text := strings.ToUpper(testbed.Lines(testbed.Random(1), 200<<10, 500))
	follower := c.Start("ingest", "--job=j", "--format=lines", "--follow", c.Write("log", text))
	follower.AwaitOutput("caught up")
	recount := c.Start("ingest", "recount", "--job=j", "--lower")
	c.Append("log", "DURING\n")
	recount.Succeed()
	c.Append("log", "AFTER\n")
	c.Await("j", testbed.CountLines(strings.ToLower(text), "during\nafter\n"))
	follower.Signal(syscall.SIGTERM).Succeed()
}
