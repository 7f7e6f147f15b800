package xlsx

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"

	"tally/internal/lex"
)

// appendNumber appends a cell's number as its format types it, and with all its digits.
func (w *Workbook) appendNumber(text, number []byte, d display) []byte {
	// Excel stores 17 digits, so that 19.99 is 19.989999999999998. Up to 15 are as they were typed.
	if d == asNumber && len(number) <= 15 && !bytes.ContainsAny(number, "eE") && !bytes.HasSuffix(number, []byte(".0")) {
		return append(text, number...)
	}
	x, err := strconv.ParseFloat(lex.View(number), 64)
	const lastDay = 2958466                                          // the end of the year 9999
	isWhole := lex.SkipDigits(number, lex.One(x < 0)) == len(number) // and may have more digits than a float holds
	switch {
	case err != nil || d == asNumber && isWhole:
		return append(text, number...)
	case d == asNumber || !(math.Abs(x) < lastDay):
		return lex.AppendFloat(text, x, 64)
	}
	milliseconds := int64(math.Round(x * float64(24*time.Hour/time.Millisecond)))
	isDuration := x < 0 || 1 <= x && x < 367 // no time of a day, and too early for a date
	if d == asElapsed || d == asClock && isDuration {
		return appendElapsed(text, milliseconds)
	}
	at := time.UnixMilli(w.dayZero(x) + milliseconds).UTC()
	// Package time writes RFC 3339 several times faster than other layouts, so those are cut out of it.
	stamp := bytes.TrimSuffix(at.AppendFormat(text, time.RFC3339Nano), []byte("Z"))
	dateEnd := len(text) + len(time.DateOnly)
	switch {
	case d == asDate:
		return stamp[:dateEnd]
	case d == asClock && x < 1:
		return append(text, stamp[dateEnd+1:]...)
	}
	stamp[dateEnd] = ' '
	return stamp
}

// dayZero returns what a day's number counts from, in milliseconds since 1970.
// Excel takes 1900 for a leap year, so its days before that March count from a day later.
func (w *Workbook) dayZero(day float64) int64 {
	zero := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	if w.is1904 {
		zero = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	} else if 0 <= day && day < 60 {
		zero = zero.AddDate(0, 0, 1)
	}
	return zero.UnixMilli()
}

func appendElapsed(text []byte, milliseconds int64) []byte {
	if milliseconds < 0 {
		text = append(text, '-')
		milliseconds = -milliseconds
	}
	text = fmt.Appendf(text, "%02d", milliseconds/time.Hour.Milliseconds())
	return time.UnixMilli(milliseconds).UTC().AppendFormat(text, ":04:05.999")
}
