package run

import (
	"bytes"
	"cmp"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"tally/internal/measure"
)

// A View is the merge of some parts of runs.
type View struct {
	Parts    []Part
	Measures []measure.Measure
	// From is the least key to show.
	From []byte
}

// A Part is the records of a run that have a prefix, which their keys are shown without.
type Part struct {
	Run    *Run
	Prefix []byte
}

// NewView returns the view of the records with a prefix in each of the runs.
func NewView(runs []*Run, prefix []byte, measures []measure.Measure) View {
	v := View{Measures: measures}
	for _, r := range runs {
		v.Parts = append(v.Parts, Part{r, prefix})
	}
	return v
}

// end returns the least key above the part's keys that are below to, or nil if there is none.
func (p Part) end(to []byte) []byte {
	if to != nil {
		return slices.Concat(p.Prefix, to)
	}
	for i, b := range slices.Backward(p.Prefix) {
		if b < 0xff {
			return append(p.Prefix[:i:i], b+1)
		}
	}
	return nil
}

// Merge returns a merger of the whole view.
func (v View) Merge() *Merger { return v.merge(v.From, nil) }

func (v View) merge(from, to []byte) *Merger {
	cursors := make([]*Cursor, len(v.Parts))
	for i, p := range v.Parts {
		cursors[i] = p.Run.Cursor(p.end(to))
		cursors[i].strip = len(p.Prefix)
		cursors[i].Seek(slices.Concat(p.Prefix, from))
	}
	return mergePositioned(cursors, v.Measures)
}

// split returns keys that cut the view into slices worth a goroutine each.
func (v View) split() (cuts [][]byte) {
	var starts [][]byte
	for _, p := range v.Parts {
		index := p.Run.Index
		for i := p.Run.pageOf(slices.Concat(p.Prefix, v.From)) + 1; i < len(index) && bytes.HasPrefix(index[i], p.Prefix); i++ {
			starts = append(starts, index[i][len(p.Prefix):])
		}
	}
	slices.SortFunc(starts, bytes.Compare)
	// Each slice seeks in every part, which must stay small beside reading it.
	const fewestPages, mostPages = 32, 256
	pages := max(fewestPages, 4*len(v.Parts), min(mostPages, len(starts)/(8*runtime.GOMAXPROCS(0))))
	count := (len(starts) + pages - 1) / pages
	count += count & 1 // so that no core of two is left with the last slice alone
	for i := 1; i < count && len(starts) >= fewestPages; i++ {
		cuts = append(cuts, starts[i*len(starts)/count])
	}
	return cuts
}

// Scan runs work on slices of the view on all cores, and passes the results to emit in key order.
func Scan[T any](v View, work func(*Merger) (T, error), emit func(T) error) error {
	type outcome struct {
		value T
		err   error
	}
	scan := func(from, to []byte) (o outcome) {
		merger := v.merge(from, to)
		if o.value, o.err = work(merger); o.err == nil {
			o.err = merger.Err()
		}
		return o
	}
	edges := slices.Concat([][]byte{v.From}, v.split(), [][]byte{nil})
	var running sync.WaitGroup
	defer running.Wait() // nothing reads the runs once Scan returns
	var started []chan outcome
	for len(edges) > 1 || len(started) > 0 {
		for ; len(edges) > 1 && len(started) <= runtime.GOMAXPROCS(0); edges = edges[1:] {
			from, to, done := edges[0], edges[1], make(chan outcome, 1)
			if started = append(started, done); to == nil && len(started) == 1 {
				done <- scan(from, to)
			} else {
				running.Go(func() { done <- scan(from, to) })
			}
		}
		o := <-started[0]
		if started = started[1:]; o.err != nil {
			return o.err
		}
		if err := emit(o.value); err != nil {
			return err
		}
	}
	return nil
}

// Pages passes the view to emit as the pages of one run. If keep is not nil, it picks the keys.
func (v View) Pages(keep func(key []byte) bool, emit func(pages [][]byte) error) error {
	return Scan(v, func(m *Merger) ([][]byte, error) {
		var w Writer
		for m.Next() {
			if keep == nil || keep(m.Key) {
				w.Add(m.Key, m.Count, m.State)
			}
		}
		return w.Finish(), nil
	}, emit)
}

// Find returns the totals of some keys, which are in order. An unseen key has count 0.
func (v View) Find(keys [][]byte) ([]Record, error) {
	const worthACore = 256
	found := make([]Record, len(keys))
	share := max(worthACore, len(keys)/runtime.GOMAXPROCS(0)+1)
	var finding errgroup.Group
	for start := share; start < len(keys); start += share {
		finding.Go(func() error { return v.find(found[start:], keys[start:min(start+share, len(keys))]) })
	}
	err := v.find(found, keys[:min(share, len(keys))])
	return found, cmp.Or(finding.Wait(), err)
}

// find reads each page once at most.
func (v View) find(found []Record, keys [][]byte) error {
	cursors, columns := make([]*Cursor, len(v.Parts)), measure.NewColumns(v.Measures)
	for i, p := range v.Parts {
		cursors[i] = p.Run.Cursor(nil)
	}
	var target []byte
	for k, key := range keys {
		columns.Single()
		for i, c := range cursors {
			if target = append(append(target[:0], v.Parts[i].Prefix...), key...); c.Seek(target) && bytes.Equal(c.Key, target) {
				found[k].Count += c.Count
				c.err = columns.Merge(0, c.State)
			}
			if c.err != nil {
				return c.err
			}
		}
		found[k].Key, found[k].State = key, columns.Append(nil, 0)
	}
	return nil
}

// Total returns the totals of all the view's keys together.
func (v View) Total() (Record, error) {
	var total Record
	columns := measure.NewColumns(v.Measures)
	columns.Single()
	for _, p := range v.Parts {
		c := p.Run.Cursor(p.end(nil))
		for ok := c.Seek(p.Prefix); ok; ok = c.Next() {
			total.Count += c.Count
			if err := columns.Merge(0, c.State); err != nil {
				return total, err
			}
		}
		if c.err != nil {
			return total, c.err
		}
	}
	total.State = columns.Append(nil, 0)
	return total, nil
}
