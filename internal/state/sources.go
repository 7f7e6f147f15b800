package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"tally/internal/codec"
	"tally/internal/ledger"
	"tally/internal/segment"
)

// A sourceState is a source in memory.
type sourceState struct {
	codec.StoredSource
	// index and expiry are the keys in Pebble that lead to the source, as it is stored.
	index, expiry [][]byte
	// isDescribed says that the description has changed in this transaction, so the index keys may have too.
	isTouched, isDescribed, isForgotten bool
}

// source returns one of the job's sources, or nil.
func (j *jobChange) source(id ledger.ID) (*sourceState, error) {
	source := j.sources[id]
	if source == nil {
		source = &sourceState{}
		if found, err := get(j.store.db, key(sourceKey, j.ID, uint64(id)), &source.StoredSource); !found || err != nil {
			return nil, err
		}
		source.index = source.indexKeys(j.ID)
		source.expiry = source.expiryKeys(j.ID)
		j.sources[id] = source
	}
	if source.isForgotten {
		return nil, nil
	}
	return source, nil
}

// touch marks a source as changed, so that the transaction stores it.
func (j *jobChange) touch(source *sourceState) {
	if !source.isTouched {
		source.isTouched = true
		j.touched = append(j.touched, source)
	}
}

// indexKeys returns the keys by which lookups find a source.
func (s *sourceState) indexKeys(job ledger.ID) [][]byte {
	if s.isForgotten {
		return nil
	}
	names := s.IndexKeys()
	keys := make([][]byte, len(names))
	for i, name := range names {
		keys[i] = binary.BigEndian.AppendUint64(append(key(indexKey, job), name...), uint64(s.ID))
	}
	return keys
}

// expiryKeys returns the key by which expiry finds a source, if that has any buckets.
func (s *sourceState) expiryKeys(job ledger.ID) [][]byte {
	oldest := int64(segment.EndBucket)
	for _, ref := range segmentsOf(stackOf(&s.StoredShare)) {
		oldest = min(oldest, ref.Oldest)
	}
	if s.isForgotten || oldest == segment.EndBucket {
		return nil
	}
	return [][]byte{key(expiryKey, job, bucketOrder(oldest), uint64(s.ID))}
}

func bucketOrder(bucket int64) uint64 { return uint64(bucket) ^ 1<<63 }

// touchExpired touches the sources that have buckets before the horizon.
func (j *jobChange) touchExpired() error {
	expired := pebble.KeyRange{Start: key(expiryKey, j.ID), End: key(expiryKey, j.ID, bucketOrder(j.Horizon))}
	return scan(j.store.db, expired, func(k, _ []byte) error {
		source, err := j.source(lastID(k))
		if source != nil {
			j.touch(source)
		}
		return err
	})
}

// eachShare passes on what every source now stands for in the totals.
func (j *jobChange) eachShare(use func(codec.Stack)) error {
	for _, source := range j.sources {
		use(stackOf(&source.StoredShare))
	}
	return each(j.store.db, key(sourceKey, j.ID), func(k []byte, stored *codec.StoredShare) error {
		if j.sources[lastID(k)] == nil {
			use(stackOf(stored))
		}
		return nil
	})
}

func (j *jobChange) saveSources() {
	for _, source := range j.touched {
		if source.isDescribed || source.isForgotten {
			j.replaceKeys(&source.index, source.indexKeys(j.ID))
		}
		j.replaceKeys(&source.expiry, source.expiryKeys(j.ID))
		source.isTouched, source.isDescribed = false, false
		if k := key(sourceKey, j.ID, uint64(source.ID)); source.isForgotten {
			j.batch.remove(k)
			delete(j.sources, source.ID)
		} else {
			j.put(k, &source.StoredSource)
		}
	}
	if len(j.sources)*changeBytes > j.store.options.Memory/16 {
		j.sources = map[ledger.ID]*sourceState{}
	}
}

// replaceKeys replaces a source's stored index keys with new ones, and writes only the difference.
func (j *jobChange) replaceKeys(stored *[][]byte, keys [][]byte) {
	has := func(list [][]byte, k []byte) bool {
		return slices.ContainsFunc(list, func(other []byte) bool { return bytes.Equal(k, other) })
	}
	for _, k := range *stored {
		if !has(keys, k) {
			j.batch.remove(k)
		}
	}
	for _, k := range keys {
		if !has(*stored, k) {
			j.mark(k)
		}
	}
	*stored = keys
}

// cachedSources returns the sources that a read asks for by their IDs alone. It returns nil unless all are in memory, as they are during a run.
func (j *jobState) cachedSources(read *codec.Read) []ledger.Source {
	isMissing := func(id ledger.ID) bool { return j.sources[id] == nil }
	if len(read.Sources) == 0 || len(read.Lookup)+len(read.Keys) > 0 || slices.ContainsFunc(read.Sources, isMissing) {
		return nil
	}
	found := make([]ledger.Source, 0, len(read.Sources))
	for _, id := range slices.Compact(slices.Sorted(slices.Values(read.Sources))) {
		found = append(found, j.sources[id].Source)
	}
	return found
}

// findSources returns the sources that a read asks for.
func findSources(from pebble.Reader, job ledger.ID, read *codec.Read) (found []ledger.Source, err error) {
	if len(read.Sources)+len(read.Lookup)+len(read.Keys) == 0 {
		err = each(from, key(sourceKey, job), func(_ []byte, stored *codec.StoredSource) error {
			found = append(found, stored.Source)
			return nil
		})
		return found, err
	}
	iterator, err := from.NewIter(&pebble.IterOptions{LowerBound: key(indexKey, job), UpperBound: prefixed(key(sourceKey, job)).End})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, iterator.Close()) }()
	// Seeks in rising order each go on from the one before.
	ids := slices.Clone(read.Sources)
	except := slices.Sorted(slices.Values(read.Except))
	for _, name := range slices.Sorted(slices.Values(read.Lookup)) {
		prefix := append(key(indexKey, job), name...)
		for ok := iterator.SeekGE(prefix); ok && bytes.HasPrefix(iterator.Key(), prefix); ok = iterator.Next() {
			id := lastID(iterator.Key())
			if _, isLeftOut := slices.BinarySearch(except, id); !isLeftOut {
				ids = append(ids, id)
			}
		}
		if err := iterator.Error(); err != nil {
			return nil, err
		}
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	found = slices.Grow(found, len(ids))
	for _, id := range ids {
		var stored codec.StoredSource
		if k := key(sourceKey, job, uint64(id)); iterator.SeekGE(k) && bytes.Equal(iterator.Key(), k) {
			err = codec.Decode(iterator.Value(), &stored)
			found = append(found, stored.Source)
		}
		if err := cmp.Or(err, iterator.Error()); err != nil {
			return nil, err
		}
	}
	return found, nil
}
