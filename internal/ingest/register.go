package ingest

import (
	"context"
	"reflect"
	"slices"

	"tally/internal/chunk"
	"tally/internal/codec"
	"tally/internal/combine"
	"tally/internal/identity"
	"tally/internal/ledger"
)

// register commits the drafts to the job's ledger. Each then becomes a lane of a task, or an input that was passed over.
func (v *survey) register(ctx context.Context, c *catalog, drafts []*draft) error {
	t, update := c.target, v.updateFor(drafts)
	stored := t.seen.forLedger(update)
	early := admissible(c.early, stored.Add)
	c.early = nil
	_, expires := t.horizon()
	if len(stored.Add)+len(stored.Describe)+len(stored.Forget) > 0 || expires && !t.isNew {
		if err := v.commitInParts(ctx, t, stored, early); err != nil {
			return err
		}
	}
	t.seen.apply(update)
	for _, d := range drafts {
		for _, note := range d.notes {
			if d.err == nil {
				v.note(t, d.Input.Name, note)
			}
		}
		if d.counts() {
			v.addLane(t, d)
			continue
		}
		passed := Passed{Name: d.Input.Name, Path: d.Input.Path, Stamp: d.Input.Stamp, Err: d.err, Repeats: d.found.Repeats, Recheck: d.found.Recheck}
		if d.found.Outcome == identity.Waits {
			passed.Waits = d.found.Reason
		}
		v.Passed = append(v.Passed, passed)
	}
	confirmEarly(t, v.Tasks, early)
	return nil
}

// mostAdded returns how many sources one commit may add. Every partition has them all in memory until they are written.
func (v *survey) mostAdded() int {
	const perSource, least = 8 << 10, 256
	return max(v.Memory/perSource/v.bus.Partitions(), least)
}

// commitInParts commits an update together with what was counted early. An update that adds too many sources is split,
// and then nothing was counted early. Its first part has all the other changes, so a crash in between only leaves some files unregistered.
func (v *survey) commitInParts(ctx context.Context, t *target, update codec.Update, early []combine.Result) error {
	// A recount's update is never split, since a recount cannot resume a partial one.
	for most := v.mostAdded(); len(update.Add) > most && !t.IsStaged; {
		rest, next := codec.Update{Add: update.Add[most:]}, t.Version+1
		update.Add = update.Add[:most]
		if err := t.commit(ctx, v.bus, update); err != nil {
			return err
		}
		if t.Version != next { // another run may have added the same files
			return errOvertaken
		}
		update = rest
	}
	return t.commit(ctx, v.bus, update, early...)
}

// updateFor returns the changes that drafts call for.
func (v *survey) updateFor(drafts []*draft) (update codec.Update) {
	if slices.ContainsFunc(drafts, func(d *draft) bool { return d.counts() && d.isNew() }) {
		update.Add = make([]ledger.Description, 0, len(drafts))
	}
	for _, d := range drafts {
		if d.err != nil {
			continue
		}
		update.Forget = append(update.Forget, d.overlapped...)
		if old := d.found.Displaced; d.found.Replaces {
			update.Forget = append(update.Forget, old.ID)
		} else if old != nil {
			gone := old.Description
			gone.Gone = true
			gone.Open = gone.Open && !v.Follow
			update.Describe = append(update.Describe, gone)
		}
		switch {
		case !d.counts():
		case d.Source == nil:
			update.Add = append(update.Add, d.Description)
		case d.isNew():
			update.Add = append(update.Add, d.Description)
			update.Forget = append(update.Forget, d.Source.ID)
		case !reflect.DeepEqual(&d.Description, &d.Source.Description):
			update.Describe = append(update.Describe, d.Description)
		}
	}
	return update
}

// addLane puts a source into the task of its input, which other jobs may share.
func (v *survey) addLane(t *target, d *draft) {
	l := &lane{target: t, isProvisional: d.reading.IsProvisional(), isForgotten: t.seen.isForgotten(d.ID)}
	if !d.isNew() {
		l.source = *d.Source
	}
	l.source.Describe(d.Description)
	t.seen.note(&l.source)
	if !l.isForgotten {
		t.isFed = true
		l.feed = feedOf(t, d)
	}
	task := v.byInput[d.Input]
	if task == nil {
		task = v.newTask(d.Input)
		v.byInput[d.Input] = task
		v.Tasks = append(v.Tasks, task)
	}
	task.lanes = append(task.lanes, l)
	if d.Source != nil && d.isNew() {
		task.replaced = append(task.replaced, d.Source.ID)
	}
	if d.settlesDoubts {
		t.report.replace(d.Source)
	}
}

func feedOf(t *target, d *draft) chunk.Feed {
	common := codec.Chunk{Job: t.ID, Source: d.ID, Definition: t.Definition, Dialect: d.dialect.json}
	return chunk.Feed{Chunk: common, Cutter: d.dialect.cutter, From: d.reading.From, IsFromBoundary: d.Export.Skipped > 0}
}
