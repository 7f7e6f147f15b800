package ingest

import (
	"errors"
	"fmt"
	"slices"

	"tally/internal/codec"
	"tally/internal/identity"
	"tally/internal/ledger"
	"tally/internal/logname"
	"tally/internal/source"
)

// identify returns a draft for each named file, and for each generation of theirs that lies beside them.
func (v *survey) identify(c *catalog, p *prober, named []*identity.File, deleted []ledger.ID) ([]*draft, error) {
	// Under --follow, what changes later is rotation, to which neither --replace nor --source applies.
	isFirst := !v.isLive || len(named) == 1 && named[0].IsPiped
	rules := identity.Rules{Host: v.host, Add: v.Add, Replace: v.Replace && isFirst, Follow: v.Follow, Deleted: deleted, IsTable: isTable}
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
	found := identity.Identify(named, p, c.lookUp, rules)
	drafts := make([]*draft, len(found))
	for i := range found {
		drafts[i] = newDraft(found[i])
	}
	if isNamed {
		drafts[0].alias = v.Source
	}
	return append(drafts, p.otherKinds...), p.changed()
}

// isTable reports whether a source was read as delimited rows or as JSON.
func isTable(s *ledger.Source) bool {
	reading, err := source.ParseReading(s.Reading)
	return err == nil && (reading.Dialect.Delimiter != 0 || reading.Dialect.Format == "jsonl")
}

// identifyPiped is identify for the texts of a pipe, which are new sources unless --source names one.
func (v *survey) identifyPiped(c *catalog, p *prober, inputs []*source.Input) (drafts []*draft, _ error) {
	var files []*identity.File
	for _, in := range inputs {
		files = append(files, p.keep(v.fileOf(in)))
	}
	if v.Source != "" {
		return v.identify(c, p, files, nil)
	}
	for _, file := range files {
		drafts = append(drafts, newDraft(&identity.Verdict{File: file}))
	}
	return append(drafts, p.otherKinds...), nil
}

// continueTask is identify for an input that is known to be the text of an earlier task.
func (v *survey) continueTask(c *catalog, earlier *Task, in *source.Input) ([]*draft, error) {
	l := earlier.laneOf(c.target)
	if l == nil {
		return nil, nil
	}
	id := l.source.ID
	c.fetch(codec.Read{Sources: []ledger.ID{id}})
	if c.get(id) == nil || in.IsPiped() && c.target.seen.isForgotten(id) {
		return nil, errForgotten
	}
	d := newDraft(&identity.Verdict{File: v.fileOf(in), Source: c.get(id)})
	d.isContinued = true
	return []*draft{d}, nil
}

// errLedgerIsAhead says that a file grew after this run probed it, and that another run has counted the new part.
var errLedgerIsAhead = errors.New("the ledger is ahead of the look")

// isAhead reports whether the ledger has more of a file than there was when it was probed, because it has grown since.
// The sources must have been looked up after the texts were probed.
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

// mustNotGrow returns a test for the files that invalidate a survey if they grow during it. Those are rotated copies
// that may still be being written. Once whole, such a copy may hold a source that the survey took to be lost.
func mustNotGrow(drafts []*draft) func(*source.Input) bool {
	inDoubt, isOwn := map[string]bool{}, map[*source.Input]bool{}
	for _, d := range drafts {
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
