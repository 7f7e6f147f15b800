package expr

import (
	"bytes"
	"errors"

	"tally/internal/decimal"
	"tally/internal/lex"
)

var errNoDuration = errors.New("is not a duration such as 500ms or 1h30m")

// unitLength returns the seconds in a unit of time.
func unitLength(name []byte) (seconds decimal.Number, isUnit bool) {
	switch string(name) {
	case "ns":
		return decimal.Scaled(1, 9), true
	case "us", "µs", "μs":
		return decimal.Scaled(1, 6), true
	case "ms", "msec", "millisecond", "milliseconds":
		return decimal.Scaled(1, 3), true
	case "s", "sec", "secs", "second", "seconds":
		return decimal.Int(1), true
	case "m", "min", "mins", "minute", "minutes":
		return decimal.Int(60), true
	case "h", "hr", "hrs", "hour", "hours":
		return decimal.Int(3600), true
	case "d", "day", "days":
		return decimal.Int(24 * 3600), true
	case "w", "week", "weeks":
		return decimal.Int(7 * 24 * 3600), true
	}
	return seconds, false
}

// scanDuration reads the numbers with units that text starts with, as in 1.5s, 1h30m or "2 min 5 s".
func scanDuration(text []byte) (seconds decimal.Number, length int) {
	rest, isNegative := bytes.CutPrefix(text, []byte("-"))
	for {
		digits, after := span(rest, func(c byte) bool { return lex.IsDigit(c) || c == '.' })
		name, after := span(bytes.TrimPrefix(after, []byte(" ")), func(c byte) bool { return lex.IsLetter(c) || c >= 0x80 })
		count, err := decimal.Parse(digits)
		unit, isUnit := unitLength(name)
		if err != nil || !isUnit {
			break
		}
		seconds = seconds.Add(count.Mul(unit))
		length = len(text) - len(after)
		rest = bytes.TrimPrefix(after, []byte(" "))
	}
	if isNegative {
		seconds = seconds.Neg()
	}
	return seconds, length
}

// readDuration reads a trimmed field that has numbers with units, or is hours:minutes:seconds.
func readDuration(text []byte) (seconds decimal.Number, err error) {
	if seconds, length := scanDuration(text); length > 0 && length == len(text) {
		return seconds, nil
	}
	if bytes.Count(text, []byte(":")) != 2 {
		return seconds, errNoDuration
	}
	for part := range bytes.SplitSeq(text, []byte(":")) {
		count, err := decimal.Parse(part)
		if err != nil || !lex.IsDigit(part[0]) {
			return seconds, errNoDuration
		}
		seconds = seconds.Mul(decimal.Int(60)).Add(count)
	}
	return seconds, nil
}
