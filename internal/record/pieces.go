package record

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"

	"tally/internal/format/parse"
	"tally/internal/scan"
)

func (s *Selector) isStopword(piece parse.Span) bool {
	return s.stopwords != nil && s.stopwords.Has(s.batch.Bytes(piece))
}

// eachPair passes to each every two neighbouring words of a field, with a space between them.
// A stop word is in no pair, and keeps the words on its sides apart.
func (s *Selector) eachPair(field parse.Span, each func([]parse.Span)) {
	var last parse.Span
	s.spaced(s.batch.Bytes(field), field.Start, func(tokens []parse.Span) {
		s.pairs = s.pairs[:0]
		for _, word := range s.words(tokens) {
			if s.isStopword(word) {
				word = parse.Span{}
			} else if last.End > last.Start {
				s.pairs = append(s.pairs, s.pair(last, word))
			}
			last = word
		}
		each(s.pairs)
	})
}

func (s *Selector) pair(first, second parse.Span) parse.Span {
	b := s.batch
	if both := (parse.Span{Start: first.Start, End: second.End}); second.Start == first.End+1 && b.Bytes(both)[first.End-first.Start] == ' ' {
		return both
	}
	start := len(b.Extra)
	b.Extra = append(b.Extra, b.Bytes(first)...)
	b.Extra = append(append(b.Extra, ' '), b.Bytes(second)...)
	return b.Since(start)
}

// eachEmoji passes to each the emoji of a field, with their modifiers and all that is joined to them.
func (s *Selector) eachEmoji(field parse.Span, each func([]parse.Span)) {
	text := s.batch.Bytes(field)
	if scan.IsASCII(text) {
		return
	}
	s.pieces = s.pieces[:0]
	for clusters := graphemes.FromBytes(text); clusters.Next(); {
		if isEmoji(clusters.Value()) {
			s.pieces = append(s.pieces, parse.Span{Start: field.Start + uint32(clusters.Start()), End: field.Start + uint32(clusters.End())})
		}
		if len(s.pieces) == piecesAtOnce {
			each(s.pieces)
			s.pieces = s.pieces[:0]
		}
	}
	each(s.pieces)
}

// isEmoji reports whether one character, as a reader sees it, is an emoji. Signs
// that are mostly text, such as © and ™, are one only if a selector says so.
func isEmoji(cluster []byte) bool {
	const asEmoji, keycap, firstPicture = "\ufe0f", "\u20e3", '⌚'
	first, size := utf8.DecodeRune(cluster)
	switch {
	case unicode.Is(unicode.Regional_Indicator, first):
		return len(cluster) > size // two make a flag
	case first < utf8.RuneSelf:
		return bytes.HasSuffix(cluster, []byte(keycap))
	}
	return (first >= firstPicture || bytes.Contains(cluster, []byte(asEmoji))) && isPictographic(first)
}

// isPictographic asks the segmenter, whose rule GB11 joins only such a character to an emoji and a joiner.
func isPictographic(r rune) bool {
	var buffer [16]byte
	joins := func(before string) bool {
		text := utf8.AppendRune(append(buffer[:0], before...), r)
		clusters := graphemes.FromBytes(text)
		return clusters.Next() && clusters.End() == len(text)
	}
	return joins("😀\u200d") && !joins("a") // a mark joins anything
}
