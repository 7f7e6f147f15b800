package exec

import (
	"context"
	"encoding/binary"
	"runtime"
	"slices"

	"tally/internal/lex"
	"tally/internal/measure"
	"tally/internal/rollup"
	"tally/internal/scan"
	"tally/internal/segment"
)

// cachedSlots is how many slots stay in a core's cache.
const cachedSlots = 1 << 14

// A projector adds up one segment's groups.
//
// A group is a tuple of numbers, one for each field. Where the possible tuples are few, each has a slot in
// an array, which is then in key order too. Otherwise they are hashed, and a full table is written out and emptied.
type projector struct {
	*rollupRun
	source *segment.Segment
	filter *keyFilter
	scan   *segment.Scan
	// sizes holds how many values each field of the groups has.
	sizes []int
	// slots is the length of the array, or 0 if groups are hashed.
	slots int
}

func (r *rollupRun) newProjector(s *segment.Segment, filter *keyFilter) (p *projector, err error) {
	fields := slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Group, filter.fields))))
	p = &projector{rollupRun: r, source: s, filter: filter}
	p.scan, err = s.Scan(segment.Selection{Fields: fields, Window: r.window, States: len(r.schema.Measures) > 0, Buckets: r.ByStep})
	if err != nil {
		return nil, err
	}
	possible := 1.0
	for _, field := range r.fields() {
		size := 1
		if field != segment.OwnField {
			size = s.DictionaryLen(field)
		} else if r.ByStep {
			size = len(r.edges) - 1
		}
		p.sizes = append(p.sizes, size)
		possible *= float64(size)
	}
	const fewSlots = 1 << 12
	if len(p.sizes) == 1 || possible <= float64(min(max(p.scan.Len(), fewSlots), p.limit/4/p.slotSize())) {
		p.slots = int(possible)
	}
	return p, nil
}

func (p *projector) slotSize() int { return 8 + len(p.schema.Measures)*measure.SlotSize }

// workers returns how many cores are worth using, and can each be given an array.
func (p *projector) workers() int {
	const itemsWorthACore = 1 << 17
	return max(1, min(runtime.GOMAXPROCS(0), p.scan.Len()/max(itemsWorthACore, p.slots), p.limit/2/max(1, p.slots*p.slotSize())))
}

func (p *projector) run(ctx context.Context) error {
	if p.scan.Len() == 0 {
		return nil
	}
	totals := make([]*groupTotals, p.workers())
	size := p.scan.Size() + len(totals)*p.slots*p.slotSize()
	if err := p.hold(ctx, size); err != nil {
		return err
	}
	defer p.held.Add(-int64(size))
	err := onAllCores(ctx, len(totals), func(ctx context.Context, i int) error {
		t := p.newGroupTotals()
		totals[i] = t
		err := p.scan.Read(ctx, i*p.scan.Len()/len(totals), (i+1)*p.scan.Len()/len(totals), func(b *segment.Batch) error { return t.add(ctx, b) })
		if err != nil || t.table == nil {
			return err
		}
		return t.writeTable(ctx)
	})
	if err != nil || p.slots == 0 {
		return err
	}
	return p.writeArrays(ctx, totals)
}

// A groupTotals is what one worker has added up.
type groupTotals struct {
	*projector
	// The array, or else the table.
	counts []int64
	states *measure.Columns
	table  *rollup.Table
	size   int // the bytes that it holds beyond an array's slots

	// The batch at hand.
	kept, steps, own, all []uint32
	columns               [][]uint32
	text                  lex.Text
	spans                 []lex.Span
}

func (p *projector) newGroupTotals() *groupTotals {
	t := &groupTotals{projector: p, counts: scan.Large[int64](p.slots), states: measure.NewColumns(p.schema.Measures)}
	t.states.Resize(p.slots)
	if p.slots == 0 {
		t.table = rollup.NewTable(p.schema.Measures)
		t.states = t.table.Measures
	}
	return t
}

func (t *groupTotals) add(ctx context.Context, b *segment.Batch) (err error) {
	counts := b.Counts
	t.columns = t.columns[:0]
	for _, field := range t.Group {
		t.columns = append(t.columns, b.Numbers[field])
	}
	if len(t.columns) < len(t.sizes) {
		t.columns = append(t.columns, t.stepsOf(b))
	}
	isFiltered := len(t.filter.fields) > 0
	if isFiltered {
		t.kept = t.filter.keep(b.Numbers, t.kept)
		counts = scan.Pick(counts, counts, t.kept)
	}
	var slots []uint32
	if t.table == nil {
		slots = t.placeInArray(isFiltered)
		addCounts(t.counts, slots, counts)
	} else if slots, err = t.placeInTable(isFiltered, len(counts)); err != nil {
		return err
	} else {
		t.table.Count(slots, counts)
	}
	for i := 0; i < len(t.states.Each) && (t.slots == 0 || t.slots > cachedSlots); i++ {
		t.states.Each[i].Prefetch(slots)
	}
	if len(t.states.Each) > 0 {
		if isFiltered {
			err = b.FoldSome(t.states, t.kept, slots)
		} else {
			err = b.Fold(t.states, slots)
		}
	}
	if err != nil {
		return err
	}
	return t.account(ctx)
}

// stepsOf returns the step of each item, or zeros if the groups have no steps. Buckets come in order.
func (t *groupTotals) stepsOf(b *segment.Batch) []uint32 {
	t.steps = scan.Resize(t.steps, len(b.Counts))
	if !t.ByStep {
		clear(t.steps)
		return t.steps
	}
	step, _ := slices.BinarySearch(t.edges[1:], b.Buckets[0]+1)
	for i, bucket := range b.Buckets {
		for step+2 < len(t.edges) && bucket >= t.edges[step+1] {
			step++
		}
		t.steps[i] = uint32(min(step, len(t.edges)-2))
	}
	return t.steps
}

func (t *groupTotals) placeInArray(isFiltered bool) []uint32 {
	slots := t.columns[0]
	if len(t.columns) > 1 {
		t.all = append(t.all[:0], slots...)
		slots = t.all
	}
	for field := 1; field < len(t.columns); field++ {
		size := uint32(t.sizes[field])
		for i, number := range t.columns[field][:len(slots)] {
			slots[i] = slots[i]*size + number
		}
	}
	if isFiltered {
		t.own = scan.Pick(t.own, slots, t.kept)
		return t.own
	}
	return slots
}

func addCounts(totals []int64, slots []uint32, counts []int64) {
	counts = counts[:len(slots)]
	if len(totals) > cachedSlots {
		scan.Prefetch(totals, slots)
	}
	for i, slot := range slots {
		totals[slot] += counts[i]
	}
}

// placeInTable hashes each tuple as bytes that sort as it does.
func (t *groupTotals) placeInTable(isFiltered bool, n int) ([]uint32, error) {
	width := 4 * len(t.columns)
	t.text.Data, t.spans = scan.Resize(t.text.Data, n*width), scan.Resize(t.spans, n)
	for field, column := range t.columns {
		if isFiltered {
			t.own = scan.Pick(t.own, column, t.kept)
			column = t.own
		}
		for i, number := range column {
			binary.BigEndian.PutUint32(t.text.Data[i*width+4*field:], number)
		}
	}
	for i := range t.spans {
		t.spans[i] = lex.Span{Start: uint32(i * width), End: uint32((i + 1) * width)}
	}
	return t.table.Slots(&t.text, t.spans)
}

// account charges the totals' growth to the lease, and writes out a table that has had its share of the memory.
func (t *groupTotals) account(ctx context.Context) error {
	const largestTable = 64 << 20 // beyond which merging tables is quicker than missing the cache
	size := t.states.Size()
	if t.table != nil {
		size = t.table.Size()
	}
	if size > t.size {
		grown := size - t.size
		t.size = size
		if err := t.hold(ctx, grown); err != nil {
			return err
		}
	}
	if t.table == nil || size < min(largestTable, t.limit/2/runtime.GOMAXPROCS(0)) {
		return nil
	}
	return t.writeTable(ctx)
}

func (p *projector) newProjection() *segment.Projection {
	projection, last := p.source.Project(p.fields(), p.schema), len(p.sizes)-1
	if p.ByStep {
		for step := range p.sizes[last] {
			projection.AddValue(last, rollup.StepField(step))
		}
	} else if len(p.Group) == 0 {
		projection.AddValue(last, nil)
	}
	return projection
}

func (t *groupTotals) writeTable(ctx context.Context) error {
	projection, numbers := t.newProjection(), make([]uint32, len(t.sizes))
	_ = t.table.Each(func(group *segment.Record) error { // which cannot fail
		for field := range numbers {
			numbers[field] = binary.BigEndian.Uint32(group.Key[4*field:])
		}
		projection.AddNumbers(numbers)
		projection.AddRow(group.Count, group.State)
		return nil
	})
	t.table.Reset()
	t.held.Add(-int64(t.size))
	t.size = 0
	return t.rollupRun.add(ctx, projection)
}

func (p *projector) writeArrays(ctx context.Context, totals []*groupTotals) error {
	all := totals[0]
	for _, other := range totals[1:] {
		for slot, count := range other.counts {
			all.counts[slot] += count
		}
		for slot := 0; slot < p.slots && len(all.states.Each) > 0; slot++ {
			all.states.Fold(slot, other.states, slot)
		}
	}
	projection, numbers := p.newProjection(), make([]uint32, len(p.sizes))
	if len(numbers) == 1 && len(all.states.Each) == 0 {
		projection.AddCounts(all.counts)
		return p.add(ctx, projection)
	}
	var state []byte
	for slot, count := range all.counts {
		if count == 0 && len(numbers) > 1 {
			continue
		}
		if len(numbers) > 1 {
			for field, rest := len(numbers)-1, slot; field >= 0; field-- {
				numbers[field], rest = uint32(rest%p.sizes[field]), rest/p.sizes[field]
			}
			projection.AddNumbers(numbers)
		}
		state = all.states.Append(state[:0], slot)
		projection.AddRow(count, state)
	}
	for _, t := range totals {
		defer p.held.Add(-int64(t.size))
	}
	return p.add(ctx, projection)
}
