package segment

import (
	"bytes"
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// A View is the merge of some segments, for all time or in a window.
type View struct {
	// Schema may leave out all measures, and their states are then not read.
	Schema
	Segments []*Segment
	Window   *Window
	// From is the least key to show.
	From   []byte
	Filter *Filter
	// Memory is about the most bytes to use, or 0 for plenty. With less, a large view is read in more steps.
	Memory int
}

// A Filter leaves keys out of Merge and Scan by the numbers of their fields.
type Filter struct {
	Fields []int
	// Keep appends to kept the positions of the keys to keep, in order. Numbers has a column for each
	// of Fields, in the dictionaries of the view's nth segment. Calls may run side by side.
	Keep func(segment int, numbers [][]uint32, kept []uint32) []uint32
}

// A part is a segment that has something to show in a view, and how it is to be read.
type part struct {
	*Segment
	position   int
	isWindowed bool
	from, to   int // the window's entries

	caches           []*dictionaryCache
	vocabulary       *vocabulary // of all parts, in the place of caches; or nil
	step, windowRows int
}

// work returns how many items a merge reads.
func (p *part) work() int {
	if p.isWindowed {
		return p.to - p.from
	}
	return p.Len()
}

func (v View) canShow(s *Segment) bool {
	return len(s.dictionaries) == v.Fields && (s.states.len > 0 || len(v.Measures) == 0)
}

func (v View) parts() (parts []*part, err error) {
	for i, s := range v.Segments {
		if !v.canShow(s) {
			return nil, ErrCorrupt
		}
		p := &part{Segment: s, position: i, isWindowed: !s.isWithin(v.Window)}
		if p.isWindowed && v.Window.From < s.extent.To && s.extent.From < v.Window.To {
			r := s.newReader()
			p.from, p.to = r.entriesIn(*v.Window)
			r.release()
			if r.err != nil {
				return nil, r.err
			}
		}
		if p.work() > 0 {
			parts = append(parts, p)
		}
	}
	return parts, nil
}

// divideMemory shares the view's memory among batches, windows and dictionaries, for some merges at once. It returns about what they will use.
func (v View) divideMemory(parts []*part, merges int) (used int) {
	const plenty, perItem, perColumn = 1 << 30, 48, 32 << 10
	memory := cmp.Or(v.Memory, plenty)
	// Each merge holds a page of every column of every part, and the dictionaries get some of what that leaves.
	for _, p := range parts {
		used += merges * min(int(p.Size()), (2*v.Fields+2)*perColumn)
	}
	share, forCaches := memory/4/max(1, merges*len(parts)), min(memory/2, memory-used, plenty)
	for _, p := range parts {
		longest, total := perItem+p.states.longest, p.states.total+perItem*p.Len()
		p.caches = make([]*dictionaryCache, v.Fields)
		for field, c := range p.dictionaries {
			longest += 2 * c.longest
			total += 2 * (c.total/max(c.len, 1) + 1) * p.Len()
			if size := p.DictionarySize(field); field > 0 && size <= forCaches {
				p.caches[field] = newDictionaryCache(p.Segment, field)
				forCaches -= size
				used += size
			}
		}
		p.step = itemsWithin(min(share, stateBatchSize), longest)
		used += merges * min(p.step*longest, total)
	}
	return used + v.divideWindows(parts, merges, max(memory/4, memory-used))
}

// divideWindows shares some memory among the parts that add up entries, by their need, and returns about what they will use.
// A part that gets less than it needs reads all its entries once for each range of rows.
func (v View) divideWindows(parts []*part, merges, memory int) (used int) {
	sizes, total := make([]int, len(parts)), 0
	for i, p := range parts {
		if p.isWindowed {
			sizes[i] = windowSize(p.Segment, p.work(), len(v.Measures))
			total += sizes[i]
		}
	}
	ranges := 1 + merges*total/max(memory, stateBatchSize)
	for i, p := range parts {
		own := min(ranges, 1+sizes[i]/stateBatchSize)
		p.windowRows = 1 + p.Len()/own
		used += merges * sizes[i] / own
	}
	return used
}

// Size estimates the bytes that Scan or Merge holds. It exceeds Memory if the view has too many segments for that.
func (v View) Size() (int, error) {
	parts, err := v.parts()
	_, size := v.mergesAtOnce(parts, v.slicesFor(parts))
	return size, err
}

// mergesAtOnce divides the memory among as many merges of some slices as it and the cores allow. It returns their number, and about what they use.
func (v View) mergesAtOnce(parts []*part, slices int) (merges, size int) {
	for merges = min(slices, runtime.GOMAXPROCS(0)); ; merges /= 2 {
		size = v.divideMemory(parts, merges)
		if merges == 1 || v.Memory == 0 || size <= v.Memory+v.Memory/2 {
			return merges, size
		}
	}
}

// Merge returns a merger of the whole view.
func (v View) Merge(ctx context.Context) *Merger {
	parts, err := v.parts()
	var edges [][]int
	if err == nil {
		err = v.shareVocabulary(ctx, parts, v.divideMemory(parts, 1))
	}
	if err == nil {
		edges, err = v.edges(parts, nil)
	}
	if err != nil {
		return &Merger{err: err}
	}
	return v.mergeSlice(ctx, parts, edges, 0)
}

// Scan cuts the view into slices by key, and gives work a merger of each, on all cores and in no order.
func (v View) Scan(ctx context.Context, work func(*Merger) error) error {
	parts, err := v.parts()
	if err != nil {
		return err
	}
	count := v.slicesFor(parts)
	merges, size := v.mergesAtOnce(parts, count)
	if err := v.shareVocabulary(ctx, parts, size); err != nil {
		return err
	}
	cuts, err := cutsOf(parts, count)
	if err != nil {
		return err
	}
	edges, err := v.edges(parts, cuts)
	if err != nil {
		return err
	}
	scan := func(ctx context.Context, slice int) error {
		m := v.mergeSlice(ctx, parts, edges, slice)
		return cmp.Or(work(m), m.Err())
	}
	if len(cuts) == 0 {
		return scan(ctx, 0)
	}
	scanning, ctx := errgroup.WithContext(ctx)
	scanning.SetLimit(merges)
	for slice := range len(cuts) + 1 {
		scanning.Go(func() error { return scan(ctx, slice) })
	}
	return scanning.Wait()
}

// slicesFor returns how many slices are worth making of some parts.
func (v View) slicesFor(parts []*part) int {
	const rowsWorthASlice, stateBytesWorthARow, slicesPerCore = 1 << 14, 4, 4
	rows, most := 0, slicesPerCore*runtime.GOMAXPROCS(0)
	for _, p := range parts {
		rows += min(p.work(), p.Len())
		if p.isWindowed { // each slice reads all the entries, but merges only the states of its own rows
			most = runtime.GOMAXPROCS(0)
		}
		if p.isWindowed && len(v.Measures) > 0 {
			rows += windowStates(p.Segment, p.work()) / stateBytesWorthARow
		}
	}
	if len(parts) == 1 && len(v.Measures) == 0 { // there is nothing to merge or decode
		rows /= 32
		most = runtime.GOMAXPROCS(0)
	}
	return max(1, min(rows/rowsWorthASlice, most))
}

// cutsOf returns keys, in order, that cut the parts into at most count slices of about one size.
func cutsOf(parts []*part, count int) (cuts [][]byte, err error) {
	if count == 1 {
		return nil, nil
	}
	var rows int
	for _, p := range parts {
		rows += p.Len()
	}
	var samples [][]byte
	step := max(1, rows/(count*max(len(parts), 4)))
	for _, p := range parts {
		var picked []uint32
		for row := step / 2; row < p.Len(); row += step {
			picked = append(picked, uint32(row))
		}
		var keys Values
		r := newKeyReader(p.Segment, nil)
		r.readKeys(&keys, picked)
		r.release()
		if r.err != nil {
			return nil, r.err
		}
		for i := range picked {
			samples = append(samples, keys.At(i))
		}
	}
	slices.SortFunc(samples, bytes.Compare)
	for i := 1; i < count && len(samples) > 0; i++ {
		cuts = append(cuts, samples[i*len(samples)/count])
	}
	return cuts, nil
}

// edges returns, for each part, the row at which each slice starts, and then where the last ends.
func (v View) edges(parts []*part, cuts [][]byte) ([][]int, error) {
	starts := newProbe(append([][]byte{v.From}, cuts...), v.Fields)
	edges := make([][]int, len(parts))
	for i, p := range parts {
		if len(v.From)+len(cuts) == 0 {
			edges[i] = []int{0, p.Len()}
			continue
		}
		r := p.newReader()
		places := r.locate(starts)
		r.release()
		if r.err != nil {
			return nil, r.err
		}
		for _, start := range places {
			edges[i] = append(edges[i], max(start.number, places[0].number))
		}
		edges[i] = append(edges[i], p.Len())
	}
	return edges, nil
}

func (v View) mergeSlice(ctx context.Context, parts []*part, edges [][]int, slice int) *Merger {
	var sources []source
	var c *cursor
	for i, p := range parts {
		from, to := edges[i][slice], edges[i][slice+1]
		if from >= to {
			continue
		}
		c = &cursor{keyReader: newKeyReader(p.Segment, p.caches), ctx: ctx, row: from, end: to, step: p.step, filter: v.Filter, position: p.position, hasStates: len(v.Measures) > 0}
		c.vocabulary, c.input = p.vocabulary, i
		if p.isWindowed {
			c.window = &windowTotals{states: regrouping{measures: v.Measures}, from: p.from, to: p.to}
			c.windowRows = p.windowRows
		}
		sources = append(sources, c.fill)
	}
	m := newMerger(united(sources, v.Measures, nil), v.Measures)
	if len(sources) == 1 && c.hasStates {
		m.only = c
	}
	if c != nil && c.vocabulary != nil {
		m.spell = c.vocabulary.speller()
	}
	m.narrow = func(n int) *Census {
		if len(sources) == 1 {
			c.keepLargest(n)
			return &c.census
		}
		u := newUnion(sources, v.Measures, nil)
		u.largest = &largest{n: n}
		m.setSources(u.fill)
		return &u.census
	}
	return m
}
