package ingest

import (
	"context"
	"slices"
	"sync"

	"tally/internal/chunk"
	"tally/internal/combine"
	"tally/internal/identity"
	"tally/internal/ledger"
	"tally/internal/parallel"
)

// A small file costs more to open, read and enter in the ledger than to count. So a replay of many counts
// each new one early: in the survey, from the read that sniffs it. The bundles wait, and go into the commit
// that registers their sources. Whatever is not counted so is missing from the ledger, and is delivered as usual.

// mayCountEarly reports whether a draft is a new file that one block is likely to hold.
func (v *survey) mayCountEarly(d *draft) bool {
	isNew := d.err == nil && d.Source == nil && d.former == nil && d.found.Outcome == identity.Counts && d.found.Copy.End == 0
	return isNew && d.MayFit(v.sender.blockSize())
}

// describeEach describes the drafts on all cores, and keeps in the catalog what it has counted early.
func (v *survey) describeEach(c *catalog, drafts []*draft) error {
	t := c.target
	c.early = nil // of a survey that had to start again
	isOneCommit := 1 < len(drafts) && len(drafts) <= v.mostAdded()
	if !isOneCommit || v.Follow || !v.MapsHere() || !t.mayBundle() || !slices.ContainsFunc(drafts, v.mayCountEarly) {
		parallel.For(len(drafts), func(i int) { v.describe(t, drafts[i]) })
		return nil
	}
	indexes := sharedIndexes(len(drafts))
	var mu sync.Mutex
	room := v.Memory / 8 / v.Workers
	return v.sender.each(c.ctx, int64(len(drafts)*v.sender.blockSize()), func(ctx context.Context, w *worker) error {
		for i := range indexes {
			if ctx.Err() != nil {
				break
			}
			if d := drafts[i]; !v.mayCountEarly(d) || w.mapper.FinishedSize() > room {
				v.describe(t, d)
			} else if err := v.describeAndCount(w, t, d); err != nil {
				return err
			}
		}
		results := w.mapper.Take()
		mu.Lock()
		defer mu.Unlock()
		c.early = append(c.early, results...)
		return context.Cause(ctx)
	})
}

func (v *survey) describeAndCount(w *worker, t *target, d *draft) error {
	in := d.Input
	text := in.Load(w.block.Room(w.blockSize(), w.blockSize()))
	defer in.Unload()
	v.describe(t, d)
	// Which of an export's messages count depends on the other drafts.
	if len(text) == 0 || !d.counts() || d.Input != in || d.Export.Group != "" {
		return nil
	}
	feed := feedOf(t, d)
	feed.Ending = chunk.CountRest
	feed.IsOneOfMany = true
	feed.Gaps = new(ledger.Source).Missing(in.Length())
	pieces := feed.CutWhole(&w.block, text)
	for i := range pieces {
		if err := w.mapHere(&pieces[i]); err != nil {
			return err
		}
	}
	return nil
}

// admissible drops the results that include a source which is not being added, since the store would refuse them.
func admissible(results []combine.Result, added []ledger.Description) []combine.Result {
	if len(results) == 0 {
		return nil
	}
	isAdded := make(map[ledger.ID]bool, len(added))
	for i := range added {
		isAdded[added[i].ID] = true
	}
	return slices.DeleteFunc(results, func(r combine.Result) bool {
		return slices.ContainsFunc(r.Sections(), func(s ledger.Section) bool { return !isAdded[s.Source] })
	})
}

// confirmEarly applies committed results to the lanes' copies of their sources, which saves reading the ledger again.
func confirmEarly(t *target, tasks []*Task, results []combine.Result) {
	if len(results) == 0 {
		return
	}
	sources := make(map[ledger.ID]*ledger.Source, len(tasks))
	for _, l := range lanesOf(tasks, t) {
		sources[l.source.ID] = &l.source
	}
	for i := range results {
		for _, section := range results[i].Sections() {
			source := sources[section.Source]
			before := *source
			t.report.meet(source)
			source.Admit(section)
			t.report.add(&before, source)
		}
	}
}
