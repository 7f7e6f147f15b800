package state

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"tally/internal/codec"
	"tally/internal/ledger"
)

// garbage is a list of segments to delete, and the Pebble key that holds that list until they are gone.
//
// The batch that takes a segment out of use sets such a key. A segment that is written before its batch also gets
// one first, and the batch deletes it. So after any crash, the next Open finds all unused blocks and deletes them.
type garbage struct {
	key []byte
	codec.Garbage
	// freesDisk says that a user expects the disk back, and so it is not left to Pebble's next compaction.
	freesDisk bool
}

func newGarbage(job ledger.ID, segments []codec.Segment) garbage {
	return garbage{key: key(garbageKey, ledger.NewID()), Garbage: codec.Garbage{Job: job, Segments: segments}}
}

// pins holds a job's garbage back while anyone who could have seen it is still reading. It is safe for concurrent use.
type pins struct {
	mu      sync.Mutex
	version int // rises with each retirement
	pinned  []int
	retired []retired // oldest first
}

type retired struct {
	garbage
	version int // the last that named it
}

func (p *pins) pin() (version int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pinned = append(p.pinned, p.version)
	return p.version
}

// unpin returns the garbage that can now be deleted, as does retire.
func (p *pins) unpin(version int) []garbage {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.pinned, version)
	p.pinned = slices.Delete(p.pinned, i, i+1)
	return p.due()
}

func (p *pins) retire(all []garbage) []garbage {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, g := range all {
		p.retired = append(p.retired, retired{g, p.version})
	}
	p.version++
	return p.due()
}

func (p *pins) due() (due []garbage) {
	for len(p.retired) > 0 && (len(p.pinned) == 0 || p.retired[0].version < p.pinned[0]) {
		due = append(due, p.retired[0].garbage)
		p.retired = p.retired[1:]
	}
	return due
}

// pin keeps a job's present segments, and the store, until unpin is called. The job's queue is locked, but not for unpin.
func (s *Store) pin(j *jobState) (unpin func()) {
	s.working.Add(1)
	version := j.pins.pin()
	return func() {
		s.collect(j.pins.unpin(version))
		s.working.Done()
	}
}

// collect deletes garbage in the background. Close waits for it, so that a command leaves the room free.
func (s *Store) collect(all []garbage) {
	if len(all) == 0 {
		return
	}
	s.working.Go(func() {
		for _, g := range all {
			if err := s.blocks.delete(g); err != nil {
				_ = s.fail(err)
				return
			}
		}
	})
}

// delete removes the blocks and the key that lists them. It need not sync: if a crash undoes it, the key is back too.
func (b *blockStore) delete(g garbage) error {
	deletions := batch{b.db.NewBatch()}
	defer deletions.Close()
	var tables []pebble.KeyRange
	if len(g.Segments) == 0 {
		tables = append(tables, prefixed(key(smallBlockKey, g.Job)), prefixed(key(largeBlockKey, g.Job)))
	}
	var smallSize int64
	first, last := uint64(math.MaxUint64), uint64(0)
	for _, ref := range g.Segments {
		if ref.IsLarge {
			tables = append(tables, prefixed(key(largeBlockKey, g.Job, ref.ID)))
			continue
		}
		smallSize += ref.Size
		first = min(first, ref.ID)
		last = max(last, ref.ID)
		for i := range ref.Blocks {
			deletions.remove(blockKey(g.Job, ref, i))
		}
	}
	for _, table := range tables {
		if err := b.db.Excise(context.Background(), table); err != nil {
			return err
		}
	}
	deletions.remove(g.key)
	if err := deletions.Commit(pebble.NoSync); err != nil || !g.freesDisk || smallSize < tableBytes {
		return err
	}
	return b.db.Compact(context.Background(), key(smallBlockKey, g.Job, first), key(smallBlockKey, g.Job, last+1), false)
}
