package memtable

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"tally/internal/dict"
	"tally/internal/job"
	"tally/internal/parallel"
	"tally/internal/scan"
	"tally/internal/segment"
)

// taskItems is how many values, rows or entries are worth a task for one core. It fills whole pages.
const taskItems = 1 << 17

// inTasks calls work on all cores with ranges that make up [0, n).
func inTasks(n int, work func(from, to int)) {
	parallel.For((n+taskItems-1)/taskItems, func(i int) { work(i*taskItems, min(n, (i+1)*taskItems)) })
}

// A Spelling counts the records whose keys normalising found to be empty or not UTF-8.
type Spelling struct {
	// Empty counts those whose key is empty in every field, which are left out. EmptyDated is those of them that had a date.
	Empty, EmptyDated int64
	NotUTF8           int64
}

// A flush turns a table into segments, and overwrites the table's keys as it does.
type flush struct {
	*Table
	spelling  Spelling
	isNotUTF8 map[uint32]bool // by key

	// With tuples, each field's distinct values in order, as ids. A tuple is rewritten to hold its positions there.
	values  [][]uint32
	packing segment.Packing

	order  []uint32      // an id for each distinct key, in the order of the keys
	joined []dict.Repeat // the ids that are not in order, unless their key is left out
}

// normalize gives each value its one spelling.
func (f *flush) normalize(normalizer *job.Normalizer) {
	invalid := make([]map[uint32]bool, len(f.fields))
	var spelled []byte
	for field := range f.fields {
		values := &f.fields[field]
		for _, id := range mayNeedNormalizing(values, normalizer.Lowers(field)) {
			spelled = normalizer.AppendField(spelled[:0], field, values.Value(id))
			if !bytes.Equal(spelled, values.Value(id)) {
				values.Replace(id, spelled)
			}
			if !utf8.Valid(spelled) {
				if invalid[field] == nil {
					invalid[field] = map[uint32]bool{}
				}
				invalid[field][id] = true
			}
		}
	}
	if slices.ContainsFunc(invalid, func(ids map[uint32]bool) bool { return ids != nil }) {
		f.countInvalid(invalid)
	}
}

// mayNeedNormalizing returns the ids of the values that normalising may change.
func mayNeedNormalizing(values *dict.Table, lowers bool) []uint32 {
	found := make([][]uint32, values.Len()/taskItems+1)
	inTasks(values.Len(), func(from, to int) {
		var ids []uint32
		for id := uint32(from + 1); id <= uint32(to); id++ {
			if value := values.Value(id); len(value) > 0 && (lowers || value[0] <= ' ' || value[len(value)-1] <= ' ' || !values.IsASCII(id)) {
				ids = append(ids, id)
			}
		}
		found[from/taskItems] = ids
	})
	return slices.Concat(found...)
}

func (f *flush) countInvalid(invalid []map[uint32]bool) {
	f.isNotUTF8 = map[uint32]bool{}
	for id := uint32(1); id <= uint32(f.Len()); id++ {
		isInvalid := !f.hasTuples() && invalid[0][id]
		for field := 0; field < len(invalid) && f.hasTuples(); field++ {
			isInvalid = isInvalid || invalid[field][idIn(f.keys.Value(id), field)]
		}
		if isInvalid {
			f.isNotUTF8[id] = true
			f.spelling.NotUTF8 += f.keys.Count(id)
		}
	}
}

// foldTimeline adds the measures of the entries to those of all time.
func (f *flush) foldTimeline() {
	f.timeline.close()
	f.states.Resize(f.Len() + 1)
	const worthCores = 1 << 20 // bytes of entries
	if f.timeline.closedSize >= worthCores {
		parallel.For(len(f.states.Each), f.foldMeasure)
		return
	}
	for m := range f.states.Each {
		f.foldMeasure(m)
	}
}

func (f *flush) foldMeasure(m int) {
	total := f.states.Each[m]
	for _, s := range f.timeline.closed {
		if s.isDatedOnly {
			continue
		}
		entries := s.states.Each[m]
		scan.Ahead(s.keys, total.Prefetch, func(first int, ids []uint32) {
			for i, id := range ids {
				total.Fold(int(id), entries, first+i)
			}
		})
	}
}

// sort fills f.order, and adds up the keys that are the same.
func (f *flush) sort() {
	if f.hasTuples() {
		f.rankTuples()
	}
	f.order, f.joined = f.distinct(f.keys, f.sorted)
	f.sorted = f.order
	for i := 0; i < len(f.joined) && len(f.states.Each) > 0; i++ {
		f.states.Fold(int(f.joined[i].First), f.states, int(f.joined[i].ID))
	}
}

// rankTuples rewrites the tuples so that they sort, as bytes, in the order of their keys.
func (f *flush) rankTuples() {
	ranks := make([][]uint32, len(f.fields))
	for field := range f.fields {
		values := &f.fields[field]
		order, joined := f.distinct(values, nil)
		ranks[field] = positions(order, joined, values.Len())
		f.values = append(f.values, order)
		f.packing = f.packing.With(len(order))
	}
	inTasks(f.Len(), func(from, to int) {
		var packed []byte
		numbers := make([]uint32, len(ranks))
		for id := uint32(from + 1); id <= uint32(to); id++ {
			tuple := f.keys.Value(id)
			for field := range numbers {
				numbers[field] = ranks[field][idIn(tuple, field)]
			}
			packed = f.packing.Append(packed[:0], numbers)
			f.keys.Replace(id, packed)
		}
	})
}

// absent is the position of an id that has none.
const absent = ^uint32(0)

// positions returns, for each id up to last, where in order it is, or the id that it was joined to.
func positions(order []uint32, joined []dict.Repeat, last int) []uint32 {
	found := scan.Large[uint32](last + 1)
	for i := 0; i <= last && len(order) < last; i++ {
		found[i] = absent
	}
	inTasks(len(order), func(from, to int) {
		for i, id := range order[from:to] {
			found[id] = uint32(from + i)
		}
	})
	for _, repeat := range joined {
		found[repeat.ID] = found[repeat.First]
	}
	return found
}

// ranksOf fills ranks with the position of each field of a key among that field's values.
func (f *flush) ranksOf(id uint32, ranks []uint32) { f.packing.Read(ranks, f.keys.Value(id)) }

// appendKey appends a key as text. Ranks is room for one of each field.
func (f *flush) appendKey(dst []byte, id uint32, ranks []uint32) []byte {
	if !f.hasTuples() {
		return append(dst, f.keys.Value(id)...)
	}
	f.ranksOf(id, ranks)
	last := len(ranks) - 1
	for field, rank := range ranks[:last] {
		dst = job.AppendLeadingField(dst, f.fields[field].Value(f.values[field][rank]))
	}
	return append(dst, f.fields[last].Value(f.values[last][ranks[last]])...)
}

// dropEmptyKey leaves out the key whose fields are all empty, which sorts first.
func (f *flush) dropEmptyKey() {
	empty := f.order[0]
	if len(f.appendKey(nil, empty, make([]uint32, len(f.fields)))) >= len(f.fields) {
		return
	}
	f.order = f.order[1:]
	f.spelling.Empty = f.keys.Count(empty)
	if len(f.timeline.closed) == 0 {
		return
	}
	places := positions([]uint32{empty}, f.joined, f.Len())
	for _, s := range f.timeline.closed {
		for i, id := range s.keys {
			if places[id] != absent {
				f.spelling.EmptyDated += int64(s.counts[i])
			}
		}
	}
}
