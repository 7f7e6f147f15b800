// Package stamp reads time stamps as programs and people write them, to the
// second. It never guesses whether 01/02/2024 is in January or in February.
package stamp

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// The ways in which reading a stamp fails. Each reads on from the stamp's text.
var (
	ErrSyntax    = errors.New("is not a date and time in a known form")
	ErrRange     = errors.New("is not a date and time that exists")
	ErrAmbiguous = errors.New("could have its day or its month first")
	ErrNoYear    = errors.New("has no year")
	ErrZone      = errors.New("names a zone that the job's --timezone does not have")
)

// Day is the length of a day on the wall clock, in seconds.
const Day = 24 * 3600

// The Unix times of the first and the last second of the years 1 to 9999.
const earliest, latest = -62135596800, 253402300799

// An Order says how to read a date such as 01/02/03. The empty one is unknown.
type Order string

// The orders of a date's numbers.
const (
	DayFirst   Order = "dmy"
	MonthFirst Order = "mdy"
	YearFirst  Order = "ymd"
)

// IsValid reports whether o is one of the orders, or unknown.
func (o Order) IsValid() bool { return o == "" || o == DayFirst || o == MonthFirst || o == YearFirst }

// A Stamp is a date, a time of day or both, as written.
type Stamp struct {
	HasDate, HasClock, HasSeconds bool

	hasZone   bool
	unordered bool // day, month and year are only the first, second and third number
	dotted    bool // points stand between them
	shortYear bool
	lacksYear bool
	// hasUnknownWord says that a word in the stamp might mean "evening", or be a zone.
	hasUnknownWord bool
	zoneName       abbreviation

	year, month, day     int
	hour, minute, second int
	offset               int  // seconds east of UTC
	hasPeriod            bool // such as PM

	// Where parts of the clock are in the text, or 0 if that is not known. The seconds include any fraction.
	minuteStart, secondsStart, secondsEnd int
}

// An abbreviation is a zone's, such as CEST, padded with zeros.
type abbreviation [6]byte

func abbreviationOf[Text string | []byte](name Text) (a abbreviation) {
	copy(a[:], name)
	return a
}

// HasUnknownWord reports whether the stamp has a word that no known language uses in one.
func (s *Stamp) HasUnknownWord() bool { return s.hasUnknownWord }

// IsUnordered reports whether the date is three numbers that do not start with the year.
func (s *Stamp) IsUnordered() bool { return s.unordered }

// IsDotted reports whether the date is written as 01.03.2026, which has the day first unless others show otherwise.
func (s *Stamp) IsDotted() bool { return s.dotted }

// Year returns the year of a date that has all four digits of one, or else 0.
func (s *Stamp) Year() int {
	if s.shortYear || s.lacksYear {
		return 0
	}
	return s.year
}

// Order returns the order that the date proves, if any, and whether it needs one.
func (s *Stamp) Order() (proven Order, ambiguous bool) {
	switch {
	case !s.unordered || s.day == s.month || min(s.day, s.month) < 1 || min(s.day, s.month) > 12 || max(s.day, s.month) > 31:
		return "", false
	case s.day > 12:
		return DayFirst, false
	case s.month > 12:
		return MonthFirst, false
	}
	return "", true
}

// MayBeYearFirst returns the first and the last number of a date such as 17/06/09, if either could be its year.
func (s *Stamp) MayBeYearFirst() (first, last int, mayBe bool) {
	return s.day, s.year, s.unordered && s.shortYear && !s.dotted && 1 <= s.year && s.year <= 31 && s.month <= 12
}

// Clock returns the time of day in seconds, and whether a day has such a time.
// A leap second counts as the one before it. Beside an unknown word, only a 24-hour clock is sure.
func (s *Stamp) Clock() (seconds int64, valid bool) {
	seconds = int64(s.hour*3600 + s.minute*60 + min(s.second, 59))
	return seconds, s.minute < 60 && s.second <= 60 && seconds <= Day && (!s.hasUnknownWord || s.hour > 12)
}

// SetClock changes the time of day to some seconds.
func (s *Stamp) SetClock(seconds int64) {
	s.hour, s.minute, s.second = int(seconds/3600), int(seconds/60%60), int(seconds%60)
}

// is24Hour reports whether the hour means just what its digits say.
func (s *Stamp) is24Hour() bool { return !s.hasPeriod && !s.hasUnknownWord }

// Days returns the date in days since 1970.
func (s *Stamp) Days(order Order) (int64, error) {
	if !s.HasDate {
		return 0, ErrSyntax
	}
	if s.lacksYear {
		return 0, ErrNoYear
	}
	year, month, day := s.year, s.month, s.day
	if s.unordered {
		if order == "" {
			var ambiguous bool
			if order, ambiguous = s.Order(); ambiguous && !s.dotted {
				return 0, ErrAmbiguous
			}
		}
		switch order {
		case MonthFirst:
			month, day = day, month
		case YearFirst:
			year, day = day, year
		}
	}
	if s.shortYear { // as strptime does
		year = 1969 + (year+31)%100
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if year < 1 || month < 1 || month > 12 || day < 1 || day > 28 && date.Day() != day {
		return 0, ErrRange
	}
	return date.Unix() / Day, nil
}

// ParseInstant reads a date, with or without a time, that can be read only one
// way. Without a zone of its own it is in the given one.
func ParseInstant(text string, zone *time.Location) (time.Time, error) {
	r := NewReader(zone, "", "")
	unix, err := r.Read([]byte(text))
	// A short number is a year or a length of time without its unit, not a moment in 1970.
	if text = strings.TrimSpace(text); len(text) < 9 && strings.Trim(text, "-.0123456789") == "" {
		if new(Stamp).Scan([]byte(text)) == 0 {
			err = ErrSyntax
		}
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("%.60q %w: write it as 2026-03-01 or 2026-03-01T10:00:00Z", text, err)
	}
	return time.Unix(unix, 0).In(r.zone), nil
}
