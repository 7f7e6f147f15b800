package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"tally/internal/lex"
)

const tarBlockSize = 512

// IsTar reports whether a file starts with a tar header whose checksum is right.
func IsTar(head []byte) bool {
	const sumStart, sumEnd = 148, 156 // where the checksum stands, in octal. It counts as spaces
	if len(head) < tarBlockSize || bytes.IndexByte(head[:tarBlockSize], 0) < 0 {
		return false
	}
	sum := 0
	for i, c := range head[:tarBlockSize] {
		if sumStart <= i && i < sumEnd {
			c = ' '
		}
		sum += int(c)
	}
	stored, err := strconv.ParseInt(string(bytes.Trim(head[sumStart:sumEnd], " \x00")), 8, 0)
	return err == nil && int(stored) == sum
}

// TarMembers lists the regular files of a tar, whose file has a size of packed bytes. Where one was added again, the
// later one counts. If the stream is a SectionReader the members are read where they lie. Otherwise they are copied to the scratch file.
func TarMembers(stream io.Reader, packed int64, scratch *Scratch) ([]Member, error) {
	var members []Member
	positions := map[string]int{} // by name
	room := Limit(packed)
	reader := tar.NewReader(stream)
	for name := ""; len(members) <= maxMembers; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, io.LimitReader(stream, room)) // a compressed stream has its checksum at the end
			return WithUniqueNames(members), tarDamage(name, "in or before", err)
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return nil, tarDamage(name, "after", err)
		}
		name = header.Name
		room -= tarBlockSize + header.Size
		if room < 0 {
			return nil, &MemberError{name, ErrRatio}
		}
		if !isRegular(header) {
			continue
		}
		content, err := contentOf(header, reader, stream, scratch)
		if err != nil {
			return nil, &MemberError{name, err}
		}
		open := func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(content, 0, header.Size)), nil }
		member := Member{Name: strings.TrimPrefix(name, "./"), Size: header.Size, Modified: header.ModTime, Open: open}
		if i, isKnown := positions[member.Name]; isKnown {
			members[i] = member
		} else {
			positions[member.Name] = len(members)
			members = append(members, member)
		}
	}
	return nil, errTooMany
}

// isRegular is false for a hard link and a global header too, which have a regular file's mode.
func isRegular(header *tar.Header) bool {
	return header.FileInfo().Mode().IsRegular() && header.Typeflag != tar.TypeLink && header.Typeflag != tar.TypeXGlobalHeader
}

func tarDamage(member, where string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the tar file is cut short or damaged %s its member %s: %w", where, lex.Quote(member), err)
}

// contentOf returns the member at hand so that it can be read from any offset.
func contentOf(header *tar.Header, member, stream io.Reader, scratch *Scratch) (io.ReaderAt, error) {
	file, isFile := stream.(*io.SectionReader)
	if !isFile || isSparse(header) {
		at, err := scratch.Add(member)
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = errCutShort
		}
		return at, err
	}
	start, _ := file.Seek(0, io.SeekCurrent) // which cannot fail
	if start+header.Size > file.Size() {
		return nil, errCutShort
	}
	return io.NewSectionReader(file, start, header.Size), nil
}

var errCutShort = lex.CutShort("the tar file ends within it")

func isSparse(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return header.Typeflag == tar.TypeGNUSparse
}
