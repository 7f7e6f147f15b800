package source

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"tally/internal/container"
	"tally/internal/container/archive"
	"tally/internal/container/chatexport"
	"tally/internal/container/xlsx"
	"tally/internal/ledger"
)

// An archive is read as a directory is: each member is an input, at the path all.zip/logs/a.csv.

// A member is where the raw bytes of an input within an archive come from.
type member struct {
	archive.Member
	of *contents
}

// contents are what has been learnt of an input that had to be unpacked or listed.
type contents struct {
	in      *Input
	scratch *archive.Scratch
	// bytes returns the input without its compression, to be read from any offset.
	bytes   func() (*io.SectionReader, error)
	members func() (*listing, error)
}

type listing struct {
	files  []File
	byPath map[string]File
}

var errNested = errors.New("it is an archive within an archive: unpack the outer one yourself")

func newContents(in *Input, scratch *archive.Scratch) *contents {
	c := &contents{in: in, scratch: scratch}
	c.bytes = sync.OnceValues(c.unpack)
	c.members = sync.OnceValues(c.list)
	return c
}

func (c *contents) unpack() (*io.SectionReader, error) {
	if c.in.isPlain {
		return io.NewSectionReader(unchanged{c.in}, c.in.base, c.in.Stamp.Size-c.in.base), nil
	}
	text, err := c.in.Text(nil)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	return c.scratch.Add(archive.Limited(text, c.in.file().Stamp.Size))
}

// unchanged reads a file that must stay as it was. It opens that for each read, so that thousands of archives need no descriptors.
type unchanged struct{ *Input }

func (u unchanged) ReadAt(p []byte, offset int64) (int, error) {
	if u.piped != nil {
		return u.piped.ReadAt(p, offset)
	}
	file, info, err := u.reopen()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if info.Size() != u.Stamp.Size || info.ModTime().UnixNano() != u.Stamp.Modified {
		return 0, ErrChanged
	}
	return file.ReadAt(p, offset)
}

// list returns nil if the input is no archive, as a workbook is not.
func (c *contents) list() (*listing, error) {
	members, isArchive, err := c.readMembers()
	if err != nil || !isArchive {
		return nil, err
	}
	return c.listingOf(members), nil
}

func (c *contents) listingOf(members []archive.Member) *listing {
	l := &listing{byPath: make(map[string]File, len(members))}
	for _, m := range members {
		name := string(filepath.Separator) + filepath.FromSlash(m.Name)
		file := File{Name: c.in.Name + name, Path: cmp.Or(c.in.Path, c.in.Name) + name, member: &member{m, c}}
		l.byPath[file.Path] = file
		if !m.IsHidden() {
			l.files = append(l.files, file)
		}
	}
	return l
}

func (c *contents) readMembers() (_ []archive.Member, isArchive bool, err error) {
	isTar, isNested := archive.IsTar(c.in.head), c.in.member != nil
	switch {
	case isTar && isNested:
		return nil, true, errNested
	case isTar && !c.in.isPlain:
		text, err := c.in.Text(nil)
		if err != nil {
			return nil, true, err
		}
		defer text.Close()
		members, err := archive.TarMembers(text, c.in.Stamp.Size, c.scratch)
		return members, true, err
	case !isTar && !archive.IsZip(c.in.head):
		return nil, false, nil
	}
	raw, err := c.bytes()
	if err != nil {
		return nil, true, err
	}
	if isTar {
		members, err := archive.TarMembers(io.NewSectionReader(raw, 0, raw.Size()), raw.Size(), c.scratch)
		return members, true, err
	}
	files, err := archive.OpenZip(raw, raw.Size())
	switch {
	case err != nil || xlsx.IsDocument(files):
		return nil, false, err
	case isNested:
		return nil, true, errNested
	}
	return archive.ZipMembers(files), true, nil
}

// listChats returns nil if the input is no Telegram account.
func (c *contents) listChats() (*listing, error) {
	raw, err := c.bytes()
	if err != nil {
		return nil, err
	}
	chats, err := chatexport.Chats(raw)
	if err != nil || chats == nil {
		return nil, err
	}
	for i := range chats {
		chats[i].Modified = time.Unix(0, c.in.Stamp.Modified)
	}
	return c.listingOf(chats), nil
}

// Members returns the members of an archive or the chats of an account, or nil if the input is neither.
// If the use has a part, it returns that member or those below it.
func (in *Input) Members(use Use) (_ []File, err error) {
	if err := in.restoreHead(); err != nil {
		return nil, err
	}
	var l *listing
	if in.contents != nil {
		l, err = in.contents.members()
	} else if container.MayHoldChats(in.head, use.request()) {
		l, err = newContents(in, new(archive.Scratch)).listChats()
	}
	part := use.Part
	if l == nil {
		return nil, withoutPath(err)
	}
	if file, isMember := l.byPath[filepath.Join(cmp.Or(in.Path, in.Name), filepath.FromSlash(part))]; isMember {
		return []File{file}, nil
	}
	var files []File
	for _, file := range l.files {
		name := file.member.Name
		if within, isWithin := strings.CutPrefix(part, name+"/"); isWithin { // a sheet of a member
			file.Part = within
			return []File{file}, nil
		}
		if part == "" || strings.HasPrefix(name, part+"/") {
			files = append(files, file)
		}
	}
	if len(files) == 0 && part == "" {
		return nil, errors.New("the archive is empty, or has only folders, links and hidden files")
	}
	if len(files) == 0 {
		return nil, ErrNoMatch
	}
	return files, nil
}

// probe looks at a member. It has its own size and time, and an inode that is made from its name, so that it is known again if the archive is renamed.
func (m *member) probe(found File, encoding string, scratch *archive.Scratch) (*Input, error) {
	whole := m.of.in
	in := &Input{Name: found.Name, Path: found.Path, Encoding: encoding, Born: whole.Born, HasTrustedStamp: whole.HasTrustedStamp, member: m, within: whole}
	in.Stamp = partStamp(whole.Stamp, m.Name)
	in.Stamp.Size = m.Size
	in.Stamp.Modified = m.Modified.UnixNano()
	in.stream = func(read func(int64)) (io.ReadCloser, error) {
		raw, err := m.Open()
		if err != nil {
			return nil, err
		}
		text, err := decode(progress{raw, read}, in.charset())
		if err != nil {
			_ = raw.Close() // it was only read
			return nil, withoutPath(err)
		}
		return readCloser{archive.Limited(text, whole.Stamp.Size), func() { _ = raw.Close() }}, nil
	}
	return in, in.loadHead(in.readNestedHead, scratch)
}

// partStamp returns the stamp of a named part of a file.
func partStamp(stamp ledger.Stamp, name string) ledger.Stamp {
	if stamp.Inode != 0 {
		stamp.Inode = xxh3.HashStringSeed(name, stamp.Inode)
	}
	stamp.Changed = cmp.Or(stamp.Changed, stamp.Modified)
	return stamp
}

// Archive returns the name of the archive that the input is a member of, or "".
func (in *Input) Archive() string {
	if in.member == nil {
		return ""
	}
	return in.member.of.in.Name
}
