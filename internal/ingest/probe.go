package ingest

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"tally/internal/format/parse"
	"tally/internal/identity"
	"tally/internal/logname"
	"tally/internal/parallel"
	"tally/internal/source"
)

// A prober opens files as one job reads them. It is an identity.Disk.
type prober struct {
	*survey
	catalog *catalog
	// stored holds the options of the job's sources, by path and by log.
	stored map[string]source.Options
	texts  []*text
	// otherKinds are the containers that have no records of the job's kind.
	otherKinds []*draft
}

func (v *survey) newProber(c *catalog) *prober {
	return &prober{survey: v, catalog: c, stored: map[string]source.Options{}}
}

// probeAll returns the files that can be read, with each archive's members in its place. It takes the others into the findings.
func (p *prober) probeAll(named []source.File) (files []*identity.File) {
	if len(named) == 0 {
		return nil
	}
	p.loadOptions(named)
	// A follower's inputs serve its next look too, and the parts of one file share theirs.
	mayTrim := !p.Follow && !slices.ContainsFunc(named, func(file source.File) bool { return file.Part != "" })
	all, found := make([]opened, len(named)), make([]*identity.File, len(named))
	parallel.For(len(named), func(i int) {
		all[i] = p.probe(named[i])
		if all[i].in == nil {
			return
		}
		if mayTrim {
			all[i].in.TrimHead()
		}
		found[i] = p.fileOf(all[i].in)
	})
	var members []source.File
	for i, one := range all {
		switch {
		case one.members != nil:
			members = append(members, one.members...)
		case one.err == nil:
			files = append(files, p.keep(found[i]))
		case errors.Is(one.err, parse.ErrOtherKind):
			p.otherKinds = append(p.otherKinds, &draft{Input: one.in, found: &identity.Verdict{File: found[i]}, err: one.err})
		default:
			p.passOver(named[i], one.err)
		}
	}
	return append(files, p.probeAll(members)...)
}

// passOver takes a file that cannot be read into the findings.
func (p *prober) passOver(file source.File, err error) {
	passed := Passed{Name: file.Name, Path: file.Path, Stamp: file.Stamp()}
	hasVanished := errors.Is(err, fs.ErrNotExist)
	p.HasVanished = p.HasVanished || hasVanished
	switch {
	case p.Follow && hasVanished:
		return
	case p.Follow && errors.Is(err, io.ErrUnexpectedEOF):
		passed.Waits = identity.IncompleteArchive
	default:
		passed.Err = err
	}
	p.Passed = append(p.Passed, passed)
}

// loadOptions looks up the options with which some files were counted. Decoded any other way, they would not match their checksums.
func (p *prober) loadOptions(files []source.File) {
	if p.catalog.isEmpty() {
		return
	}
	var keys []string
	for _, file := range files {
		keys = append(keys, identity.PlaceKeys(file.Name, file.Path)...)
	}
	sources := p.catalog.lookUp(keys)
	for i := range sources {
		s := &sources[i]
		if s.Gone {
			continue
		}
		p.stored[s.Name()] = source.Options{}
		if strings.Contains(s.Reading, `"options"`) {
			reading, _ := source.ParseReading(s.Reading) // an error is reported when the source is described
			p.stored[s.Name()] = reading.Options
			if reading.Options.Encoding != "" {
				p.stored[logname.Parse(s.Path()).Live+"*"] = reading.Options
			}
		}
	}
}

// optionsOf returns the options with which to decode a file: the stored ones, if it or its log was counted before.
// Only --sheet overrides them here, since another sheet is another source.
func (p *prober) optionsOf(file source.File) source.Options {
	options, isKnown := p.stored[file.Name]
	if !isKnown {
		rotated := p.stored[logname.Parse(file.Path).Live+"*"]
		extended := p.stored[strings.TrimSuffix(file.Path, filepath.Ext(file.Path))]
		options = p.ReadAs
		options.Encoding = cmp.Or(rotated.Encoding, extended.Encoding, options.Encoding)
	}
	options.Table.Sheet = cmp.Or(p.ReadAs.Table.Sheet, options.Table.Sheet)
	options.Table.Records = cmp.Or(options.Table.Records, p.ReadAs.Table.Records)
	return options
}

// An opened file is the members of an archive, or else an input. With an error, that may be the container that was not decoded.
type opened struct {
	members []source.File
	in      *source.Input
	err     error
}

// probe opens a file as the job reads it.
func (p *prober) probe(file source.File) opened {
	options := p.optionsOf(file)
	in, err := p.look.Probe(file, options.Encoding)
	if err != nil {
		return opened{err: err}
	}
	const longestMagic = 10
	if p.Follow && in.Stamp.Size < longestMagic && logname.WithoutCompression(in.Path) != in.Path {
		return opened{err: io.ErrUnexpectedEOF} // an archive that does not show it yet
	}
	return p.open(in, file.Part, options)
}

func (p *prober) open(in *source.Input, part string, options source.Options) opened {
	use := source.Use{Plan: p.catalog.target.plan, Options: options, IsLive: p.Follow, Part: part}
	if members, err := in.Members(use); members != nil || err != nil {
		return opened{members: members, err: err}
	}
	decoded, err := p.look.Decode(in, use)
	if err != nil {
		return opened{in: in, err: err}
	}
	return opened{in: decoded}
}

// List implements identity.Disk.
func (p *prober) List(prefix string) []string { return p.look.List(prefix) }

// File implements identity.Disk.
func (p *prober) File(path string) *identity.File {
	file, err := source.PartAt(path)
	if err != nil || !file.Info.Mode().IsRegular() || file.Path != file.Name {
		return nil
	}
	found := p.probe(file)
	if len(found.members) == 1 {
		found = p.probe(found.members[0])
	}
	if found.in == nil || found.err != nil || found.in.Path != path {
		return nil
	}
	return p.keep(p.fileOf(found.in))
}

// keep notes a file that identity is to see, so that changed can check it.
func (p *prober) keep(f *identity.File) *identity.File {
	p.texts = append(p.texts, textOf(f))
	return f
}

// changed returns the failure of a file that changed while it was being compared, or nil.
func (p *prober) changed() error {
	for _, t := range p.texts {
		if errors.Is(t.err, source.ErrChanged) {
			return &source.Failure{Name: t.in.Name, Err: t.err}
		}
	}
	return nil
}
