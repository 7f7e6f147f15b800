package chat

import (
	"bytes"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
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

var dateInName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|\D)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:\D|$)`)
})

// dayInName returns the date in a file's name, in days since 1970.
func dayInName(path string) (day int32, isFound bool) {
	name := filepath.Base(path)
	if !strings.Contains(name, "19") && !strings.Contains(name, "20") {
		return 0, false
	}
	parts := dateInName().FindStringSubmatch(name)
	if parts == nil {
		return 0, false
	}
	date, err := time.Parse("20060102", parts[1]+parts[2]+parts[3])
	return int32(date.Unix() / stamp.Day), err == nil
}

// sniffDays looks for a date for a chat whose stamps have none.
func sniffDays(s *parse.Sniffer) {
	if day, isFound := dayInName(s.Sample.Name); isFound {
		s.Dates = parse.DatedByDay
		s.Day = day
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
