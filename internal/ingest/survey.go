package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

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

// Passed is an input that some job passes over, and does not count. Unless Err or Waits says why, its lines count under another name.
type Passed struct {
	Name, Path string
	Stamp      ledger.Stamp
	Err        error
	Waits      string
	// It is worth another survey when it changes, when the file at Repeats does, or, if Recheck is not zero, after that long.
	Repeats string
	Recheck time.Duration
}

// Files are what a survey starts from. It finds their rotations itself.
type Files struct {
	Named []source.File
	// Open is nil unless the run follows them.
	Open OpenFiles
	// Deleted lists the sources whose file a follower saw deleted, and not written over.
	Deleted []ledger.ID
}

// OpenFiles is what a follower knows from the files that it has had open.
type OpenFiles interface {
	// HasOnlyGrown reports whether an input is the open file of a source, and has only grown.
	HasOnlyGrown(*source.Input, ledger.ID) bool
	// EndingOf returns the last bytes of a source that may be in the input that has taken its name.
	EndingOf(*ledger.Source, *source.Input) (identity.Ending, error)
}

// Survey finds out which source each file is. It fails with source.ErrChanged, and changes nothing, if rotation is under way.
func (s *Session) Survey(ctx context.Context, files Files) (*Findings, error) {
	if len(files.Named) == 0 {
		return &Findings{}, nil
	}
	return s.survey(ctx, func(v *survey, c *catalog) ([]*draft, error) {
		v.open = files.Open
		v.tars = v.tarStates(c.target, files.Named)
		named := withoutCountedTars(c, files.Named, v.tars)
		known := len(c.sources)
		p := v.newProber(c)
		drafts, err := v.identify(c, p, p.probeAll(named), files.Deleted)
		if isAhead(c.sources[known:], p.texts) {
			return nil, errLedgerIsAhead
		}
		return drafts, err
	})
}

// SurveyPipe is Survey for the start of a pipe. Without --source, that is a new source.
func (s *Session) SurveyPipe(ctx context.Context, in *source.Input) (*Findings, error) {
	return s.survey(ctx, func(v *survey, c *catalog) ([]*draft, error) {
		return v.identifyPiped(c, v.newProber(c), []*source.Input{in})
	})
}

// MustBeWhole reports whether some job reads a pipe with that start as a container.
func (s *Session) MustBeWhole(head []byte) bool {
	return slices.ContainsFunc(s.targets, func(t *target) bool { return source.MustBeWhole(head, source.Use{Plan: t.plan, Options: s.ReadAs}) })
}

// SurveyWholePipe is SurveyPipe for all of a pipe, which may be a container.
func (s *Session) SurveyWholePipe(ctx context.Context, whole *source.Input) (*Findings, error) {
	return s.survey(ctx, func(v *survey, c *catalog) ([]*draft, error) {
		p := v.newProber(c)
		found := p.open(whole, "", v.ReadAs)
		var inputs []*source.Input
		if found.err != nil {
			v.Passed = append(v.Passed, Passed{Name: whole.Name, Err: found.err})
		} else if found.in != nil {
			inputs = append(inputs, found.in)
		}
		for _, member := range p.probeAll(found.members) {
			inputs = append(inputs, textOf(member).in)
		}
		return v.identifyPiped(c, p, inputs)
	})
}

// Continue is Survey for an input that is known to be the text of an earlier task, and to have grown.
// It settles anew how to read that. It fails as outdated if one of the task's sources has been forgotten.
func (s *Session) Continue(ctx context.Context, earlier *Task, in *source.Input) (*Findings, error) {
	return s.survey(ctx, func(v *survey, c *catalog) ([]*draft, error) { return v.continueTask(c, earlier, in) })
}

// A survey finds out, for every job, which source each input is, and registers those that are new.
type survey struct {
	*Session
	Findings
	now      time.Time
	open     OpenFiles         // or nil
	tars     map[string]uint64 // the states of the named ones, for the job at hand
	byInput  map[*source.Input]*Task
	dialects sync.Map // a *dialect for each dialectKey
}

// A drafter identifies the inputs among the sources of one job, and returns a draft for each.
type drafter func(*survey, *catalog) ([]*draft, error)

// survey starts again whenever another run gets ahead of it.
func (s *Session) survey(ctx context.Context, makeDrafts drafter) (*Findings, error) {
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
		switch err := v.run(ctx, catalogs, makeDrafts); {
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

func (v *survey) run(ctx context.Context, catalogs []*catalog, makeDrafts drafter) error {
	drafts := make([][]*draft, len(catalogs))
	for i, c := range catalogs {
		var err error
		drafts[i], err = makeDrafts(v, c)
		if err := cmp.Or(c.err, err); err != nil {
			return err
		}
		if err := v.describeAll(c, drafts[i]); err != nil {
			return err
		}
		drafts[i] = skipOtherKinds(c.target, drafts[i])
		v.noteTars(drafts[i], v.tars)
	}
	if err := v.look.Check(mustNotGrow(slices.Concat(drafts...))); err != nil {
		return err
	}
	for i, c := range catalogs {
		if err := v.register(ctx, c, drafts[i]); err != nil {
			return err
		}
	}
	return nil
}
