package chat

import (
	"bytes"
	"math"
	"path/filepath"
	"regexp"
	"time"

	"tally/internal/format/parse"
	"tally/internal/lex"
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
		var date stamp.Stamp
		if date.Scan(dayLine(line)) > 0 {
			d.set(&date)
		}
		return
	}
	if c.stamp.HasDate {
		d.set(&c.stamp)
		return
	}
	if clock, valid := c.stamp.Clock(); valid && c.stamp.HasClock && d.day != 0 {
		d.tick(int32(clock))
	}
}

// tick takes in a time of day. A step back of up to an hour is a late line or a clock change, not midnight.
func (d *dayClock) tick(clock int32) {
	d.day, d.clock = d.day+int32(lex.One(clock < d.clock-3600)), clock
}

func (d *dayClock) set(date *stamp.Stamp) {
	day, err := date.Days("")
	if clock, valid := date.Clock(); err == nil && valid && day != 0 {
		*d = dayClock{int32(day), int32(clock)}
	}
}

// dayLine returns the date in a line that says which day it is, or nil.
func dayLine(line []byte) []byte {
	line = bytes.TrimLeft(line, "#-*= ")
	for _, words := range [...]string{"Start logging at ", "Start logging ", "Log opened ", "Day changed to ", "Day changed "} {
		if lex.HasPrefix(line, words) {
			var date stamp.Stamp
			if date.Scan(line[len(words):]) > 0 && date.HasDate {
				return line[len(words):]
			}
		}
	}
	return nil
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
	c := newChatLine(t.layout)
	last := dayClock{day: someDay}
	first := parse.Context(-1)
	for start, end := 0, 0; start < len(data); start = end + 1 {
		end = lex.FindFar(data, start, t.layout.Newline)
		if c.repeatsOpening(data[start:end]) {
			continue
		}
		line, isRecord := t.layout.Tidy(data, parse.WithoutReturn(data, start, end))
		text := data[line.Start:line.End]
		if !isRecord || c.read(text, 0) == continuation {
			continue
		}
		last.advance(&c, text)
		if clock, valid := c.stamp.Clock(); valid && first < 0 && c.stamped && c.stamp.HasClock && !c.stamp.HasDate {
			first = parse.Context(clock)
		}
	}
	return parse.Stride{First: first, Last: last.context()}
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
		if dayLine(s.Text(line)) != nil {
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
