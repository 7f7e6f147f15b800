package segment

import (
	"math"
	"math/bits"

	"tally/internal/measure"
	"tally/internal/scan"
)

// A Joiner adds up the entries that a row has in one bucket.
type Joiner struct {
	// States holds the measures of each joined entry, by its slot.
	States *measure.Columns

	rows, counts []uint32 // by slot
	index        []uint32 // a hash table of slots plus one
	state        []byte
}

// NewJoiner returns an empty joiner.
func NewJoiner(schema Schema) *Joiner { return &Joiner{States: measure.NewColumns(schema.Measures)} }

// Size returns the bytes in use.
func (j *Joiner) Size() int {
	return len(j.rows)*(8+len(j.States.Each)*measure.SlotSize) + 4*len(j.index) + j.States.Size()
}

// Add counts entries, and replaces the row of each with its slot.
func (j *Joiner) Add(rows, counts []uint32) {
	if need := len(j.rows) + len(rows); 2*need > len(j.index) {
		j.index = scan.Resize(j.index, 2<<bits.Len(uint(need)))
		clear(j.index)
		for slot, row := range j.rows {
			*j.find(row) = uint32(slot + 1)
		}
	}
	for i, row := range rows {
		place := j.find(row)
		// A count that would overflow starts another entry.
		if *place == 0 || j.counts[*place-1] > math.MaxUint32-counts[i] {
			j.rows = append(j.rows, row)
			j.counts = append(j.counts, 0)
			*place = uint32(len(j.rows))
		}
		j.counts[*place-1] += counts[i]
		rows[i] = *place - 1
	}
	j.States.Resize(len(j.rows))
}

// find returns a row's place in the index, or the free one for it.
func (j *Joiner) find(row uint32) *uint32 {
	const golden = 0x9e3779b97f4a7c15
	for at := uint64(row) * golden >> 32; ; at++ {
		place := &j.index[at&uint64(len(j.index)-1)]
		if *place == 0 || j.rows[*place-1] == row {
			return place
		}
	}
}

// Flush adds the joined entries to a bucket of a draft, and empties the joiner.
func (j *Joiner) Flush(d *Draft, bucket int64) {
	if len(j.rows) > 0 {
		d.AddEntries(bucket, j.rows, j.counts)
	}
	for slot := 0; slot < len(j.rows) && d.hasStates; slot++ {
		j.state = j.States.Append(j.state[:0], slot)
		d.AddEntryState(j.state)
	}
	j.States.Resize(0)
	j.rows = j.rows[:0]
	j.counts = j.counts[:0]
	j.index = j.index[:0]
}
