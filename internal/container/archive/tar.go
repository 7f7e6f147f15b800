package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"tally/internal/lex"
)

// IsTar reports whether a file starts with a tar header whose checksum is right.
func IsTar(head []byte) bool {
	const blockSize, sumStart, sumEnd = 512, 148, 156
	if len(head) < blockSize || bytes.IndexByte(head[:blockSize], 0) < 0 {
		return false
	}
	sum := (sumEnd - sumStart) * int(' ')
	for i, c := range head[:blockSize] {
		sum += int(c) * lex.One(i < sumStart || i >= sumEnd)
	}
	return string(bytes.TrimLeft(bytes.Trim(head[sumStart:sumEnd], " \x00"), "0")) == fmt.Sprintf("%o", sum)
}

// TarMembers lists the regular files of a tar that took so many bytes when packed. Where one was
// added again, the later one counts. Members of a SectionReader stay where they are. Any others go to the scratch file.
func TarMembers(stream io.Reader, packed int64, scratch *Scratch) ([]Member, error) {
	var members []Member
	byName := map[string]int{}
	room := Limit(packed)
	reader := tar.NewReader(stream)
	for last := ""; len(members) <= maxMembers; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, io.LimitReader(stream, room)) // a compressed stream has its checksum at the end
			return NameApart(members), tarDamage(last, "in or before", err)
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return nil, tarDamage(last, "after", err)
		}
		last = header.Name
		if room -= header.Size + 512; room < 0 {
			return nil, &MemberError{last, ErrRatio}
		}
		if header.Typeflag == tar.TypeLink || !header.FileInfo().Mode().IsRegular() || header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		at, err := place(header, reader, stream, scratch)
		if err != nil {
			return nil, &MemberError{last, err}
		}
		member := Member{Name: last, Size: header.Size, Modified: header.ModTime}
		member.Open = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(at, 0, header.Size)), nil }
		name := strings.TrimPrefix(last, "./")
		if i, isKnown := byName[name]; isKnown {
			members[i] = member
			continue
		}
		byName[name] = len(members)
		members = append(members, member)
	}
	return nil, errTooMany
}

func tarDamage(member, where string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the tar file is cut short or damaged %s its member %s: %w", where, lex.Quote(member), err)
}

// place returns where the member at hand can be read from any offset.
func place(header *tar.Header, member, stream io.Reader, scratch *Scratch) (io.ReaderAt, error) {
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
