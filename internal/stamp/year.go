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

// Next returns the month of a log's line that follows one in m, and has the same name as other.
// A step back of up to three months is disorder. A longer one is a step forward, over New Year.
func (m Month) Next(other Month) Month { return (m + 8).Latest(other) }

// DateUpTo makes the reader put each stamp that has no year in the twelve months that end with last.
func (r *Reader) DateUpTo(last Month) { r.setMonth(last, false) }

// Follow makes the reader take stamps that have no year for those of a log, which has reached a month.
func (r *Reader) Follow(reached Month) { r.setMonth(reached, true) }

func (r *Reader) setMonth(m Month, follows bool) {
	r.month = m
	r.follows = follows
	r.head = r.head[:0]
}

// Reached returns the month that a reader has followed its log to.
func (r *Reader) Reached() Month { return r.month }

// supplyYear gives a stamp the year that it lacks, if the reader was told how.
func (r *Reader) supplyYear(s *Stamp) {
	if r.month == 0 {
		return
	}
	month := r.month.Latest(Month(s.month - 1))
	if r.follows {
		month = r.month.Next(month)
		r.month = month
	}
	s.year, s.lacksYear = month.Year(), false
}
