package expr

import (
	"bytes"
	"strings"

	"tally/internal/lex"
	"tally/internal/scan"
)

// template masks what differs between messages of one kind. Masks that only
// a space, a comma or a slash separates become one, as those of a time stamp do.
func template(c *call) bool {
	text := c.text()
	for at := 0; at < len(text); {
		if length := plainWords(text[at:]); length > 0 {
			c.out = scan.Append(c.out, text[at:at+length])
			at += length
			continue
		}
		length, isVariable := nextToken(text, at)
		token := text[at : at+length]
		at += length
		if !isVariable {
			give(c, token)
			continue
		}
		c.out = appendMask(c.out)
	}
	return true
}

func appendMask(text []byte) []byte {
	end := len(text)
	for end > 0 && (text[end-1] == ' ' || text[end-1] == ',' || text[end-1] == '/') {
		end--
	}
	if end > 0 && text[end-1] == '*' {
		return text[:end]
	}
	return append(text, '*')
}

// plainWords returns the length of the spaces and short lower-case words that text starts with, up to the last space
// or the text's end. They are most of a message, and are never masked.
func plainWords(text []byte) (length int) {
	for i, c := range text {
		if c == ' ' {
			length = i + 1
		}
		if !plainBytes[c] || i-length >= longHash-1 {
			return length
		}
	}
	return len(text)
}

var plainBytes = classOf(func(c byte) bool { return c == ' ' || c-'a' < 26 })

// nextToken returns the length of the word, quoted text or other byte at an offset, and whether to mask it.
func nextToken(text []byte, at int) (length int, isVariable bool) {
	rest := text[at:]
	startsWord := at == 0 || !isAlphanumeric(text[at-1]) && text[at-1] < 0x80
	switch c := rest[0]; {
	case c == '"' || (c == '\'' || c == '`') && startsWord:
		length = quoteLength(rest)
		return max(length, 1), length > 0
	case (c == '-' || c == '+') && startsWord && len(rest) > 1 && lex.IsDigit(rest[1]):
		return 1 + compoundLength(rest[1:]), true
	case bytes.HasPrefix(rest, []byte("::")) && startsWord && len(rest) > 2 && isHex(rest[2]):
		return 2 + compoundLength(rest[2:]), true
	case !isAlphanumeric(c):
		return 1, false
	}
	first, after := span(rest, isAlphanumeric)
	if lex.IsDigit(first[0]) && (len(after) == 0 || after[0] == ' ') { // the usual number
		return len(first), true
	}
	if bytes.HasPrefix(after, []byte("://")) {
		return urlLength(rest), true
	}
	if bytes.HasPrefix(after, []byte(":")) && !every(first, isHex) && !hasDigit(first) { // a label, as in status:500
		return len(first), false
	}
	word := rest[:compoundLength(rest)]
	isAddress := bytes.IndexByte(word, '@') > 0 || bytes.Count(word, []byte(":")) > 2
	return len(word), hasDigit(word) || isAddress || isID(word) || isInStamp(rest)
}

func urlLength(text []byte) int {
	if end := bytes.IndexAny(text, " \t\n\"'<>()[],;"); end >= 0 {
		return end
	}
	return len(text)
}

// quoteLength returns the length of the quoted text at the start of a message, or 0. It looks only so far, which keeps the work linear.
func quoteLength(text []byte) int {
	const longest = 4 << 10
	for i := 1; i < min(len(text), longest); i++ {
		if text[i] == '\\' {
			i++
		} else if text[i] == text[0] && (text[0] == '"' || i+1 == len(text) || !isAlphanumeric(text[i+1])) {
			return i + 1
		}
	}
	return 0
}

// compoundLength returns the length of letters and digits with marks between them, as in 192.0.2.1:80 or blk_-17.
func compoundLength(text []byte) (length int) {
	for rest := text; ; {
		letters, after := span(rest, isAlphanumeric)
		if len(letters) == 0 {
			return length
		}
		length = len(text) - len(after)
		_, rest = span(after, func(c byte) bool { return strings.IndexByte(".:-_+@", c) >= 0 })
		if len(after)-len(rest) > 2 {
			return length
		}
	}
}

const stampWords = " Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec January February March April June July August September October November December" +
	" Mon Tue Wed Thu Fri Sat Sun Monday Tuesday Wednesday Thursday Friday Saturday Sunday "

// isInStamp reports whether text starts with the name of a month or weekday, or with both, and a number follows.
func isInStamp(text []byte) bool {
	for range 2 {
		name, after := span(text, lex.IsLetter)
		if len(name) < 3 || len(name) > 9 || name[0] > 'Z' || !strings.Contains(stampWords, " "+string(name)+" ") {
			return false
		}
		_, text = span(after, func(c byte) bool { return c == ' ' || c == ',' || c == '/' })
		if len(text) > 0 && lex.IsDigit(text[0]) {
			return true
		}
	}
	return false
}
