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

// The first bytes of keys, and what followed them.
const (
	headKey      = 'h'
	jobKey       = 'j' // job
	pushKey      = 'k' // job, the push's key
	smallPageKey = 'p' // run, page
	runKey       = 'r' // run
	sourceKey    = 's' // job, source
	largePageKey = 'z' // run, page
)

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

func (d *decoder) head() codec.Head {
	head := codec.Head{Cursor: codec.Position{Stream: d.id(), Sequence: d.Unsigned()}, Chain: d.Unsigned(), Last: d.id()}
	d.Unsigned() // skips the next run's number
	head.Clock = d.Signed()
	return head
}

func (d *decoder) storedJob() storedJob {
	j := d.job()
	d.Rest = nil // skips its totals and their summary
	return j
}

type storedSource struct {
	ledger.Source
	settled, tail []uint64 // runs
}

func (d *decoder) storedSource() storedSource {
	d.id() // skips its job's
	return storedSource{d.source(), list(d, (*decoder).Unsigned), list(d, (*decoder).Unsigned)}
}

type storedRun struct {
	size     int64
	pageKind byte
}

func (d *decoder) storedRun() storedRun {
	d.Unsigned() // skips its number
	run := storedRun{size: d.Signed(), pageKind: smallPageKey}
	if d.flag() {
		run.pageKind = largePageKey
	}
	d.Rest = nil // skips each page's first key
	return run
}

func (d *decoder) push() codec.Push {
	return codec.Push{Key: d.text(), Time: d.Signed(), Size: d.Signed(), CRC: uint32(d.Unsigned()), Receipt: d.receipt()}
}

// Pair reads one frame of a snapshot: a key and a value of the store.
func Pair(frame []byte) (codec.Pair, error) {
	return decode(frame, 'e', func(d *decoder) codec.Pair { return codec.Pair{Key: d.Bytes(), Value: d.Bytes()} })
}
