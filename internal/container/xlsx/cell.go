package xlsx

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"tally/internal/lex"
)

// A display is what a cell's number format makes of its number.
type display uint8

const (
	asNumber   display = iota
	asDate             // 2026-03-14
	asClock            // 10:00:00
	asDateTime         // 2026-03-14 10:00:00
	asElapsed          // 34:00:00
)

// builtInDisplay knows the formats that have a number and no code, with those of East Asia and Thailand (ECMA-376, 18.8.30).
func builtInDisplay(id int) display {
	switch {
	case id == 22 || id == 77:
		return asDateTime
	case id == 46 || id == 79:
		return asElapsed
	case 18 <= id && id <= 21, 32 <= id && id <= 35, id == 45, id == 47, id == 75, id == 76, id == 78, id == 80:
		return asClock
	case 14 <= id && id <= 17, 27 <= id && id <= 36, 50 <= id && id <= 58, 71 <= id && id <= 74, id == 81:
		return asDate
	}
	return asNumber
}

var (
	// literals are the parts of a format's code that stand for no part of a time: text, padding, colours, conditions and locales.
	literals = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|a/p`) })
	elapsed  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[(h+|m+|s+)\]`) })
)

// displayOf reads a format's code. An m alone is a month, and beside hours or seconds a minute.
func displayOf(code string) display {
	code = strings.ToLower(code)
	parts, _, _ := strings.Cut(literals().ReplaceAllString(code, ""), ";")
	hasClock := strings.ContainsAny(parts, "hs")
	hasDate := strings.ContainsAny(parts, "yd") || strings.Contains(parts, "mmm") || !hasClock && strings.Contains(parts, "m")
	switch {
	case elapsed().MatchString(code):
		return asElapsed
	case strings.ContainsAny(parts, "#?"): // a number, with a unit that its writer did not quote
		return asNumber
	case hasDate && hasClock:
		return asDateTime
	case hasDate:
		return asDate
	case hasClock:
		return asClock
	}
	return asNumber
}

// appendNumber appends a cell's number as its format types it, and with all its digits.
func (w *Workbook) appendNumber(text, number []byte, d display) []byte {
	// Excel stores 17 digits, so that 19.99 is 19.989999999999998. Up to 15 are as they were typed.
	if d == asNumber && len(number) <= 15 && !bytes.ContainsAny(number, "eE") && !bytes.HasSuffix(number, []byte(".0")) {
		return append(text, number...)
	}
	x, err := strconv.ParseFloat(lex.View(number), 64)
	const lastDay = 2958466 // the end of the year 9999
	switch {
	case err != nil || d == asNumber && lex.SkipDigits(number, lex.One(x < 0)) == len(number):
		return append(text, number...)
	case d == asNumber || !(math.Abs(x) < lastDay):
		return lex.AppendFloat(text, x, 64)
	}
	milliseconds := int64(math.Round(x * float64(24*time.Hour/time.Millisecond)))
	if d == asElapsed || d == asClock && (x < 0 || x >= 1 && x < 367) {
		return appendElapsed(text, milliseconds)
	}
	at := time.UnixMilli(w.dayZero(x) + milliseconds).UTC()
	stamp := at.AppendFormat(text, time.RFC3339Nano)
	day, clock := len(text)+len(time.DateOnly), stamp[len(text)+len(time.DateOnly)+1:len(stamp)-len("Z")]
	switch {
	case d == asDate:
		return stamp[:day]
	case d == asClock && x < 1:
		return append(text, clock...)
	}
	stamp[day] = ' '
	return stamp[:len(stamp)-len("Z")]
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

// restoreControls undoes, from an offset on, the escapes such as _x000D_ with which Excel writes what XML cannot hold.
func restoreControls(text []byte, start int) []byte {
	const size = len("_x000D_")
	if !bytes.Contains(text[start:], []byte("_x")) {
		return text
	}
	restored := text[:start] // never longer than what has been read
	for rest := text[start:]; len(rest) > 0; {
		var code [2]byte
		if len(rest) >= size && lex.HasPrefix(rest, "_x") && rest[size-1] == '_' {
			if _, err := hex.Decode(code[:], rest[2:size-1]); err == nil {
				restored = utf8.AppendRune(restored, rune(code[0])<<8|rune(code[1]))
				rest = rest[size:]
				continue
			}
		}
		restored = append(restored, rest[0])
		rest = rest[1:]
	}
	return restored
}
