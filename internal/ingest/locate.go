package ingest

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"tally/internal/codec"
	"tally/internal/identity"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/logname"
	"tally/internal/source"
)

// located is where some of a job's sources are now.
type located struct {
	holders map[ledger.ID]*identity.Verdict
	// unreadable holds why some files could not be looked at, by their names.
	unreadable map[string]error
}

// locate finds the files that now hold the wanted sources. Stored is the job's whole ledger. It looks at every
// name that rotation may have given those sources, and at the other files. Unlike a survey, it changes nothing.
func (v *survey) locate(ctx context.Context, stored *codec.Answer, wanted []*ledger.Source, others []source.File) (*located, error) {
	t := &target{Job: stored.Jobs[0].Job, sourceCount: len(stored.Sources)}
	var err error
	if t.plan, err = job.CompileJSON(t.Definition); err != nil {
		return nil, err
	}
	c := newCatalog(ctx, v.bus, t)
	c.sources = stored.Sources
	c.isWhole = true
	// The finder has none of the run's options, since a source's checksums match only under the options stored with it.
	finder := &survey{Session: &Session{look: v.look}, now: v.now}
	p := finder.newProber(c)
	files := append(p.candidates(wanted), others...)

	verdicts := identity.Identify(p.probeAll(files), p, c.lookUp, identity.Rules{Host: v.host, Add: true})
	if finder.HasVanished {
		return nil, source.ErrChanged
	}
	found := &located{holders: map[ledger.ID]*identity.Verdict{}, unreadable: map[string]error{}}
	var all []*draft
	for _, one := range verdicts {
		all = append(all, newDraft(one))
		if one.Source != nil && one.Outcome == identity.Counts {
			found.holders[one.Source.ID] = one
		}
	}
	for _, passed := range finder.Passed {
		found.unreadable[passed.Name] = passed.Err
	}
	return found, cmp.Or(p.changed(), v.look.Check(mustNotGrow(all)))
}

// candidates returns the files at the names of some sources, and then the others of their
// families. Each is to be read with the options of the first source that led to it.
func (p *prober) candidates(sources []*ledger.Source) (files []source.File) {
	type place struct{ path, part string }
	isTried := map[place]bool{}
	try := func(at place, s *ledger.Source) {
		if isTried[at] {
			return
		}
		isTried[at] = true
		file, err := source.FileAt(at.path)
		if err != nil || !file.Info.Mode().IsRegular() {
			return
		}
		file.Part = at.part
		files = append(files, file)
		reading, _ := source.ParseReading(s.Reading) // an error is reported when the source is described
		if name := filepath.Join(at.path, at.part); p.stored[name] == (source.Options{}) {
			p.stored[name] = reading.Options
		}
	}
	for _, s := range sources {
		path, part := splitAtFile(s.Name())
		try(place{path, part}, s)
	}
	isListed := map[place]bool{}
	for _, s := range sources {
		path, part := splitAtFile(s.Path())
		live := logname.Parse(path).Live
		if isListed[place{live, part}] {
			continue
		}
		isListed[place{live, part}] = true
		for _, other := range p.List(strings.TrimSuffix(live, filepath.Ext(live))) {
			if logname.Parse(other).Live == live || strings.HasPrefix(other, live+".") {
				try(place{other, part}, s)
			}
		}
	}
	return files
}

// splitAtFile cuts a path such as all.zip/logs/a.csv after the first name that is no directory. That need not exist.
func splitAtFile(path string) (file, part string) {
	file = path
	for dir := filepath.Dir(file); dir != file; file, dir = dir, filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			break
		}
	}
	return file, filepath.ToSlash(strings.TrimPrefix(path[len(file):], string(filepath.Separator)))
}
