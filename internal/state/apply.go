package state

import (
	"cmp"
	"errors"

	"tally/internal/codec"
	"tally/internal/ledger"
)

// What is decided here depends on the log alone, so that all partitions decide alike.

func (t *transaction) define(definition codec.Job) error {
	if isUsed, err := t.isUsed(definition.ID); isUsed || err != nil {
		return err
	}
	if rival := t.queue.named(definition.Name, definition.IsStaged); rival != nil {
		if !definition.IsStaged {
			return nil
		}
		t.change(rival).remove()
	}
	j := t.store.newJob(codec.StoredJob{Status: codec.Status{Job: definition}})
	t.queue.jobs[j.ID] = j
	t.change(j).changesAnswers = true
	return nil
}

// isUsed reports whether a job has or had an ID, so that a commit which comes twice cannot bring a dropped one back.
func (t *transaction) isUsed(id ledger.ID) (isUsed bool, err error) {
	for j := range t.changed {
		isUsed = isUsed || j.ID == id
	}
	err = scan(t.store.db, prefixed(key(droppedKey, id)), func(_, _ []byte) error {
		isUsed = true
		return nil
	})
	return isUsed || t.queue.jobs[id] != nil, err
}

// drop removes a job, and with it the generation that was to replace it.
func (j *jobChange) drop() error {
	if staged := j.queue.named(j.Name, true); staged != nil && !j.IsStaged {
		j.change(staged).remove()
	}
	j.remove()
	return nil
}

func (j *jobChange) remove() {
	j.isDropped, j.changesAnswers = true, true
	delete(j.queue.jobs, j.ID)
}

func (j *jobChange) swap(swap codec.Swap) error {
	old := j.queue.named(j.Name, false)
	switch {
	case !j.IsStaged, old == nil && swap.Replaces != 0:
		return nil
	case old != nil:
		if old.ID != swap.Replaces || old.Version != swap.Version {
			return nil
		}
		j.Follower = old.Follower
		j.change(old).remove()
	}
	j.IsStaged = false
	j.changesAnswers = true
	return nil
}

// sweepStaged drops the staged generations whose lease has ended.
func (t *transaction) sweepStaged(clock int64) {
	for _, j := range t.queue.jobs {
		if j.IsStaged && j.LeaseEnd != 0 && j.LeaseEnd < clock {
			t.change(j).remove()
		}
	}
}

func (j *jobChange) update(u codec.Update, clock int64) error {
	isCurrent := u.Version == j.Version
	if (len(u.Add) > 0 || u.Definition != "") && !isCurrent {
		return nil
	}
	j.Follower = cmp.Or(u.Follower, j.Follower)
	if u.Renew {
		j.LeaseEnd = clock + int64(codec.Lease.Seconds())
	}
	j.changesAnswers = true
	if len(u.Add)+len(u.Forget)+len(u.Definition) > 0 {
		j.Version++
	}
	if u.Definition != "" {
		j.Definition = u.Definition
		j.plan = compiler(j.Job)
	}
	if u.Expire && isCurrent && u.Horizon > j.Horizon {
		j.Horizon = u.Horizon
		j.hasExpired = true
	}
	for _, id := range u.Forget {
		if err := j.forget(id); err != nil {
			return err
		}
	}
	for _, description := range u.Add {
		if _, err := j.addSource(ledger.Source{Description: description}); err != nil {
			return err
		}
	}
	for _, description := range u.Describe {
		if err := j.describe(description); err != nil {
			return err
		}
	}
	return nil
}

// addSource returns the source of that ID, which it adds if there is none.
func (j *jobChange) addSource(added ledger.Source) (*sourceState, error) {
	source, err := j.source(added.ID)
	if source != nil || err != nil {
		return source, err
	}
	source = j.sources[added.ID]
	if source == nil {
		source = &sourceState{}
		j.sources[added.ID] = source
	}
	source.StoredSource = codec.StoredSource{Source: added}
	source.isForgotten = false
	source.isDescribed = true
	j.touch(source)
	j.account(source, 1)
	return source, nil
}

func (j *jobChange) forget(id ledger.ID) error {
	source, err := j.source(id)
	if source == nil {
		return err
	}
	err = errors.Join(j.lose(source, false), j.lose(source, true))
	j.touch(source)
	j.account(source, -1)
	j.dropArrivals(source)
	source.isForgotten = true
	j.hasForgotten = true
	return err
}

func (j *jobChange) describe(description ledger.Description) error {
	source, err := j.source(description.ID)
	if source == nil {
		return err
	}
	wasComplete := source.IsComplete()
	j.edit(source, func() { source.Describe(description) })
	source.isDescribed = true
	if wasComplete && !source.IsComplete() {
		j.Version++
	}
	return nil
}

// edit changes what the ledger has of a source.
func (j *jobChange) edit(source *sourceState, change func()) {
	j.touch(source)
	j.account(source, -1)
	change()
	j.account(source, 1)
}

func (j *jobChange) count(section ledger.Section, segments []codec.Blocks, clock int64) error {
	source, err := j.source(section.Source)
	if source == nil {
		return err
	}
	if source.Kind == ledger.Pushes {
		if isNew, err := j.admitPush(section, clock); !isNew {
			return err
		}
	}
	var admitted, tailGone bool
	j.edit(source, func() { admitted, tailGone = source.Admit(section) })
	if tailGone {
		err = j.lose(source, true)
	}
	if !admitted || err != nil {
		return err
	}
	j.changesAnswers = true
	j.keepArrivals(source, section.Arrivals)
	return j.gain(source, segments, section.IsTail)
}

// load adds totals that were counted elsewhere, as a restore or a migration sends them.
func (j *jobChange) load(imported codec.Import, segments []codec.Blocks) error {
	if imported.Index != j.Imports {
		return nil
	}
	j.Imports++
	j.changesAnswers = true
	for _, push := range imported.Pushes {
		j.keepPush(push)
	}
	if imported.Source.ID == 0 {
		return nil
	}
	source, err := j.addSource(imported.Source)
	if err != nil {
		return err
	}
	j.touch(source)
	j.keepArrivals(source, imported.Arrivals)
	return j.gain(source, segments, imported.IsTail)
}
