package segment

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"tally/internal/measure"
)

// Find returns the totals of some keys, which are best in order. An unseen key has count 0.
func (v View) Find(ctx context.Context, keys [][]byte) ([]Record, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	windows, err := v.windowForEachCore()
	if err != nil {
		return nil, err
	}
	probe, parts := newProbe(keys, v.Fields), make([]*keyTotals, len(windows))
	find := func(i int) error {
		parts[i] = newKeyTotals(v.Measures, len(keys))
		for _, s := range v.Segments {
			f, err := v.newFinder(s, probe)
			if err != nil {
				return err
			}
			if !s.isWithin(v.Window) {
				f.add(ctx, parts[i], windows[i])
			} else if i == 0 {
				f.add(ctx, parts[i], v.Window)
			}
			f.release()
			if f.err != nil {
				return f.err
			}
		}
		return nil
	}
	var others errgroup.Group
	for i := 1; i < len(windows); i++ {
		others.Go(func() error { return find(i) })
	}
	if err := cmp.Or(find(0), others.Wait()); err != nil {
		return nil, err
	}
	for _, part := range parts[1:] {
		parts[0].absorb(part)
	}
	found := parts[0].appendRecords(nil)
	if v.Window != nil {
		fillRepeats(found, keys)
	}
	for i := range found {
		found[i].Key = keys[i]
	}
	return found, nil
}

// windowForEachCore cuts the view's window into parts of one length, if it has enough states to merge.
func (v View) windowForEachCore() ([]*Window, error) {
	const bytesWorthACore = 128 << 10
	if v.Window == nil || len(v.Measures) == 0 {
		return []*Window{v.Window}, nil
	}
	parts, err := v.parts()
	var size int
	var windowed []*Segment
	for _, p := range parts {
		if p.isWindowed {
			size += windowStates(p.Segment, p.work())
			windowed = append(windowed, p.Segment)
		}
	}
	extent := Extent(windowed)
	from, to := max(v.Window.From, extent.From), min(v.Window.To, extent.To)
	windows := make([]*Window, max(1, min(runtime.GOMAXPROCS(0), size/bytesWorthACore)))
	edge := func(i int) int64 { return from + (to-from)*int64(i)/int64(len(windows)) }
	for i := range windows {
		windows[i] = &Window{edge(i), edge(i + 1)}
	}
	windows[0].From, windows[len(windows)-1].To = v.Window.From, v.Window.To
	return windows, err
}

// Series returns, for the window between each two edges in turn, the totals of each of some keys, or if
// there are none, of all keys together. The records have no Key. The view's own window is ignored.
func (v View) Series(ctx context.Context, keys [][]byte, edges []int64) (records []Record, err error) {
	probe, finders := newProbe(keys, v.Fields), make([]*finder, len(v.Segments))
	for i, s := range v.Segments {
		if finders[i], err = v.newFinder(s, probe); err != nil {
			return nil, err
		}
	}
	totals := newKeyTotals(v.Measures, max(len(keys), 1))
	for i := 1; i < len(edges); i++ {
		for _, f := range finders {
			f.add(ctx, totals, &Window{edges[i-1], edges[i]})
			if f.err != nil {
				return nil, f.err
			}
		}
		records = totals.appendRecords(records)
		totals.reset(len(totals.counts))
	}
	fillRepeats(records, keys)
	return records, nil
}

// fillRepeats gives each key that is listed again the totals of its first mention. Records has all keys once for each window.
func fillRepeats(records []Record, keys [][]byte) {
	firsts := make(map[string]int, len(keys))
	for i, key := range keys {
		first, isRepeat := firsts[string(key)]
		if !isRepeat {
			firsts[string(key)] = i
		}
		for start := 0; isRepeat && start < len(records); start += len(keys) {
			records[start+i] = records[start+first]
		}
	}
}

// A keyTotals is the counts and the measures of some slots.
type keyTotals struct {
	slotCounts
	states *measure.Columns
}

func newKeyTotals(measures []measure.Measure, slots int) *keyTotals {
	t := &keyTotals{states: measure.NewColumns(measures)}
	t.reset(slots)
	return t
}

func (t *keyTotals) reset(slots int) {
	t.slotCounts.reset(slots)
	t.states.Resize(0)
	t.states.Resize(slots)
}

func (t *keyTotals) absorb(other *keyTotals) {
	for slot, count := range other.counts {
		t.counts[slot] += count
		t.states.Fold(slot, other.states, slot)
	}
}

func (t *keyTotals) appendRecords(records []Record) []Record {
	for slot, count := range t.counts {
		records = append(records, Record{Count: count, State: t.states.Append(nil, slot)})
	}
	return records
}

// A finder adds up what one segment has of a probe's keys.
type finder struct {
	*reader
	probe  *probe
	places []place // by key, once they are needed
	// Once entries are to be read: the rows that were found, and the first key that has each.
	set  *rowSet
	keys []uint32
}

func (v View) newFinder(s *Segment, probe *probe) (*finder, error) {
	if !s.fits(v.Schema) {
		return nil, ErrCorrupt
	}
	return &finder{reader: s.newReader(), probe: probe}, nil
}

// add adds each key's totals in a window to its slot of totals. Of equal keys, only the first is sure to get them.
func (f *finder) add(ctx context.Context, totals *keyTotals, w *Window) {
	f.fail(ctx.Err())
	isForAllKeys := len(f.probe.orders[0]) == 0
	if !isForAllKeys && f.segment.isWithin(w) {
		f.addRows(totals)
		return
	}
	from, to := f.entriesIn(*w)
	if isForAllKeys {
		totals.addEntries(ctx, f.reader, from, to, func(rows []uint32) { clear(rows) }, totals.states)
	} else if from < to && f.findRows() {
		totals.addEntries(ctx, f.reader, from, to, f.toKeys, totals.states)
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

// findRows readies toKeys, and reports whether any key has a row.
func (f *finder) findRows() bool {
	if f.set != nil {
		return len(f.keys) > 0
	}
	f.set = &rowSet{}
	var rows, keys []uint32
	for key, p := range slices.Backward(f.locateKeys()) {
		if p.isFound {
			rows = append(rows, uint32(p.number))
			keys = append(keys, uint32(key))
		}
	}
	if len(rows) == 0 {
		return false
	}
	end := int(slices.Max(rows)) + 1
	f.set.reset(int(slices.Min(rows)), end)
	f.set.add(rows, end)
	f.keys = f.set.number(nil)
	f.set.toSlots(rows)
	for i, slot := range rows {
		f.keys[slot] = keys[i]
	}
	return true
}

// toKeys replaces each row with the position of its key, or with NoSlot.
func (f *finder) toKeys(rows []uint32) {
	f.set.toSlots(rows)
	for i, slot := range rows {
		if slot != NoSlot {
			rows[i] = f.keys[slot]
		}
	}
}
