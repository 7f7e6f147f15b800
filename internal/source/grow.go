package source

import (
	"bytes"
	"os"
	"slices"
)

// witnessSize is how much of what was read last must still be there for a file to be the same source.
const witnessSize = 1 << 10

// A Growth reads what is appended to a held input.
type Growth struct {
	*Input
	// Size and Modified are the file's when it was last read.
	size, modified int64

	witness []byte
	before  int64 // where the witness ends
}

// Follow starts from an input whose text is counted up to an offset.
func (in *Input) Follow(counted int64) *Growth {
	g := &Growth{Input: in, size: in.Stamp.Size, modified: in.Stamp.Modified}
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

// Refresh looks at the file again, wherever it is now. The new input takes over the open file.
func (g *Growth) Refresh() (*Input, error) {
	in := &Input{Path: g.Path, Name: g.Name, Encoding: g.Encoding, Born: g.Born, IsDetached: g.IsDetached, held: g.held}
	g.held = nil
	if err := in.look(); err != nil {
		in.Close()
		return nil, bare(err)
	}
	if info, err := os.Stat(in.Path); !in.IsDetached && (err != nil || StampOf(info).Inode != in.Stamp.Inode) {
		in.IsDetached, in.Path, in.Name = true, in.Path+" (rotated)", in.Name+" (rotated)"
	}
	return in, nil
}

// IsGrowthOf reports whether the input is an earlier one's file, and starts as that did.
func (in *Input) IsGrowthOf(earlier *Input) bool {
	return in.Born == earlier.Born && (in.Stamp.SameInode(earlier.Stamp) || in.Stamp.Inode == 0 && in.Path == earlier.Path) &&
		in.Stamp.Size >= earlier.Stamp.Size && bytes.HasPrefix(in.head, earlier.head)
}
