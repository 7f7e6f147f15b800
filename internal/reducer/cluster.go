package reducer

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/zeebo/xxh3"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/datadir"
	"tally/internal/ledger"
	"tally/internal/state"
)

const (
	beatInterval = 400 * time.Millisecond
	// silence is how long a reducer may send no heartbeat before it is taken for dead.
	silence = 2500 * time.Millisecond
	// handoverTime bounds the wait for others to take over, and is within Docker's 10 s of grace.
	handoverTime = 8 * time.Second
)

// A member is a reducer in a cluster. Reducers need not agree on who holds what:
// each holder of a partition reaches the same totals from the log, so a second
// one costs only work. Each takes the share that the heartbeats it hears give
// it, and lets go of a partition once its new holder answers for it.
type member struct {
	bus   *bus.Bus
	dir   string
	store state.Options // for each partition
	peers map[ledger.ID]peer
	wake  chan struct{}

	mu      sync.Mutex
	self    codec.Worker
	holders map[int]*holder
}

type peer struct {
	codec.Worker
	heard time.Time
}

// Serve holds a share of a cluster's partitions until ctx ends, and then hands them over.
func Serve(ctx context.Context, b *bus.Bus, data datadir.Dir, store state.Options) error {
	lock, err := claimDirectory(data)
	if err != nil {
		return err
	}
	defer lock.Close()
	// Any reducer may be left with all partitions.
	store.Memory /= b.Partitions()
	m := &member{
		bus: b, dir: filepath.Dir(lock.Path()), store: store, self: bus.NewWorker(bus.ReducerRole),
		peers: map[ledger.ID]peer{}, holders: map[int]*holder{}, wake: make(chan struct{}, 1),
	}
	working, stop := b.Bind(context.WithoutCancel(ctx))
	defer stop()
	beats, err := b.Workers.Heartbeats(working)
	if err != nil {
		return err
	}
	stopAttending, err := b.Workers.Attend(bus.ReducerRole, m.describe)
	if err != nil {
		return err
	}
	defer stopAttending()
	others, _ := b.Workers.List(ctx, bus.ReducerRole) // only to take no more than a share from the start
	for _, other := range others {
		m.hear(other)
	}
	var background sync.WaitGroup
	background.Go(func() { m.keepLogShort(working) })

	m.work(ctx, working, beats)
	if err := context.Cause(working); err != nil {
		return err
	}
	stop()
	background.Wait()
	for _, h := range m.holders {
		<-h.done
	}
	last := m.describe()
	last.Gone = true
	b.Workers.SendHeartbeat(last)
	return nil
}

// claimDirectory takes the first directory that no other reducer on this machine has.
func claimDirectory(data datadir.Dir) (*flock.Flock, error) {
	for n := 1; ; n++ {
		if err := os.MkdirAll(data.Reducer(n), 0o700); err != nil {
			return nil, err
		}
		lock := flock.New(filepath.Join(data.Reducer(n), "lock"))
		if locked, err := lock.TryLock(); locked || err != nil {
			return lock, err
		}
	}
}

// work returns when the partitions are handed over after ctx has ended, or when working does.
func (m *member) work(ctx, working context.Context, beats <-chan codec.Worker) {
	leave, tick := ctx.Done(), time.Tick(beatInterval)
	var tooLong <-chan time.Time
	for m.bus.Workers.SendHeartbeat(m.describe()); m.balance(working); {
		select {
		case other := <-beats:
			m.hear(other)
			continue
		case <-leave:
			m.mu.Lock()
			m.self.Leaving = true
			m.mu.Unlock()
			leave, tooLong = nil, time.After(handoverTime)
		case <-tick:
		case <-m.wake:
		case <-tooLong:
			return
		case <-working.Done():
			return
		}
		m.bus.Workers.SendHeartbeat(m.describe())
	}
}

func (m *member) hear(other codec.Worker) {
	if other.ID == m.self.ID && m.isCutOff() { // the others' silence until now says nothing of them
		for id, p := range m.peers {
			m.peers[id] = peer{p.Worker, time.Now()}
		}
	}
	m.peers[other.ID] = peer{other, time.Now()}
	if other.Gone {
		delete(m.peers, other.ID)
	}
}

// isCutOff reports that this reducer does not hear its own heartbeats, as after a pause or a network fault. It then cannot judge the others.
func (m *member) isCutOff() bool { return time.Since(m.peers[m.self.ID].heard) > silence/2 }

func (m *member) describe() codec.Worker {
	m.mu.Lock()
	defer m.mu.Unlock()
	self := m.self
	for _, number := range slices.Sorted(maps.Keys(m.holders)) {
		if p := m.holders[number].ready.Load(); p != nil {
			self.Partitions = append(self.Partitions, p.holding())
		}
	}
	return self
}

// balance takes and lets go of partitions. It reports whether there is reason to go on.
func (m *member) balance(ctx context.Context) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.isCutOff() {
		return true
	}
	maps.DeleteFunc(m.peers, func(_ ledger.ID, p peer) bool { return m.peers[m.self.ID].heard.Sub(p.heard) > silence })
	var staying []ledger.ID
	for id, p := range m.peers {
		if !p.Leaving && (id != m.self.ID || !m.self.Leaving) {
			staying = append(staying, id)
		}
	}
	if len(staying) == 0 {
		return false
	}
	active := 0
	for number, owner := range assign(m.bus.Partitions(), staying) {
		h := m.holders[number]
		answers := func(held codec.Holding) bool { return held.Partition == number }
		switch {
		case h != nil && h.hasEnded():
			delete(m.holders, number)
		case h == nil && owner == m.self.ID:
			m.take(ctx, number)
		case h != nil && owner != m.self.ID && slices.ContainsFunc(m.peers[owner].Partitions, answers):
			h.stop()
			if h.ready.Swap(nil) != nil { // or the owner might leave, and count on this reducer
				m.beatSoon()
			}
		case h != nil:
			active++
		}
	}
	return !m.self.Leaving || active > 0
}

func (m *member) beatSoon() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (m *member) take(ctx context.Context, number int) {
	h := &holder{
		bus: m.bus, number: number, dir: filepath.Join(m.dir, fmt.Sprintf("partition-%d", number)),
		options: m.store, done: make(chan struct{}),
		onReady: func() {
			m.bus.Logger().Info().Int("partition", number).Msg("answering")
			m.beatSoon()
		},
	}
	ctx, h.stop = context.WithCancel(ctx)
	m.holders[number] = h
	go func() {
		defer close(h.done)
		if err := h.run(ctx); ctx.Err() == nil {
			m.bus.Fail(err)
		}
	}()
}

// assign gives each partition to the reducer that its hash prefers among those
// with room, so that shares are even and few partitions move when one comes or goes.
func assign(partitions int, reducers []ledger.ID) []ledger.ID {
	owners, load := make([]ledger.ID, partitions), map[ledger.ID]int{}
	least, larger := partitions/len(reducers), partitions%len(reducers)
	for number := range owners {
		preference := func(id ledger.ID) uint64 {
			if load[id] > least || load[id] == least && larger == 0 {
				return 0
			}
			return xxh3.HashSeed(binary.AppendUvarint(nil, uint64(number)), uint64(id)) | 1
		}
		owner := slices.MaxFunc(reducers, func(a, b ledger.ID) int { return cmp.Compare(preference(a), preference(b)) })
		owners[number] = owner
		load[owner]++
		if load[owner] > least {
			larger--
		}
	}
	return owners
}
