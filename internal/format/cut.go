package format

import (
	"bytes"

	"tally/internal/job"
)

// A Context is what the bytes before a chunk mean for it, such as the date of a
// chat's messages. It is 0 at the start of a source.
type Context int64

// A Cutter finds the boundaries of records. It is safe for concurrent use.
type Cutter struct{ layout *layout }

// NewCutter returns the cutter for a source.
func NewCutter(plan *job.Plan, dialect Dialect) (*Cutter, error) {
	l, err := newLayout(formatNamed(dialect.Format), plan, dialect)
	if err != nil {
		return nil, err
	}
	return &Cutter{l}, nil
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
	case l.format.cut != nil:
		return start + l.format.cut(l, data[start:])
	}
	return start + afterLast(data[start:], l.Newline)
}

// HasContext reports whether a context can be other than 0.
func (c *Cutter) HasContext() bool { return c.layout.Dates == DatedByDay }

// Stride returns the stride of some whole lines, for a cutter that has a context.
func (c *Cutter) Stride(lines []byte) Stride { return strideOfChat(c.layout, lines) }

// After returns the context after a stride, given the one before it.
func (c *Cutter) After(before Context, s Stride) Context {
	return openDiary(c.layout, before).after(s).context()
}

// Advance returns the context after data, given the one before it.
func (c *Cutter) Advance(before Context, data []byte) Context {
	if !c.HasContext() {
		return before
	}
	return c.After(before, c.Stride(data))
}

// afterLast returns the offset after the last c in data, or 0.
func afterLast(data []byte, c byte) int {
	// Only the forward search uses vectors, so it rules out ever larger blocks first.
	const short = 128
	if len(data) <= short {
		return bytes.LastIndexByte(data, c) + 1
	}
	for end, size := len(data), short; end > 0; end, size = end-size, size*2 {
		start := max(end-size, 0)
		if i := bytes.IndexByte(data[start:end], c); i >= 0 {
			start += i + 1
			return start + afterLast(data[start:end], c)
		}
	}
	return 0
}
