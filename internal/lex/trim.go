package lex

import "bytes"

// Trimmed returns the span of text, which starts at offset base, without the white space around it.
func Trimmed(text []byte, base uint32) Span {
	inner := bytes.TrimSpace(text)
	if len(inner) == 0 {
		return Span{}
	}
	start := base + uint32(cap(text)-cap(inner))
	return Span{Start: start, End: start + uint32(len(inner))}
}
