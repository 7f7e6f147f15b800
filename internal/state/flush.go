package state

import (
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"golang.org/x/sync/errgroup"

	"tally/internal/codec"
	"tally/internal/run"
)

// Flush makes all that was applied durable.
func (s *Store) Flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.flush(false)
}

// flush makes all that was applied durable. A summary that would take a scan of
// the whole job is put off, unless someone is about to read.
func (s *Store) flush(forReading bool) error {
	if s.err == nil {
		if err := s.write(forReading); err != nil {
			s.err = fmt.Errorf("storing totals: %w", err)
			s.options.Fail(s.err)
		}
	}
	return s.err
}

func (s *Store) write(forReading bool) error {
	var dirty []*jobState
	for _, j := range s.jobs {
		if j.dirty || forReading && j.summary == nil {
			if err := (&folder{shelf: &s.shelf, jobState: j}).fold(forReading); err != nil {
				return err
			}
			dirty = append(dirty, j)
		}
	}
	if !s.moved && len(dirty) == 0 {
		return nil
	}
	if err := s.shelf.save(s.batch); err != nil {
		return err
	}
	changed := s.dropped
	for _, j := range dirty {
		if j.dirty {
			changed = append(changed, j.Name)
		}
		j.save(s.batch)
	}
	if err := s.sweepPushes(); err != nil {
		return err
	}
	large := s.shelf.discard(s.batch)
	s.head.NextRun = s.shelf.next
	_ = s.batch.Set(key(headKey), codec.Encode(&s.head), nil)
	if err := s.batch.Commit(pebble.Sync); err != nil {
		return err
	}
	_, s.hasWritten = s.batch.Close(), true
	s.batch, s.moved, s.pendingBytes, s.dropped = s.shelf.db.NewBatch(), false, 0, nil
	clear(s.pushes)
	for _, name := range changed {
		s.options.Changed(name)
	}
	return s.shelf.excise(large)
}

func (j *jobState) save(batch *pebble.Batch) {
	var value []byte
	for _, source := range j.touched {
		if source.touched = false; j.sources[source.ID] == source {
			value = codec.Append(value[:0], &codec.StoredSource{Job: j.ID, Source: source.Source, Runs: source.share.ids()})
			_ = batch.Set(key(sourceKey, uint64(j.ID), uint64(source.ID)), value, nil)
		}
	}
	stored := codec.StoredJob{Job: j.Job, Runs: j.totals.ids()}
	if j.summary != nil {
		stored.Summarized, stored.Census, stored.Best = true, j.summary.Census, records(j.summary.best)
	}
	_ = batch.Set(key(jobKey, uint64(j.ID)), codec.Append(value[:0], &stored), nil)
	j.dirty, j.touched, j.refold, j.retail, j.expired = false, nil, false, false, false
}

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
	newer := sizeOf(runs)
	for i, r := range runs {
		newer -= r.Size
		if count := len(runs) - i; count > 2 && newer >= ratio*r.Size && (r.Size < bulkBytes || count > fewRuns) || i == most-ratio && count > ratio {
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

// fewRuns is how many large runs cost less to read side by side than to merge.
const fewRuns = 8

// thin returns the runs merged, unless they are few and large.
func (f *folder) thin(runs []*storedRun) ([]*storedRun, error) {
	if len(runs) <= fewRuns && sizeOf(runs) >= int64(len(runs))*bulkBytes {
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
