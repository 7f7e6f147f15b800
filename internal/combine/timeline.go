package combine

import (
	"math"

	"tally/internal/measure"
	"tally/internal/run"
	"tally/internal/scan"
)

// A timeline counts dated records by bucket and by the id of their key, so that
// a key is hashed and sorted once, however many buckets it is in.
//
// A pair of bucket and key may have two entries, which are joined when they are sorted.
type timeline struct {
	// An entry's word is its bucket above its key's id. Its own id is its position, and its slot in columns.
	entries []entry
	columns *measure.Columns
	visits  []visit           // by key
	late    map[uint64]uint32 // the entries of records that came out of order, by word

	// records and keyBytes are no less than what all levels together will write.
	records, keyBytes int
}

// A visit finds a key's entry without a search while its records come in order, forwards or backwards.
type visit struct {
	entry uint32
	// The key's buckets so far are [from, to). They are cut to 32 bits, which at worst costs an entry.
	from, to uint32
}

// bucketWord returns a bucket as the upper part of an entry's word.
func bucketWord(bucket int64) uint64 { return uint64(bucket-run.FirstBucket) << idBits }

func bucketOf(word uint64) int64 { return int64(word>>idBits) + run.FirstBucket }

// add counts a record of each key, in the bucket that bucketWord has put beside it. It replaces each id with that of its entry.
func (t *timeline) add(keys *table, ids []uint32, buckets []uint64) {
	more := len(keys.cells) - len(t.visits)
	t.visits, t.entries = append(scan.Reserve(t.visits, more), make([]visit, more)...), scan.Reserve(t.entries, len(ids))
	scan.Prefetch(t.visits, ids)
	for i, id := range ids {
		v, word := &t.visits[id], buckets[i]|uint64(id)
		switch bucket := uint32(word>>idBits) % math.MaxUint32; {
		case v.to == 0:
			*v = visit{t.newEntry(keys, word, run.DatedLevels), bucket, bucket + 1}
		case bucket >= v.to:
			v.entry, v.to = t.newEntry(keys, word, run.LevelsApart(bucket, v.to-1)), bucket+1
		case bucket < v.from:
			v.entry, v.from = t.newEntry(keys, word, run.LevelsApart(bucket, v.from)), bucket
		case t.entries[v.entry].word != word:
			v.entry = t.lateEntry(keys, word)
		}
		ids[i] = v.entry
	}
	for _, id := range ids {
		t.entries[id].count++
	}
}

// newEntry adds an entry that is the first of its key at some levels.
func (t *timeline) newEntry(keys *table, word uint64, levels int) uint32 {
	id := uint32(len(t.entries))
	t.entries = append(t.entries, entry{word: word, id: id})
	t.records, t.keyBytes = t.records+levels, t.keyBytes+levels*keys.cells[word&idMask].length()
	return id
}

func (t *timeline) lateEntry(keys *table, word uint64) uint32 {
	id, found := t.late[word]
	if !found {
		if t.late == nil {
			t.late = map[uint64]uint32{}
		}
		id = t.newEntry(keys, word, run.DatedLevels)
		t.late[word] = id
	}
	return id
}

func (t *timeline) reset() {
	t.columns.Resize(0)
	*t = timeline{entries: t.entries[:0], columns: t.columns, visits: t.visits[:0]}
}
