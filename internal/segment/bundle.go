package segment

import (
	"bytes"
	"context"
)

// A bundle is the totals of many small sources, its members, which were added up together. Its breakdown is a
// segment with the same rows, whose timeline says what each member counted: in the place of a bucket, an entry
// has a tag, which is a member and a bucket. So the entries are in the order of the members.

// Undated is the bucket, in a tag, of records that have no date.
const Undated = EndBucket

// bucketBits hold any bucket from FirstBucket to Undated.
const bucketBits = 40

// Tag returns what a breakdown has in the place of a bucket.
func Tag(member int, bucket int64) int64 { return int64(member)<<bucketBits + bucket - FirstBucket }

// Untag is the reverse of Tag.
func Untag(tag int64) (member int, bucket int64) {
	return int(tag >> bucketBits), tag&(1<<bucketBits-1) + FirstBucket
}

// Fields returns how many fields the keys have.
func (s *Segment) Fields() int { return len(s.dictionaries) }

// ReadEntries passes on each entry of the timeline, in order. It holds all keys in memory. A record is valid for the call.
func (s *Segment) ReadEntries(schema Schema, each func(bucket int64, entry Record) error) error {
	keys := make([][]byte, 0, s.Len())
	rows := View{Schema: schema, Segments: []*Segment{s}}.Merge(context.Background())
	for rows.Next() {
		keys = append(keys, bytes.Clone(rows.Key))
	}
	r := s.newReader()
	r.fail(rows.Err())
	for n := range r.buckets.len {
		for i, end := r.endOf(n-1), r.endOf(n); i < end && r.err == nil; i++ {
			row := r.entryRows.at(i)
			if row < 0 || row >= int64(len(keys)) {
				return ErrCorrupt
			}
			entry := Record{Key: keys[row], Count: r.entryCounts.at(i)}
			if r.entryStates.len > 0 {
				entry.State = r.entryStates.text(i)
			}
			r.fail(each(r.buckets.at(n), entry))
		}
	}
	return r.err
}
