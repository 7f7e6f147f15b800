package archive

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/charmap"

	"tally/internal/lex"
)

// IsZip reports whether a file starts as a zip does: with a member, or with the end of an empty list.
func IsZip(head []byte) bool { return lex.HasAnyPrefix(head, "PK\x03\x04", "PK\x05\x06") }

const bzip2Method = 12

// OpenZip returns the regular files of a zip. It refuses one that would unpack past the Limit.
// The sizes that it goes by can be trusted, since reading fails where a member outgrows its own.
func OpenZip(raw io.ReaderAt, size int64) ([]*zip.File, error) {
	r, err := zip.NewReader(raw, size)
	switch {
	case errors.Is(err, zip.ErrFormat) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errNoDirectory
	case err != nil && !errors.Is(err, zip.ErrInsecurePath):
		return nil, err
	case len(r.File) > maxMembers:
		return nil, errTooMany
	}
	r.RegisterDecompressor(zip.Deflate, func(packed io.Reader) io.ReadCloser { return flate.NewReader(buffered(packed)) })
	r.RegisterDecompressor(bzip2Method, func(packed io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(buffered(packed))) })
	r.RegisterDecompressor(zstd.ZipMethodWinZip, func(packed io.Reader) io.ReadCloser { return io.NopCloser(NewZstd(packed)) })

	var files []*zip.File
	room := uint64(Limit(size))
	for _, f := range r.File {
		if f.Mode()&(fs.ModeDir|fs.ModeSymlink) != 0 { // what zip has read from a pipe has a pipe's mode
			continue
		}
		if !utf8.ValidString(f.Name) {
			f.Name = unicodeName(f)
		}
		packed := min(f.CompressedSize64, uint64(size))
		if f.UncompressedSize64 > min(room, uint64(Limit(int64(packed)))) {
			return nil, &MemberError{f.Name, ErrRatio}
		}
		room -= f.UncompressedSize64
		files = append(files, f)
	}
	return files, nil
}

// unicodeName returns a name that is stored in a code page. Unless an extra field has it in UTF-8 too (APPNOTE 4.6.9), that is taken to be 437.
func unicodeName(f *zip.File) string {
	const unicodePath = 0x7075
	start := binary.LittleEndian.AppendUint32([]byte{1}, crc32.ChecksumIEEE([]byte(f.Name))) // a version, and the name that it was made for
	for extra := f.Extra; len(extra) >= 4; {
		end := min(4+int(binary.LittleEndian.Uint16(extra[2:])), len(extra))
		if name, isCurrent := bytes.CutPrefix(extra[4:end], start); isCurrent && binary.LittleEndian.Uint16(extra) == unicodePath {
			return string(name)
		}
		extra = extra[end:]
	}
	name, _ := charmap.CodePage437.NewDecoder().String(f.Name) // which has all bytes
	return name
}

// errNoDirectory is a zip without the list of members that ends one.
var errNoDirectory = lex.CutShort("the zip file is cut short or damaged: the list of members at its end cannot be read")

// buffered spares a decompressor many small reads, and a small member a large buffer.
func buffered(packed io.Reader) io.Reader {
	size := int64(64 << 10)
	if section, isSection := packed.(*io.SectionReader); isSection {
		size = min(size, section.Size())
	}
	return bufio.NewReaderSize(packed, int(size))
}

// OpenEntry reads one file of a zip. Its checksum is compared at its end.
func OpenEntry(f *zip.File) (io.ReadCloser, error) {
	if isEncrypted := f.Flags&1 != 0; isEncrypted {
		return nil, errors.New("it is encrypted: unpack it yourself")
	}
	text, err := f.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, fmt.Errorf("it is packed by method %d, and only deflate, bzip2 and zstd can be read: unpack it yourself", f.Method)
	}
	return entry{text}, explainDamage(err)
}

// An entry is a file of a zip that is being read.
type entry struct{ io.ReadCloser }

func (e entry) Read(p []byte) (int, error) {
	n, err := e.ReadCloser.Read(p)
	return n, explainDamage(err)
}

// explainDamage words the errors of a damaged member. It does not wrap them, or one would pass for a file that is still being written.
func explainDamage(err error) error {
	var corrupt flate.CorruptInputError
	if errors.Is(err, zip.ErrChecksum) || errors.Is(err, zip.ErrFormat) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, &corrupt) {
		return fmt.Errorf("it is damaged (%v)", err) //nolint:errorlint // see above
	}
	return err
}

// ZipMembers lists the files of a zip as members.
func ZipMembers(files []*zip.File) []Member {
	members := make([]Member, len(files))
	for i, f := range files {
		members[i] = Member{Name: f.Name, Size: int64(f.UncompressedSize64), Modified: f.Modified}
		members[i].Open = func() (io.ReadCloser, error) { return OpenEntry(f) }
	}
	return WithUniqueNames(members)
}
