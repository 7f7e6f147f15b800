package state

import (
	"maps"
	"math/bits"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"tally/internal/run"
)

// A folder folds one job's pending runs into its shares and totals.
type folder struct {
	*jobState
	shelf *shelf
	// While a job has one source, its share and its totals are the same runs,
	// and stay so because a merge is never done twice.
	merges []doneMerge
}

type doneMerge struct{ inputs, output []*storedRun }

func (f *folder) fold(forReading bool) (err error) {
	if f.expired {
		for _, source := range f.sources {
			f.edit(source, func() {})
		}
	}
	var added []*storedRun
	for _, source := range f.touched {
		if f.sources[source.ID] != source {
			continue
		}
		pending, err := f.thin(source.pending)
		if err != nil {
			return err
		}
		source.pending, added = nil, append(added, pending...)
		if err := f.settle(&source.share, slices.Concat(source.share.settled, pending)); err != nil {
			return err
		}
	}

	oldTail := f.totals.tail
	if f.retail {
		tail, err := f.merge(f.gather(func(k *stack) []*storedRun { return k.tail }))
		if err != nil {
			return err
		}
		f.shelf.replace(&f.totals.tail, tail)
	}
	base := f.totals.settled
	if f.refold { // no measure needs to subtract: what is left is folded again
		f.summary, base, added = nil, nil, f.gather(func(k *stack) []*storedRun { return k.settled })
	}
	if added, err = f.thin(added); err != nil {
		return err
	}
	if err := f.settle(&f.totals, slices.Concat(base, added)); err != nil {
		return err
	}
	if f.retail {
		return f.summarize(slices.Concat(added, f.totals.tail), oldTail, forReading)
	}
	return f.summarize(added, nil, forReading)
}

func (f *folder) gather(pick func(*stack) []*storedRun) (runs []*storedRun) {
	for source := range maps.Values(f.sources) {
		runs = append(runs, pick(&source.share)...)
	}
	return runs
}

// settle makes runs a stack's settled ones, after merging those that are due.
func (f *folder) settle(k *stack, runs []*storedRun) error {
	// A run is merged with all newer ones once they outweigh it fourfold, unless they are few and large.
	// So a record is rewritten, and a read opens a few more runs, each time the totals grow fivefold or more.
	const ratio, most = 4, 32
	newer, isCrowded := sizeOf(runs), len(runs) > most-ratio
	for i, r := range runs {
		newer -= r.Size
		if count := len(runs) - i; count > 2 && newer >= ratio*r.Size && (count > fewRuns(r.Size) || isCrowded) || i == most-ratio && count > ratio {
			merged, err := f.merge(runs[i:])
			if err != nil {
				return err
			}
			runs = slices.Concat(runs[:i], merged)
			break
		}
	}
	var kept []*storedRun
	for _, r := range runs {
		one := []*storedRun{r}
		if oldest, dated := run.Bucket(r.Run.Index[0]); dated && r.Run.Index[0][0] == run.FinestLevel && oldest < f.Horizon {
			var err error
			if one, err = f.rewrite(one); err != nil {
				return err
			}
		}
		kept = append(kept, one...)
	}
	f.shelf.replace(&k.settled, kept)
	return nil
}

// fewRuns returns how many runs of a size cost less to read side by side than to merge: 2 of 2 MiB, 8 of 8 MiB, 32 of 128 MiB.
// What a run adds to a read does not grow with its size, and what it takes to merge does.
func fewRuns(size int64) int {
	doublings := bits.Len64(uint64(size) >> 20)
	return doublings * doublings / 2
}

// thin returns a flush's new runs merged, unless they are large and the totals would still be only a handful.
func (f *folder) thin(runs []*storedRun) ([]*storedRun, error) {
	const handful = 6
	if len(runs) == 0 || len(f.totals.settled)+len(runs) <= min(handful, fewRuns(sizeOf(runs)/int64(len(runs)))) {
		return runs, nil
	}
	return f.merge(runs)
}

// merge returns runs as one run, or as none if they hold nothing.
func (f *folder) merge(runs []*storedRun) ([]*storedRun, error) {
	const widest = 1024 // a merge holds a page of each run
	runs, err := f.mergeSmall(runs)
	for len(runs) > 1 && err == nil {
		var merged []*storedRun
		for group := range slices.Chunk(runs, widest) {
			one, err := f.rewrite(group)
			if err != nil {
				return nil, err
			}
			merged = append(merged, one...)
		}
		runs = merged
	}
	return runs, err
}

// mergeSmall merges the runs of many small sources in groups that fit a core's
// cache, side by side: runs of a page or two offer no keys to divide one merge at.
func (f *folder) mergeSmall(runs []*storedRun) ([]*storedRun, error) {
	const together, small, memory = 64, 4 * run.PageSize, 128 << 20
	if len(runs) <= 2*together || sizeOf(runs) > min(small*int64(len(runs)), memory) {
		return runs, nil
	}
	groups := slices.Collect(slices.Chunk(runs, together))
	merged := make([]*storedRun, len(groups))
	var merging errgroup.Group
	merging.SetLimit(runtime.GOMAXPROCS(0))
	for i, group := range groups {
		merging.Go(func() error {
			var all [][]byte
			err := run.NewView(runsOf(group), nil, f.plan.Measures).Pages(nil, func(pages [][]byte) error {
				all = append(all, pages...)
				return nil
			})
			merged[i] = inMemory(all)
			return err
		})
	}
	return merged, merging.Wait()
}

func (f *folder) rewrite(runs []*storedRun) ([]*storedRun, error) {
	remembers := len(f.sources) == 1
	for _, done := range f.merges {
		if slices.Equal(done.inputs, runs) {
			return done.output, nil
		}
	}
	var keep func([]byte) bool
	if f.Horizon > run.FirstBucket {
		keep = func(key []byte) bool { return run.Outlives(key, f.Horizon) }
	}
	r, err := f.shelf.write(run.NewView(runsOf(runs), nil, f.plan.Measures), keep)
	if err != nil || r == nil {
		return nil, err
	}
	if remembers {
		f.merges = append(f.merges, doneMerge{slices.Clone(runs), []*storedRun{r}})
	}
	return []*storedRun{r}, nil
}
