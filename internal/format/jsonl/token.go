package jsonl

import (
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"tally/internal/lex"
	"tally/internal/scan"
)

func skipJSONSpace(data []byte, i int) int {
	for i < len(data) && data[i] <= ' ' && (data[i] == ' ' || data[i] == '\t' || data[i] == '\r' || data[i] == '\n') {
		i++
	}
	return i
}

// after returns the offset of what follows the mark c at data[i], with white space around it.
func after(data []byte, i int, c byte) int {
	if i = skipJSONSpace(data, i); i >= len(data) || data[i] != c {
		return invalid
	}
	return skipJSONSpace(data, i+1)
}

func literal(data []byte, i int, word string) int {
	if !lex.HasPrefix(data[i:], word) {
		return invalid
	}
	return i + len(word)
}

func number(data []byte, i int) int {
	if data[i] == '-' {
		if i++; i < len(data) && data[i] == 'I' {
			return literal(data, i, "Infinity")
		}
	}
	if i < len(data) && data[i] == '0' {
		i++
	} else if i = digits(data, i); i == invalid {
		return invalid
	}
	if i < len(data) && data[i] == '.' {
		if i = digits(data, i+1); i == invalid {
			return invalid
		}
	}
	if i < len(data) && data[i]|0x20 == 'e' {
		if i++; i < len(data) && (data[i] == '+' || data[i] == '-') {
			i++
		}
		return digits(data, i)
	}
	return i
}

// digits reads one or more.
func digits(data []byte, start int) int {
	i := lex.SkipDigits(data, start)
	if i == start {
		return invalid
	}
	return i
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// codeUnit returns the value of the \uXXXX that text starts with, or -1.
func codeUnit(text []byte) (unit rune) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	for _, c := range text[2:6] {
		switch letter := (c | 0x20) - 'a'; {
		case lex.IsDigit(c):
			unit = unit<<4 | rune(c-'0')
		case letter < 6:
			unit = unit<<4 | rune(letter+10)
		default:
			return -1
		}
	}
	return unit
}

// AppendString appends the text of the string that starts at data[i], after its quote. It returns the offset of the
// closing quote, or len(data) if there is none or an escape is invalid. Half a surrogate pair becomes U+FFFD.
func AppendString(dst, data []byte, i int) (longer []byte, end int) {
	var room [9]uint64
	for base := i; base < len(data); base += 64 * (len(room) - 1) {
		window := data[base:min(base+64*(len(room)-1), len(data))]
		for w, stops := range quoteOrBackslash.Masks(room[:0], window) {
			for ; stops != 0; stops &= stops - 1 {
				stop := base + 64*w + bits.TrailingZeros64(stops)
				if stop < i { // part of the last escape
					continue
				}
				dst = append(dst, data[i:stop]...)
				switch {
				case data[stop] == '"':
					return dst, stop
				case stop+1 < len(data) && escapes[data[stop+1]] != 0:
					dst = append(dst, escapes[data[stop+1]])
					i = stop + 2
				case codeUnit(data[stop:]) >= 0:
					dst, i = appendCodePoint(dst, data, stop)
				default:
					return dst, len(data)
				}
			}
		}
	}
	return dst, len(data)
}

var quoteOrBackslash = scan.NewSet('"', '\\')

// appendCodePoint appends the \uXXXX at data[i], which may be the first of a pair.
func appendCodePoint(dst, data []byte, i int) (longer []byte, next int) {
	char := codeUnit(data[i:])
	if i += 6; utf16.IsSurrogate(char) {
		if char = utf16.DecodeRune(char, codeUnit(data[i:])); char != utf8.RuneError {
			i += 6
		}
	}
	return utf8.AppendRune(dst, char), i
}
