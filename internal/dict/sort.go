package dict

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"tally/internal/parallel"
	"tally/internal/scan"
)

// cachedIDs is how many ids are sorted within the cache.
const cachedIDs = 1 << 16

// deep is the length of common prefix past which values are compared whole. It also ends
// the search for a difference between values that are equal, or differ only in zeros at their end.
const deep = 256

// Sorted returns all ids in the order of their values, in the memory of dst. A large table is sorted on all cores.
func (t *Table) Sorted(dst []uint32) []uint32 {
	ids := scan.Resize(dst, t.Len())
	for i := range ids {
		ids[i] = uint32(i + 1)
	}
	tasks := t.divide(nil, ids, 0)
	parallel.For(len(tasks), func(i int) {
		s := sorters.Get()
		s.sort(t, tasks[i])
		sorters.Put(s)
	})
	return ids
}

// A task is some ids to sort, whose values, padded with zeros, are equal up to depth.
type task struct {
	ids   []uint32
	depth int
}

// divide orders ids by two bytes of their values at a time, until they fall into tasks that fit the cache.
func (t *Table) divide(tasks []task, ids []uint32, depth int) []task {
	if len(ids) <= cachedIDs || depth > deep {
		return append(tasks, task{ids, depth})
	}
	digits, depth := t.digits(ids, depth)
	ends := make([]uint32, 1<<16)
	for _, digit := range digits {
		ends[digit]++
	}
	startsFromCounts(ends)
	for i, id := range slices.Clone(ids) {
		ids[ends[digits[i]]] = id
		ends[digits[i]]++
	}
	var waiting, start uint32 // the ids from waiting to start are in no task yet
	for _, end := range ends {
		if end-waiting > cachedIDs {
			tasks = append(tasks, task{ids[waiting:start], depth})
			waiting = start
		}
		if end-start > cachedIDs {
			tasks = t.divide(tasks, ids[start:end], depth+2)
			waiting = end
		}
		start = end
	}
	return append(tasks, task{ids[waiting:], depth})
}

// digits returns two bytes of each value, from the first place at or after depth where any differ, and that place.
func (t *Table) digits(ids []uint32, depth int) ([]uint16, int) {
	// A sample tells where that is likely to be, and the pass itself whether it was right.
	const samples = 64
	common := 8
	for i := range samples {
		common = min(common, bits.LeadingZeros64(t.word(ids[0], depth)^t.word(ids[i*len(ids)/samples], depth))/8)
	}
	digits := make([]uint16, len(ids))
	differing := make([]uint64, (len(ids)+cachedIDs-1)/cachedIDs)
	for common = min(common, 6); ; {
		first, shift := t.word(ids[0], depth), uint(48-8*common)
		parallel.For(len(differing), func(part int) {
			var differ uint64
			start := part * cachedIDs
			scan.Ahead(ids[start:min(len(ids), start+cachedIDs)], t.Prefetch, func(at int, ids []uint32) {
				for i, id := range ids {
					word := t.word(id, depth)
					digits[start+at+i] = uint16(word >> (shift & 63))
					differ |= word ^ first
				}
			})
			differing[part] = differ
		})
		found := bits.LeadingZeros64(slices.Max(differing)) / 8
		if found >= common {
			return digits, depth + common
		}
		common = found
	}
}

// word returns eight bytes of a value that is padded with zeros.
func (t *Table) word(id uint32, depth int) uint64 {
	value := t.Value(id)
	rest := value[min(depth, len(value)):]
	return binary.BigEndian.Uint64(rest[:8]) &^ (^uint64(0) >> (8 * uint(len(rest))))
}

// An entry is an id that is sorted by its word.
type entry struct {
	word uint64
	id   uint32
}

// A sorter holds the memory for one task.
type sorter struct {
	entries, scratch []entry
	ends             []uint32 // of the digits of each pass that is under way
}

var sorters parallel.Pool[sorter]

func (s *sorter) sort(t *Table, task task) {
	t.Prefetch(task.ids)
	s.entries = scan.Resize(s.entries, len(task.ids))
	for i, id := range task.ids {
		s.entries[i].id = id
	}
	s.sortFrom(t, s.entries, task.depth)
	for i, e := range s.entries {
		task.ids[i] = e.id
	}
}

// sortFrom sorts entries whose values, padded with zeros, are equal up to depth.
func (s *sorter) sortFrom(t *Table, entries []entry, depth int) {
	const few = 4
	if len(entries) <= few || depth > deep {
		slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(t.Value(a.id), t.Value(b.id)) })
		return
	}
	// Values often start alike, and a word that is mostly common prefix would sort little.
	if common := bits.LeadingZeros64(loadWords(t, entries, depth)) / 8; common >= 3 {
		s.sortFrom(t, entries, depth+common)
		return
	}
	s.sortByWord(entries)
	for len(entries) > 0 {
		n := 1
		for n < len(entries) && entries[n].word == entries[0].word {
			n++
		}
		if n > 1 {
			s.sortFrom(t, entries[:n], depth+8)
		}
		entries = entries[n:]
	}
}

// loadWords sets each entry's word, and returns the bits in which any two differ.
func loadWords(t *Table, entries []entry, depth int) uint64 {
	anyHas, allHave := uint64(0), ^uint64(0)
	for i := range entries {
		word := t.word(entries[i].id, depth)
		entries[i].word = word
		anyHas |= word
		allHave &= word
	}
	return anyHas ^ allHave
}

// startsFromCounts turns each digit's count into the sum of those before it, and returns the largest.
func startsFromCounts(counts []uint32) (largest uint32) {
	var total uint32
	for i, n := range counts {
		counts[i] = total
		total += n
		largest = max(largest, n)
	}
	return largest
}

// sortByWord is a radix sort from the highest bit that differs. Its digits are about as many as the
// entries, so one pass leaves most of them nearly in place, and one insertion sort finishes them all.
func (s *sorter) sortByWord(entries []entry) {
	const few, widest = 24, 11
	if len(entries) <= few {
		insert(entries, entries)
		return
	}
	var differing uint64
	for i, first := 0, entries[0].word; i < len(entries); i++ {
		differing |= entries[i].word ^ first
	}
	if differing == 0 {
		return
	}
	width := min(bits.Len(uint(len(entries)))+1, widest, bits.Len64(differing))
	shift, outer := uint(bits.Len64(differing)-width), len(s.ends)
	s.scratch = scan.Resize(s.scratch, len(entries))
	s.ends = append(s.ends, make([]uint32, 1<<width)...)
	ends := s.ends[outer:]
	if largest := distribute(s.scratch, entries, ends, shift); largest <= few {
		insert(entries, s.scratch)
	} else {
		copy(entries, s.scratch)
		var start, sorted uint32
		for _, end := range ends {
			if end-start > few {
				insert(entries[sorted:start], entries[sorted:start])
				s.sortByWord(entries[start:end])
				sorted = end
			}
			start = end
		}
		insert(entries[sorted:], entries[sorted:])
	}
	s.ends = s.ends[:outer]
}

// distribute copies entries in the order of one digit, of which ends has a zero for each value.
// It leaves there where each value ends, and returns how many entries the commonest has.
func distribute(to, from []entry, ends []uint32, shift uint) (largest uint32) {
	digit := func(e *entry) uint64 { return e.word >> (shift & 63) & uint64(len(ends)-1) }
	// Digits are read four at a time, since a load may have to wait for the address of every store before it.
	i := 0
	for ; i+4 <= len(from); i += 4 {
		four := (*[4]entry)(from[i:])
		a, b, c, d := digit(&four[0]), digit(&four[1]), digit(&four[2]), digit(&four[3])
		ends[a]++
		ends[b]++
		ends[c]++
		ends[d]++
	}
	for ; i < len(from); i++ {
		ends[digit(&from[i])]++
	}
	largest = startsFromCounts(ends)
	for i := range from {
		at := &ends[digit(&from[i])]
		to[*at] = from[i]
		*at++
	}
	return largest
}

// insert is an insertion sort that copies. Both lists may be the same.
func insert(to, from []entry) {
	to = to[:len(from)]
	for i, e := range from {
		for ; i > 0 && to[i-1].word > e.word; i-- {
			to[i] = to[i-1]
		}
		to[i] = e
	}
}
