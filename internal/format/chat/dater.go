package chat

import (
	"tally/internal/format/parse"
	"tally/internal/stamp"
)

// A dater finds the time of each record of a chunk.
type dater struct {
	dates  parse.Dating  // as in the dialect
	stamps *stamp.Reader // nil if no rows are dated
	today  dayClock
	unix   int64 // of the last stamp

	// hasMidnight says that a stamp like the last, on the same day, is at midnight plus its clock.
	hasMidnight bool
	midnight    int64
}

// dateAlike is date for the usual record, whose stamp differs from the last only in its time of day. It reports whether that was one.
func (d *dater) dateAlike(c *chatLine) bool {
	if !c.isAlike || !d.hasMidnight || d.today.isNextDay(int32(c.clock)) {
		return false
	}
	d.today.clock = int32(c.clock)
	d.unix = d.midnight + c.clock
	return true
}

// date finds the time of the record that c has just read, which is data[start:].
func (d *dater) date(c *chatLine, data []byte, start uint32) {
	day := d.today.day
	if d.dates == parse.DatedByDay {
		d.today.advance(c, data[start:])
	}
	if !c.stamped {
		d.hasMidnight = d.hasMidnight && d.today.day == day
		return
	}
	s := c.ownStamp()
	switch {
	case c.custom != nil && d.dates == parse.DatedByStamp:
		d.unix = parse.OrUndated(d.stamps.Read(data[c.fields[chatTime].Start:c.fields[chatTime].End]))
	case s.HasDate:
		d.unix = parse.OrUndated(d.stamps.Unix(s))
	case d.today.day != 0 && s.HasClock:
		d.unix = parse.OrUndated(d.stamps.On(int64(d.today.day), s))
	default:
		d.unix = parse.Undated
	}
	d.hasMidnight = d.unix != parse.Undated && s.HasDate == (d.dates == parse.DatedByStamp) && d.stamps.IsSteady(d.unix, s)
	if d.hasMidnight {
		clock, _ := s.Clock()
		d.midnight = d.unix - clock
		d.today.clock = int32(clock)
	}
}
