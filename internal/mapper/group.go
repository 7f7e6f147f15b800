package mapper

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"tally/internal/budget"
	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/combine"
	"tally/internal/ledger"
)

const (
	// manyKeys is how many keys a worker counts on its own before it adds them to those of the others.
	manyKeys = 1 << 19
	// cachedKeys takes the place of manyKeys when keys are seldom repeated. Their table stays in a core's cache.
	cachedKeys = 1 << 15
	// diskPatience bounds a wait for unwritten changes, which a store that has failed never writes.
	diskPatience = 5 * time.Second
)

// A Group is workers that share some memory, and add up in one table what they count of one source.
// So a key is sorted, sent and stored once, and not once for each worker. All that they have
// mapped is in the log once each of them has committed.
type Group struct {
	// Send puts a commit into the log. It may be replaced before the workers start.
	Send func(context.Context, *codec.Commit, []codec.Part) error

	bus             *bus.Bus
	memory, workers int

	mu    sync.Mutex
	pools map[poolKey]*pool
	held  int // by all accounts
	lease *budget.Lease
}

// NewGroup returns a group in which some number of workers, at work at once, stay within some bytes of memory.
func NewGroup(b *bus.Bus, memory, workers int) *Group {
	return &Group{Send: b.Log.CommitSections, bus: b, memory: memory, workers: workers, pools: map[poolKey]*pool{}, lease: b.Budget().Lease()}
}

// NewWorker adds a worker to the group.
func (g *Group) NewWorker() *Worker { return &Worker{group: g, lanes: map[laneKey]*lane{}} }

// Close gives back the memory of a group whose workers may not all have committed. They must have stopped.
func (g *Group) Close() { g.lease.Release() }

// An account is a combiner, and the size at which its group last saw it.
type account struct {
	combine.Combiner
	held  int
	memos int // the size of its memos, which counts for as long as a worker is at its source
}

// update notes an account's size, and reports whether the group's memory and the process's budget have room for it.
func (g *Group) update(a *account) (fits bool) {
	size := a.Size() + a.memos
	g.mu.Lock()
	defer g.mu.Unlock()
	if size < a.held {
		g.lease.Release()
	}
	g.held += size - a.held
	a.held = size
	if g.held <= g.memory && g.lease.TryGrow(g.held) {
		return true
	}
	// A small table fits even while others have the budget, or each chunk would be a section of its own.
	if size-a.memos <= g.memory/g.workers/16 {
		return true
	}
	// If the disk is behind, committing early would only give it more to write, in more segments.
	g.bus.Budget().AwaitWrites(g.memory/8, diskPatience)
	return g.held <= g.memory && g.lease.TryGrow(g.held)
}

type poolKey struct{ job, source ledger.ID }

// keyOf is zero for a chunk that must be a section of its own.
func keyOf(chunk *codec.Chunk) poolKey {
	if chunk.IsTail || chunk.IsSmall || chunk.PushKey != "" {
		return poolKey{}
	}
	return poolKey{chunk.Job, chunk.Source}
}

// A pool is the section that the workers on one source add theirs to. It lasts while any has one open.
type pool struct {
	key     poolKey
	members int // guarded by the group's mutex
	// isShared says that it has had two members at once. While one is away to commit,
	// the other would otherwise grow a large table of its own, and keep that memory.
	isShared atomic.Bool
	isLarge  atomic.Bool // it has had manyKeys

	mu sync.Mutex
	account
}

// wants reports whether a worker's section is better added to the pool than counted on.
func (p *pool) wants(c *combine.Combiner) bool {
	census := c.Census()
	return census.Keys >= manyKeys || c.Size() > c.Memory/4 ||
		p.isLarge.Load() && census.Keys >= cachedKeys && 4*census.Keys > 3*census.Sum
}

func (g *Group) join(key poolKey) *pool {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.pools[key]
	if p == nil {
		p = &pool{key: key}
		p.Partitions = g.bus.Partitions()
		p.Memory = g.memory
		g.pools[key] = p
	}
	p.members++
	if p.members > 1 {
		p.isShared.Store(true)
	}
	return p
}

// leave reports whether that was the pool's last member.
func (g *Group) leave(p *pool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	p.members--
	if p.members > 0 {
		return false
	}
	delete(g.pools, p.key)
	return true
}
