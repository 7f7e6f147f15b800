package chat

import (
	"math"

	"tally/internal/format/parse"
	"tally/internal/parallel"
	"tally/internal/scan"
)

// A tracker finds the day at the end of each chunk, so that the next can be dated on any core. In its strides, First is the time of day of the first stamp, or -1,
// and Last is the dayClock after the lines, had they begun at midnight of someDay.
type tracker struct{ layout *parse.Layout }

func newTracker(l *parse.Layout) parse.Tracker {
	if l.Dates != parse.DatedByDay {
		return nil
	}
	return tracker{l}
}

// someDay is so far from all real days that it shows whether a dayClock has met a date.
const someDay = math.MinInt32 / 2

func (t tracker) Stride(data []byte) parse.Stride {
	const step = 16 << 10 // bytes whose lines are found at once
	w := strideWalks.Get()
	defer strideWalks.Put(w)
	*w = strideWalk{layout: t.layout, line: newChatLine(t.layout), first: -1, last: dayClock{day: someDay}, strideBuffers: w.strideBuffers}
	start := uint32(0)
	for from := 0; from < len(data); from += step {
		w.breaks = scan.Equal(w.breaks, data[from:min(from+step, len(data))], t.layout.Newline)
		w.ends = scan.Positions(w.ends[:0], w.breaks, uint32(from))
		lines := scan.Resize(w.lines, len(w.ends))
		for i, end := range w.ends {
			lines[i] = parse.Span{Start: start, End: end}
			start = end + 1
		}
		w.takeAll(data, lines)
		w.lines = lines
	}
	w.take(data, parse.SpanOf(int(start), len(data)))
	return parse.Stride{First: w.first, Last: w.last.context()}
}

var strideWalks parallel.Pool[strideWalk]

// A strideWalk is a stride while it is being found.
type strideWalk struct {
	layout *parse.Layout
	line   chatLine
	first  parse.Context
	last   dayClock
	// isClockOnly says that the last stamp was a valid time of day, with no date.
	isClockOnly bool
	strideBuffers
}

type strideBuffers struct {
	breaks scan.Bitmap
	ends   []uint32
	lines  []parse.Span
	clocks []int64
}

func (w *strideWalk) takeAll(data []byte, lines []parse.Span) {
	w.clocks = scan.Resize(w.clocks, len(lines))
	for len(lines) > 0 {
		n := 0
		if w.isClockOnly {
			n = w.line.opening.MatchAll(w.clocks, data, lines)
		}
		for _, clock := range w.clocks[:n] {
			w.last.tick(int32(clock))
		}
		if n < len(lines) {
			w.take(data, lines[n])
			n++
		}
		lines = lines[n:]
	}
}

func (w *strideWalk) take(data []byte, line parse.Span) {
	c := &w.line
	line, isRecord := w.layout.Tidy(data, parse.WithoutReturn(data, int(line.Start), int(line.End)))
	text := data[line.Start:line.End]
	if !isRecord || c.read(text, 0) == continuation {
		return
	}
	w.last.advance(c, text)
	if !c.stamped {
		return
	}
	clock, isValid := c.stamp.Clock()
	w.isClockOnly = isValid && c.stamp.HasClock && !c.stamp.HasDate
	if w.isClockOnly && w.first < 0 {
		w.first = parse.Context(clock)
	}
}

func (t tracker) After(before parse.Context, s parse.Stride) parse.Context {
	d, last := dayClockAt(t.layout, before), dayClockAt(t.layout, s.Last)
	switch {
	case last.day > someDay/2:
		return s.Last
	case s.First < 0 || d.day == 0:
		return d.context()
	}
	d.tick(int32(s.First))
	return dayClock{d.day + last.day - someDay, last.clock}.context()
}
