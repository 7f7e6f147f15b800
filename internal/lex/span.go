package lex

import "bytes"

// A Span is the bytes [Start, End) of a Text. An absent field is an empty Span.
type Span struct{ Start, End uint32 }

// Text is a chunk's bytes, which nothing changes, and text derived from them,
// such as unquoted fields. Offsets from len(Data) on address Extra.
type Text struct {
	Data  []byte
	Extra []byte
}

// Bytes returns a span's bytes, which are valid as long as the batch is.
func (t *Text) Bytes(s Span) []byte {
	if n := uint32(len(t.Data)); s.End > n {
		return t.Extra[s.Start-n : s.End-n]
	}
	return t.Data[s.Start:s.End]
}

// Append adds text to Extra, and returns its span.
func (t *Text) Append(text string) Span {
	t.Extra = append(t.Extra, text...)
	return t.Since(len(t.Extra) - len(text))
}

// Since returns the span of what was appended to Extra since it had that length.
func (t *Text) Since(length int) Span {
	if length == len(t.Extra) {
		return Span{}
	}
	return Span{uint32(len(t.Data) + length), uint32(len(t.Data) + len(t.Extra))}
}

// Trimmed returns the span of text, which starts at offset base, without the white space around it.
func Trimmed(text []byte, base uint32) Span {
	inner := bytes.TrimSpace(text)
	if len(inner) == 0 {
		return Span{}
	}
	start := base + uint32(cap(text)-cap(inner))
	return Span{Start: start, End: start + uint32(len(inner))}
}
