package ingest

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"time"

	"tally/internal/identity"
	"tally/internal/ledger"
	"tally/internal/logname"
	"tally/internal/source"
)

// A disk is a survey's look at the files, as one job reads them. It is an identity.Disk.
type disk struct {
	*survey
	catalog *catalog
	// stored holds the options of the job's sources, by path and by log.
	stored map[string]source.Options
	texts  []*text
	// misfits are the containers that have no records of the job's kind.
	misfits []*verdict
}

func (v *survey) newDisk(c *catalog) *disk {
	return &disk{survey: v, catalog: c, stored: map[string]source.Options{}}
}

// recall learns how some files were decoded when they were counted, since only so can their checksums match.
func (d *disk) recall(files []source.File) {
	if d.catalog.isEmpty() {
		return
	}
	var keys []string
	for _, file := range files {
		keys = append(keys, identity.PlaceKeys(file.Name, file.Path)...)
	}
	sources := d.catalog.lookUp(keys)
	for i := range sources {
		s := &sources[i]
		if s.Gone {
			continue
		}
		d.stored[s.Name()] = source.Options{}
		if strings.Contains(s.Reading, `"options"`) {
			reading, _ := source.ParseReading(s.Reading) // told when the source is described
			d.stored[s.Name()] = reading.Options
			if reading.Options.Encoding != "" {
				d.stored[logname.Parse(s.Path()).Live+"*"] = reading.Options
			}
		}
	}
}

// optionsOf returns those under which a file has the text that was counted of it. Only a sheet
// is the user's to choose at once, since another sheet is another source.
func (d *disk) optionsOf(file source.File) source.Options {
	options, isKnown := d.stored[file.Name]
	if !isKnown {
		rotated := d.stored[logname.Parse(file.Path).Live+"*"]
		extended := d.stored[strings.TrimSuffix(file.Path, filepath.Ext(file.Path))]
		options = d.ReadAs
		options.Encoding = cmp.Or(rotated.Encoding, extended.Encoding, options.Encoding)
	}
	options.Table.Sheet = cmp.Or(d.ReadAs.Table.Sheet, options.Table.Sheet)
	options.Table.Records = cmp.Or(options.Table.Records, d.ReadAs.Table.Records)
	return options
}

// An opened file is the members of an archive, or else an input. With an error, that may be the container that was not decoded.
type opened struct {
	members []source.File
	in      *source.Input
	err     error
}

// probe is where a job looks at a file.
func (d *disk) probe(file source.File) opened {
	options := d.optionsOf(file)
	in, err := d.look.Probe(file, options.Encoding)
	if err != nil {
		return opened{err: err}
	}
	const longestMagic = 10
	if d.Follow && in.Stamp.Size < longestMagic && logname.WithoutCompression(in.Path) != in.Path {
		return opened{err: io.ErrUnexpectedEOF} // an archive that does not show it yet
	}
	return d.open(in, file.Part, options)
}

func (d *disk) open(in *source.Input, part string, options source.Options) opened {
	use := source.Use{Plan: d.catalog.target.plan, Options: options, IsLive: d.Follow, Part: part}
	if members, err := in.Members(use); members != nil || err != nil {
		return opened{members: members, err: err}
	}
	decoded, err := d.look.Decode(in, use)
	if err != nil {
		return opened{in: in, err: err}
	}
	return opened{in: decoded}
}

// List implements identity.Disk.
func (d *disk) List(prefix string) []string { return d.look.List(prefix) }

// File implements identity.Disk.
func (d *disk) File(path string) *identity.File {
	file, err := source.PartAt(path)
	if err != nil || !file.Info.Mode().IsRegular() || file.Path != file.Name {
		return nil
	}
	found := d.probe(file)
	if len(found.members) == 1 {
		found = d.probe(found.members[0])
	}
	if found.in == nil || found.err != nil || found.in.Path != path {
		return nil
	}
	return d.keep(d.fileOf(found.in))
}

func (d *disk) keep(f *identity.File) *identity.File {
	d.texts = append(d.texts, textOf(f))
	return f
}

// changed returns the failure of a file that changed while it was being compared, or nil.
func (d *disk) changed() error {
	for _, t := range d.texts {
		if errors.Is(t.err, source.ErrChanged) {
			return &source.Failure{Name: t.in.Name, Err: t.err}
		}
	}
	return nil
}

// fileOf returns an input as identity sees it.
func (v *survey) fileOf(in *source.Input) *identity.File {
	return &identity.File{
		Name: in.Name, Path: cmp.Or(in.Path, in.Name), Stamp: in.Stamp, Born: in.Born, Head: ledger.HeadOf(in.Start()),
		Idle:         v.now.Sub(time.Unix(0, max(in.Stamp.Modified, in.Stamp.Changed))),
		Age:          v.now.Sub(time.Unix(0, cmp.Or(in.Born, in.Stamp.Modified))),
		IsCompressed: in.IsCompressed, IsPiped: in.IsPiped(), IsChat: in.IsChat(),
		Text: &text{in: in, vouchesFor: v.vouchesFor},
	}
}

// A text is an input as an identity.Text.
type text struct {
	in         *source.Input
	vouchesFor func(*source.Input, ledger.ID) bool // or nil
	whole      *ledger.Range
	isCut      bool
	err        error // the first failure, but for that
}

func textOf(f *identity.File) *text { return f.Text.(*text) }

func (t *text) check(err error) {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		t.isCut = true
	} else if t.err == nil {
		t.err = err
	}
}

func (t *text) Length() int64 {
	if !t.isCut && t.err == nil {
		t.check(t.in.Measure())
	}
	return t.in.Length()
}

func (t *text) Whole() ledger.Range {
	if t.whole == nil {
		whole, err := t.in.Whole()
		t.check(err)
		t.whole = &whole
	}
	return *t.whole
}

// HasRanges fails if only what the file has gained since the look makes it so: that look is too old to be compared.
func (t *text) HasRanges(ranges ledger.Ranges) bool {
	has, err := t.in.HasRanges(ranges)
	if err == nil && !has && 0 <= t.in.Length() && t.in.Length() < ranges[len(ranges)-1].End {
		var later *source.Input
		if later, err = t.in.Again(); err == nil && later.Stamp.Size > t.in.Stamp.Size {
			if hasNow, _ := later.HasRanges(ranges); hasNow { // a fault is met again when the input is read
				err = source.ErrChanged
			}
		}
	}
	t.check(err)
	return has
}

func (t *text) HasOnlyGrown(id ledger.ID) bool { return t.vouchesFor != nil && t.vouchesFor(t.in, id) }
