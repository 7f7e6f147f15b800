package format

import (
	"bytes"
	"unsafe"
)

// view returns bytes as a string without copying them, for a call that does not keep it.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// skipSpace returns the offset of the first byte from i on that is not white space, or len(data).
func skipSpace(data []byte, i int) int {
	for i < len(data) && isSpace(data[i]) {
		i++
	}
	return i
}

// closingQuote returns the offset of the first quote from start on that no backslash escapes, or len(data).
func closingQuote(data []byte, start int) int {
	for i := start; ; i++ {
		if i = find(data, i, '"'); i == len(data) {
			return i
		}
		escapes := 0
		for i-escapes > start && data[i-escapes-1] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}

func isSpace(c byte) bool { return c == ' ' || c-'\t' <= '\r'-'\t' }

func isDigit(c byte) bool { return c-'0' <= 9 }

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func hasAnyPrefix(text []byte, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if hasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

func containsAny(text []byte, parts ...string) bool {
	for _, part := range parts {
		if bytes.Contains(text, []byte(part)) {
			return true
		}
	}
	return false
}

// one counts a condition.
func one(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
