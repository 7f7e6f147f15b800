package chunk

import "tally/internal/lex"

// untilNextArrival is given whole records at an offset. It returns the length of those that start within the same arrival as the first.
func (f *Feed) untilNextArrival(records []byte, offset int64) int {
	_, end := f.Arrivals.At(offset, offset+int64(len(records)))
	least := int(end - offset)
	// Some formats show that a record has ended only with the line after it.
	for size := least; size < len(records); {
		if n := f.Cutter.Cut(records[:size], offset); n >= least {
			return n
		}
		size = 1 + lex.Find(records, min(len(records), size+(size-least)/2), f.Cutter.Newline())
	}
	return len(records)
}
