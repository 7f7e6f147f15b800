package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"tally/internal/ledger"
)

// StartSize is how much of its text an Input holds.
const StartSize = 4 << 10

// ErrChanged is a file that was truncated, overwritten or replaced while it was read.
var ErrChanged = errors.New("the file shrank or was replaced while it was read")

// An Input is a file as it was at one moment. What is appended later is not part of it.
type Input struct {
	Path string
	// Name is what the ledger calls it: its path, unless it is a pipe.
	Name     string
	Encoding string
	Stamp    ledger.Stamp
	// Vouches says that the stamp is old enough to change with the next write.
	Vouches bool
	Born    int64
	// IsDetached is a held file that is no longer at its path.
	IsDetached bool
	// IsDeleted is a detached file whose name was seen to be removed, and not renamed or written over.
	IsDeleted    bool
	IsCompressed bool

	head    []byte // the first text
	isPlain bool
	base    int64 // where a plain file's text starts
	length  int64 // of the text, or -1 while unknown
	held    *sharedFile
	piped   io.ReaderAt // in place of a file
}

// A sharedFile stays open until every input that is a look at it is closed.
type sharedFile struct {
	*os.File
	users int
}

// openFile spares the four calls with which os.Open tries to make a file not block. Nor does it wait, should a FIFO have taken the name.
func openFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// Probe looks at a file. If hold is set, the input keeps it open until Close, and so outlasts its name.
func Probe(path, encoding string, hold bool) (*Input, error) {
	file, err := openFile(path)
	if err != nil {
		return nil, bare(err)
	}
	in := &Input{Path: path, Name: path, Encoding: encoding, Born: bornAt(file), held: &sharedFile{File: file, users: 1}}
	if err = in.look(); err != nil || !hold {
		in.Close()
	}
	return in, bare(err)
}

// Piped returns the input that is the text which a pipe has given so far.
func Piped(name string, text io.ReaderAt, length int64) (*Input, error) {
	in := &Input{Name: name, Stamp: ledger.Stamp{Size: length}, isPlain: true, length: length, piped: text}
	head, err := readUpTo(io.NewSectionReader(text, 0, length), make([]byte, StartSize))
	in.head = head
	return in, err
}

// IsPiped reports whether the input is no file.
func (in *Input) IsPiped() bool { return in.piped != nil }

// bare strips the path from an error, since callers name the input.
func bare(err error) error {
	if path := (*fs.PathError)(nil); errors.As(err, &path) {
		return path.Err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the compressed file is cut short: %w", err)
	}
	return err
}

func (in *Input) look() error {
	info, err := in.held.Stat()
	if err != nil {
		return err
	}
	in.Stamp = StampOf(info)
	in.Vouches = isSettled(in.Stamp)
	text, err := decode(io.NewSectionReader(in.held, 0, in.Stamp.Size), in.Encoding)
	if err != nil {
		return err
	}
	in.isPlain, in.IsCompressed, in.base, in.length = text.isPlain, text.isCompressed, text.base, -1
	if in.head, err = readUpTo(text, make([]byte, StartSize)); len(in.head) < StartSize {
		in.head, in.length = bytes.Clone(in.head), int64(len(in.head))
	} else if in.isPlain {
		in.length = in.Stamp.Size - in.base
	}
	return err
}

// readUpTo fills buffer unless the reader ends first. Unlike io.ReadFull, it tells that from a truncated archive.
func readUpTo(r io.Reader, buffer []byte) ([]byte, error) {
	for n := 0; n < len(buffer); {
		more, err := r.Read(buffer[n:])
		if n += more; err == io.EOF { //nolint:errorlint // as io.Reader defines it
			return buffer[:n], nil
		} else if err != nil {
			return buffer[:n], err
		}
	}
	return buffer, nil
}

// Close lets go of a file that is held.
func (in *Input) Close() {
	if file := in.held; file != nil {
		if in.held, file.users = nil, file.users-1; file.users == 0 {
			_ = file.Close() // it was only read
		}
	}
}

// Now returns the stamp of the input's file, and whether its path still leads to it.
func (in *Input) Now() (_ ledger.Stamp, isThere bool) {
	info, err := os.Stat(in.Path)
	if err != nil {
		return ledger.Stamp{}, false
	}
	stamp := StampOf(info)
	return stamp, stamp.Inode == in.Stamp.Inode
}

// Again looks at the input's file once more, and fails with ErrChanged unless it has at most grown.
func (in *Input) Again() (*Input, error) {
	if in.IsPiped() || in.IsDetached {
		return in, nil
	}
	later, err := Probe(in.Path, in.Encoding, false)
	if err != nil || later.Stamp.Inode != in.Stamp.Inode || later.Stamp.Size < in.Stamp.Size || !bytes.HasPrefix(later.head, in.head) {
		return nil, ErrChanged
	}
	return later, nil
}

// Length returns the length of the text, or -1 if only reading it all would tell.
func (in *Input) Length() int64 { return in.length }

// SetLength takes the length of the text from someone who knows it.
func (in *Input) SetLength(length int64) { in.length = length }

// Start returns the first bytes of the text.
func (in *Input) Start() []byte { return in.head }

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
	file, err := openFile(in.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, ErrChanged
	} else if err != nil {
		return nil, nil, bare(err)
	}
	if info, err := file.Stat(); err != nil || StampOf(info).Inode != in.Stamp.Inode {
		_ = file.Close()
		return nil, nil, ErrChanged
	}
	return file, func() { _ = file.Close() }, nil
}

// Text reads the input's text from its start. It tells read of the raw bytes that it takes, if read is not nil.
func (in *Input) Text(read func(int64)) (io.ReadCloser, error) {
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
		n, err := raw.Read(p)
		if taken += int64(n); read != nil {
			read(int64(n))
		}
		if err == io.EOF && taken < in.Stamp.Size { //nolint:errorlint // as io.Reader defines it
			err = ErrChanged
		}
		return n, err
	}), in.Encoding)
	if err != nil {
		done()
		return nil, bare(err)
	}
	return readCloser{text, done}, nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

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
	return bare(err)
}
