package parse

import "tally/internal/lex"

// A Context is what the bytes before a chunk mean for it, such as the date of a
// chat's messages. It is 0 at the start of a source.
type Context int64

// A Stride is what some whole lines do to any context before them, so that it can be
// found before that context is. Its two parts mean what their Tracker says.
type Stride struct{ First, Last Context }

// A Tracker follows a source's context. It is safe for concurrent use.
type Tracker interface {
	Stride(lines []byte) Stride
	// After returns the context after a stride, given the one before it.
	After(before Context, s Stride) Context
}

// A Cutter finds the boundaries of records. It is safe for concurrent use.
type Cutter struct {
	layout  *Layout
	Tracker // nil if the source has no context
}

// NewCutter returns the cutter for a source.
func NewCutter(l *Layout) *Cutter {
	if l.FirstMonth != 0 {
		return &Cutter{l, newYearTracker(l)}
	}
	return &Cutter{l, l.ownTracker()}
}

func (l *Layout) ownTracker() Tracker {
	if l.Syntax.NewTracker == nil {
		return nil
	}
	return l.Syntax.NewTracker(l)
}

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
	case l.Syntax.Cut != nil:
		return start + l.Syntax.Cut(l, data[start:])
	}
	return start + lex.AfterLast(data[start:], l.Newline)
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
