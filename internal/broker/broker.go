// Package broker is the NATS server that a process embeds when it hosts a data
// directory, and the way by which other processes reach it there.
package broker

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"tally/internal/datadir"
)

// A Broker is a running server. It has no port, and its streams are in memory.
type Broker struct {
	dir    datadir.Dir
	server *server.Server

	mu       sync.Mutex
	listener net.Listener
	guests   map[net.Conn]bool // nil once the broker is closed
}

// Start starts the broker of a directory whose Lock this process holds.
func Start(dir datadir.Dir) (*Broker, error) {
	s, err := server.NewServer(&server.Options{
		ServerName: "tally", DontListen: true, NoSigs: true, NoLog: true,
		JetStream: true, StoreDir: dir.Broker(), JetStreamMaxMemory: 1 << 40, JetStreamMaxStore: 1,
		DisableJetStreamBanner: true,
	})
	if err != nil {
		return nil, fmt.Errorf("starting the broker: %w", err)
	}
	s.Start()
	return &Broker{dir: dir, server: s, guests: map[net.Conn]bool{}}, nil
}

// InProcessConn connects this process.
func (b *Broker) InProcessConn() (net.Conn, error) { return b.server.InProcessConn() }

// Listen lets other processes in. While it cannot take them, it says why in the lock.
func (b *Broker) Listen(lock *Lock) error {
	listener, err := listen(b.dir.Socket())
	if err != nil {
		return fmt.Errorf("cannot listen in the data directory: %w", err)
	}
	b.listener = listener
	go b.admit(listener, lock)
	return nil
}

func (b *Broker) admit(listener net.Listener, lock *Lock) {
	for {
		guest, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		lock.complain(err)
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of file descriptors
			continue
		}
		go b.serve(guest)
	}
}

// serve joins a guest to the server, which has no Unix listener of its own. It returns when either side closes.
func (b *Broker) serve(guest net.Conn) {
	defer guest.Close()
	if !b.enter(guest) {
		return
	}
	defer b.leave(guest)
	inside, err := b.InProcessConn()
	if err != nil {
		return
	}
	go relay(guest, inside)
	relay(inside, guest)
}

func relay(to, from net.Conn) {
	_, _ = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 128<<10))
	_, _ = to.Close(), from.Close()
}

func (b *Broker) enter(guest net.Conn) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.guests == nil {
		return false
	}
	b.guests[guest] = true
	return true
}

func (b *Broker) leave(guest net.Conn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.guests, guest)
}

// Close disconnects the guests, who then look for another host. It returns a function
// that ends the server itself, which takes longer than a short command and can be left out before an exit.
func (b *Broker) Close() (shutDown func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.listener != nil {
		_, _ = os.Remove(b.dir.Socket()), b.listener.Close()
	}
	for guest := range b.guests {
		_ = guest.Close()
	}
	b.guests = nil
	return b.server.Shutdown
}
