package segment

import (
	"tally/internal/dict"
	"tally/internal/lex"
	"tally/internal/measure"
)

// In a tree of losers each record takes a match for every doubling of the inputs. Many small
// segments, as those of many files are, go faster through a hash table, whose keys are sorted once.

// hashMemory estimates the bytes of that table if no two segments share a key, and reports whether it is the better way to merge them.
func hashMemory(segments []*Segment) (size int, isBetter bool) {
	const fewest, perValue = 8, 64
	for _, s := range segments {
		for i := range s.dictionaries {
			size += perValue*s.dictionaries[i].len + s.dictionaries[i].total
		}
		size += 4*len(s.numbers)*s.Len() + 2*s.states.total
		if len(s.numbers) > 0 || s.states.len > 0 {
			size += perValue * s.Len()
		}
	}
	return size, len(segments) >= fewest && size <= inputMemory*min(len(segments), MaxMerged)
}

// mergeByHash is mergeByTree for inputs whose keys all fit in memory.
func mergeByHash(sources []source, measures []measure.Measure, numbers renumbering, add func(*Record) error) error {
	var keys dict.Table
	states := measure.NewColumns(measures)
	var b batch
	for input, fill := range sources {
		for {
			b.keys.reset()
			if err := fill(&b); err != nil {
				return err
			}
			if len(b.keys.Spans) == 0 {
				break
			}
			ids := keys.Add(&lex.Text{Data: b.keys.Text}, b.keys.Spans)
			for i, id := range ids {
				keys.Increase(id, b.counts[i])
			}
			states.Resize(keys.Len() + 1)
			for i := 0; i < len(ids) && len(measures) > 0; i++ {
				if err := states.Merge(int(ids[i]), b.states.At(i)); err != nil {
					return err
				}
			}
			if numbers != nil {
				numbers[input] = append(numbers[input], ids...)
			}
		}
	}
	order := keys.Sorted(nil)
	numbers.fromIDs(order)
	var record Record
	var err error
	keys.Ahead(order, func(_ int, ids []uint32) {
		for i := 0; i < len(ids) && err == nil; i++ {
			record.Key = keys.Value(ids[i])
			record.Count = keys.Count(ids[i])
			record.State = states.Append(record.State[:0], int(ids[i]))
			err = add(&record)
		}
	})
	return err
}

// fromIDs replaces each id of a table with its position in order.
func (r renumbering) fromIDs(order []uint32) {
	if r == nil {
		return
	}
	positions := make([]uint32, len(order)+1)
	for position, id := range order {
		positions[id] = uint32(position)
	}
	for _, ids := range r {
		for i, id := range ids {
			ids[i] = positions[id]
		}
	}
}
