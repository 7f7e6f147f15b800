package stamp

import "time"

// A Month counts months from January of the year 0. Zero stands for none.
type Month int32

// MonthOf returns the month that holds a time.
func MonthOf(t time.Time) Month { return Month(12*t.Year() + int(t.Month()) - 1) }

// Year returns the month's year.
func (m Month) Year() int { return int(m / 12) }

// Latest returns the last month up to m that has the same name as other.
func (m Month) Latest(other Month) Month { return m - ((m-other)%12+12)%12 }

// DateUpTo makes the reader put each stamp that has no year in the twelve months that end with last.
// If that is 0, such a stamp fails with ErrNoYear.
func (r *Reader) DateUpTo(last Month) {
	r.month = last
	r.head = r.head[:0]
}

// supplyYear gives a stamp the year that it lacks, if the reader was told how.
func (r *Reader) supplyYear(s *Stamp) {
	if r.month != 0 {
		s.year, s.lacksYear = r.month.Latest(Month(s.month-1)).Year(), false
	}
}
