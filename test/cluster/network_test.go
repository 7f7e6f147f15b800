//go:build linux

package cluster

import (
	"context"
	"fmt"
	"net"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"tally/internal/testbed"
)

// A machine is a network namespace. It has no name: it lasts as long as a process of the
// test holds it, and has no link but to the test's other machines.
type machine struct {
	*testbed.Bed // runs commands inside
	pid          int
	ip           string
}

func newMachine(outside *testbed.Bed, number int) *machine {
	holder := outside.Command("/bin/sleep", "infinity")
	holder.Cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	inside := *outside
	m := &machine{Bed: &inside, pid: holder.Start().Cmd.Process.Pid, ip: fmt.Sprint("192.0.2.", number)}
	m.Wrapper = []string{"nsenter", "--net=" + m.namespace()}
	m.run("ip link set lo up")
	return m
}

func (m *machine) namespace() string { return fmt.Sprintf("/proc/%d/ns/net", m.pid) }

func (m *machine) run(format string, args ...any) {
	m.T.Helper()
	m.Must("/bin/sh", "-ec", fmt.Sprintf(format, args...))
}

// filter applies nftables rules to the packets that the machine gets and sends, until they are undone.
func (m *machine) filter(input, output string) (undo func()) {
	m.T.Helper()
	m.Command("/bin/sh", "-c", "nft -f -").Feed(fmt.Sprintf(`table ip chaos {
		chain input { type filter hook input priority 0; %s
		}
		chain output { type filter hook output priority 0; %s
		}
	}
	`, input, output)).Start().Succeed()
	return func() { m.run("nft delete table ip chaos") }
}

// dial connects from inside the machine.
func (m *machine) dial(ctx context.Context, address string) (conn net.Conn, err error) {
	namespace, err := os.Open(m.namespace())
	if err != nil {
		return nil, err
	}
	defer namespace.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		var home *os.File
		if home, err = os.Open("/proc/thread-self/ns/net"); err != nil {
			return
		}
		defer home.Close()
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			conn, err = new(net.Dialer).DialContext(ctx, "tcp", address)
		}
		// The thread has to live on, since the processes that it started die with it.
		if unix.Setns(int(home.Fd()), unix.CLONE_NEWNET) == nil {
			runtime.UnlockOSThread()
		}
	}()
	<-done
	return conn, err
}

// A network is three machines for servers and three for workers, bridged by one for ingest, queries and the test itself.
type network struct {
	hub              *machine
	servers, workers []*machine
}

func newNetwork(t *testing.T) *network {
	outside := testbed.New(t)
	n := &network{hub: newMachine(outside, 1)}
	n.hub.run("ip link add name hub type bridge; ip address add %s/24 dev hub; ip link set hub up", n.hub.ip)
	join := func(number int) *machine {
		m := newMachine(outside, number)
		n.hub.run("ip link add name port%d master hub up type veth peer name eth0 netns %d", number, m.pid)
		m.run("ip address add %s/24 dev eth0; ip link set eth0 up", m.ip)
		return m
	}
	for i := range 3 {
		n.servers, n.workers = append(n.servers, join(11+i)), append(n.workers, join(21+i))
	}
	return n
}

// newCluster starts a server on each of their machines.
func (n *network) newCluster(layout ...string) *cluster {
	c := &cluster{Bed: n.hub.Bed, layout: layout, servers: newServers(n.hub.Bed, len(n.servers), "")}
	for i, s := range c.servers {
		m := n.servers[i]
		s.bed, s.dial = m.Bed, n.hub.dial
		s.address, s.monitor, s.hub = m.ip+":4222", m.ip+":8222", m.ip+":6222"
	}
	c.start()
	for _, m := range n.workers {
		m.Env = c.Env
		c.workerBeds = append(c.workerBeds, m.Bed)
	}
	return c
}

// addresses returns the machines' addresses as a set for nftables.
func addresses(machines []*machine) string {
	var ips []string
	for _, m := range machines {
		ips = append(ips, m.ip)
	}
	return "{" + strings.Join(ips, ",") + "}"
}
