package stamp

import (
	"encoding/binary"

	"tally/internal/lex"
)

// longestTemplate has room for a stamp in any language, and for what sets it off.
const longestTemplate = 128

// reach is how many bytes a match may load.
const reach = longestTemplate + 8

// A Template matches the texts that differ from one only in the time of day of their stamp, as most neighbours in a log do.
// That takes a few operations for each eight bytes, which is many times faster than Scan. The zero Template matches nothing.
//
// A text XORed with same is zero in each byte that must be equal, and has the value of each digit. Adding excess
// to a digit that is too large carries into its high bits. So the text fits if it then has none of the bits in wrong.
type Template struct {
	same, excess, wrong [longestTemplate / 8]uint64
	length              int

	// The time of day is fixedSeconds plus the digits that may differ. The masks pick those from "hh" and from "mm:ss".
	fixedSeconds           int64
	hourStart, minuteStart int
	hourMask, minuteMask   uint64
	// The vector code has the same as weights: 10 or 1 for each digit, and the seconds in the unit of each two bytes.
	digitWeights [vectorSize]int8
	unitWeights  [vectorSize / 2]int16
}

// vectorSize is the longest template that the vector code takes.
const vectorSize = 32

// wrongBits checks the nth word of a text.
func (t *Template) wrongBits(text *[reach]byte, n int) uint64 {
	n &= len(t.same) - 1
	differing := binary.LittleEndian.Uint64(text[8*n:]) ^ t.same[n]
	return (differing | (differing + t.excess[n])) & t.wrong[n]
}

// Learn makes the template of a text whose stamp was scanned from an offset. It reports false, and then
// matches nothing, if the text is too long or no day has its time. Unless isWholeDay, only the seconds may differ.
func (t *Template) Learn(text []byte, s *Stamp, start int, isWholeDay bool) bool {
	t.Clear()
	clock := int64(s.hour*3600 + s.minute*60 + s.second)
	if len(text) > longestTemplate || s.minute >= 60 || s.second >= 60 || clock >= Day {
		return false
	}
	*t = Template{length: len(text), fixedSeconds: clock}
	for at := 0; at < len(text); at += 8 {
		var same [8]byte
		t.wrong[at/8] = 1<<(8*copy(same[:], text[at:])) - 1
		t.same[at/8] = binary.LittleEndian.Uint64(same[:])
	}
	if s.minuteStart > 0 {
		t.freeClock(text, s, start, isWholeDay)
	}
	return true
}

// freeClock lets those parts of the clock differ that are two ASCII digits at their usual place.
func (t *Template) freeClock(text []byte, s *Stamp, start int, isWholeDay bool) {
	hour, minute, second := start+s.minuteStart-3, start+s.minuteStart, start+s.minuteStart+3
	t.minuteStart = minute
	if isWholeDay && s.is24Hour() && hour >= start && t.freePair(text, hour, 2, 3600) {
		t.hourStart = hour
		t.hourMask = 0x0f0f
		t.fixedSeconds -= int64(s.hour * 3600)
	}
	if isWholeDay && t.freePair(text, minute, 5, 60) {
		t.minuteMask = 0x0f0f
		t.fixedSeconds -= int64(s.minute * 60)
	}
	if s.HasSeconds && t.freePair(text, second, 5, 1) {
		t.minuteMask |= 0x0f0f << 24
		t.fixedSeconds -= int64(s.second)
	}
	if s.secondsStart > 0 {
		for at, end := second+len("00."), skipFraction(text, second+len("00")); at < end; at++ {
			t.freeDigit(at, 9)
		}
	}
}

// freePair reports whether there are two digits at an offset, and if so lets them differ. They count a unit of some seconds.
func (t *Template) freePair(text []byte, at int, mostTens uint64, unit int16) bool {
	if at+2 > len(text) || !lex.IsDigit(text[at]) || !lex.IsDigit(text[at+1]) {
		return false
	}
	t.freeDigit(at, mostTens)
	t.freeDigit(at+1, 9)
	if at+2 <= vectorSize { // a mark stands between two units, so no two bytes have digits of both
		t.digitWeights[at], t.digitWeights[at+1] = 10, 1
		t.unitWeights[at/2], t.unitWeights[(at+1)/2] = unit, unit
	}
	return true
}

func (t *Template) freeDigit(at int, most uint64) {
	word, shift := at/8, at%8*8
	t.same[word] &^= 0x0f << shift
	t.wrong[word] &^= 0x0f << shift
	t.excess[word] |= (0x0f - most) << shift
}

// Clear makes the template match nothing.
func (t *Template) Clear() { t.length = 0 }

// Match reports whether a text starts as the template does, and returns its time of day in seconds.
func (t *Template) Match(text []byte) (clock int64, isMatch bool) {
	var clocks [1]int64
	n := t.MatchAll(clocks[:], text, []lex.Span{{End: uint32(len(text))}})
	return clocks[0], n == 1
}

// MatchAll returns how many of some texts match, up to the first that does not, and sets their clocks.
// It loads whole words, and so misses a text near the end of data's capacity.
func (t *Template) MatchAll(clocks []int64, data []byte, texts []lex.Span) int {
	if t.length == 0 || len(texts) == 0 {
		return 0
	}
	return t.matchAll(clocks[:len(texts)], data, texts, min(cap(data)-reach, len(data)-1))
}

func (t *Template) portableMatchAll(clocks []int64, data []byte, texts []lex.Span, lastStart int) int {
	const offsetMask = longestTemplate - 1 // which saves checks of bounds
	for i, text := range texts {
		if int(text.End-text.Start) < t.length || int(text.Start) > lastStart {
			return i
		}
		block := (*[reach]byte)(data[text.Start:][:reach])
		wrong := t.wrongBits(block, 0) | t.wrongBits(block, 1)
		for n := 2; 8*n < t.length; n++ {
			wrong |= t.wrongBits(block, n)
		}
		// A multiplication adds ten times each digit to the next.
		hours := uint64(binary.LittleEndian.Uint16(block[t.hourStart&offsetMask:][:2])) & t.hourMask * (10<<8 + 1) >> 8 & 0xff
		pairs := binary.LittleEndian.Uint64(block[t.minuteStart&offsetMask:][:8]) & t.minuteMask * (10<<8 + 1) >> 8
		clock := t.fixedSeconds + int64(3600*hours+60*(pairs&0xff)+pairs>>24&0xff)
		if wrong != 0 || clock >= Day {
			return i
		}
		clocks[i] = clock
	}
	return len(texts)
}
