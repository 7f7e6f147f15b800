package dict

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	"tally/internal/lex"
	"tally/internal/parallel"
	"tally/internal/scan"
)

const (
	// taskIDs is how many ids are worth a task for one core, and fit its cache. A task has mostTaskIDs at most, if they can be divided.
	taskIDs, mostTaskIDs = 1 << 14, 1 << 17
	// blockIDs is how many ids are sorted without being divided, and else how many make a block.
	blockIDs = 1 << 16
	// digitBits is how many of the highest bits of an entry make the digit by which it is given to a task.
	digitBits = 11
)

// SortingSize is the bytes that sorting a large table takes for each value: its entry and its id.
const SortingSize = 12

// A Repeat is an id that has the same value as another, which stands for both.
type Repeat struct{ ID, First uint32 }

// Sorted is Distinct for a table in which no value is repeated.
func (t *Table) Sorted(dst []uint32) []uint32 {
	ids, _ := t.Distinct(dst)
	return ids
}

// Distinct returns an id for each distinct value, in the order of the values and in the memory of dst.
// It moves the counts of the other ids to those, and lists them. A large table is sorted on all cores.
func (t *Table) Distinct(dst []uint32) ([]uint32, []Repeat) {
	ids := scan.Reserve(dst[:0], t.Len())[:t.Len()]
	for i := range ids {
		ids[i] = uint32(i + 1)
	}
	s := &sorting{Table: t}
	if len(ids) > blockIDs {
		s.divide(ids)
	} else if len(ids) > 1 {
		s.sortTask(ids, func(w *sorter) {
			for _, id := range ids {
				w.entries = append(w.entries, entry(id))
			}
			w.sortValues(t, w.entries, 0)
		})
	}
	if len(s.repeats) > 0 {
		ids = dropZeros(ids)
	}
	return ids, s.repeats
}

func dropZeros(ids []uint32) []uint32 {
	n := 0
	for _, id := range ids {
		ids[n] = id
		n += lex.One(id != 0)
	}
	return ids[:n]
}

// A sorting is one call of Distinct. It leaves 0 in the place of a repeat.
type sorting struct {
	*Table
	mu      sync.Mutex
	repeats []Repeat
}

// A block is some entries in the order of their digits.
type block struct {
	entries []entry
	starts  [1<<digitBits + 1]uint32
}

// divide sorts many ids. It reads each value once, in the order of the ids, to abbreviate it.
// Each task then collects a range of digits from all blocks, and reads values again only where their abbreviations are equal.
func (s *sorting) divide(ids []uint32) {
	model := newAbbreviator(s.Table, ids)
	blocks := make([]block, (len(ids)+blockIDs-1)/blockIDs)
	parallel.For(len(blocks), func(i int) {
		from, to := i*len(ids)/len(blocks), (i+1)*len(ids)/len(blocks)
		w, b := sorters.Get(), &blocks[i]
		defer sorters.Put(w)
		w.entries = scan.Resize(w.entries, to-from)
		model.abbreviate(w.entries, s.Table, ids[from:to])
		b.entries = make([]entry, to-from)
		distribute(b.entries, w.entries, b.starts[1:], 0, 64-digitBits)
	})
	tasks := tasksOf(blocks)
	isDivided := func(t task) bool { return t.to-t.from > mostTaskIDs && len(tasks) > 1 }
	parallel.For(len(tasks), func(i int) {
		t := tasks[i]
		if isDivided(t) {
			own := ids[t.from:t.from]
			for j := range blocks {
				own = appendIDs(own, t.entriesIn(&blocks[j]))
			}
			return
		}
		s.sortTask(ids[t.from:t.to], func(w *sorter) {
			for j := range blocks {
				w.entries = append(w.entries, t.entriesIn(&blocks[j])...)
			}
			w.sortEntries(w.entries)
			w.prefetchTies(s.Table)
			w.sortTies(s.Table, w.entries, 0)
		})
	})
	for _, t := range tasks {
		if isDivided(t) {
			s.divide(ids[t.from:t.to])
		}
	}
}

// A task is the digits [first, end), whose ids belong at [from, to).
type task struct{ first, end, from, to int }

func (t task) entriesIn(b *block) []entry { return b.entries[b.starts[t.first]:b.starts[t.end]] }

// tasksOf returns tasks that are not empty.
func tasksOf(blocks []block) []task {
	var starts [1<<digitBits + 1]int
	for i := range blocks {
		for digit, start := range &blocks[i].starts {
			starts[digit] += int(start)
		}
	}
	tasks := []task{{}}
	for digit, end := range starts[1:] {
		last := &tasks[len(tasks)-1]
		if last.from < last.to && last.to < end && end-last.from > taskIDs {
			tasks = append(tasks, task{digit, digit + 1, last.to, end})
		} else {
			last.end, last.to = digit+1, end
		}
	}
	return tasks
}

// sortTask lends a sorter to sort, and puts the ids of the entries that it leaves there into dst.
func (s *sorting) sortTask(dst []uint32, sort func(*sorter)) {
	w := sorters.Get()
	defer sorters.Put(w)
	w.entries, w.repeats = w.entries[:0], w.repeats[:0]
	sort(w)
	appendIDs(dst[:0], w.entries)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repeats = append(scan.Reserve(s.repeats, len(w.repeats)), w.repeats...)
}

func appendIDs(ids []uint32, entries []entry) []uint32 {
	for _, e := range entries {
		ids = append(ids, e.id())
	}
	return ids
}

// A sorter holds the memory for one task.
type sorter struct {
	radixSorter
	entries []entry
	words   []uint64
	tied    []uint32
	repeats []Repeat
}

var sorters parallel.Pool[sorter]

func (s *sorter) prefetchTies(t *Table) {
	s.tied = s.tied[:0]
	for i := 1; i < len(s.entries); i++ {
		if before, e := s.entries[i-1], s.entries[i]; before.key() == e.key() {
			s.tied = append(s.tied, before.id(), e.id())
		}
	}
	t.Prefetch(s.tied)
}

// sortTies takes entries in the order of their keys, and sorts those that have one key. Padded with zeros, their values are equal up to depth.
func (s *sorter) sortTies(t *Table, entries []entry, depth int) {
	for len(entries) > 1 {
		n := 1
		for n < len(entries) && entries[n].key() == entries[0].key() {
			n++
		}
		if n > 1 {
			s.sortValues(t, entries[:n], depth)
		}
		entries = entries[n:]
	}
}

// sortValues sorts entries whose values, padded with zeros, are equal up to depth. Their keys become the first bits that differ.
func (s *sorter) sortValues(t *Table, entries []entry, depth int) {
	const few = 4
	if len(entries) <= few {
		s.compareValues(t, entries)
		return
	}
	s.words = scan.Resize(s.words, len(entries))
	differing := t.loadWords(s.words, entries, depth)
	// Values often start alike, and a word that is mostly common prefix would sort little.
	for bits.LeadingZeros64(differing) > idBits {
		if differing == 0 && s.words[0] == 0 { // they may all have ended
			s.compareValues(t, entries)
			return
		}
		depth += bits.LeadingZeros64(differing) / 8
		differing = t.loadWords(s.words, entries, depth)
	}
	common := bits.LeadingZeros64(differing)
	for i, word := range s.words {
		entries[i] = newEntry(word<<(common&63), entries[i].id())
	}
	s.sortEntries(entries)
	s.sortTies(t, entries, depth+(common+keyBits)/8)
}

// loadWords reads eight bytes of each entry's value, padded with zeros, and returns the bits in which any two differ.
func (t *Table) loadWords(words []uint64, entries []entry, depth int) uint64 {
	anyHas, allHave := uint64(0), ^uint64(0)
	for i, e := range entries {
		value := t.Value(e.id())
		rest := value[min(depth, len(value)):]
		word := binary.BigEndian.Uint64(rest[:8]) &^ (^uint64(0) >> (8 * uint(len(rest))))
		words[i] = word
		anyHas |= word
		allHave &= word
	}
	return anyHas ^ allHave
}

// compareValues sorts entries by their whole values. All equal values come here together, so it is where repeats are found.
func (s *sorter) compareValues(t *Table, entries []entry) {
	var hasRepeats bool
	slices.SortFunc(entries, func(a, b entry) int {
		order := bytes.Compare(t.Value(a.id()), t.Value(b.id()))
		hasRepeats = hasRepeats || order == 0
		return order
	})
	for i, first := 1, entries[0].id(); i < len(entries) && hasRepeats; i++ {
		id := entries[i].id()
		if !bytes.Equal(t.Value(id), t.Value(first)) {
			first = id
			continue
		}
		t.Increase(first, t.Count(id))
		s.repeats = append(s.repeats, Repeat{id, first})
		entries[i] = 0
	}
}
