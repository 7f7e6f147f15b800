package stamp

import (
	"unicode/utf8"

	"tally/internal/lex"
)

// Scan reads the stamp that text starts with, and returns its length, or 0. It
// goes by shape alone: 31 February is a stamp, which no Reader can date.
func (s *Stamp) Scan(text []byte) int {
	*s = Stamp{}
	c := cursor{Stamp: s, text: text}
	switch {
	case c.clock(false):
		if c.peek(0) == ',' {
			c.try(func() bool { return c.skip(',') && c.spaces() && c.date() })
		}
	case c.date():
		if !c.HasClock {
			c.try(func() bool { c.gapBeforeClock(); return c.clock(true) })
		}
	default:
		*s = Stamp{}
		return 0
	}
	return c.at
}

// ScanAll reads a text that is one stamp and nothing else. Besides what Scan knows,
// that may end in a zone's abbreviation, or be in another language.
func (s *Stamp) ScanAll(text []byte) bool {
	c := cursor{Stamp: s, text: text, at: s.Scan(text)}
	if c.at > 0 && c.at < len(text) && s.HasClock {
		c.spaces()
		c.abbreviation()
		if s.hasZone {
			c.afterOffset()
		}
	}
	// SA, CH and the like are halves of the day in other languages.
	hasTwoLetters := s.zoneName[1] != 0 && s.zoneName[2] == 0
	return c.at > 0 && c.at == len(text) && !hasTwoLetters || s.ScanShape(text)
}

// A cursor fills in a stamp as it moves along the text.
type cursor struct {
	*Stamp
	text []byte
	at   int
}

// try undoes a step that fails.
func (c *cursor) try(step func() bool) {
	if at, before := c.at, *c.Stamp; !step() {
		c.at, *c.Stamp = at, before
	}
}

func (c *cursor) peek(ahead int) byte {
	if i := c.at + ahead; i < len(c.text) {
		return c.text[i]
	}
	return 0
}

func (c *cursor) skip(b byte) bool {
	if c.peek(0) != b {
		return false
	}
	c.at++
	return true
}

func (c *cursor) skipText(text string) bool {
	if rest := c.text[c.at:]; len(rest) < len(text) || string(rest[:len(text)]) != text {
		return false
	}
	c.at += len(text)
	return true
}

// spaces skips spaces, also those that do not break.
func (c *cursor) spaces() bool {
	start := c.at
	for c.skip(' ') || c.peek(0) >= 0x80 && (c.skipText("\u00a0") || c.skipText("\u202f")) {
	}
	return c.at > start
}

// number reads up to that many digits.
func (c *cursor) number(most int) (value, digits int) {
	for ; digits < most && lex.IsDigit(c.peek(0)); digits++ {
		value = value*10 + int(c.text[c.at]-'0')
		c.at++
	}
	return value, digits
}

func (c *cursor) date() bool {
	c.HasDate = true
	if c.name(weekdays) > 0 {
		c.skip(',')
		c.spaces()
	}
	if c.month = c.monthName(); c.month > 0 {
		return c.afterLeadingMonth()
	}
	first, digits := c.number(8)
	switch mark := c.peek(0); {
	case digits == 8:
		c.year, c.month, c.day = first/10000, first/100%100, first%100
		c.try(c.compactClock)
		return !lex.IsDigit(c.peek(0))
	case digits != 1 && digits != 2 && digits != 4:
		return false
	case digits == 4 && mark >= utf8.RuneSelf:
		c.year = first
		return c.afterEastAsianYear()
	case (mark == '-' || mark == '/' || mark == '.') && lex.IsDigit(c.peek(1)):
		c.at++
		second, _ := c.number(2)
		if !c.skip(mark) {
			return false
		}
		if digits < 4 {
			c.day, c.month = first, second
			c.unordered = true
			c.dotted = mark == '.'
			return c.readYear()
		}
		c.year, c.month = first, second
		c.day, digits = c.number(2)
		return digits > 0 && !lex.IsDigit(c.peek(0))
	}
	c.day = first
	c.gapInDate()
	c.month = c.monthName()
	c.gapInDate()
	return digits < 4 && c.month > 0 && c.readYear()
}

// afterEastAsianYear reads the rest of "2024年1月31日" or "2024년 1월 31일".
func (c *cursor) afterEastAsianYear() bool {
	if !c.skipText("年") && !c.skipText("년") {
		return false
	}
	c.spaces()
	c.month, _ = c.number(2)
	if !c.skipText("月") && !c.skipText("월") {
		return false
	}
	c.spaces()
	c.day, _ = c.number(2)
	return c.skipText("日") || c.skipText("일")
}

// afterLeadingMonth reads the rest of "Jan 31, 2024", "Jan 31 10:00:00 CET 2024" or "Jan 31 10:00:00".
func (c *cursor) afterLeadingMonth() bool {
	c.gapInDate()
	var digits int
	if c.day, digits = c.number(2); digits == 0 || lex.IsDigit(c.peek(0)) {
		return false
	}
	c.gapInDate()
	if !c.clock(false) {
		return c.readYear()
	}
	c.lacksYear = true
	c.try(func() bool {
		c.spaces()
		c.abbreviation()
		c.spaces()
		c.lacksYear = false
		return c.readYear()
	})
	return true
}

func (c *cursor) gapInDate() {
	_ = c.skipText("st") || c.skipText("nd") || c.skipText("rd") || c.skipText("th")
	_ = c.skip('-') || c.skip('/') || c.skip('.') || c.skip(',')
	c.spaces()
	c.skipText("de ")
}

func (c *cursor) gapBeforeClock() {
	if c.skip('T') || c.skip('t') || c.skip(':') || c.skip('_') {
		return
	}
	c.skip('.')
	c.skip(',')
	c.spaces()
	c.skipText("at ")
}

func (c *cursor) readYear() bool {
	year, digits := c.number(5)
	c.year, c.shortYear = year, digits == 2
	return digits == 2 || digits == 4
}

// clock reads a time of day and its zone, or nothing. Only after a date is 21.05 one.
func (c *cursor) clock(afterDate bool) bool {
	start := c.at
	hour, digits := c.number(2)
	mark := c.peek(0)
	if digits == 0 || mark != ':' && (mark != '.' || !afterDate) || !lex.IsDigit(c.peek(1)) || !lex.IsDigit(c.peek(2)) {
		c.at = start
		return false
	}
	c.at++
	c.HasClock, c.hour = true, hour
	c.minuteStart = c.at
	c.minute, _ = c.number(2)
	if c.peek(0) == mark && lex.IsDigit(c.peek(1)) && lex.IsDigit(c.peek(2)) {
		c.at++
		c.seconds()
	}
	if c.peek(0) != ']' {
		c.halfOfDay()
		c.zone()
	}
	return true
}

// compactClock reads the rest of 20240131T100000Z or 202401311000.
func (c *cursor) compactClock() bool {
	c.skip('T')
	value, digits := c.number(4)
	if digits < 4 {
		return false
	}
	c.HasClock, c.hour, c.minute = true, value/100, value%100
	if lex.IsDigit(c.peek(0)) && lex.IsDigit(c.peek(1)) {
		c.seconds()
		c.try(func() bool { _, digits := c.number(4); return digits == 3 }) // milliseconds
	}
	c.zone()
	return true
}

func (c *cursor) seconds() {
	c.HasSeconds, c.secondsStart = true, c.at
	c.second, _ = c.number(2)
	c.at = skipFraction(c.text, c.at)
	c.secondsEnd = c.at
}

func skipFraction(text []byte, i int) int {
	if i+1 < len(text) && (text[i] == '.' || text[i] == ',') && lex.IsDigit(text[i+1]) {
		for i += 2; i < len(text) && lex.IsDigit(text[i]); {
			i++
		}
	}
	return i
}

// halfOfDay reads PM, p.m. or p. m., if it is there.
func (c *cursor) halfOfDay() {
	start := c.at
	c.spaces()
	if half := c.peek(0) | 0x20; half == 'a' || half == 'p' {
		c.at++
		if c.skip('.') {
			c.spaces()
		}
		if (c.skip('m') || c.skip('M')) && !lex.IsLetter(c.peek(0)) {
			c.skip('.')
			if half == 'p' {
				c.setPeriod(afternoon)
			} else {
				c.setPeriod(morning)
			}
			return
		}
	}
	c.at = start
}

// zone reads Z, UTC, GMT+1, -0700 or +05:30, if it is there.
func (c *cursor) zone() {
	if c.peek(0)|0x20 == 'z' && !lex.IsLetter(c.peek(1)) {
		c.at++
		c.hasZone = true
		return
	}
	end := c.at
	c.spaces()
	if c.skipText("UTC") || c.skipText("GMT") {
		c.hasZone, end = true, c.at
	}
	if sign := c.peek(0); (sign == '+' || sign == '-') && lex.IsDigit(c.peek(1)) {
		c.at++
		hours, _ := c.number(2)
		if c.peek(0) == ':' && lex.IsDigit(c.peek(1)) {
			c.at++
		}
		if minutes, digits := c.number(2); hours < 24 && minutes < 60 && digits != 1 {
			c.offset = hours*3600 + minutes*60
			if sign == '-' {
				c.offset = -c.offset
			}
			c.skipText(" UTC")
			c.hasZone, end = true, c.at
		}
	}
	c.at = end
}

// abbreviation reads a zone's, such as CEST, if it is there.
func (c *cursor) abbreviation() {
	n := 0
	for c.peek(n)-'A' < 26 {
		n++
	}
	if 2 <= n && n <= 5 {
		c.zoneName = abbreviationOf(c.text[c.at : c.at+n])
		c.at += n
	}
}

// afterOffset passes over what programs write after an offset, and what adds nothing to it:
// Java's "[Europe/Paris]", JavaScript's "(Central European Time)" and Go's "m=+0.01".
func (c *cursor) afterOffset() {
	c.spaces()
	rest := c.text[c.at:]
	last := c.text[len(c.text)-1]
	if c.peek(0) == '[' && last == ']' || c.peek(0) == '(' && last == ')' || lex.HasAnyPrefix(rest, "m=+", "m=-") {
		c.at = len(c.text)
	}
}
