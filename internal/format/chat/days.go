package chat

import (
	"bytes"
	"math"
	"path/filepath"
	"regexp"
	"time"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/parallel"
	"tally/internal/scan"
	"tally/internal/stamp"
)

// A dayClock follows the date through a chat whose stamps are times of day. It is all of a Context.
type dayClock struct {
	day   int32 // since 1970, or 0 while unknown
	clock int32 // of the last stamp, in seconds
}

func dayClockAt(l *parse.Layout, context parse.Context) dayClock {
	if context == 0 {
		return dayClock{day: l.Day}
	}
	return dayClock{int32(context >> 32), int32(context)}
}

func (d dayClock) context() parse.Context { return parse.Context(d.day)<<32 | parse.Context(d.clock) }

// advance takes in the record that c has just read.
func (d *dayClock) advance(c *chatLine, line []byte) {
	if !c.stamped {
		if date, isDayLine := dayLine(line); isDayLine {
			d.set(&date)
		}
		return
	}
	s := c.ownStamp()
	if s.HasDate {
		d.set(s)
		return
	}
	if clock, valid := s.Clock(); valid && s.HasClock && d.day != 0 {
		d.tick(int32(clock))
	}
}

// isNextDay reports whether a time of day comes after midnight. A step back of up to an hour is a late line or a clock change.
func (d *dayClock) isNextDay(clock int32) bool { return clock < d.clock-3600 }

// tick takes in a time of day.
func (d *dayClock) tick(clock int32) {
	d.day += int32(lex.One(d.isNextDay(clock)))
	d.clock = clock
}

func (d *dayClock) set(date *stamp.Stamp) {
	day, err := date.Days("")
	if clock, valid := date.Clock(); err == nil && valid && day != 0 {
		*d = dayClock{int32(day), int32(clock)}
	}
}

// dayLine returns the date in a line that says which day it is.
func dayLine(line []byte) (date stamp.Stamp, isDayLine bool) {
	for len(line) > 0 && (line[0] == '#' || line[0] == '-' || line[0] == '*' || line[0] == '=' || line[0] == ' ') {
		line = line[1:]
	}
	if len(line) == 0 || line[0] != 'S' && line[0] != 'L' && line[0] != 'D' {
		return date, false
	}
	for _, words := range [...]string{"Start logging at ", "Start logging ", "Log opened ", "Day changed to ", "Day changed "} {
		if lex.HasPrefix(line, words) && date.Scan(line[len(words):]) > 0 && date.HasDate {
			return date, true
		}
	}
	return date, false
}

func isDayLine(line []byte) bool {
	_, isDayLine := dayLine(line)
	return isDayLine
}

// A tracker finds contexts. In its strides, First is the time of day of the first stamp, or -1,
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

var dateInName = regexp.MustCompile(`(?:^|\D)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:\D|$)`)

// sniffDays looks for a date for a chat whose stamps have none.
func sniffDays(s *parse.Sniffer) {
	if parts := dateInName.FindStringSubmatch(filepath.Base(s.Sample.Name)); parts != nil {
		if date, err := time.Parse("20060102", parts[1]+parts[2]+parts[3]); err == nil {
			s.Dates, s.Day = parse.DatedByDay, int32(date.Unix()/stamp.Day)
		}
	}
	for i, line := range s.Head {
		if isDayLine(s.Text(line)) {
			s.Dates = parse.DatedByDay
			if i == 0 {
				s.Day = 0 // so that the dialect does not depend on a name that is not needed
			}
			break
		}
	}
	if s.Day != 0 {
		s.Note("the first day is %s, by the file's name", time.Unix(int64(s.Day)*stamp.Day, 0).UTC().Format(time.DateOnly))
	} else if s.Dates == "" && bytes.Contains(s.Data, []byte("Day changed ")) {
		s.Dates = parse.DatedByDay
	}
}
