package segment

import (
	"bytes"
	"slices"
	"sort"

	"tally/internal/dict"
	"tally/internal/lex"
	"tally/internal/measure"
	"tally/internal/scan"
)

// manySources is the number from which hashing a record costs less than its matches in a Merger's tree.
const manySources = 8

// A union merges many sources a range of keys at a time. It adds up each range
// in a table that stays in the cache, and sorts only the distinct keys.
type union struct {
	inputs  []*unionInput // those that have not ended
	taken   []batchRange
	keys    dict.Table
	order   []uint32
	columns *measure.Columns

	// With measures, the states of a key are a list that starts at lastState[id]. Link 0 ends it.
	lastState []uint32
	links     []link

	numbers   renumbering // nil unless that is asked for
	given     uint32      // keys so far
	positions []uint32    // of each id of the table, among all keys

	largest *largest // nil unless the other keys may be left out
	census  Census   // kept only with largest
	kept    []uint32
}

// A unionInput is an input, and its place among the sources.
type unionInput struct {
	input
	source int
}

// A batchRange is the records [from, to) of a batch.
type batchRange struct {
	*unionInput
	from, to int
}

// A link is a state of a key, and the position in links of its next.
type link struct {
	state []byte
	next  uint32
}

// newUnion returns a union that appends to numbers, unless that is nil, where each record goes.
func newUnion(sources []source, measures []measure.Measure, numbers renumbering) *union {
	u := &union{columns: measure.NewColumns(measures), numbers: numbers}
	for i, fill := range sources {
		u.inputs = append(u.inputs, &unionInput{input{fill: fill}, i})
	}
	return u
}

// united replaces many sources with their union, which it gives the numbers. It returns a few as they are.
func united(sources []source, measures []measure.Measure, numbers renumbering) []source {
	if len(sources) < manySources {
		return sources
	}
	return []source{newUnion(sources, measures, numbers).fill}
}

// fill is the union's source.
func (u *union) fill(b *batch) error {
	b.counts = b.counts[:0]
	b.states.reset()
	for len(b.keys.Spans) == 0 {
		if err := u.refill(); err != nil || len(u.inputs) == 0 {
			return err
		}
		u.take()
		if len(u.taken) == 1 && u.largest == nil {
			u.copyTo(b, u.taken[0])
			return nil
		}
		u.addUp()
		if u.largest != nil {
			u.orderLargest()
		} else {
			u.order = u.keys.Sorted(u.order)
		}
		if u.numbers != nil {
			u.renumber()
		}
		for _, id := range u.order {
			b.keys.add(u.keys.Value(id))
			b.counts = append(b.counts, u.keys.Count(id))
		}
	}
	if u.largest != nil {
		u.kept = u.largest.sift(u.kept[:0], b.counts) // only to raise the bar for the next range
	}
	for i := 0; i < len(u.order) && u.isMeasured(); i++ {
		if err := u.addState(&b.states, u.order[i]); err != nil {
			return err
		}
	}
	return nil
}

// orderLargest counts the keys of the table, and sorts only those whose counts may be among the largest.
func (u *union) orderLargest() {
	least := u.largest.least()
	u.order = u.order[:0]
	u.census.Keys += int64(u.keys.Len())
	for id := uint32(1); id <= uint32(u.keys.Len()); id++ {
		u.census.Sum += u.keys.Count(id)
		if u.keys.Count(id) > least {
			u.order = append(u.order, id)
		}
	}
	if len(u.order) > u.keys.Len()/4 {
		u.order = u.keys.Sorted(u.order)
		return
	}
	slices.SortFunc(u.order, func(a, b uint32) int { return bytes.Compare(u.keys.Value(a), u.keys.Value(b)) })
}

func (u *union) isMeasured() bool { return len(u.columns.Each) > 0 }

// refill leaves the inputs that have a next record.
func (u *union) refill() error {
	left := u.inputs[:0]
	for _, in := range u.inputs {
		if in.at == len(in.keys.Spans) {
			if err := in.nextBatch(); err != nil {
				return err
			}
		}
		if len(in.keys.Spans) > 0 {
			left = append(left, in)
		}
	}
	u.inputs = left
	return nil
}

// take moves the inputs past the least key that ends a batch. No later batch can have a key up to that.
func (u *union) take() {
	var bound []byte
	for i, in := range u.inputs {
		if last := in.keys.At(len(in.keys.Spans) - 1); i == 0 || bytes.Compare(last, bound) < 0 {
			bound = last
		}
	}
	u.taken = u.taken[:0]
	for _, in := range u.inputs {
		if to := in.firstAbove(bound); to > in.at {
			u.taken = append(u.taken, batchRange{in, in.at, to})
			in.at = to
		}
	}
}

// firstAbove returns where the keys of the batch pass a bound. That is usually near in.at, and far keys are not in the cache.
func (in *input) firstAbove(bound []byte) int {
	isAbove := func(i int) bool { return bytes.Compare(in.keys.At(i), bound) > 0 }
	if isAbove(in.at) { // as most of many inputs are
		return in.at
	}
	from, step := in.at, 32
	for ; from+step <= len(in.keys.Spans) && !isAbove(from+step-1); step *= 2 {
		from += step
	}
	return from + sort.Search(min(step-1, len(in.keys.Spans)-from), func(i int) bool { return isAbove(from + i) })
}

// copyTo passes on a range that no other input has keys in.
func (u *union) copyTo(b *batch, s batchRange) {
	b.counts = append(b.counts, s.counts[s.from:s.to]...)
	for i := s.from; i < s.to; i++ {
		b.keys.add(s.keys.At(i))
		if u.isMeasured() {
			b.states.add(s.states.At(i))
		}
		if u.numbers != nil {
			u.numbers[s.source] = append(u.numbers[s.source], u.given)
			u.given++
		}
	}
}

// addUp puts what was taken into the table.
func (u *union) addUp() {
	u.keys.Reset()
	u.lastState = u.lastState[:0]
	u.links = scan.Resize(u.links, 1)
	for _, s := range u.taken {
		ids := u.keys.Add(&lex.Text{Data: s.keys.Text}, s.keys.Spans[s.from:s.to])
		for i, count := range s.counts[s.from:s.to] {
			u.keys.Increase(ids[i], count)
		}
		if u.numbers != nil {
			u.numbers[s.source] = append(u.numbers[s.source], ids...)
		}
		if !u.isMeasured() {
			continue
		}
		u.lastState = append(u.lastState, make([]uint32, u.keys.Len()+1-len(u.lastState))...)
		for i, id := range ids {
			u.links = append(u.links, link{s.states.At(s.from + i), u.lastState[id]})
			u.lastState[id] = uint32(len(u.links) - 1)
		}
	}
}

// renumber turns the ids that addUp left at the end of the numbers into the positions of their keys.
func (u *union) renumber() {
	u.positions = scan.Resize(u.positions, len(u.order)+1)
	for _, id := range u.order {
		u.positions[id] = u.given
		u.given++
	}
	for _, s := range u.taken {
		numbers := u.numbers[s.source]
		for i := len(numbers) - (s.to - s.from); i < len(numbers); i++ {
			numbers[i] = u.positions[numbers[i]]
		}
	}
}

// addState appends the merge of a key's states.
func (u *union) addState(states *Values, id uint32) error {
	if only := u.links[u.lastState[id]]; only.next == 0 {
		states.add(only.state)
		return nil
	}
	u.columns.Single()
	for at := u.lastState[id]; at != 0; at = u.links[at].next {
		if err := u.columns.Merge(0, u.links[at].state); err != nil {
			return err
		}
	}
	start := len(states.Text)
	states.Text = u.columns.Append(states.Text, 0)
	states.end(start)
	return nil
}
