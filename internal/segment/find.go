package segment

import (
	"context"
	"slices"

	"tally/internal/measure"
)

// Find returns the totals of some keys, which are best in order. An unseen key has count 0.
func (v View) Find(ctx context.Context, keys [][]byte) ([]Record, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	found, err := v.addUp(ctx, keys, []*Window{v.Window})
	for i := range found {
		found[i].Key = keys[i]
	}
	return found, err
}

// Series returns, for the window between each two edges in turn, the totals of each of some keys, or if
// there are none, of all keys together. The records have no Key. The view's own window is ignored.
func (v View) Series(ctx context.Context, keys [][]byte, edges []int64) ([]Record, error) {
	var windows []*Window
	for i := 1; i < len(edges); i++ {
		windows = append(windows, &Window{edges[i-1], edges[i]})
	}
	return v.addUp(ctx, keys, windows)
}

func (v View) addUp(ctx context.Context, keys [][]byte, windows []*Window) ([]Record, error) {
	probe := newProbe(keys, v.Fields)
	var finders []*finder
	for _, s := range v.Segments {
		if !s.fits(v.Schema) {
			return nil, ErrCorrupt
		}
		finders = append(finders, &finder{reader: s.newReader(), probe: probe})
	}
	totals, scratch := newKeyTotals(v.Measures), newKeyTotals(v.Measures)
	records := make([]Record, 0, len(windows)*max(len(keys), 1))
	for _, w := range windows {
		totals.reset(max(len(keys), 1))
		for i, f := range finders {
			f.add(ctx, totals, scratch, w)
			f.fail(ctx.Err())
			if f.err != nil {
				return nil, f.err
			}
			if len(windows) == 1 { // its pages are not needed again
				finders[i] = nil
			}
		}
		for slot, count := range totals.counts {
			records = append(records, Record{Count: count, State: totals.states.Append(nil, slot)})
		}
	}
	return records, nil
}

// A keyTotals is the counts and the measures of some slots.
type keyTotals struct {
	tally
	states *measure.Columns
}

func newKeyTotals(measures []measure.Measure) *keyTotals {
	return &keyTotals{states: measure.NewColumns(measures)}
}

func (t *keyTotals) reset(n int) {
	t.tally.reset(n)
	t.states.Resize(0)
	t.states.Resize(n)
}

// A finder adds up what one segment has of a probe's keys.
type finder struct {
	*reader
	probe  *probe
	places []place // by key, once they are needed
	set    *rowSet // of the places that were found, once it is needed
	slots  []uint32
	found  int
}

// add adds each key's totals in a window to its slot of totals.
func (f *finder) add(ctx context.Context, totals, scratch *keyTotals, w *Window) {
	isForAllKeys := len(f.probe.orders[0]) == 0
	if !isForAllKeys && f.segment.isWithin(w) {
		f.addRows(totals)
		return
	}
	from, to := f.entriesIn(*w)
	if isForAllKeys {
		totals.addEntries(ctx, f.reader, from, to, func(rows []uint32) { clear(rows) }, totals.states.Merge)
		return
	}
	if from == to || !f.numberRows() {
		return
	}
	scratch.reset(f.found)
	scratch.addEntries(ctx, f.reader, from, to, f.set.toSlots, scratch.states.Merge)
	for key, slot := range f.slots {
		if slot != NoSlot {
			totals.counts[key] += scratch.counts[slot]
			totals.states.Fold(key, scratch.states, int(slot))
		}
	}
}

func (f *finder) locateKeys() []place {
	if f.places == nil {
		f.places = f.locate(f.probe)
	}
	return f.places
}

func (f *finder) addRows(totals *keyTotals) {
	for key, p := range f.locateKeys() {
		if !p.isFound {
			continue
		}
		totals.counts[key] += f.counts.at(p.number)
		if f.states.len > 0 {
			f.fail(totals.states.Merge(key, f.states.text(p.number)))
		}
	}
}

// numberRows gives a slot to the row of each key that has one, and reports whether any has.
func (f *finder) numberRows() bool {
	if f.set != nil {
		return f.found > 0
	}
	f.set = &rowSet{}
	var rows []uint32
	for _, p := range f.locateKeys() {
		row := uint32(NoSlot)
		if p.isFound {
			row = uint32(p.number)
			rows = append(rows, row)
		}
		f.slots = append(f.slots, row)
	}
	if len(rows) == 0 {
		return false
	}
	end := int(slices.Max(rows)) + 1
	f.set.reset(int(slices.Min(rows)), end)
	f.set.add(rows, end)
	f.found = len(f.set.number(rows))
	f.set.toSlots(f.slots)
	return true
}
