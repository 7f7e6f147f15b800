package format

import (
	"bytes"
	"math"
	"path/filepath"
	"regexp"
	"time"

	"tally/internal/stamp"
)

// Dating says where a chat's messages get their date. It is empty if they have none.
type Dating string

// The sources of a message's date.
const (
	DatedByStamp Dating = "stamp"
	DatedByDay   Dating = "day" // stamps are times of day; a line or the file's name says which
)

// A diary follows the date through a chat whose stamps are times of day. It is all of a Context.
type diary struct {
	day   int32 // since 1970, or 0 while unknown
	clock int32 // of the last stamp, in seconds
}

func openDiary(l *layout, context Context) diary {
	if context == 0 {
		return diary{day: l.Day}
	}
	return diary{int32(context >> 32), int32(context)}
}

func (d diary) context() Context { return Context(d.day)<<32 | Context(d.clock) }

// turn takes in the record that c has just read.
func (d *diary) turn(c *chatLine, line []byte) {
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
	if clock, valid := c.stamp.Clock(); valid && d.day != 0 {
		d.tick(int32(clock))
	}
}

// tick takes in a time of day. A step back of up to an hour is a late line or a clock change, not midnight.
func (d *diary) tick(clock int32) {
	d.day, d.clock = d.day+int32(one(clock < d.clock-3600)), clock
}

func (d *diary) set(date *stamp.Stamp) {
	day, err := date.Days("")
	if clock, valid := date.Clock(); err == nil && valid && day != 0 {
		*d = diary{int32(day), int32(clock)}
	}
}

// dayLine returns the date in a line that says which day it is, or nil.
func dayLine(line []byte) []byte {
	line = bytes.TrimLeft(line, "#-*= ")
	for _, words := range [...]string{"Start logging at ", "Start logging ", "Log opened ", "Day changed to ", "Day changed "} {
		if hasPrefix(line, words) {
			var date stamp.Stamp
			if date.Scan(line[len(words):]) > 0 && date.HasDate {
				return line[len(words):]
			}
		}
	}
	return nil
}

// A Stride is what some whole lines do to any context before them, so that it can be found before that context is.
type Stride struct {
	// end is the diary after the lines, had they begun at midnight of someDay.
	end diary
	// first is the time of day of their first stamp, or -1.
	first int32
}

// someDay is so far from all real days that it shows whether a diary has met a date.
const someDay = math.MinInt32 / 2

func strideOfChat(l *layout, data []byte) Stride {
	c, s := chatLine{style: styleNamed(l.Style)}, Stride{diary{day: someDay}, -1}
	for start, end := 0, 0; start < len(data); start = end + 1 {
		if end = findFar(data, start, l.Newline); c.repeatsOpening(data[start:end]) {
			continue
		}
		line, isRecord := l.tidy(data, withoutReturn(data, start, end))
		if text := data[line.Start:line.End]; isRecord && (c.readOpening(text) || c.style.unstamped(text) == notice) {
			if s.end.turn(&c, text); s.first < 0 && c.stamped && !c.stamp.HasDate {
				if clock, valid := c.stamp.Clock(); valid {
					s.first = int32(clock)
				}
			}
		}
	}
	return s
}

// after returns the diary that a stride leads to.
func (d diary) after(s Stride) diary {
	switch {
	case s.end.day > someDay/2:
		return s.end
	case s.first < 0 || d.day == 0:
		return d
	}
	d.tick(s.first)
	return diary{d.day + s.end.day - someDay, s.end.clock}
}

var dateInName = regexp.MustCompile(`(?:^|\D)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:\D|$)`)

// sniffDiary looks for a date for a chat whose stamps have none.
func (s *sniffer) sniffDiary() {
	if parts := dateInName.FindStringSubmatch(filepath.Base(s.sample.Name)); parts != nil {
		if date, err := time.Parse("20060102", parts[1]+parts[2]+parts[3]); err == nil {
			s.Dates, s.Day = DatedByDay, int32(date.Unix()/stamp.Day)
		}
	}
	for i, line := range s.head {
		if dayLine(s.text(line)) != nil {
			if s.Dates = DatedByDay; i == 0 {
				s.Day = 0 // so that the dialect does not depend on a name that is not needed
			}
			break
		}
	}
	if s.Day != 0 {
		s.note("the first day is %s, by the file's name", time.Unix(int64(s.Day)*stamp.Day, 0).UTC().Format(time.DateOnly))
	} else if s.Dates == "" && bytes.Contains(s.data, []byte("Day changed ")) {
		s.Dates = DatedByDay
	}
}
