package source

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"sync"

	"tally/internal/container"
	"tally/internal/container/archive"
	"tally/internal/container/chatexport"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/logname"
)

// A Use is how one job is to read an input.
type Use struct {
	Plan    *job.Plan
	Options Options
	// IsLive says that the input may be a log of which only the first line is there so far.
	IsLive bool
	// Part is the sheet that the input's path went on to, if any.
	Part string
	// needsEachRow is set for a text that is not to be counted.
	needsEachRow bool
}

func (u Use) request() container.Request {
	return container.Request{Plan: u.Plan, Options: u.Options.Table, Format: u.Options.Options, IsLive: u.IsLive, NeedsEachRow: u.needsEachRow}
}

// A table is the records that one job reads from a container.
type table struct {
	*container.Table
	use Use
	// whole returns all of the text, which it decodes once into a scratch file.
	whole func() (*io.SectionReader, error)
}

// Open returns what a job reads of a file or of the one member that it names or holds: its text, or if it
// is a JSON document, a chat's export, a workbook or Parquet, the text of its records.
func Open(file File, use Use) (*Input, error) {
	look := NewLook(nil)
	in, err := look.Probe(file, use.Options.Encoding)
	if err != nil {
		return nil, err
	}
	use.Part = file.Part
	use.needsEachRow = true
	switch members, err := in.Members(use); {
	case err != nil:
		return nil, err
	case len(members) == 1:
		return Open(members[0], use)
	case len(members) > 1:
		return nil, fmt.Errorf("the archive has %d members: give the path of one, such as %s", len(members), members[0].Name)
	}
	return look.Decode(in, use)
}

// Decode is Open for a file that has been probed. It returns that same input unless it is a container.
func (l *Look) Decode(in *Input, use Use) (*Input, error) {
	if err := in.restoreHead(); err != nil {
		return nil, err
	}
	if use.Part != "" && !archive.IsZip(in.head) {
		return nil, fmt.Errorf("it is no archive or workbook, and so has no part %s", lex.Quote(use.Part))
	}
	if !container.MayBe(in.head) {
		return in, nil
	}
	file := container.File{Name: logname.WithoutCompression(in.Name), Head: bytes.Clone(in.head), Text: in.Text}
	file.SlackUsers = func() (chatexport.SlackUsers, error) { return l.slackUsers(in) }
	if in.contents != nil {
		file.Bytes = in.contents.bytes
	}
	request := use.request()
	request.Sheet = cmp.Or(use.Part, request.Sheet)
	found, err := container.Open(file, request)
	if found == nil {
		return in, withoutPath(err)
	}
	t := &table{Table: found, use: use}
	decoded := &Input{Name: in.Name, Path: in.Path, Encoding: in.Encoding, Stamp: in.Stamp, Born: in.Born, HasTrustedStamp: in.HasTrustedStamp, member: in.member, within: in, table: t}
	if found.Part != "" {
		part := string(filepath.Separator) + found.Part
		decoded.Name = in.Name + part
		decoded.Path = cmp.Or(in.Path, in.Name) + part
		decoded.Stamp = partStamp(in.Stamp, found.Part)
	}
	decoded.stream = func(read func(int64)) (io.ReadCloser, error) { return found.Text(read), nil }
	if err := decoded.readNestedHead(); err != nil || !found.NeedsEnd {
		return decoded, withoutPath(err)
	}
	t.whole = sync.OnceValues(func() (*io.SectionReader, error) {
		text := found.Text(nil)
		defer text.Close()
		return l.scratch.Add(text)
	})
	decoded.stream = func(read func(int64)) (io.ReadCloser, error) {
		whole, err := t.whole()
		if err != nil {
			return nil, err
		}
		if read != nil {
			read(in.Stamp.Size)
		}
		return io.NopCloser(io.NewSectionReader(whole, 0, whole.Size())), nil
	}
	return decoded, nil
}

// MustBeWhole reports whether a pipe with that start holds a container, which has to be kept whole before it can be read.
func MustBeWhole(head []byte, use Use) bool {
	return container.MustBeWhole(head, use.request())
}

// ApplyOptions decodes an input again if the use has other options than it was decoded with. It reports whether the text then starts differently.
func (l *Look) ApplyOptions(in *Input, use Use) (_ *Input, isOther bool, err error) {
	before, options := Options{Encoding: in.Encoding}, use.Options
	if in.table != nil {
		before = in.table.use.Options
	}
	if in.IsPiped() || options.Encoding == before.Encoding && (in.table == nil && options.Table.Records == "" || options == before) {
		return in, false, nil
	}
	other, err := l.DecodeAgain(in, use)
	return other, err == nil && other.LedgerHead() != in.LedgerHead(), err
}

// DecodeAgain returns the input as a job with another plan or other options reads it.
func (l *Look) DecodeAgain(in *Input, use Use) (_ *Input, err error) {
	raw := in
	if in.table != nil {
		raw = in.within
		use.Part = cmp.Or(use.Part, in.table.use.Part)
	}
	if use.Options.Encoding != raw.Encoding {
		if raw, err = l.Probe(File{Name: raw.Name, Path: raw.Path, member: raw.member}, use.Options.Encoding); err != nil {
			return nil, err
		}
	}
	return l.Decode(raw, use)
}

// Sheet returns the name of the sheet that the input is, if its workbook has others.
func (in *Input) Sheet() string {
	if in.table == nil {
		return ""
	}
	return in.table.Part
}

// PlainLines returns how many lines of a Parquet table come before any folded row, or 0 for other input.
func (in *Input) PlainLines() int64 {
	if in.table == nil {
		return 0
	}
	return in.table.PlainLines
}

// LeavesOutColumns reports whether the input's text has only the columns of the job that it was opened for.
func (in *Input) LeavesOutColumns() bool { return in.table != nil && in.table.IsProjected }

// IsAllOrNothing reports whether the input is a member or a table. Damage in one may show only at its end, and casts doubt on all before.
func (in *Input) IsAllOrNothing() bool { return in.within != nil }

// IsChat reports whether the input is a chat's export, whose first lines tell which chat it is wherever the file lies.
func (in *Input) IsChat() bool {
	return in.table != nil && in.table.IsChat || in.member != nil && chatexport.IsWhatsApp(in.member.Name)
}
