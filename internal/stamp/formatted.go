package stamp

import (
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"tally/internal/lex"
)

// A format is a strftime format, and what its directives tell of a stamp.
type format struct {
	text                         string
	lacksYear, hasDay, hasOffset bool
	hasZoneName                  bool
}

// directives returns the letter of each of a strftime format's directives.
func directives(format string) string {
	var letters []byte
	for _, part := range strings.Split(strings.ReplaceAll(format, "%%", ""), "%")[1:] {
		if part = strings.TrimLeft(part, "-_0^:"); part != "" {
			letters = append(letters, part[0])
		}
	}
	return string(letters)
}

func newFormat(text string) format {
	has := func(letters string) bool { return strings.ContainsAny(directives(text), letters) }
	return format{text: text, lacksYear: has("mbBh") && !has("YyGgCsc+vFDx"), hasDay: has("dec+vFDx"), hasOffset: has("zs"), hasZoneName: has("Z+")}
}

// OrderOf returns the order in which a strftime format has its date.
func OrderOf(format string) Order {
	for _, letter := range directives(format) {
		switch letter {
		case 'd', 'e':
			return DayFirst
		case 'm', 'D':
			return MonthFirst
		case 'y', 'Y', 'F':
			return YearFirst
		}
	}
	return ""
}

// scan reads a text that is one stamp. As with Stamp.Scan, its date need not exist.
func (f *format) scan(s *Stamp, text []byte) bool {
	t, err := timefmt.ParseInLocation(lex.View(text), f.text, time.UTC)
	if err != nil || len(text) == 0 {
		return false
	}
	*s = Stamp{HasDate: true, HasClock: true, lacksYear: f.lacksYear, year: t.Year(), month: int(t.Month()), day: t.Day()}
	s.hour, s.minute, s.second = t.Clock()
	// The library turns 31 February into 3 March. Told that the month is January, it shows the day as written.
	if f.hasDay && s.day <= 3 {
		if january, err := timefmt.ParseInLocation(string(text)+" 1", f.text+" %m", time.UTC); err == nil && january.Day() > 28 && s.month > 1 {
			s.month--
			s.day = january.Day()
		}
	}
	switch name, offset := t.Zone(); {
	case f.hasOffset:
		s.hasZone, s.offset = true, offset
	case f.hasZoneName:
		zone := cursor{Stamp: s, text: []byte(name)}
		zone.zone()
		if zone.at < len(name) {
			s.hasZone, s.zoneName = false, abbreviationOf(name)
		}
	}
	return true
}
