package rank

import (
	"bytes"
	"cmp"
	"net/netip"
	"slices"

	"tally/internal/decimal"
	"tally/internal/lex"
	"tally/internal/number"
)

// compareText orders text as people do: numbers and IPv4 addresses by value and before the rest, and weekdays from Monday.
// Direction is 1 or -1. Numbers come first in either.
func compareText(a, b []byte, direction int) int {
	x, aIsNumber := readNumber(a)
	y, bIsNumber := readNumber(b)
	switch {
	case aIsNumber && bIsNumber:
		return direction * x.Compare(y)
	case aIsNumber:
		return -1
	case bIsNumber:
		return 1
	}
	a, aDay := placeOf(a)
	b, bDay := placeOf(b)
	return direction * cmp.Or(bytes.Compare(a, b), cmp.Compare(aDay, bDay))
}

func readNumber(text []byte) (value decimal.Number, isNumber bool) {
	if value, err := decimal.Parse(text); err == nil {
		return value, true
	}
	if value, isAddress := readAddress(text); isAddress {
		return value, true
	}
	if len(text) == 0 || !number.Is(text) {
		return value, false
	}
	value, isNumber, _ = number.Notation{}.Read(text) // one with two readings goes as text
	return value, isNumber
}

// readAddress takes the parts of an IPv4 address for groups of thousands. So 192.168.100.200, which may be
// an address or a number, has its right place among either.
func readAddress(text []byte) (value decimal.Number, isAddress bool) {
	if bytes.Count(text, []byte(".")) != 3 {
		return value, false
	}
	address, err := netip.ParseAddr(lex.View(text))
	if err != nil || !address.Is4() {
		return value, false
	}
	var whole int64
	for _, part := range address.As4() {
		whole = 1000*whole + int64(part)
	}
	return decimal.Int(whole), true
}

var weekdays = []string{"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"}

// placeOf puts all weekdays where Monday stands among other text, and numbers them from 1.
func placeOf(text []byte) (place []byte, day int) {
	day = 1 + slices.IndexFunc(weekdays, func(name string) bool { return name == lex.View(text) || name[:3] == lex.View(text) })
	if day == 0 {
		return text, 0
	}
	return []byte(weekdays[0]), day
}
