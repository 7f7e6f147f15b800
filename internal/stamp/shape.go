package stamp

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"tally/internal/lex"
)

// MaxLength is the most bytes that a stamp in any language takes.
const MaxLength = 96

// A figure is a run of digits, and the text between it and the next.
type figure struct {
	start         int
	value, digits int
	after         string
}

// ScanShape reads a numeric date and a time of day in any language and digits, as phones write them:
// "19.9.2024 klo 18.05", "2024/9/19 下午6:05", "18:05 19/09/2024".
func (s *Stamp) ScanShape(text []byte) bool {
	var room [6]figure
	figures := appendFigures(room[:0], text)
	if len(figures) < 5 {
		return false
	}
	date, clock := figures[:3], figures[3:]
	if isClock(figures[:len(figures)-3]) && mark(figures[0].after) == ":" {
		clock, date = figures[:len(figures)-3], figures[len(figures)-3:]
	}
	if !isClock(clock) || !isDate(date) {
		return false
	}
	*s = Stamp{HasDate: true, HasClock: true, hour: clock[0].value, minute: clock[1].value, minuteStart: clock[1].start}
	if s.HasSeconds = len(clock) == 3; s.HasSeconds {
		s.second = clock[2].value
	}
	// Korean has the year first, also when it is short.
	if date[0].digits == 4 || strings.Contains(date[2].after, "오") || strings.ContainsAny(date[0].after, "年년") {
		s.year, s.month, s.day = date[0].value, date[1].value, date[2].value
		s.shortYear = date[0].digits == 2
	} else {
		s.day, s.month, s.year = date[0].value, date[1].value, date[2].value
		s.shortYear = date[2].digits == 2
		s.unordered = true
		s.dotted = mark(date[0].after) == "."
	}
	return s.takeWords(date[2].after, clock[len(clock)-1].after)
}

// appendFigures returns the figures of a text that starts with one, or none if there is no room for them all.
func appendFigures(figures []figure, text []byte) []figure {
	if len(text) > MaxLength {
		return nil
	}
	view, end := lex.View(text), -1 // of the last digit
	for i, r := range view {
		digit := digitValue(r)
		switch {
		case digit < 0 && end < 0 && !isFiller(r), digit >= 0 && i != end && len(figures) == cap(figures):
			return nil
		case digit < 0 && end >= 0:
			_, size := utf8.DecodeRuneInString(view[i:])
			figures[len(figures)-1].after = view[end : i+size]
		case digit >= 0:
			if i != end {
				figures = append(figures, figure{start: i})
			}
			last := &figures[len(figures)-1]
			last.value = last.value*10 + digit
			last.digits++
			end = i + utf8.RuneLen(r)
		}
	}
	return figures
}

// digitValue returns the value of a decimal digit of any script, or -1. Unicode lists each script's digits in order from 0.
func digitValue(r rune) int {
	if !unicode.IsDigit(r) {
		return -1
	}
	zero := r
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return int(r-zero) % 10
}

// isFiller reports whether r is a space, or an invisible mark of direction.
func isFiller(r rune) bool {
	return unicode.IsSpace(r) || r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r)
}

func mark(between string) string { return strings.TrimFunc(between, isFiller) }

func isDate(f []figure) bool {
	first, second := mark(f[0].after), mark(f[1].after)
	return (first == second && (first == "." || first == "/" || first == "-") || first+second == "年月" || first+second == "년월") &&
		f[1].digits <= 2 && (f[0].digits == 4 && f[2].digits <= 2 || f[0].digits <= 2 && (f[2].digits == 2 || f[2].digits == 4 || f[2].digits == 1 && f[0].digits == 2))
}

func isClock(f []figure) bool {
	for i := 1; i < len(f); i++ {
		if f[i].digits != 2 || !slices.Contains([]string{":", ".", "h", "min", "："}, mark(f[i-1].after)) {
			return false
		}
	}
	return f[0].digits <= 2
}

// withoutPoints makes one word of "p. m.".
var withoutPoints = strings.NewReplacer(".\u00a0m", "m", ".\u202fm", "m", ". m", "m", ".", "")

// takeWords applies the words after the date and after the clock. It fails if they are too many for a stamp.
func (s *Stamp) takeWords(texts ...string) bool {
	const most = 5
	count, period := 0, noPeriod
	for _, text := range texts {
		if strings.ContainsAny(text, ":+-[]<>()\"") {
			return false
		}
		text = withoutPoints.Replace(strings.ToLower(text))
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return isFiller(r) || unicode.IsPunct(r) }) {
			count++
			meaning, known := periods()[word]
			period = max(period, meaning)
			s.hasUnknownWord = s.hasUnknownWord || !known
		}
	}
	s.setPeriod(period)
	return count <= most
}

// A period is a part of the day, which tells what the hour of a 12-hour clock means.
type period uint8

const (
	noPeriod  period = iota
	morning          // 12 is midnight
	afternoon        // 12 is noon
	midday           // 11 is before noon, and 1 after it
	night            // 11 is before midnight, and 1 after it
)

func (s *Stamp) setPeriod(p period) {
	s.hasPeriod = p != noPeriod
	switch {
	case s.hour == 12 && (p == morning || p == night):
		s.hour = 0
	case s.hour < 12 && (p == afternoon || p == midday && s.hour < 7 || p == night && s.hour >= 6):
		s.hour += 12
	}
}

// periods holds the words that are known in stamps, in lower case and without points.
var periods = sync.OnceValue(func() map[string]period {
	words := map[string]period{}
	for meaning, list := range map[period]string{
		noPeriod: "at in the um uhr à às a las la les de da del du di alle ore om uur klo kl h s min o u v в о г р ч น เวลา lúc pukul saat godz 日 일 को",
		morning: "am morning morgens vormittags vorm mañana madrugada manhã matin mattina утра ранку πμ öö ص صباحًا " +
			"上午 早上 清晨 凌晨 午前 오전 새벽 सुबह पूर्वाह्न sa pg pagi vm fm dop",
		afternoon: "pm afternoon evening nachmittags abends nachm tarde soir sera pomeriggio вечера вечора μμ ös م مساءً " +
			"下午 傍晚 午後 오후 저녁 शाम अपराह्न ch ptg petang sore nm em odp",
		midday: "noon mittags mediodía дня 中午 दोपहर siang",
		night:  "night midnight nachts noche noite notte ночи ночі 晚上 午夜 밤 रात malam",
	} {
		for word := range strings.FieldsSeq(list) {
			words[word] = meaning
		}
	}
	return words
})
