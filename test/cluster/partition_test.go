//go:build linux

package cluster

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"tally/internal/testbed"
)

// TestChaosInNamespaces is TestChaos on machines of their own, whose network fails too.
func TestChaosInNamespaces(t *testing.T) {
	if os.Getenv("TALLY_NAMESPACES") == "" {
		t.Skip("set TALLY_NAMESPACES=1, as root with iproute2 and nftables")
	}
	t.Parallel()
	testbed.Seeds(t, 1, func(t *testing.T, random *rand.Rand) {
		n := newNetwork(t)
		startChaos(n.newCluster(chaosLayout(random)...), random).suffer(slices.Concat(faults, n.faults()))
	})
}

func (n *network) faults() []fault {
	leader := func(c *chaos) *machine { return n.servers[slices.Index(c.servers, c.leader(logStream))] }
	anyOf := func(c *chaos, machines []*machine) *machine { return machines[c.random.IntN(len(machines))] }
	const lossy = "numgen random mod 100 < 5 drop"
	return []fault{
		{"cut off the log's leader", func(c *chaos) func() { return c.outlast(leader(c).filter("drop", "drop")) }},
		// Its clients stay with it, and it goes on believing for a while that it leads.
		{"cut the log's leader from its peers", func(c *chaos) func() {
			return c.outlast(leader(c).filter("ip saddr "+addresses(n.servers)+" drop", "ip daddr "+addresses(n.servers)+" drop"))
		}},
		{"make a server deaf", func(c *chaos) func() { return c.outlast(anyOf(c, n.servers).filter("drop", "")) }},
		{"cut off a machine of workers", func(c *chaos) func() { return c.outlast(anyOf(c, n.workers).filter("drop", "drop")) }},
		{"lose packets", func(c *chaos) func() {
			return c.outlast(leader(c).filter(lossy, lossy), anyOf(c, n.workers).filter(lossy, lossy))
		}},
		{"change the leader during a batch", func(c *chaos) func() {
			for _, m := range n.workers { // so that a batch takes longer than a request
				defer m.filter("", "tcp dport 4222 meta length > 1000 limit rate over 150 kbytes/second drop")()
			}
			c.deposeDuringBatch()
			return nil
		}},
	}
}

// outlast returns an undo that waits until a file is counted under the faults.
func (c *chaos) outlast(undos ...func()) (undo func()) {
	files := len(c.truths)
	return func() {
		c.until("ingest to go on through a bad network", func() bool { return len(c.truths) > files })
		for _, undo := range undos {
			undo()
		}
		for _, s := range c.servers {
			s.awaitHealthy()
		}
	}
}

// deposeDuringBatch makes the log's leader step down, until it has done so between the first message of a batch and its last.
func (c *chaos) deposeDuringBatch() {
	var mu sync.Mutex
	var newest string // the batch that began last, while it is open
	open := func() string {
		mu.Lock()
		defer mu.Unlock()
		return newest
	}
	conn := c.broker().Conn()
	subscription, err := conn.Subscribe("tally.log.>", func(message *nats.Msg) {
		mu.Lock()
		defer mu.Unlock()
		switch id := message.Header.Get(jetstreamext.BatchIDHeader); {
		case message.Header.Get(jetstreamext.BatchSeqHeader) == "1":
			newest = id
		case message.Header.Get(jetstreamext.BatchCommitHeader) != "" && id == newest:
			newest = ""
		}
	})
	testbed.Check(c.T, err)
	defer func() { _ = subscription.Unsubscribe() }()
	c.until("a change of leader during a batch", func() bool {
		batch := open()
		if batch == "" {
			return false
		}
		answer, err := conn.Request("$JS.API.STREAM.LEADER.STEPDOWN."+logStream, nil, time.Second)
		return err == nil && strings.Contains(string(answer.Data), `"success":true`) && open() == batch
	})
}
