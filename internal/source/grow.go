package source

import (
	"bytes"
	"os"
	"slices"

	"tally/internal/format"
	"tally/internal/ledger"
)

// witnessSize is how much of what was read last must still be there for a file to be the same source.
const witnessSize = 1 << 10

// A Growth reads what is appended to a held input.
type Growth struct {
	*Input
	// size and modified are the file's when it was last read.
	size, modified int64

	witness []byte
	before  int64 // where the witness ends
}

// Follow starts from an input whose text is counted up to an offset. The file stays open until both are closed.
func (in *Input) Follow(counted int64) *Growth {
	own := *in
	own.held.users++
	g := &Growth{Input: &own, size: in.Stamp.Size, modified: in.Stamp.Modified}
	if in.isPlain {
		// If this fails, the witness will not match, and the file is looked at afresh.
		g.witness, g.before = make([]byte, min(counted, witnessSize)), counted
		_ = g.content().Fill(g.witness, counted-int64(len(g.witness)))
	}
	return g
}

func (g *Growth) content() *plainContent { return &plainContent{Input: g.Input, file: g.held} }

// HasChanged reports whether the file was written since it was last read.
func (g *Growth) HasChanged() bool {
	info, err := g.held.Stat()
	return err != nil || g.Differs(info)
}

// Differs is HasChanged for a file's state that the caller has.
func (g *Growth) Differs(info os.FileInfo) bool {
	return info.Size() != g.size || info.ModTime().UnixNano() != g.modified
}

// IsIntact reports whether the file still has what was read last.
func (g *Growth) IsIntact() bool {
	found := make([]byte, len(g.witness))
	return g.isPlain && g.content().Fill(found, g.before-int64(len(found))) == nil && bytes.Equal(found, g.witness)
}

// Read returns up to limit bytes from an offset that is counted up to, in the
// memory of buffer. It fails with ErrChanged unless the file only grew.
func (g *Growth) Read(buffer []byte, from, limit int64) (text Bytes, more bool, err error) {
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
		g.witness, g.before = append(g.witness[:0], text.Data[max(0, size-witnessSize):]...), from+size
	}
	if more = from+size < length; !more {
		g.size, g.modified = info.Size(), info.ModTime().UnixNano()
	}
	return text, more, nil
}

// IsAtPath reports whether the file is still where it was found.
func (g *Growth) IsAtPath() bool {
	_, isThere := g.Now()
	return isThere
}

// Look returns the file as it is now, wherever that is.
func (g *Growth) Look() (*Input, error) {
	in := &Input{Path: g.Path, Name: g.Name, Encoding: g.Encoding, Born: g.Born, held: g.held}
	in.held.users++
	if err := in.look(); err != nil {
		in.Close()
		return nil, bare(err)
	}
	in.IsDetached = !g.IsAtPath()
	in.IsDeleted = in.IsDetached && g.IsDeleted
	return in, nil
}

// VouchesFor reports whether an input is this file, only grown. That spares reading a long source again.
func (g *Growth) VouchesFor(in *Input, s *ledger.Source) bool {
	return g.before > format.SampleSize && in.Stamp.SameInode(g.Stamp) && in.length >= max(g.before, s.End()) && g.IsIntact()
}
