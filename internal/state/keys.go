package state

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"tally/internal/codec"
	"tally/internal/ledger"
	"tally/internal/parallel"
)

// The first byte of a Pebble key, and what follows it. Large segments sort last, so that the tables of
// everyday writes never span them, and Pebble's compactions leave them alone.
const (
	arrivalKey    = 'a' // job, source, offset
	droppedKey    = 'd' // job
	expiryKey     = 'e' // job, the oldest bucket of a share, source
	fragmentKey   = 'f' // sequence in the log
	garbageKey    = 'g' // a random number
	headKey       = 'h'
	indexKey      = 'i' // job, one of a source's index keys, source
	jobKey        = 'j' // job
	pushKey       = 'k' // job, the push's key
	pushExpiryKey = 'l' // job, time, the push's key
	summaryKey    = 'm' // job
	smallBlockKey = 'p' // job, segment, block
	sourceKey     = 's' // job, source
	largeBlockKey = 'z' // job, segment, block
)

// key returns the Pebble key of a kind, a job and some numbers. They are big-endian, so keys sort in their order.
func key(kind byte, job ledger.ID, numbers ...uint64) []byte {
	k := binary.BigEndian.AppendUint64(append(make([]byte, 0, 32), kind), uint64(job))
	for _, number := range numbers {
		k = binary.BigEndian.AppendUint64(k, number)
	}
	return k
}

// lastID returns the number that ends a key.
func lastID(k []byte) ledger.ID { return ledger.ID(binary.BigEndian.Uint64(k[len(k)-8:])) }

// prefixed returns the range of the keys that start with a prefix.
func prefixed(prefix []byte) pebble.KeyRange {
	end := bytes.Clone(prefix)
	for end[len(end)-1] == 0xff { // the first byte, a kind, never is 0xff
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return pebble.KeyRange{Start: prefix, End: end}
}

// get decodes a key's value, and reports whether there is one.
func get(from pebble.Reader, k []byte, value codec.Value) (found bool, err error) {
	data, closer, err := from.Get(k)
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, errors.Join(codec.Decode(data, value), closer.Close())
}

// scan passes on each key and value of a range. They are valid for the call.
func scan(from pebble.Reader, keys pebble.KeyRange, use func(k, value []byte) error) error {
	iterator, err := from.NewIter(&pebble.IterOptions{LowerBound: keys.Start, UpperBound: keys.End})
	if err != nil {
		return err
	}
	for ok := iterator.First(); ok && err == nil; ok = iterator.Next() {
		err = use(iterator.Key(), iterator.Value())
	}
	return errors.Join(err, iterator.Close())
}

// each decodes the value of every key with a prefix.
func each[T any, V interface {
	*T
	codec.Value
}](from pebble.Reader, prefix []byte, use func(k []byte, value V) error) error {
	return scan(from, prefixed(prefix), func(k, data []byte) error {
		value := V(new(T))
		if err := codec.Decode(data, value); err != nil {
			return err
		}
		return use(k, value)
	})
}

var encodings parallel.Pool[[]byte]

// A batch takes writes, which cannot fail since it is not indexed.
type batch struct{ *pebble.Batch }

func (b batch) put(k []byte, value codec.Value) {
	buffer := encodings.Get()
	*buffer = codec.Append((*buffer)[:0], value)
	_ = b.Set(k, *buffer, nil)
	encodings.Put(buffer)
}

func (b batch) mark(k []byte)                  { _ = b.Set(k, nil, nil) }
func (b batch) remove(k []byte)                { _ = b.Delete(k, nil) }
func (b batch) removeAll(keys pebble.KeyRange) { _ = b.DeleteRange(keys.Start, keys.End, nil) }
