package state

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"tally/internal/codec"
	"tally/internal/ledger"
	"tally/internal/segment"
)

// An export reads a hold. Its iterators are for jobs, for what belongs to a job, and for blocks.
type export struct {
	ctx                   context.Context
	at                    codec.Head
	jobs, entries, blocks *pebble.Iterator
	send                  func([]byte) error
	buffer                []byte
}

func (all *holds) open(id ledger.ID, e *export) (err error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	h := all.byID[id]
	if h == nil {
		return errNoHold
	}
	e.at = h.at
	for _, iterator := range []**pebble.Iterator{&e.jobs, &e.entries, &e.blocks} {
		if *iterator, err = h.root.Clone(pebble.CloneOptions{}); err != nil {
			return err
		}
	}
	return nil
}

func (e *export) close() {
	for _, iterator := range []*pebble.Iterator{e.jobs, e.entries, e.blocks} {
		if iterator != nil {
			_ = iterator.Close() // its errors have been returned
		}
	}
}

// readHold sends an answer that says where the hold stands, and then its ledger or its segments as the records of a backup.
func (s *Store) readHold(ctx context.Context, read *codec.Read, send func([]byte) error) error {
	if err := s.enter(); err != nil {
		return err
	}
	defer s.working.Done()
	e := &export{ctx: ctx, send: send}
	defer e.close()
	if err := s.holds.open(read.Hold, e); err != nil {
		return err
	}
	if err := send(codec.Encode(&codec.Answer{At: e.at.Cursor, Chain: e.at.Chain})); err != nil {
		return err
	}
	err := eachHeld(e.jobs, []byte{jobKey}, func(j *codec.StoredJob) error {
		switch {
		case j.IsStaged:
			return nil
		case read.Kind == codec.ReadHeldLedger:
			return e.sendLedger(j)
		}
		return eachHeld(e.entries, key(sourceKey, j.ID), func(source *codec.StoredSource) error { return e.sendShare(j.ID, source) })
	})
	if err != nil {
		return err
	}
	return e.record(codec.Saved{IsEnd: true})
}

func (e *export) record(saved codec.Saved) error {
	if e.ctx.Err() != nil {
		return context.Cause(e.ctx)
	}
	return e.send(codec.Encode(&saved))
}

func (e *export) sendLedger(j *codec.StoredJob) error {
	if err := e.record(codec.Saved{Job: &j.Status}); err != nil {
		return err
	}
	err := eachHeld(e.entries, key(sourceKey, j.ID), func(source *codec.StoredSource) error {
		return e.record(codec.Saved{Of: j.ID, Source: &source.Source})
	})
	if err != nil {
		return err
	}
	err = eachHeld(e.entries, key(arrivalKey, j.ID), func(arrival *codec.SourceArrival) error {
		return e.record(codec.Saved{Of: j.ID, Arrival: arrival})
	})
	if err != nil {
		return err
	}
	return eachHeld(e.entries, key(pushKey, j.ID), func(push *codec.Push) error {
		if !isRemembered(*push, e.at.Clock) {
			return nil
		}
		return e.record(codec.Saved{Of: j.ID, Push: push})
	})
}

// sendShare sends a source's share, and the share of each member of the bundles that it keeps.
func (e *export) sendShare(job ledger.ID, source *codec.StoredSource) error {
	for _, isTail := range []bool{false, true} {
		for _, ref := range *source.Share.List(isTail) {
			saved := codec.Saved{Of: job, From: source.ID, IsTail: isTail, Blocks: ref.Blocks}
			if err := e.sendSegment(saved, e.handle(job, ref).read); err != nil {
				return err
			}
		}
		bundle := source.Bundled(isTail).Bundle
		if bundle == nil {
			continue
		}
		handleOf := func(ref codec.Segment) *handle { return e.handle(job, ref) }
		err := eachBundledShare(bundle, handleOf, func(member ledger.ID, blocks codec.Blocks) error {
			saved := codec.Saved{Of: job, From: member, IsTail: isTail, Blocks: len(blocks)}
			return e.sendSegment(saved, func(i int, _ *[]byte) ([]byte, error) { return blocks[i], nil })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *export) sendSegment(saved codec.Saved, read segment.ReadBlock) error {
	err := e.record(saved)
	for i := 0; i < saved.Blocks && err == nil; i++ {
		var block []byte
		if block, err = read(i, &e.buffer); err == nil {
			err = e.send(block)
		}
	}
	return err
}

// handle reads a segment from the hold, for one goroutine.
func (e *export) handle(job ledger.ID, ref codec.Segment) *handle {
	return &handle{Segment: ref, read: func(i int, buffer *[]byte) ([]byte, error) {
		k := blockKey(job, ref, i)
		if !e.blocks.SeekGE(k) || !bytes.Equal(e.blocks.Key(), k) {
			return nil, fmt.Errorf("reading stored totals: %w", cmp.Or(e.blocks.Error(), segment.ErrCorrupt))
		}
		*buffer = append((*buffer)[:0], e.blocks.Value()...)
		return *buffer, nil
	}}
}

// eachHeld decodes the value of every key with a prefix.
func eachHeld[T any, V interface {
	*T
	codec.Value
}](iterator *pebble.Iterator, prefix []byte, use func(V) error) error {
	for ok := iterator.SeekGE(prefix); ok && bytes.HasPrefix(iterator.Key(), prefix); ok = iterator.Next() {
		value := V(new(T))
		if err := codec.Decode(iterator.Value(), value); err != nil {
			return err
		}
		if err := use(value); err != nil {
			return err
		}
	}
	return iterator.Error()
}
