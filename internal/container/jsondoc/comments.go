package jsondoc

import (
	"bytes"
	"io"

	"tally/internal/lex"
)

// JSON has no comments. But people save it with those of JavaScript, or copy it from Markdown with the fences around it.

// HasComments reports whether a head is that of a document once its comments and fences are left out, and has any.
func HasComments(head []byte) bool {
	if !lex.HasAnyPrefix(head[lex.SkipSpace(head, 0):], "{", "[", "//", "/*", "```") || !lex.ContainsAny(head, "//", "/*", "```") {
		return false
	}
	bare := BlankComments(head)
	return !bytes.Equal(bare, head) && StartsObjects(bare) && !IsLines(bare)
}

// BlankComments returns a copy of a text's start that has spaces for its comments and fences.
func BlankComments(head []byte) []byte {
	bare := bytes.Clone(head)
	new(commentFilter).blank(bare)
	return bare
}

// WithoutComments returns a text with spaces for its comments and fences, so that offsets in it stay the same.
func WithoutComments(text io.ReadCloser) io.ReadCloser { return &commentFilter{ReadCloser: text} }

type commentFilter struct {
	io.ReadCloser
	place place
}

// A place is what the next byte belongs to.
type place uint8

const (
	inJSON place = iota
	inString
	afterBackslash // within a string
	afterSlash
	inLineComment // or in the line of a fence
	inBlockComment
	afterStar // within a block comment
)

func (f *commentFilter) Read(p []byte) (int, error) {
	n, err := f.ReadCloser.Read(p)
	f.blank(p[:n])
	return n, err
}

func (f *commentFilter) blank(text []byte) {
	for i, c := range text {
		before := f.place
		f.place = before.after(c)
		isStraySlash := before == afterSlash && f.place == inJSON
		if isStraySlash {
			text[i] = '/' // it is blanked already, and must still show as damage
		} else if max(before, f.place) >= afterSlash && c != '\n' {
			text[i] = ' '
		}
	}
}

func (p place) after(c byte) place {
	switch {
	case p == inJSON && c == '"', p == afterBackslash:
		return inString
	case p == inString && c == '\\':
		return afterBackslash
	case p == inJSON && c == '/':
		return afterSlash
	case p == inJSON && c == '`', p == afterSlash && c == '/':
		return inLineComment
	case p == afterSlash && c == '*', p == afterStar && c != '*' && c != '/':
		return inBlockComment
	case p == inBlockComment && c == '*':
		return afterStar
	case p == inString && c == '"', p == afterSlash, p == inLineComment && c == '\n', p == afterStar && c == '/':
		return inJSON
	}
	return p
}
