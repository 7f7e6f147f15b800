package source

import (
	"bytes"
	"io"
	"os"

	"tally/internal/container"
	"tally/internal/container/archive"
	"tally/internal/ledger"
	"tally/internal/parallel"
)

// StartSize is how much of its text an Input holds.
const StartSize = ledger.HeadSize

// loadHead reads the input's head. It looks at the raw bytes first, since no encoding applies to a binary container.
func (in *Input) loadHead(readHead func() error, scratch *archive.Scratch) error {
	encoding := in.Encoding
	in.Encoding = ""
	err := readHead()
	in.Encoding = encoding
	if container.IsBinary(in.head) {
		in.contents = newContents(in, scratch)
	} else if encoding != "" {
		err = readHead()
	}
	return withoutPath(err)
}

// charset returns the encoding that applies to the input's bytes.
func (in *Input) charset() string {
	if in.contents != nil {
		return ""
	}
	return in.Encoding
}

// readNestedHead is readFileHead for an input that lies within another. Like a compressed file, that is read from its start and does not grow.
func (in *Input) readNestedHead() error {
	in.IsCompressed = true
	in.length = -1
	text, err := in.stream(nil)
	if err != nil {
		return err
	}
	defer text.Close()
	return in.takeHead(text)
}

// takeHead reads the start of the text, and with it learns the length of one that is plain or short.
func (in *Input) takeHead(text io.Reader) error {
	buffer := heads.Get()
	head, err := readUpTo(text, buffer[:])
	in.head = head
	if len(head) < StartSize {
		in.head = bytes.Clone(head)
		in.length = int64(len(head))
		heads.Put(buffer)
	} else if in.isPlain {
		in.length = in.Stamp.Size - in.base
	}
	return err
}

var heads parallel.Pool[[StartSize]byte]

// isAllInHead reports whether the input is a member or a table that need not be decoded again.
func (in *Input) isAllInHead() bool { return in.stream != nil && in.length == int64(len(in.head)) }

func (in *Input) readFileHead(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	in.Stamp = StampOf(info)
	in.HasTrustedStamp = isSettled(in.Stamp)
	text, err := decode(io.NewSectionReader(file, 0, in.Stamp.Size), in.Encoding)
	if err != nil {
		return err
	}
	in.isPlain = text.isPlain
	in.IsCompressed = text.isCompressed
	in.base = text.base
	in.length = -1
	return in.takeHead(text)
}

// readUpTo fills buffer unless the reader ends first. Unlike io.ReadFull, it tells that from a truncated archive.
func readUpTo(r io.Reader, buffer []byte) ([]byte, error) {
	for n := 0; n < len(buffer); {
		more, err := r.Read(buffer[n:])
		n += more
		if err == io.EOF { //nolint:errorlint // as io.Reader defines it
			return buffer[:n], nil
		} else if err != nil {
			return buffer[:n], err
		}
	}
	return buffer, nil
}

// Start returns the first bytes of the text: StartSize of them, unless they have been trimmed.
func (in *Input) Start() []byte { return in.head }

// LedgerHead returns what the ledger keeps of the text's start.
func (in *Input) LedgerHead() ledger.Head {
	if in.trimmed != nil {
		return *in.trimmed
	}
	return ledger.HeadOf(in.head)
}

// guardSize is how much of a file's start is compared after each read.
const guardSize = 256

// TrimHead frees most of a plain file's head, which is the largest part of an Input. A method that needs it reads it again.
// What Start returned before is no longer valid.
func (in *Input) TrimHead() {
	if in.isPlain && !in.IsPiped() && in.contents == nil && len(in.head) == StartSize {
		head := in.LedgerHead()
		in.trimmed = &head
		buffer := (*[StartSize]byte)(in.head)
		in.head = bytes.Clone(buffer[:guardSize])
		heads.Put(buffer)
	}
}

// restoreHead takes back TrimHead.
func (in *Input) restoreHead() error {
	if in.trimmed == nil {
		return nil
	}
	head, err := in.readPlain(make([]byte, StartSize))
	if err != nil {
		return err
	}
	if !in.isStartOf(head) {
		return ErrChanged
	}
	in.head = head
	in.trimmed = nil
	return nil
}

// isStartOf reports whether a text starts as the input did.
func (in *Input) isStartOf(text []byte) bool {
	return bytes.HasPrefix(text, in.head) && (in.trimmed == nil || ledger.HeadSum(text) == in.trimmed.Sum)
}
