package source

import (
	"bytes"
	"io/fs"
	"os"
	"slices"
	"time"

	"tally/internal/format/parse"
)

// lastReadSize is how much is kept of what was read last. It must still be there for a file to have only grown.
const lastReadSize = 2 << 10

// A GrowingFile holds an input's file open, so that it outlasts its name, and reads what is appended to it.
type GrowingFile struct {
	*Input
	opened fs.FileInfo
	// size and modified are the file's when it was last read.
	size, modified int64

	lastRead    []byte // raw bytes
	lastReadEnd int64  // where they end
}

// Hold opens the input's file until Close. It fails with ErrChanged if the file is no longer there.
func (in *Input) Hold() (*GrowingFile, error) {
	file, info, err := in.reopen()
	if err != nil {
		return nil, err
	}
	own := *in
	own.held = file
	g := &GrowingFile{opened: info}
	g.startFrom(&own)
	return g, nil
}

func (g *GrowingFile) startFrom(in *Input) {
	g.Input = in
	g.size = in.Stamp.Size
	g.modified = in.Stamp.Modified
	g.lastRead = make([]byte, min(g.size, lastReadSize))
	g.lastReadEnd = g.size
	_, _ = in.held.ReadAt(g.lastRead, g.lastReadEnd-int64(len(g.lastRead))) // if this fails, the file is not intact
}

// Close closes the file.
func (g *GrowingFile) Close() { _ = g.held.Close() } // it was only read

// Is reports whether a file that was found is this one.
func (g *GrowingFile) Is(info fs.FileInfo) bool { return os.SameFile(g.opened, info) }

// IsAtPath reports whether the file is still where it was found.
func (g *GrowingFile) IsAtPath() bool {
	info, err := os.Stat(g.Path)
	return err == nil && g.Is(info)
}

// HasChanged reports whether the file was written since it was last read.
func (g *GrowingFile) HasChanged() bool {
	info, err := g.held.Stat()
	return err != nil || g.Differs(info)
}

// Differs is HasChanged for a file's state that the caller has.
func (g *GrowingFile) Differs(info fs.FileInfo) bool {
	return info.Size() != g.size || info.ModTime().UnixNano() != g.modified
}

// IsIntact reports whether the file still has its start, and what was read last.
func (g *GrowingFile) IsIntact() bool {
	found := make([]byte, len(g.lastRead))
	_, err := g.held.ReadAt(found, g.lastReadEnd-int64(len(found)))
	return err == nil && bytes.Equal(found, g.lastRead) && (!g.isPlain || g.content().Fill(nil, 0) == nil)
}

func (g *GrowingFile) content() *plainContent { return &plainContent{Input: g.Input, file: g.held} }

// Read returns up to limit bytes of a plain file from an offset that is counted up
// to, in the memory of buffer. It fails with ErrChanged unless the file only grew.
func (g *GrowingFile) Read(buffer []byte, from, limit int64) (text Bytes, more bool, err error) {
	info, err := g.held.Stat()
	if err != nil {
		return text, false, err
	}
	length := info.Size() - g.base
	if length < from {
		return text, false, ErrChanged
	}
	size := min(length-from, limit)
	text = Bytes{from, slices.Grow(buffer[:0], int(size))[:size]}
	if err := g.content().Fill(text.Data, from); err != nil {
		return text, false, err
	}
	if !g.IsIntact() { // checked after the read, so that no truncation can come between
		return text, false, ErrChanged
	}
	if size > 0 {
		g.remember(text)
	}
	more = from+size < length
	if !more {
		g.size = info.Size()
		g.modified = info.ModTime().UnixNano()
	}
	return text, more, nil
}

// remember makes lastRead end with some text, and keeps as much of what came before that as fits.
func (g *GrowingFile) remember(text Bytes) {
	before := g.LastRead().Before(text.Offset)
	added := text.Data[max(0, len(text.Data)-lastReadSize):]
	kept := before[max(0, len(before)+len(added)-lastReadSize):]
	g.lastRead = append(append(g.lastRead[:0], kept...), added...)
	g.lastReadEnd = g.base + text.Offset + int64(len(text.Data))
}

// LastRead returns the end of what was read of a plain file, or nothing. It is valid until the next Read.
func (g *GrowingFile) LastRead() Bytes {
	if !g.isPlain {
		return Bytes{}
	}
	return Bytes{g.lastReadEnd - int64(len(g.lastRead)) - g.base, g.lastRead}
}

// Seen returns the file's size and time of modification when it was last read to its end.
func (g *GrowingFile) Seen() (size int64, modified time.Time) {
	return g.size, time.Unix(0, g.modified)
}

// Renew makes the input the file as it is now, wherever that is. It fails with ErrChanged unless the file only grew.
func (g *GrowingFile) Renew() error {
	in := &Input{Path: g.Path, Name: g.Name, Encoding: g.Encoding, Born: g.Born, IsDetached: !g.IsAtPath(), held: g.held}
	if err := in.readFileHead(g.held); err != nil {
		return withoutPath(err)
	}
	if !g.IsIntact() {
		return ErrChanged
	}
	g.startFrom(in)
	return nil
}

// HasOnlyGrown reports whether an input is this file, only grown. That spares reading a long source again.
func (g *GrowingFile) HasOnlyGrown(in *Input) bool {
	return g.lastReadEnd > parse.SampleSize && in.Stamp.SameInode(g.Stamp) && in.Stamp.Size >= g.lastReadEnd && g.IsIntact()
}
