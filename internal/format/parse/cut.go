package parse

import (
	"bufio"
	"bytes"
	"io"

	"tally/internal/job"
	"tally/internal/lex"
)

// A Context is what the bytes before a chunk mean for it, such as the date of a
// chat's messages. It is 0 at the start of a source.
type Context int64

// A Stride is how some whole lines change the context, whatever it was before them. Workers find the strides of their
// blocks in parallel, and only applying them has to be done in order. Each Tracker defines what First and Last mean.
type Stride struct{ First, Last Context }

// A Tracker follows a source's context. It is safe for concurrent use.
type Tracker interface {
	Stride(lines []byte) Stride
	// After returns the context after a stride, given the one before it.
	After(before Context, s Stride) Context
}

// A SparseTracker follows a context that few lines change. Its strides are of whole records, and not just of whole lines.
type SparseTracker interface {
	Tracker
	// IsSteady quickly reports that none of some lines changes the context, whichever records they are in.
	IsSteady(lines []byte) bool
}

// A Cutter finds the boundaries of records. It is safe for concurrent use.
type Cutter struct {
	layout  *Layout
	Tracker // nil if the source has no context
	wrapped *wrappedCutter
}

// NewCutter returns the cutter for a source.
func NewCutter(l *Layout) *Cutter {
	c := &Cutter{layout: l}
	if l.Syntax.NewTracker != nil {
		c.Tracker = l.Syntax.NewTracker(l)
	}
	if l.Outer != nil {
		c.wrapped = newWrappedCutter(l.Outer, c.Tracker)
		if c.HasContext() {
			c.Tracker = c.wrapped
		}
	}
	return c
}

// Layout returns that of the cutter's source.
func (c *Cutter) Layout() *Layout { return c.layout }

// Newline returns the byte that ends the source's lines.
func (c *Cutter) Newline() byte { return c.layout.Newline }

// Cut returns the last boundary in data that no further bytes could move, or 0.
// Data starts at a boundary, which is offset bytes into the source.
func (c *Cutter) Cut(data []byte, offset int64) int {
	l := c.layout
	start, reached := l.bodyStart(data, offset)
	switch {
	case !reached:
		return 0
	case c.wrapped != nil:
		return start + c.wrapped.cut(l, data[start:])
	}
	return start + l.cut(data[start:])
}

// cut is Cutter.Cut for the records themselves, past any header and inside any wrapper.
func (l *Layout) cut(data []byte) int {
	switch opener := l.opener(); {
	case opener != nil:
		return cutBeforeOpener(opener, data, l.Newline)
	case l.Syntax.Cut != nil:
		return l.Syntax.Cut(l, data)
	}
	return lex.AfterLast(data, l.Newline)
}

// chunksOf cuts the rest of a source, which has been read up to a boundary at an offset. A record past the limit comes in pieces.
func chunksOf(source io.Reader, c *Cutter, offset int64) *bufio.Scanner {
	const size = 256 << 10
	chunks := bufio.NewScanner(source)
	chunks.Buffer(make([]byte, size), 4*job.MaxRecord)
	tried := 0 // how much data gave no cut
	chunks.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		n := len(data)
		if !atEnd && n < max(size/2, 2*tried) {
			return 0, nil, nil
		}
		if !atEnd && n <= job.MaxRecord {
			n = c.Cut(data, offset)
		}
		if n == 0 {
			tried = len(data)
			return 0, nil, nil
		}
		tried = 0
		offset += int64(n)
		return n, data[:n], nil
	})
	return chunks
}

// EndOfLongRecord returns where the record past the limit that data starts within ends, or -1.
func (c *Cutter) EndOfLongRecord(data []byte) int {
	if end := c.layout.Syntax.EndOfLong; end != nil {
		return end(c.layout, data)
	}
	return c.layout.EndOfLine(data)
}

// EndOfLine returns where the first line of data ends, after its newline, or -1.
func (l *Layout) EndOfLine(data []byte) int {
	if end := bytes.IndexByte(data, l.Newline); end >= 0 {
		return end + 1
	}
	return -1
}

// HasContext reports whether a context can be other than 0.
func (c *Cutter) HasContext() bool { return c.Tracker != nil }

// Advance returns the context after data, given the one before it.
func (c *Cutter) Advance(before Context, data []byte) Context {
	if !c.HasContext() {
		return before
	}
	return c.After(before, c.Stride(data))
}
