package segment

import (
	"context"

	"tally/internal/measure"
	"tally/internal/scan"
)

// A stateTable merges stored states by slot, as measure.Columns does.
type stateTable interface {
	Merge(slot int, state []byte) error
	Expect(slot int, records int64)
}

// A slotCounts is the counts of some slots.
type slotCounts struct {
	counts []int64
	batch  Batch
}

// reset leaves n empty slots.
func (t *slotCounts) reset(n int) {
	t.counts = scan.Resize(t.counts, n)
	clear(t.counts)
}

// addEntries adds the entries [from, to) to the slots that toSlots puts in place of their rows, and merges
// their states, unless states is nil. It ignores the slots that t does not have.
func (t *slotCounts) addEntries(ctx context.Context, r *reader, from, to int, toSlots func(rows []uint32), states stateTable) {
	const fewSlots, fewEntries, longStates, hashSize = 64, 1 << 16, 16 << 10, 8
	size := windowStates(r.segment, to-from)
	if states == nil || len(t.counts) > fewSlots || to-from > fewEntries || size < longStates {
		t.readEntries(ctx, r, from, to, toSlots, t.counts, states)
		return
	}
	// A short window of a few busy keys would spend most of its time on growing their sets. Their counts tell how large those can get.
	t.readEntries(ctx, r, from, to, toSlots, t.counts, nil)
	for slot, count := range t.counts {
		states.Expect(slot, min(count, int64(size/hashSize)))
	}
	t.readEntries(ctx, r, from, to, toSlots, make([]int64, len(t.counts)), states)
}

func (t *slotCounts) readEntries(ctx context.Context, r *reader, from, to int, toSlots func(rows []uint32), counts []int64, states stateTable) {
	r.cover(from, to, func(r *reader, from, to int) {
		for b := &t.batch; from < to && r.err == nil; from += batchItems {
			r.readEntries(b, from, min(from+batchItems, to))
			toSlots(b.rows)
			addCounts(counts, b.rows, b.Counts)
			for i := 0; i < len(b.rows) && r.entryStates.len > 0 && states != nil; i++ {
				if slot := b.rows[i]; uint64(slot) < uint64(len(counts)) {
					r.fail(states.Merge(int(slot), r.entryStates.text(from+i)))
				}
			}
			r.fail(ctx.Err())
		}
	})
}

// addCounts ignores the slots that totals does not have.
func addCounts(totals []int64, slots []uint32, counts []int64) {
	counts = counts[:len(slots)]
	for i, slot := range slots {
		if uint64(slot) < uint64(len(totals)) {
			totals[slot] += counts[i]
		}
	}
}

// A windowTotals is what a range of a segment's rows counted in a window.
type windowTotals struct {
	slotCounts
	states   regrouping
	from, to int // the window's entries

	rows []uint32 // those that counted anything, in order
	// If entries are many for the range, each of its rows has a slot. Otherwise only those in rows have one.
	isDense bool
	first   uint32
	set     rowSet
}

// slotOf returns the slot of rows[i].
func (w *windowTotals) slotOf(i int) int {
	if w.isDense {
		return int(w.rows[i] - w.first)
	}
	return i
}

// isDenseIn reports whether it is quicker to give every row of a segment a slot than to find out which need one.
func isDenseIn(s *Segment, entries int) bool { return 2*entries >= s.Len() }

// add replaces the totals with those of the rows [from, to).
func (w *windowTotals) add(ctx context.Context, r *reader, from, to int) {
	w.first = uint32(from)
	w.isDense = isDenseIn(r.segment, w.to-w.from)
	if w.isDense {
		w.addDense(ctx, r, to-from)
		return
	}
	w.set.reset(from, to)
	for at := w.from; at < w.to && r.err == nil; at += batchItems {
		w.batch.rows = readIntegers(w.batch.rows, &r.entryRows, at, min(at+batchItems, w.to))
		w.set.add(w.batch.rows, to)
	}
	w.rows = w.set.number(w.rows)
	w.addUp(ctx, r, len(w.rows), w.set.toSlots)
}

func (w *windowTotals) addUp(ctx context.Context, r *reader, slots int, toSlots func(rows []uint32)) {
	w.reset(slots)
	var states stateTable
	if len(w.states.measures) > 0 {
		w.states.reset(slots, windowStates(r.segment, w.to-w.from))
		states = &w.states
	}
	w.addEntries(ctx, r, w.from, w.to, toSlots, states)
}

func (w *windowTotals) addDense(ctx context.Context, r *reader, rows int) {
	first := w.first
	w.addUp(ctx, r, rows, func(rows []uint32) {
		for i := 0; i < len(rows) && first > 0; i++ {
			rows[i] -= first
		}
	})
	counted, n := scan.Resize(w.rows, rows), 0
	for slot, count := range w.counts {
		counted[n] = first + uint32(slot)
		n += int(uint64(-count) >> 63)
	}
	w.rows = counted[:n]
}

// windowSize estimates the bytes that a window of some entries takes when all of a segment's rows are added up at once:
// a rowSet, the slots, and the part of the states that does not fit in those.
func windowSize(s *Segment, entries, measures int) int {
	const expansion = 3 // of a list, from its stored form to a hash table, or to its place among those that wait
	slots := entries
	if isDenseIn(s, entries) {
		slots = s.Len()
	}
	stored := min(measures, 1) * windowStates(s, entries)
	stored = min(stored, s.states.total+min(s.Len(), mostGroups)*mostWaiting*waitingPiece/expansion)
	return s.Len()/5 + slots*(12+measures*measure.SlotSize) + expansion*max(0, stored-min(slots, entries)*measures*measure.StoredSlotSize)
}

// windowStates estimates the bytes in the states of some entries.
func windowStates(s *Segment, entries int) int {
	return int(float64(s.entryStates.total) * float64(entries) / float64(max(s.entryRows.len, 1)))
}
