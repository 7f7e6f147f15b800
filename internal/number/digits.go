package number

import (
	"bytes"

	"tally/internal/lex"
)

// fitsMarks reports whether digits make a number with a decimal point, and with a decimal comma.
func fitsMarks(digits []byte) (asPoint, asComma bool) {
	var scratch [32]byte
	_, asPoint = plainNumber(scratch[:0], digits, '.')
	_, asComma = plainNumber(scratch[:0], digits, ',')
	return asPoint, asComma
}

var groupMarks = [...]string{",", ".", " ", "\u00a0", "\u202f", "\u2009", "'", "’"}

// plainNumber appends text as decimal.Parse reads it, if it is an unsigned number with that decimal mark.
func plainNumber(dst, text []byte, mark byte) (plain []byte, fits bool) {
	start := len(dst)
	dst, text = moveDigits(dst, text)
	if first := len(dst) - start; first > 0 && first <= 3 && dst[start] != '0' && len(text) > 0 && text[0] != mark {
		if dst, text, fits = moveGroups(dst, text); !fits {
			return dst, false
		}
	}
	digits := len(dst) - start
	if len(text) > 0 && text[0] == mark {
		dst, text = moveDigits(append(dst, '.'), text[1:])
		digits = len(dst) - start - 1
	}
	if len(text) > 1 && text[0]|0x20 == 'e' && lex.IsDigit(text[len(text)-1]) {
		dst, text = moveDigits(moveSign(append(dst, 'e'), text[1:]))
	}
	return dst, digits > 0 && len(text) == 0
}

// moveGroups moves any groups of digits: threes, or as in India twos and a last three.
func moveGroups(dst, text []byte) (longer, rest []byte, fits bool) {
	for _, mark := range groupMarks {
		size := 0
		for bytes.HasPrefix(text, []byte(mark)) {
			before, previous := len(dst), size
			dst, text = moveDigits(dst, text[len(mark):])
			if size = len(dst) - before; size != 3 && (size != 2 || previous == 3) {
				return dst, text, false
			}
		}
		if size > 0 {
			return dst, text, size == 3
		}
	}
	return dst, text, true
}

func moveSign(dst, text []byte) (longer, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return append(dst, text[0]), text[1:]
	}
	return dst, text
}

func moveDigits(dst, text []byte) (longer, rest []byte) {
	n := lex.SkipDigits(text, 0)
	return append(dst, text[:n]...), text[n:]
}
