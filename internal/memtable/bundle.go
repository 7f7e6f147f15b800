package memtable

import (
	"slices"

	"tally/internal/job"
	"tally/internal/measure"
	"tally/internal/scan"
	"tally/internal/segment"
)

// A table can add up many small sources as one bundle, so that the text of a key is normalised, sorted and
// stored once, and not once for each source. All records then go into the timeline, under tags: see [segment.Tag].

// Tags returns what Count takes in the place of the buckets of some records of a member. It is valid until the next call.
func (t *Table) Tags(member int, buckets []int64, records int) []int64 {
	t.tags = scan.Resize(t.tags, records)
	if len(buckets) == 0 {
		t.isAllDated = false
		tag := segment.Tag(member, segment.Undated)
		for i := range t.tags {
			t.tags[i] = tag
		}
	}
	for i, bucket := range buckets {
		t.tags[i] = segment.Tag(member, bucket)
	}
	return t.tags
}

// Entries returns how many entries the timeline has, but for those of records in no order.
func (t *Table) Entries() int {
	if t.timeline.open == nil {
		return int(t.timeline.before)
	}
	return int(t.timeline.before) + len(t.timeline.open.keys)
}

// FlushBundle is Flush for a bundle. It also returns each partition's breakdown, and has a spelling for each member.
func (t *Table) FlushBundle(normalizer *job.Normalizer, partitions, members int) (totals, breakdowns [][][]byte, spellings []Spelling) {
	defer func() {
		slabs := t.timeline.closed
		t.reset()
		t.timeline.spare = slabs
	}()
	totals, breakdowns = make([][][]byte, partitions), make([][][]byte, partitions)
	if t.Len() == 0 {
		return totals, breakdowns, make([]Spelling, members)
	}
	f := t.prepare(normalizer)
	tagged := t.timeline.stretches()
	dated := withoutTags(tagged)
	for i, order := range f.partition(partitions) {
		totals[i] = f.write(order, dated)
		breakdowns[i] = f.write(order, tagged)
	}
	return totals, breakdowns, f.spellingsOf(members, tagged)
}

// withoutTags returns the stretches that have a date, in the order of their buckets.
func withoutTags(tagged []stretch) []stretch {
	dated := slices.Clone(tagged)
	for i := range dated {
		_, dated[i].bucket = segment.Untag(dated[i].bucket)
	}
	return sortByBucket(slices.DeleteFunc(dated, func(s stretch) bool { return s.bucket == segment.Undated }))
}

// spellingsOf divides the flush's spelling among the members.
func (f *flush) spellingsOf(members int, tagged []stretch) []Spelling {
	spellings := make([]Spelling, members)
	if f.spelling == (Spelling{}) {
		return spellings
	}
	rows := positions(f.order, f.joined, f.Len())
	for _, s := range tagged {
		member, bucket := segment.Untag(s.bucket)
		spelling := &spellings[member]
		for entry := s.from; entry < s.to; entry++ {
			id, count := s.slab.keys[entry], int64(s.slab.counts[entry])
			if f.isNotUTF8[id] {
				spelling.NotUTF8 += count
			}
			if rows[id] == absent {
				spelling.Empty += count
			}
			if rows[id] == absent && bucket != segment.Undated {
				spelling.EmptyDated += count
			}
		}
	}
	return spellings
}

// Unbundle passes on the blocks of a segment for each member that has entries in a breakdown.
func Unbundle(breakdown *segment.Segment, measures []measure.Measure, each func(member int, blocks [][]byte) error) error {
	schema := segment.Schema{Fields: breakdown.Fields(), Measures: measures}
	table := New(schema)
	present := -1
	flush := func() error {
		if table.Len() == 0 {
			return nil
		}
		return each(present, table.Segment())
	}
	err := breakdown.ReadEntries(schema, func(tag int64, entry segment.Record) error {
		member, bucket := segment.Untag(tag)
		if member != present {
			if err := flush(); err != nil {
				return err
			}
			present = member
		}
		if err := table.Add(entry.Key, entry.Count, entry.State); err != nil || bucket == segment.Undated {
			return err
		}
		return table.AddDated(bucket, entry.Key, entry.Count, entry.State)
	})
	if err != nil {
		return err
	}
	return flush()
}
