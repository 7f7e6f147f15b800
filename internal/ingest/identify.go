package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"tally/internal/codec"
	"tally/internal/format/parse"
	"tally/internal/identity"
	"tally/internal/ledger"
	"tally/internal/logname"
	"tally/internal/source"
)

// Files are what a survey starts from. It finds their rotations itself.
type Files struct {
	Named []source.File
	// VouchesFor, if not nil, reports whether an input is the file that a follower has open for a source, and has only grown.
	VouchesFor func(*source.Input, ledger.ID) bool
	// Deleted lists the sources whose file a follower saw deleted, and not written over.
	Deleted []ledger.ID
}

// Survey finds out which source each file is. It fails with source.ErrChanged, and changes nothing, if rotation is under way.
func (s *Session) Survey(ctx context.Context, files Files) (*Findings, error) {
	if len(files.Named) == 0 {
		return &Findings{}, nil
	}
	return s.survey(ctx, func(v *survey, c *catalog) ([]*verdict, error) {
		v.vouchesFor = files.VouchesFor
		known := len(c.sources)
		d := v.newDisk(c)
		verdicts, err := v.identify(c, d, d.probeAll(files.Named), files.Deleted)
		if isAhead(c.sources[known:], d.texts) {
			return nil, errLedgerIsAhead
		}
		return verdicts, err
	})
}

// SurveyPipe is Survey for the start of a pipe. Without --source, that is a new source.
func (s *Session) SurveyPipe(ctx context.Context, in *source.Input) (*Findings, error) {
	return s.survey(ctx, func(v *survey, c *catalog) ([]*verdict, error) {
		return v.identifyPiped(c, v.newDisk(c), []*source.Input{in})
	})
}

// MustKeep reports whether some job reads a pipe with that start as a container.
func (s *Session) MustKeep(head []byte) bool {
	return slices.ContainsFunc(s.targets, func(t *target) bool { return source.MustKeep(head, source.Use{Plan: t.plan, Options: s.ReadAs}) })
}

// SurveyKept is SurveyPipe for all of a pipe, which may be a container.
func (s *Session) SurveyKept(ctx context.Context, whole *source.Input) (*Findings, error) {
	return s.survey(ctx, func(v *survey, c *catalog) ([]*verdict, error) {
		d := v.newDisk(c)
		found := d.open(whole, "", v.ReadAs)
		var inputs []*source.Input
		if found.err != nil {
			v.Passed = append(v.Passed, Passed{Name: whole.Name, Err: found.err})
		} else if found.in != nil {
			inputs = append(inputs, found.in)
		}
		for _, member := range d.probeAll(found.members) {
			inputs = append(inputs, textOf(member).in)
		}
		return v.identifyPiped(c, d, inputs)
	})
}

func (v *survey) identifyPiped(c *catalog, d *disk, inputs []*source.Input) (verdicts []*verdict, _ error) {
	var files []*identity.File
	for _, in := range inputs {
		files = append(files, d.keep(v.fileOf(in)))
	}
	if v.Source != "" {
		return v.identify(c, d, files, nil)
	}
	for _, file := range files {
		verdicts = append(verdicts, newVerdict(&identity.Verdict{File: file}))
	}
	return append(verdicts, d.misfits...), nil
}

// Continue is Survey for an input that is known to be the text of an earlier task, and to have grown.
// It settles anew how to read that. It fails as outdated if one of the task's sources has been forgotten.
func (s *Session) Continue(ctx context.Context, earlier *Task, in *source.Input) (*Findings, error) {
	return s.survey(ctx, func(v *survey, c *catalog) ([]*verdict, error) { return v.continueTask(c, earlier, in) })
}

func (v *survey) continueTask(c *catalog, earlier *Task, in *source.Input) ([]*verdict, error) {
	l := earlier.laneOf(c.target)
	if l == nil {
		return nil, nil
	}
	id := l.source.ID
	c.fetch(codec.Read{Sources: []ledger.ID{id}})
	if c.get(id) == nil || in.IsPiped() && c.target.recalled.isForgotten(id) {
		return nil, errForgotten
	}
	d := newVerdict(&identity.Verdict{File: v.fileOf(in), Source: c.get(id)})
	d.isContinued = true
	return []*verdict{d}, nil
}

// Continued returns the source that --source names, in the job that has counted most of it, or nil.
func (s *Session) Continued(ctx context.Context) (longest *ledger.Source, err error) {
	if s.Source == "" {
		return nil, nil
	}
	for _, t := range s.targets {
		c := newCatalog(ctx, s.bus, t)
		if found := c.continued(s.Source); found != nil && (longest == nil || found.End() > longest.End()) {
			longest = found
		}
		if c.err != nil && !errors.Is(c.err, errOvertaken) {
			return nil, c.err
		}
	}
	return longest, nil
}

// probeAll returns the files that can be read, with each archive's members in its place. It takes the others into the findings.
func (d *disk) probeAll(named []source.File) (files []*identity.File) {
	if len(named) == 0 {
		return nil
	}
	d.recall(named)
	all, found := make([]opened, len(named)), make([]*identity.File, len(named))
	inParallel(d.Workers, len(named), func(i int) {
		if all[i] = d.probe(named[i]); all[i].in != nil {
			found[i] = d.fileOf(all[i].in)
		}
	})
	var members []source.File
	for i, one := range all {
		switch {
		case one.members != nil:
			members = append(members, one.members...)
		case one.err == nil:
			files = append(files, d.keep(found[i]))
		case errors.Is(one.err, parse.ErrOtherKind):
			d.misfits = append(d.misfits, &verdict{Input: one.in, found: &identity.Verdict{File: found[i]}, err: one.err})
		default:
			d.pass(named[i], one.err)
		}
	}
	return append(files, d.probeAll(members)...)
}

// pass takes a file that cannot be read into the findings.
func (d *disk) pass(file source.File, err error) {
	passed := Passed{Name: file.Name, Path: file.Path, Stamp: file.Stamp()}
	hasVanished := errors.Is(err, fs.ErrNotExist)
	d.HasVanished = d.HasVanished || hasVanished
	switch {
	case d.Follow && hasVanished:
		return
	case d.Follow && errors.Is(err, io.ErrUnexpectedEOF):
		passed.Waits = identity.IncompleteArchive
	default:
		passed.Err = err
	}
	d.Passed = append(d.Passed, passed)
}

func (v *survey) identify(c *catalog, d *disk, named []*identity.File, deleted []ledger.ID) ([]*verdict, error) {
	// Under --follow, what changes later is rotation, to which neither --replace nor --source applies.
	isFirst := !v.isLive || len(named) == 1 && named[0].IsPiped
	rules := identity.Rules{Host: v.host, Add: v.Add, Replace: v.Replace && isFirst, Follow: v.Follow, Deleted: deleted}
	if v.Source != "" && len(named) > 1 && isFirst && !named[0].IsPiped {
		return nil, fmt.Errorf("--source names one input, and the archive has %d: give the path of one, such as %s", len(named), named[0].Name)
	}
	isNamed := v.Source != "" && len(named) == 1 && isFirst
	if isNamed {
		// A name that is new is given to the input, unless it looks like a mistyped path.
		rules.Continues = c.continued(v.Source)
		if rules.Continues == nil && !named[0].IsPiped && !c.target.isNew && isOtherPath(v.Source, named[0].Name) {
			return nil, fmt.Errorf("--source: job %s has no source %q: `query sources --job %[1]s` lists them", c.target.Name, v.Source)
		}
	}
	found := identity.Identify(named, d, c.lookUp, rules)
	verdicts := make([]*verdict, len(found))
	for i := range found {
		verdicts[i] = newVerdict(found[i])
	}
	if isNamed {
		verdicts[0].alias = v.Source
	}
	return append(verdicts, d.misfits...), d.changed()
}

// errLedgerIsAhead is a look at a file that another run has seen more of.
var errLedgerIsAhead = errors.New("the ledger is ahead of the look")

// isAhead reports whether some sources, which were looked up after some texts were probed, know a later state of one.
func isAhead(sources []ledger.Source, texts []*text) bool {
	longest := make(map[uint64]int64, len(sources)) // by inode
	for i := range sources {
		s := &sources[i]
		longest[s.Stamp.Inode] = max(longest[s.Stamp.Inode], s.End(), s.Length)
	}
	return slices.ContainsFunc(texts, func(t *text) bool {
		if length := t.in.Length(); length < 0 || length >= longest[t.in.Stamp.Inode] {
			return false
		}
		later, err := t.in.Again()
		return err == nil && later.Stamp.Size > t.in.Stamp.Size
	})
}

// mustRest returns the test of whether a file must not have grown during a look. A copy
// that is still being written may yet hold a source that the verdicts have not found whole.
func mustRest(verdicts []*verdict) func(*source.Input) bool {
	inDoubt, isOwn := map[string]bool{}, map[*source.Input]bool{}
	for _, d := range verdicts {
		if d.found.Displaced != nil || d.found.Copy.End > 0 || d.found.Outcome == identity.IsRefused {
			inDoubt[logname.Parse(d.found.Path).Live] = true
		} else if d.Source != nil {
			isOwn[d.Input] = true
		}
	}
	return func(in *source.Input) bool {
		name := logname.Parse(in.Path)
		return name.HasSuffix() && inDoubt[name.Live] && !isOwn[in]
	}
}
