package stamp

import (
	"bytes"
	"math"
	"time"

	"tally/internal/lex"
)

// A Reader turns stamps into Unix times. It is for one goroutine, since it
// remembers the last stamp: in a log, the next one differs only in its seconds.
type Reader struct {
	zone   *time.Location
	order  Order
	format format

	// For stamps without a year: see DateUpTo.
	month Month

	// The last stamp was head, seconds and tail; or, without seconds, only head.
	head, tail []byte
	hasSeconds bool
	base       int64 // its time, less its seconds
	last       Stamp

	// The zone has this offset at the wall-clock times [from, to).
	from, to, offset int64
}

// NewReader returns a reader of stamps in a strftime format, or without one, in
// any form that ScanAll knows or as epoch numbers. A nil zone is UTC.
func NewReader(zone *time.Location, order Order, strftime string) *Reader {
	if zone == nil {
		zone = time.UTC
	}
	return &Reader{zone: zone, order: order, format: newFormat(strftime)}
}

// Read returns the Unix time of a text that is one stamp.
func (r *Reader) Read(text []byte) (int64, error) {
	if n := len(r.head); r.isRemembered(text) {
		if !r.hasSeconds {
			return r.base, nil
		}
		return r.base + int64(text[n]-'0')*10 + int64(text[n+1]-'0'), nil
	}
	text = bytes.TrimSpace(text)
	var s Stamp
	if r.format.text != "" {
		if !r.format.scan(&s, text) {
			return 0, ErrSyntax
		}
	} else {
		if unix, isEpoch := readEpoch(text); isEpoch {
			return inRange(unix)
		}
		if len(text) > 2 && text[0] == '[' && text[len(text)-1] == ']' {
			text = text[1 : len(text)-1]
		}
		if !s.ScanAll(text) || s.hasUnknownWord {
			return 0, ErrSyntax
		}
	}
	unix, err := r.Unix(&s)
	if err != nil {
		return 0, err
	}
	r.last = s
	r.head = r.head[:0]
	switch {
	case s.secondsStart == 0:
		r.remember(text, nil, false, unix)
	case s.hour < 24 && text[s.secondsStart-1] == ':':
		r.remember(text[:s.secondsStart], text[s.secondsEnd:], true, unix-int64(min(s.second, 59)))
	}
	return unix, nil
}

// isRemembered reports whether text differs from the last stamp only in its seconds.
func (r *Reader) isRemembered(text []byte) bool {
	n := len(r.head)
	switch {
	case n == 0 || !bytes.HasPrefix(text, r.head):
		return false
	case !r.hasSeconds:
		return len(text) == n
	}
	return len(text) >= n+2 && text[n]-'0' < 6 && lex.IsDigit(text[n+1]) && bytes.Equal(text[skipFraction(text, n+2):], r.tail)
}

func (r *Reader) remember(head, tail []byte, hasSeconds bool, base int64) {
	r.head, r.tail = append(r.head[:0], head...), append(r.tail[:0], tail...)
	r.hasSeconds, r.base = hasSeconds, base
}

// readEpoch reads seconds since 1970, or a finer unit as the number's length shows.
func readEpoch(text []byte) (unix int64, isEpoch bool) {
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	n := 0
	var value uint64
	for ; n < len(digits) && lex.IsDigit(digits[n]); n++ {
		value = value*10 + uint64(digits[n]-'0')
	}
	if n == 0 || skipFraction(digits, n) < len(digits) || n < len(digits) && n < 9 {
		return 0, false
	}
	switch {
	case (n == 8 || n == 12 || n == 14 || n == 17) && (string(text[:2]) == "19" || string(text[:2]) == "20"):
		return 0, false // 20240131, and so on to its minute, second or millisecond
	case n > 19:
		return math.MaxInt64, true
	case n == 19:
		value /= 1e9
	case n == 16:
		value /= 1e6
	case n > 11:
		value /= 1e3
	}
	if negative {
		return -int64(value), true
	}
	return int64(value), true
}

// Unix returns the time of a stamp that has a date.
func (r *Reader) Unix(s *Stamp) (int64, error) {
	if s.lacksYear {
		r.supplyYear(s)
	}
	days, err := s.Days(r.order)
	if err != nil {
		return 0, err
	}
	return r.On(days, s)
}

// On returns the time of a stamp's time of day on a date, in days since 1970.
func (r *Reader) On(days int64, s *Stamp) (int64, error) {
	clock, valid := s.Clock()
	if !valid {
		return 0, ErrRange
	}
	wall := days*Day + clock
	if s.hasZone {
		return inRange(wall - int64(s.offset))
	}
	if s.zoneName[0] != 0 {
		return r.inNamedZone(wall, s.zoneName)
	}
	if wall < r.from || wall >= r.to {
		r.lookUpOffset(wall)
	}
	return inRange(wall - r.offset)
}

// IsSteady reports whether no clock changes on the day of the stamp that the reader has just dated.
// Each time of that day is then its midnight plus its clock.
func (r *Reader) IsSteady(unix int64, s *Stamp) bool {
	if unix-Day < earliest || unix+Day > latest {
		return false
	}
	wall := unix + r.offset
	return s.hasZone || s.zoneName[0] == 0 && r.from <= wall-Day && wall+Day < r.to
}

// inNamedZone resolves an abbreviation, which means different offsets in different
// places, by what the reader's zone is called around that time or in the other season.
func (r *Reader) inNamedZone(wall int64, written abbreviation) (int64, error) {
	for _, days := range [...]int64{0, -2, 2, -120, 120, -240} {
		if name, offset := time.Unix(wall+days*Day, 0).In(r.zone).Zone(); abbreviationOf(name) == written {
			return inRange(wall - int64(offset))
		}
	}
	return 0, ErrZone
}

func (r *Reader) lookUpOffset(wall int64) {
	w := time.Unix(wall, 0).UTC()
	t := time.Date(w.Year(), w.Month(), w.Day(), w.Hour(), w.Minute(), w.Second(), 0, r.zone)
	r.from, r.to, r.offset = math.MinInt64, math.MaxInt64, wall-notBefore(t, wall)
	// Near a clock change a wall-clock time may be skipped or repeated, so it is looked up each time.
	start, end := t.ZoneBounds()
	if !start.IsZero() {
		r.from = start.Unix() + 2*Day
	}
	if !end.IsZero() {
		r.to = end.Unix() - 2*Day
	}
	if wall < r.from || wall >= r.to {
		r.from, r.to = 0, 0
	}
}

// notBefore returns the Unix time of what time.Date made of a wall-clock time. Where the clock skips
// that time, Date may go back, and so into the day before if it skips midnight. This goes forward.
func notBefore(t time.Time, wall int64) int64 {
	_, offset := t.Zone()
	return max(t.Unix(), wall-int64(offset))
}

func inRange(unix int64) (int64, error) {
	if unix < earliest || unix > latest {
		return 0, ErrRange
	}
	return unix, nil
}
