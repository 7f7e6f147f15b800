package ingest

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"tally/internal/chunk"
	"tally/internal/codec"
	"tally/internal/identity"
	"tally/internal/ledger"
	"tally/internal/source"
)

// Findings are what a survey made of its inputs.
type Findings struct {
	// Tasks holds one for each input that some job counts. Its sources are registered.
	Tasks  []*Task
	Passed []Passed
	// HasVanished says that a named file was no longer there.
	HasVanished bool
}

// Passed is an input that some job does not count. Unless Err or Waits says why, its lines count under another name.
type Passed struct {
	Name, Path string
	Stamp      ledger.Stamp
	Err        error
	Waits      string
	// It is worth another survey when it changes, when the file at Repeats does, or, if Recheck is not zero, after that long.
	Repeats string
	Recheck time.Duration
}

// A survey finds out, for every job, which source each input is, and registers those that are new.
type survey struct {
	*Session
	Findings
	now        time.Time
	vouchesFor func(*source.Input, ledger.ID) bool
	byInput    map[*source.Input]*Task
}

// A judge returns what the inputs are to the job of a catalog.
type judge func(*survey, *catalog) ([]*verdict, error)

// survey starts again whenever another run gets ahead of it.
func (s *Session) survey(ctx context.Context, judge judge) (*Findings, error) {
	var catalogs []*catalog
	for {
		for _, t := range s.targets[len(catalogs):] {
			if err := t.load(ctx, s.bus); err != nil {
				return nil, err
			}
			catalogs = append(catalogs, newCatalog(ctx, s.bus, t))
		}
		s.look = source.NewLook(s.look)
		v := &survey{Session: s, now: time.Now(), byInput: map[*source.Input]*Task{}}
		switch err := v.run(ctx, catalogs, judge); {
		case errors.Is(err, errOvertaken):
			catalogs = nil
		case errors.Is(err, errLedgerIsAhead): // the catalogs stay, and so are older than the next look
		case err != nil:
			return nil, err
		default:
			return &v.Findings, nil
		}
	}
}

func (v *survey) run(ctx context.Context, catalogs []*catalog, judge judge) error {
	verdicts := make([][]*verdict, len(catalogs))
	for i, c := range catalogs {
		var err error
		if verdicts[i], err = judge(v, c); c.err != nil {
			return c.err
		} else if err != nil {
			return err
		}
		if err := v.describeAll(c, verdicts[i]); err != nil {
			return err
		}
		verdicts[i] = passOverOthers(c.target, verdicts[i])
	}
	if err := v.look.Check(mustRest(slices.Concat(verdicts...))); err != nil {
		return err
	}
	for i, c := range catalogs {
		if err := v.register(ctx, c, verdicts[i]); err != nil {
			return err
		}
	}
	return nil
}

func (v *survey) describeAll(c *catalog, verdicts []*verdict) error {
	t := c.target
	inParallel(v.Workers, len(verdicts), func(i int) { v.describe(t, verdicts[i]) })
	v.liftUnseen(t, verdicts)
	for _, d := range verdicts {
		if errors.Is(d.err, source.ErrChanged) {
			return &source.Failure{Name: d.Input.Name, Err: d.err}
		}
	}
	v.settleOverlaps(c, verdicts)
	return cmp.Or(c.err, refuseOtherUnits(c, verdicts))
}

// inParallel shares n steps among some goroutines.
func inParallel(workers, n int, step func(i int)) {
	var next atomic.Int64
	var running sync.WaitGroup
	work := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			step(i)
		}
	}
	for range min(workers, n) - 1 {
		running.Go(work)
	}
	work()
	running.Wait()
}

// register brings one job's sources up to date with the verdicts, and takes those into the findings.
func (v *survey) register(ctx context.Context, c *catalog, verdicts []*verdict) error {
	t, update := c.target, v.updateFor(verdicts)
	stored := t.recalled.forLedger(update)
	_, expires := t.horizon()
	if len(stored.Add)+len(stored.Describe)+len(stored.Forget) > 0 || expires && !t.isNew {
		if err := t.commit(ctx, v.bus, stored); err != nil {
			return err
		}
	}
	t.recalled.apply(update)
	for _, d := range verdicts {
		for _, note := range d.notes {
			if d.err == nil && t.report.note(d.Input.Name, note) && v.isLive {
				v.Log().Info().Msg(d.Input.Name + ": " + note)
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
	return nil
}

// updateFor returns the changes that verdicts call for.
func (v *survey) updateFor(verdicts []*verdict) (update codec.Update) {
	if slices.ContainsFunc(verdicts, func(d *verdict) bool { return d.counts() && d.isNew() }) {
		update.Add = make([]ledger.Description, 0, len(verdicts))
	}
	for _, d := range verdicts {
		if d.err != nil {
			continue
		}
		update.Forget = append(update.Forget, d.overlapped...)
		if old := d.found.Displaced; d.found.Replaces {
			update.Forget = append(update.Forget, old.ID)
		} else if old != nil {
			gone := old.Description
			gone.Gone, gone.Open = true, gone.Open && !v.Follow
			update.Describe = append(update.Describe, gone)
		}
		switch {
		case !d.counts():
		case d.Source == nil:
			update.Add = append(update.Add, d.Description)
		case d.isNew():
			update.Add, update.Forget = append(update.Add, d.Description), append(update.Forget, d.Source.ID)
		case !reflect.DeepEqual(&d.Description, &d.Source.Description):
			update.Describe = append(update.Describe, d.Description)
		}
	}
	return update
}

func (v *survey) addLane(t *target, d *verdict) {
	l := &lane{target: t, reading: d.reading, isForgotten: t.recalled.isForgotten(d.ID)}
	if !d.isNew() {
		l.source = *d.Source
	}
	l.source.Describe(d.Description)
	t.recalled.note(&l.source)
	if !l.isForgotten {
		t.isFed = true
		l.feed = chunk.Feed{Cutter: d.cutter, From: d.reading.From, IsFromBoundary: d.Export.Skipped > 0}
		l.feed.Chunk = codec.Chunk{Job: t.ID, Source: d.ID, Definition: t.Definition, Dialect: d.reading.Dialect.JSON()}
	}
	task := v.byInput[d.Input]
	if task == nil {
		task = v.newTask(d.Input)
		v.byInput[d.Input], v.Tasks = task, append(v.Tasks, task)
	}
	task.lanes = append(task.lanes, l)
	if d.Source != nil && d.isNew() {
		task.replaced = append(task.replaced, d.Source.ID)
	}
}

func byID(sources []ledger.Source) map[ledger.ID]*ledger.Source {
	index := make(map[ledger.ID]*ledger.Source, len(sources))
	for i := range sources {
		index[sources[i].ID] = &sources[i]
	}
	return index
}
