package expr

import (
	"tally/internal/lex"
)

// Small tests of text, which the parser and the functions share.

// span cuts text after its first bytes that pass a test.
func span(text []byte, test func(byte) bool) (head, rest []byte) {
	n := 0
	for n < len(text) && test(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

// A byteClass is a test of bytes as a table, which is quicker than several comparisons.
type byteClass [256]bool

func classOf(test func(byte) bool) *byteClass {
	var class byteClass
	for c := range class {
		class[c] = test(byte(c))
	}
	return &class
}

func (class *byteClass) span(text []byte) (head, rest []byte) {
	return span(text, func(c byte) bool { return class[c] })
}

// every reports whether all the bytes of text pass a test.
func every(text []byte, test func(byte) bool) bool {
	_, rest := span(text, test)
	return len(rest) == 0
}

func isHex(c byte) bool          { return lex.IsDigit(c) || (c|0x20)-'a' < 6 }
func isAlphanumeric(c byte) bool { return lex.IsDigit(c) || lex.IsLetter(c) }

func hasDigit(text []byte) bool { return !every(text, func(c byte) bool { return !lex.IsDigit(c) }) }

// before returns text up to the first of some characters.
func before(text []byte, characters string) []byte {
	for i := range len(characters) {
		text = text[:lex.FindFar(text, 0, characters[i])]
	}
	return text
}
