package format

import (
	"bytes"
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
	// A step back of up to an hour is a late line or a clock change, not midnight.
	if clock, valid := c.stamp.Clock(); valid && d.day != 0 {
		d.day += int32(one(int32(clock) < d.clock-3600))
		d.clock = int32(clock)
	}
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

func advanceChat(l *layout, before Context, data []byte) Context {
	c, d := chatLine{style: styleNamed(l.Style)}, openDiary(l, before)
	for line := range l.lines(data, 0) {
		text := data[line.Start:line.End]
		if !c.repeatsOpening(text) && (c.readOpening(text) || c.style.unstamped(text) == notice) {
			d.turn(&c, text)
		}
	}
	return d.context()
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
