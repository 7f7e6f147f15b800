package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"tally/internal/container"
	"tally/internal/container/archive"
	"tally/internal/ledger"
)

// ErrChanged is a file that was truncated, overwritten or replaced while it was read.
var ErrChanged = errors.New("the file shrank or was replaced while it was read")

// An Input is a file as it was at one moment. What is appended later is not part of it.
type Input struct {
	// Name is what the user calls it. Path is the same, or the target if that is a link. A pipe has no path.
	Name, Path string
	Encoding   string
	Stamp      ledger.Stamp
	// HasTrustedStamp says that the stamp is old enough to change with the next write.
	HasTrustedStamp bool
	Born            int64
	// IsDetached is a held file that is no longer at its path.
	IsDetached   bool
	IsCompressed bool

	head    []byte       // the first text
	trimmed *ledger.Head // of all that head had, if TrimHead has cut it
	loaded  []byte       // all the text, between Load and Unload
	isPlain bool
	base    int64 // where a plain file's text starts
	length  int64 // of the text, or -1 while unknown
	held    *os.File
	piped   io.ReaderAt // in place of a file

	// An input that is a member or a table has no file of its own. It lies within another input, and stream gives its text.
	within *Input
	stream func(read func(int64)) (io.ReadCloser, error)
	member *member
	table  *table
	// contents is set if the input is an archive, a workbook or Parquet.
	contents *contents
}

// Probe looks at a file.
func Probe(found File, encoding string) (*Input, error) {
	return probe(found, encoding, new(archive.Scratch))
}

func probe(found File, encoding string, scratch *archive.Scratch) (*Input, error) {
	if found.member != nil {
		return found.member.probe(found, encoding, scratch)
	}
	file, err := openFile(found.Path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	in := &Input{Name: found.Name, Path: found.Path, Encoding: encoding, Born: bornAt(file)}
	if err := in.loadHead(func() error { return in.readFileHead(file) }, scratch); err != nil {
		return nil, err
	}
	return in, nil
}

// file returns the input that has the file or pipe in which this one lies.
func (in *Input) file() *Input {
	if in.within == nil {
		return in
	}
	return in.within.file()
}

// Piped returns the input that is the text which a pipe has given so far.
func Piped(name string, text io.ReaderAt, length int64) (*Input, error) {
	in := &Input{Name: name, Stamp: ledger.Stamp{Size: length}, isPlain: true, length: length, piped: text}
	head, err := readUpTo(io.NewSectionReader(text, 0, length), make([]byte, StartSize))
	in.head = head
	return in, err
}

// CopyPipe copies the rest of a pipe's text to a temporary file, so that it can be read as a container.
func CopyPipe(name string, text io.Reader) (*Input, error) {
	scratch := new(archive.Scratch)
	whole, err := scratch.Add(text)
	if err != nil {
		return nil, withoutPath(err)
	}
	in, err := Piped(name, whole, whole.Size())
	in.IsDetached = true
	if container.IsBinary(in.head) {
		in.contents = newContents(in, scratch)
	}
	return in, err
}

// IsPiped reports whether the input is no file.
func (in *Input) IsPiped() bool { return in.file().piped != nil }

// withoutPath strips the path from an error, since callers name the input.
func withoutPath(err error) error {
	if path := (*fs.PathError)(nil); errors.As(err, &path) {
		return path.Err
	}
	if err == io.ErrUnexpectedEOF { //nolint:errorlint // one that is wrapped has been explained
		return fmt.Errorf("the compressed file is cut short: %w", err)
	}
	return err
}

// isCurrent reports whether the input's path still has the file, as it was.
func (in *Input) isCurrent() bool {
	file := in.file()
	info, err := os.Stat(file.Path)
	return err == nil && file.HasTrustedStamp && StampOf(info) == file.Stamp
}

// Again looks at the input's file once more, and fails with ErrChanged unless it has at most grown.
func (in *Input) Again() (*Input, error) {
	if in.IsPiped() || in.isCurrent() {
		return in, nil
	}
	if file := in.file(); file != in {
		if later, err := file.Again(); err != nil || later.Stamp.Size != file.Stamp.Size {
			return nil, ErrChanged
		}
		return in, nil
	}
	later, err := Probe(File{Name: in.Name, Path: in.Path}, in.Encoding)
	if err != nil || later.Stamp.Inode != in.Stamp.Inode || later.Born != in.Born || later.Stamp.Size < in.Stamp.Size || !in.isStartOf(later.head) {
		return nil, ErrChanged
	}
	return later, nil
}

// Length returns the length of the text, or -1 if only reading it all would tell.
func (in *Input) Length() int64 { return in.length }

// SetLength takes the length of the text from someone who knows it.
func (in *Input) SetLength(length int64) { in.length = length }

// IsPlain reports whether the text can be read from any offset.
func (in *Input) IsPlain() bool { return in.isPlain }

// open returns the file, which the caller gives back with done.
func (in *Input) open() (_ io.ReaderAt, done func(), _ error) {
	if in.piped != nil {
		return in.piped, func() {}, nil
	}
	if in.held != nil {
		return in.held, func() {}, nil
	}
	file, _, err := in.reopen()
	if err != nil {
		return nil, nil, err
	}
	return file, func() { _ = file.Close() }, nil
}

func (in *Input) reopen() (*os.File, fs.FileInfo, error) {
	file, err := openFile(in.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, ErrChanged
	} else if err != nil {
		return nil, nil, withoutPath(err)
	}
	info, err := file.Stat()
	if err != nil || StampOf(info).Inode != in.Stamp.Inode {
		_ = file.Close()
		return nil, nil, ErrChanged
	}
	return file, info, nil
}

// Text reads the input's text from its start. It tells read of the raw bytes that it takes, if read is not nil.
func (in *Input) Text(read func(int64)) (io.ReadCloser, error) {
	if in.isAllInHead() {
		return io.NopCloser(progress{bytes.NewReader(in.head), read}), nil
	}
	if in.stream != nil {
		return in.stream(read)
	}
	file, done, err := in.open()
	if err != nil {
		return nil, err
	}
	raw := io.NewSectionReader(file, 0, in.Stamp.Size)
	if in.piped != nil { // decoded already
		return readCloser{raw, done}, nil
	}
	var taken int64
	text, err := decode(readerFunc(func(p []byte) (int, error) {
		n, err := progress{raw, read}.Read(p)
		taken += int64(n)
		if err == io.EOF && taken < in.Stamp.Size { //nolint:errorlint // as io.Reader defines it
			err = ErrChanged
		}
		return n, err
	}), in.charset())
	if err != nil {
		done()
		return nil, withoutPath(err)
	}
	return readCloser{text, done}, nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// progress tells read, unless that is nil, of the bytes that it gives.
type progress struct {
	io.Reader
	read func(int64)
}

func (r progress) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.read != nil {
		r.read(int64(n))
	}
	return n, err
}

type readCloser struct {
	io.Reader
	close func()
}

func (r readCloser) Close() error { r.close(); return nil }

// Measure learns the length of the text, and that all of it can be decoded.
func (in *Input) Measure() error {
	if in.length >= 0 {
		return nil
	}
	text, err := in.Text(nil)
	if err != nil {
		return err
	}
	defer text.Close()
	length, err := io.Copy(io.Discard, text)
	if err == nil {
		in.length = length
	}
	return withoutPath(err)
}
