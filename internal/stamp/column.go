package stamp

import (
	"tally/internal/lex"
	"tally/internal/scan"
)

// ReadAll returns the time of each of some stamps, or unreadable where Read fails. It reuses dst.
func (r *Reader) ReadAll(dst []int64, text *lex.Text, stamps []lex.Span, unreadable int64) []int64 {
	const nearby = Day / 4
	dst = scan.Resize(dst, len(stamps))
	var t Template
	for i := 0; i < len(stamps); i++ {
		before, stamp := r.base, text.Bytes(stamps[i])
		unix, err := r.Read(stamp)
		if err != nil {
			dst[i] = unreadable
			continue
		}
		dst[i] = unix
		// A template costs as much as a stamp, so it is not made for stamps in no order.
		if max(unix-before, before-unix) > nearby || r.last.minuteStart == 0 || !r.isRemembered(stamp) {
			continue
		}
		if t.Learn(stamp, &r.last, 0, r.IsSteady(unix, &r.last)) {
			i += t.readAlike(dst[i:], text, stamps[i:])
		}
	}
	return dst
}

// readAlike fills dst with the times of the stamps that match, given that of the first. It returns how many more it read.
func (t *Template) readAlike(dst []int64, text *lex.Text, stamps []lex.Span) int {
	first := dst[0]
	n := t.MatchAll(dst, text.Data, stamps)
	midnight := first - dst[0]
	for i, stamp := range stamps[:n] {
		if int(stamp.End-stamp.Start) != t.length {
			return i - 1
		}
		dst[i] += midnight
	}
	return max(n-1, 0)
}
