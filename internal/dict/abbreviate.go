package dict

import (
	"bytes"
	"math"
	"math/bits"
	"slices"

	"tally/internal/scan"
)

// An abbreviator gives each value a word, such that a greater value never has a smaller word. It does so as an arithmetic coder
// would: the byte at each position narrows the range of words to its share, which is how often a sample had it there.
// So values like the sample get words that are spread evenly and seldom equal, whatever their alphabet.
type abbreviator struct {
	prefix []byte       // of all the sample
	shares [][256]share // by position after that, and byte
}

// A share is a part of a range, of which the whole is 2^64.
type share struct{ start, size uint64 }

func newAbbreviator(t *Table, ids []uint32) *abbreviator {
	const samples, mostPositions = 2000, 12 // so that the share of one sample is wider than a digit
	const unit = math.MaxUint64 / samples
	sample := make([][]byte, samples)
	for i := range sample {
		sample[i] = t.Value(ids[i*len(ids)/samples])
	}
	a := &abbreviator{prefix: sharedPrefix(slices.MinFunc(sample, bytes.Compare), slices.MaxFunc(sample, bytes.Compare))}
	// With words enough for 64 times the values, few are equal by chance.
	for entropy := 0.0; entropy < math.Log2(64*float64(len(ids))) && len(a.shares) < mostPositions; {
		var counts [256]uint64
		var below uint64
		for _, value := range sample {
			if at := len(a.prefix) + len(a.shares); at < len(value) {
				counts[value[at]]++
			} else {
				below++ // values that have ended come first
			}
		}
		var shares [256]share
		for b, count := range counts {
			shares[b] = share{below * unit, count * unit}
			below += count
			if part := float64(count) / samples; part > 0 {
				entropy -= part * math.Log2(part)
			}
		}
		a.shares = append(a.shares, shares)
	}
	return a
}

func sharedPrefix(a, b []byte) []byte {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

// abbreviate sets the entry of each id.
func (a *abbreviator) abbreviate(entries []entry, t *Table, ids []uint32) {
	scan.Ahead(ids, t.Prefetch, func(first int, ids []uint32) {
		for i, id := range ids {
			var word uint64
			if value := t.Value(id); bytes.HasPrefix(value, a.prefix) {
				word = narrow(a.shares, value[len(a.prefix):])
			} else if bytes.Compare(value, a.prefix) > 0 {
				word = math.MaxUint64
			}
			entries[first+i] = newEntry(word, id)
		}
	})
}

func narrow(shares [][256]share, text []byte) (word uint64) {
	for i := min(len(shares), len(text)) - 1; i >= 0; i-- {
		s := &shares[i][text[i]]
		word, _ = bits.Mul64(s.size, word)
		word += s.start
	}
	return word
}
