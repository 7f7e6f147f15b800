// Package lex holds the small steps that readers of text share: searching within
// a line, comparing names, and quoting a user's text in a message.
package lex

import (
	"bytes"
	"unsafe"

	"tally/internal/scan"
)

// View returns bytes as a string without copying them, for a call that does not keep it.
func View(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// SkipSpace returns the offset of the first byte from i on that is not white space, or len(data).
func SkipSpace(data []byte, i int) int {
	for i < len(data) && IsSpace(data[i]) {
		i++
	}
	return i
}

// ClosingQuote returns the offset of the first quote from start on that no backslash escapes, or len(data).
func ClosingQuote(data []byte, start int) int { return FindUnescaped(data, start, '"') }

// FindUnescaped is ClosingQuote for any byte.
func FindUnescaped(data []byte, start int, c byte) int {
	for i := start; ; i++ {
		if i = Find(data, i, c); i == len(data) {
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

// IsSpace reports whether c is ASCII white space.
func IsSpace(c byte) bool { return c == ' ' || c-'\t' <= '\r'-'\t' }

// IsLetter reports whether c is an ASCII letter.
func IsLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// IsDigit reports whether c is an ASCII digit.
func IsDigit(c byte) bool { return c-'0' <= 9 }

// AppendLower appends text with its ASCII letters in lower case.
func AppendLower(dst, text []byte) []byte {
	dst = append(dst, text...)
	added := dst[len(dst)-len(text):]
	for i, c := range added {
		added[i] = c | byte(One(c-'A' < 26))<<5
	}
	return dst
}

// HasPrefix is bytes.HasPrefix for a string.
func HasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// HasAnyPrefix reports whether text starts with one of the prefixes.
func HasAnyPrefix(text []byte, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if (prefix == "" || len(text) > 0 && text[0] == prefix[0]) && HasPrefix(text, prefix) { // the first byte mostly saves a call
			return true
		}
	}
	return false
}

// ContainsAny reports whether text holds one of the parts.
func ContainsAny(text []byte, parts ...string) bool {
	for _, part := range parts {
		if bytes.Contains(text, []byte(part)) {
			return true
		}
	}
	return false
}

// One returns 1 if a condition holds, and else 0.
func One(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// AfterLast returns the offset after the last c in data, or 0.
func AfterLast(data []byte, c byte) int { return scan.AfterLast(data, c) }
