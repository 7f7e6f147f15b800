package v1

import (
	"encoding/binary"

	"tally/internal/codec"
	"tally/internal/ledger"
)

// A Store is a store of version 1, which was Pebble keys and values. Their first byte was their kind, and numbers in
// them were 8 bytes, big-endian.
type Store interface {
	// Scan passes on, in order, the value of each key that has a prefix. It is valid for the call.
	Scan(prefix []byte, use func(value []byte) error) error
}

func key(kind byte, numbers ...uint64) []byte {
	k := []byte{kind}
	for _, number := range numbers {
		k = binary.BigEndian.AppendUint64(k, number)
	}
	return k
}

// each decodes the values of the keys that have a prefix. A value's tag is its key's kind.
func each[T any](from Store, prefix []byte, read func(*decoder) T, use func(T) error) error {
	return from.Scan(prefix, func(data []byte) error {
		value, err := decode(data, prefix[0], read)
		if err != nil {
			return err
		}
		return use(value)
	})
}

// Replay passes on commits that build a store's content anew, and returns where in the log that stood.
// It holds records in some bytes of memory.
func Replay(from Store, memory int, apply func(*codec.Entry) error) (head codec.Head, err error) {
	err = each(from, key('h'), (*decoder).head, func(stored codec.Head) error {
		head = stored
		return nil
	})
	if err != nil {
		return head, err
	}
	return head, each(from, key('j'), (*decoder).storedJob, func(j storedJob) error {
		r := &replay{from: from, job: j.ID, apply: apply}
		if r.converter, err = newConverter(j.definition, memory); err != nil {
			return err
		}
		if err := apply(codec.EntryOf(&codec.Commit{Define: []codec.Job{j.Job}}, codec.Part{})); err != nil {
			return err
		}
		if err := each(from, key('s', uint64(j.ID)), (*decoder).storedSource, r.source); err != nil {
			return err
		}
		return each(from, key('k', uint64(j.ID)), (*decoder).push, func(push codec.Push) error {
			return r.send(codec.Import{Pushes: []codec.Push{push}}, nil)
		})
	})
}

// A replay imports one job. Its totals come from the sources' shares, whose merge they were.
type replay struct {
	from      Store
	job       ledger.ID
	converter *converter
	apply     func(*codec.Entry) error
	imports   int
}

func (r *replay) send(imported codec.Import, blocks codec.Blocks) error {
	imported.Job, imported.Index = r.job, r.imports
	r.imports++
	return r.apply(codec.EntryOf(&codec.Commit{Imports: []codec.Import{imported}}, codec.Part{Sections: [][]codec.Blocks{{blocks}}}))
}

func (r *replay) source(stored storedSource) error {
	if err := r.send(codec.Import{Source: stored.Source}, nil); err != nil {
		return err
	}
	known := ledger.Source{Description: ledger.Description{ID: stored.ID}}
	for isTail, runs := range map[bool][]uint64{false: stored.settled, true: stored.tail} {
		emit := func(blocks codec.Blocks) error { return r.send(codec.Import{Source: known, IsTail: isTail}, blocks) }
		for _, run := range runs {
			if err := r.run(run, emit); err != nil {
				return err
			}
		}
		if err := r.converter.finish(emit); err != nil {
			return err
		}
	}
	return nil
}

// run converts a stored run, and makes sure that none of it is missing.
func (r *replay) run(id uint64, emit func(codec.Blocks) error) error {
	missing := int64(-1)
	err := each(r.from, key('r', id), (*decoder).storedRun, func(run storedRun) error {
		missing = run.size
		return r.from.Scan(key(run.pageKind, id), func(page []byte) error {
			missing -= int64(len(page))
			return r.converter.addPage(page, emit)
		})
	})
	if err == nil && missing != 0 {
		return errCorrupt
	}
	return err
}

func (d *decoder) head() codec.Head {
	head := codec.Head{Cursor: codec.Position{Stream: d.id(), Sequence: d.Unsigned()}, Chain: d.Unsigned(), Last: d.id()}
	d.Unsigned() // the next run's number
	head.Clock = d.Signed()
	return head
}

func (d *decoder) storedJob() storedJob {
	j := d.job()
	d.Rest = nil // its totals and their summary
	return j
}

type storedSource struct {
	ledger.Source
	settled, tail []uint64 // runs
}

func (d *decoder) storedSource() storedSource {
	d.id() // of its job
	return storedSource{d.source(), list(d, (*decoder).Unsigned), list(d, (*decoder).Unsigned)}
}

type storedRun struct {
	size     int64
	pageKind byte
}

func (d *decoder) storedRun() storedRun {
	d.Unsigned() // its number
	run := storedRun{size: d.Signed(), pageKind: 'p'}
	if d.flag() {
		run.pageKind = 'z'
	}
	d.Rest = nil // each page's first key
	return run
}

func (d *decoder) push() codec.Push {
	return codec.Push{Key: d.text(), Time: d.Signed(), Size: d.Signed(), CRC: uint32(d.Unsigned()), Receipt: d.receipt()}
}

// Pair reads one frame of a snapshot: a key and a value of the store.
func Pair(frame []byte) (codec.Pair, error) {
	return decode(frame, 'e', func(d *decoder) codec.Pair { return codec.Pair{Key: d.Bytes(), Value: d.Bytes()} })
}
