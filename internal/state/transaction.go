package state

import (
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"tally/internal/codec"
	"tally/internal/ledger"
)

// A transaction changes the jobs of one queue in memory, and then stores the outcome in one synced batch.
// If it fails, so does the store.
type transaction struct {
	batch
	store   *Store
	queue   *queue
	changed map[*jobState]*jobChange
	pushes  map[string]codec.Push // by Pebble key
}

// A jobChange is what a transaction does to one job.
type jobChange struct {
	*transaction
	*jobState

	touched []*sourceState
	// fresh holds the segments that the transaction has made and that are not named in Pebble yet.
	fresh map[uint64]*handle
	// released are segments that have left a list, and so may be garbage.
	released []codec.Segment
	// stale are the totals' lists that must be rebuilt, because records that no longer count are merged into their segments.
	stale []*[]codec.Segment
	difference
	garbage []garbage

	isDropped, hasExpired, hasForgotten bool
	// changesAnswers says that an answer may differ. Compaction changes none.
	changesAnswers bool
}

func (t *transaction) change(j *jobState) *jobChange {
	if t.changed[j] == nil {
		t.changed[j] = &jobChange{transaction: t, jobState: j, fresh: map[uint64]*handle{}}
	}
	return t.changed[j]
}

// transact is called with the queue locked.
func (s *Store) transact(q *queue, change change) error {
	t := &transaction{batch: batch{s.db.NewBatch()}, store: s, queue: q, changed: map[*jobState]*jobChange{}, pushes: map[string]codec.Push{}}
	defer t.Close()
	err := change(t)
	if err == nil {
		err = t.commit()
	}
	if err != nil {
		return s.fail(err)
	}
	for _, j := range t.changed {
		s.collect(j.pins.retire(j.garbage))
		if j.changesAnswers && !j.IsStaged {
			s.options.Changed(j.Name)
		}
	}
	return nil
}

func (t *transaction) commit() error {
	for _, j := range t.changed {
		if j.isDropped {
			j.saveDrop()
		} else if err := j.save(); err != nil {
			return err
		}
	}
	if t.Empty() {
		return nil
	}
	t.store.mu.Lock()
	t.store.hasWritten = true
	t.store.mu.Unlock()
	return t.Commit(pebble.Sync)
}

func (j *jobChange) saveDrop() {
	for _, kind := range []byte{arrivalKey, expiryKey, indexKey, jobKey, pushKey, pushExpiryKey, summaryKey, sourceKey} {
		j.removeAll(prefixed(key(kind, j.ID)))
	}
	j.mark(key(droppedKey, j.ID))
	j.discard(nil)
}

func (j *jobChange) save() error {
	for _, step := range []func() error{j.rebuildTotals, j.compact, j.revise, j.saveSegmentsAndSources} {
		if err := step(); err != nil {
			return err
		}
	}
	j.LastSegment = j.lastSegment.Load()
	j.put(key(jobKey, j.ID), &j.StoredJob)
	return nil
}

// gain adds segments to a source's share, and to the totals.
func (j *jobChange) gain(source *sourceState, segments []codec.Blocks, isTail bool) error {
	share := source.Share.List(isTail)
	for _, blocks := range segments {
		if len(blocks) == 0 {
			continue
		}
		h, err := j.newSegment(source.ID, blocks)
		if err != nil {
			return err
		}
		*share = append(*share, h.Segment)
		j.addToTotals(h, isTail)
	}
	return nil
}

// newSegment makes a fresh segment, which is stored if a list names it.
func (j *jobChange) newSegment(source ledger.ID, blocks codec.Blocks) (*handle, error) {
	h, err := inMemory(j.lastSegment.Add(1), source, blocks)
	if err == nil {
		j.fresh[h.ID] = h
	}
	return h, err
}

func (j *jobChange) addToTotals(h *handle, isTail bool) {
	totals := j.Totals.List(isTail)
	*totals = append(*totals, h.Segment)
	j.gained = append(j.gained, h)
	if h.Size >= smallSegment {
		j.lastGrowth = time.Now()
	}
}

// lose empties a list of a source's share, and takes its records out of the totals.
func (j *jobChange) lose(source *sourceState, isTail bool) error {
	if err := j.unpack(source, isTail); err != nil {
		return err
	}
	share, totals := source.Share.List(isTail), j.Totals.List(isTail)
	for _, ref := range *share {
		j.lost = append(j.lost, j.handleOf(ref))
	}
	if !slices.Contains(j.stale, totals) && !replace(totals, *share, nil) {
		j.stale = append(j.stale, totals)
	}
	j.released = append(j.released, *share...)
	*share = nil
	return nil
}

// rebuildTotals makes the stale lists of the totals anew from the shares. So no measure ever has to subtract.
func (j *jobChange) rebuildTotals() error {
	if len(j.stale) == 0 {
		return nil
	}
	var all codec.Stack
	err := j.eachShare(func(share codec.Stack) {
		all.Settled = append(all.Settled, share.Settled...)
		all.Tail = append(all.Tail, share.Tail...)
	})
	j.released = append(j.released, segmentsOf(j.Totals)...)
	if slices.Contains(j.stale, &j.Totals.Settled) {
		j.Totals.Settled = all.Settled
	}
	if slices.Contains(j.stale, &j.Totals.Tail) {
		j.Totals.Tail = all.Tail
	}
	return err
}

// replace puts some segments in the place of others, and reports whether the list had all of those.
func replace(list *[]codec.Segment, old, with []codec.Segment) bool {
	isOld := make(map[uint64]bool, len(old))
	for _, ref := range old {
		isOld[ref.ID] = true
	}
	var found int
	for _, ref := range *list {
		if isOld[ref.ID] {
			found++
		}
	}
	if found < len(old) {
		return false
	}
	*list = append(slices.DeleteFunc(*list, func(ref codec.Segment) bool { return isOld[ref.ID] }), with...)
	return true
}

func (j *jobChange) handleOf(ref codec.Segment) *handle {
	if h := j.fresh[ref.ID]; h != nil {
		return h
	}
	if i := slices.IndexFunc(j.handles, func(h *handle) bool { return h.ID == ref.ID }); i >= 0 {
		return j.handles[i]
	}
	return j.store.blocks.handle(j.ID, ref)
}

// saveSegmentsAndSources stores the touched sources, and the fresh segments that some list refers to.
// Stored segments that no list refers to any more become garbage.
func (j *jobChange) saveSegmentsAndSources() error {
	isNamed, looked := map[uint64]bool{}, map[ledger.ID]bool{0: true}
	note := func(segments []codec.Segment) {
		for _, ref := range segments {
			isNamed[ref.ID] = true
		}
	}
	note(segmentsOf(j.Totals))
	for _, h := range j.fresh {
		j.released = append(j.released, h.Segment)
	}
	for _, ref := range j.released {
		if looked[ref.Source] {
			continue
		}
		looked[ref.Source] = true
		if source, err := j.source(ref.Source); err != nil {
			return err
		} else if source != nil {
			note(namedBy(&source.StoredShare))
		}
	}

	var unwritten []*handle
	for _, h := range j.fresh {
		if h.blocks != nil && isNamed[h.ID] {
			unwritten = append(unwritten, h)
		}
	}
	var unused []codec.Segment
	for _, ref := range j.released {
		if h := j.fresh[ref.ID]; !isNamed[ref.ID] && (h == nil || h.blocks == nil) {
			isNamed[ref.ID] = true // it may have been released twice
			unused = append(unused, ref)
		}
	}
	if len(unused) > 0 {
		j.discard(unused)
	}
	if err := j.store.blocks.write(j.batch, j.ID, unwritten, j.saveSources); err != nil {
		return err
	}
	j.fresh = nil // from now on they are read from Pebble
	var handles []*handle
	for _, ref := range segmentsOf(j.Totals) {
		handles = append(handles, j.handleOf(ref))
	}
	j.handles = handles
	return nil
}

// discard lists segments as garbage, or with none all of the job's.
func (j *jobChange) discard(segments []codec.Segment) {
	g := newGarbage(j.ID, segments)
	g.freesDisk = j.hasExpired || j.hasForgotten
	j.put(g.key, &g.Garbage)
	j.garbage = append(j.garbage, g)
}
