package state

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"tally/internal/codec"
	"tally/internal/ledger"
	"tally/internal/segment"
)

// These sizes are variables so that tests can reach every path with a sixteenth of the data.
var (
	// smallSegment is the size below which merging takes about as long as a sync.
	smallSegment int64 = 128 << 10
	// tableBytes is the size from which blocks go to Pebble as a finished table,
	// which is written once, and not through its log and memtable.
	tableBytes int64 = 256 << 10
	// largeSegment is the size from which a segment has a table of its own, which goes when it does.
	largeSegment int64 = 2 << 20
)

// A blockStore keeps the blocks of segments in Pebble. It is safe for concurrent use.
type blockStore struct {
	db       *pebble.DB
	fs       vfs.FS
	dir      string
	tables   sstable.WriterOptions
	incoming atomic.Int64 // numbers the tables that are being written
}

func blockKey(job ledger.ID, ref codec.Segment, block int) []byte {
	if ref.IsLarge {
		return key(largeBlockKey, job, ref.ID, uint64(block))
	}
	return key(smallBlockKey, job, ref.ID, uint64(block))
}

// A handle opens a segment at its first use. It is safe for concurrent use.
type handle struct {
	codec.Segment
	blocks codec.Blocks // of one that is in memory
	read   func(block int, buffer *[]byte) ([]byte, error)
	opened atomic.Pointer[segment.Segment]
}

func inMemory(id uint64, source ledger.ID, blocks codec.Blocks) (*handle, error) {
	opened, err := segment.FromBlocks(blocks)
	if err != nil {
		return nil, err
	}
	size := int64(codec.Rope(blocks).Len())
	ref := codec.Segment{ID: id, Source: source, Blocks: len(blocks), Size: size, Oldest: oldestOf(opened), IsLarge: size >= largeSegment}
	h := &handle{Segment: ref, blocks: blocks}
	h.opened.Store(opened)
	return h, nil
}

func oldestOf(s *segment.Segment) int64 {
	if extent := s.Extent(); extent.From < extent.To {
		return extent.From
	}
	return segment.EndBucket
}

func (b *blockStore) handle(job ledger.ID, ref codec.Segment) *handle {
	return &handle{Segment: ref, read: func(i int, buffer *[]byte) ([]byte, error) {
		block, closer, err := b.db.Get(blockKey(job, ref, i))
		if err != nil {
			return nil, fmt.Errorf("reading stored totals: %w", err)
		}
		*buffer = append((*buffer)[:0], block...)
		return *buffer, closer.Close()
	}}
}

func openAll(handles []*handle) ([]*segment.Segment, error) {
	segments := make([]*segment.Segment, len(handles))
	for i, h := range handles {
		if h.opened.Load() == nil {
			opened, err := segment.Open(h.Blocks, h.read)
			if err != nil {
				return nil, err
			}
			h.opened.Store(opened)
		}
		segments[i] = h.opened.Load()
	}
	return segments, nil
}

// write stores segments that are in memory, so that they last if and only if the batch commits.
// It calls the function meanwhile once, during the wait for the disk. That function may use the batch.
func (b *blockStore) write(to batch, job ledger.ID, handles []*handle, meanwhile func()) error {
	slices.SortFunc(handles, func(a, b *handle) int { return cmp.Compare(a.ID, b.ID) })
	var tables [][]*handle
	var small []*handle
	var smallSize int64
	for _, h := range handles {
		if h.IsLarge {
			tables = append(tables, []*handle{h})
		} else {
			small = append(small, h)
			smallSize += h.Size
		}
	}
	if smallSize >= tableBytes {
		tables = append(tables, small)
	} else if err := setBlocks(job, small, func(k, block []byte) error { return to.Set(k, block, nil) }); err != nil {
		return err
	}
	if len(tables) == 0 {
		meanwhile()
		return nil
	}
	var ahead []codec.Segment
	for _, h := range slices.Concat(tables...) {
		ahead = append(ahead, h.Segment)
	}
	intent, err := b.recordIntent(job, ahead)
	if err != nil {
		return err
	}
	to.remove(intent.key)
	var writing errgroup.Group
	writing.SetLimit(runtime.GOMAXPROCS(0) + 2) // some wait for the disk
	writing.Go(func() error {
		meanwhile()
		return nil
	})
	for _, handles := range tables {
		writing.Go(func() error {
			table, err := b.newTable()
			if err != nil {
				return err
			}
			return table.finish(setBlocks(job, handles, table.Set))
		})
	}
	return writing.Wait()
}

func setBlocks(job ledger.ID, handles []*handle, set func(k, block []byte) error) error {
	for _, h := range handles {
		for i, block := range h.blocks {
			if err := set(blockKey(job, h.Segment, i), block); err != nil {
				return err
			}
		}
	}
	return nil
}

// recordIntent lists segments as garbage before they are written, so that a crash cannot leave them behind.
// The batch that makes them part of the job deletes that entry.
func (b *blockStore) recordIntent(job ledger.ID, segments []codec.Segment) (garbage, error) {
	intent := newGarbage(job, segments)
	return intent, b.db.Set(intent.key, codec.Encode(&intent.Garbage), pebble.Sync)
}
