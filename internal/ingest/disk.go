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
	// encodings holds those of the job's sources, by path and by log.
	encodings map[string]string
	texts     []*text
}

// newDisk learns how the named files were decoded when they were counted, since only so can their checksums match.
func (v *survey) newDisk(c *catalog, named []source.File) *disk {
	d := &disk{survey: v, encodings: map[string]string{}}
	if c.isEmpty() {
		return d
	}
	var keys []string
	for _, file := range named {
		keys = append(keys, identity.PlaceKeys(file.Name, file.Path)...)
	}
	sources := c.lookUp(keys)
	for i := range sources {
		s := &sources[i]
		if s.Gone {
			continue
		}
		d.encodings[s.Name()] = ""
		if strings.Contains(s.Reading, `"encoding"`) {
			reading, _ := source.ParseReading(s.Reading) // told when the source is described
			d.encodings[s.Name()] = reading.Options.Encoding
			d.encodings[logname.Parse(s.Path()).Live+"*"] = reading.Options.Encoding
		}
	}
	return d
}

// probe is where a job looks at a file.
func (d *disk) probe(file source.File) (*source.Input, error) {
	encoding, isKnown := d.encodings[file.Name]
	if !isKnown {
		rotated := d.encodings[logname.Parse(file.Path).Live+"*"]
		extended := d.encodings[strings.TrimSuffix(file.Path, filepath.Ext(file.Path))]
		encoding = cmp.Or(rotated, extended, d.ReadAs.Encoding)
	}
	in, err := d.look.Probe(file, encoding)
	const longestMagic = 10
	if err == nil && d.Follow && in.Stamp.Size < longestMagic && logname.WithoutCompression(in.Path) != in.Path {
		return nil, io.ErrUnexpectedEOF // an archive that does not show it yet
	}
	return in, err
}

// List implements identity.Disk.
func (d *disk) List(prefix string) []string { return d.look.List(prefix) }

// File implements identity.Disk.
func (d *disk) File(path string) *identity.File {
	file, err := source.FileAt(path)
	if err != nil || !file.Info.Mode().IsRegular() || file.Path != path {
		return nil
	}
	in, err := d.probe(file)
	if err != nil {
		return nil
	}
	return d.keep(d.fileOf(in))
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
		IsCompressed: in.IsCompressed, IsPiped: in.IsPiped(),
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
