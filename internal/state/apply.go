package state

import (
	"math/bits"
	"slices"

	"tally/internal/codec"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/run"
)

type jobState struct {
	codec.Job
	plan    *job.Plan
	sources map[ledger.ID]*sourceState
	totals  stack
	summary *summary // nil while it is not known

	// The sums over the sources.
	receipt    ledger.Receipt
	unfinished int

	// What the next flush has to do.
	dirty                   bool
	touched                 []*sourceState
	refold, retail, expired bool
}

type sourceState struct {
	ledger.Source
	share stack

	pending []*storedRun
	touched bool
}

// account adds a source to the job's sums, or with sign -1 takes it out.
func (j *jobState) account(source *sourceState, sign int) {
	if sign > 0 {
		j.receipt = j.receipt.Plus(source.Total())
	} else {
		j.receipt = j.receipt.Minus(source.Total())
	}
	if !source.IsComplete() {
		j.unfinished += sign
	}
}

// edit changes a source, and marks it for the next flush.
func (j *jobState) edit(source *sourceState, change func()) {
	j.account(source, -1)
	change()
	j.account(source, 1)
	if j.dirty = true; !source.touched {
		source.touched, j.touched = true, append(j.touched, source)
	}
}

func (s *Store) jobNamed(name string) *jobState {
	for _, j := range s.jobs {
		if j.Name == name {
			return j
		}
	}
	return nil
}

// Apply applies the commit at a position of the log. Runs holds the pages of
// this partition's records for each section. It is durable after the next flush,
// which Apply itself does when memory is short.
func (s *Store) Apply(at codec.Position, id ledger.ID, commit *codec.Commit, runs [][][]byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return s.err
	}
	s.head.Cursor, s.head.Last, s.moved = at, id, true
	s.head.Chain = bits.RotateLeft64(s.head.Chain, 7) ^ uint64(id)
	s.head.Clock = max(s.head.Clock, commit.Clock)
	for _, id := range commit.Drop {
		s.drop(id)
	}
	for _, definition := range commit.Define {
		s.define(definition)
	}
	for _, update := range commit.Updates {
		s.update(update)
	}
	for i, section := range commit.Sections {
		var pages [][]byte
		if i < len(runs) {
			pages = runs[i]
		}
		if s.err = s.count(section, pages); s.err != nil {
			return s.err
		}
		s.pendingBytes += run.Size(pages) + 256 // what is refused stays in memory with its neighbours
	}
	if s.pendingBytes > s.options.Memory/2 {
		return s.flush(false)
	}
	return nil
}

func (s *Store) drop(id ledger.ID) {
	j := s.jobs[id]
	if j == nil {
		return
	}
	for _, source := range j.sources {
		s.shelf.empty(&source.share)
	}
	s.shelf.empty(&j.totals)
	for _, kind := range []byte{jobKey, sourceKey, pushKey} {
		_ = s.batch.DeleteRange(key(kind, uint64(id)), append(key(kind, uint64(id)), slices.Repeat([]byte{0xff}, 9)...), nil)
	}
	delete(s.jobs, id)
	s.dropped = append(s.dropped, j.Name)
}

func (s *Store) define(definition codec.Job) {
	plan, err := job.CompileJSON(definition.Definition)
	if err != nil || s.jobs[definition.ID] != nil || s.jobNamed(definition.Name) != nil {
		return
	}
	definition.Version, definition.Horizon = 0, run.FirstBucket
	s.jobs[definition.ID] = &jobState{Job: definition, plan: plan, sources: map[ledger.ID]*sourceState{}, summary: &summary{}, dirty: true}
}

func (s *Store) update(u codec.Update) {
	j := s.jobs[u.Job]
	if j == nil || len(u.Add) > 0 && u.Version != j.Version {
		return
	}
	if len(u.Add)+len(u.Forget) > 0 {
		j.Version, j.dirty = j.Version+1, true
	}
	for _, id := range u.Forget {
		if source := j.sources[id]; source != nil {
			j.refold, j.retail = j.refold || len(source.share.settled) > 0, true
			j.account(source, -1)
			s.shelf.empty(&source.share)
			delete(j.sources, id)
			_ = s.batch.Delete(key(sourceKey, uint64(j.ID), uint64(id)), nil)
		}
	}
	for _, description := range u.Add {
		if j.sources[description.ID] == nil {
			source := &sourceState{}
			j.sources[description.ID] = source
			j.edit(source, func() { source.Describe(description) })
		}
	}
	for _, description := range u.Describe {
		if source := j.sources[description.ID]; source != nil {
			wasComplete := source.IsComplete()
			if j.edit(source, func() { source.Describe(description) }); wasComplete && !source.IsComplete() {
				j.Version++
			}
		}
	}
	if u.Expire && u.Horizon > j.Horizon {
		j.Horizon, j.expired, j.dirty = u.Horizon, true, true
	}
}

func (s *Store) count(section ledger.Section, pages [][]byte) error {
	j := s.jobs[section.Job]
	if j == nil || j.sources[section.Source] == nil {
		return nil
	}
	source := j.sources[section.Source]
	if source.Kind == ledger.Pushes {
		if isNew, err := s.admitPush(section); !isNew {
			return err
		}
	}
	var runs []*storedRun
	if len(pages) > 0 {
		runs = []*storedRun{inMemory(pages)}
	}
	j.edit(source, func() {
		admitted, tailGone := source.Admit(section)
		if tailGone {
			s.shelf.replace(&source.share.tail, nil)
		}
		if admitted && section.IsTail {
			s.shelf.replace(&source.share.tail, runs)
		} else if admitted {
			source.pending = append(source.pending, runs...)
		}
		j.retail = j.retail || tailGone || admitted && section.IsTail
	})
	return nil
}
