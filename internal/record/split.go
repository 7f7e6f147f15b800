package record

import (
	"bytes"
	"math/bits"
	"slices"
	"unicode"
	"unsafe"

	"github.com/clipperhouse/uax29/v2/words"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/scan"
	"tally/internal/stopword"
)

// window is how much of a field is split at a time, so that a huge one takes little memory.
const window = 8 << 10

// piecesAtOnce does the same for a field that is split at a separator.
const piecesAtOnce = 256

// A splitter finds the pieces of a field.
type splitter struct {
	masks     []uint64
	plain     []uint64 // ASCII letters and digits
	edges     []uint32
	pieces    []parse.Span
	pairs     []parse.Span
	segmenter *words.Iterator[[]byte]
	stopwords *stopword.Set // nil for none
}

// spaced passes to each the pieces of text between ASCII white space, some at a time. Text starts at offset base.
func (s *splitter) spaced(text []byte, base uint32, each func([]parse.Span)) {
	s.edges = s.edges[:0]
	before := uint64(1) // whether the byte before is a space
	for start := 0; start < len(text); start += window {
		part := text[start:min(len(text), start+window)]
		s.masks = scan.Space.Masks(s.masks[:0], part)
		for i, spaces := range s.masks {
			s.masks[i], before = spaces^(spaces<<1|before), spaces>>63
		}
		if rest := len(part) % 64; rest != 0 {
			s.masks[len(s.masks)-1] &= 1<<rest - 1
		}
		// The edges between space and text are the starts and ends of pieces, by turns.
		s.edges = scan.Positions(s.edges, s.masks, base+uint32(start))
		if start+window >= len(text) && len(s.edges)%2 == 1 {
			s.edges = append(s.edges, base+uint32(len(text)))
		}
		whole := len(s.edges) / 2
		each(unsafe.Slice((*parse.Span)(unsafe.Pointer(unsafe.SliceData(s.edges))), whole)) // a Span is two uint32s
		s.edges = append(s.edges[:0], s.edges[2*whole:]...)
	}
}

// splitKeys passes the pieces of each row's last key field to add, and returns how many rows count.
func (s *Selector) splitKeys(rows []uint32, add func(keys []parse.Span, rows []uint32)) (counted int) {
	const enough = 2048
	s.spans, s.keyRows = s.spans[:0], s.keyRows[:0]
	arrays, column := s.batch.Arrays, s.keys[len(s.keys)-1].Spans
	for _, row := range rows {
		for len(arrays) > 0 && arrays[0].Row < int(row) {
			arrays = arrays[1:]
		}
		fields, isArray := column[row:row+1], len(arrays) > 0 && arrays[0].Row == int(row)
		if isArray {
			fields = arrays[0].Elements
		}
		if s.extent(row, fields) > job.MaxKey && s.rejectsKey(row, s.longestPiece(fields, isArray)) {
			continue
		}
		var found bool
		s.eachPiece(fields, isArray, func(pieces []parse.Span) {
			found = found || len(pieces) > 0
			keys, keyRows := append(s.spans, pieces...), slices.Grow(s.keyRows, len(pieces))
			for range pieces {
				keyRows = append(keyRows, row)
			}
			s.spans, s.keyRows = keys, keyRows
			if len(s.spans) >= enough {
				add(s.spans, s.keyRows)
				s.spans, s.keyRows = s.spans[:0], s.keyRows[:0]
			}
		})
		if found {
			counted++
		} else {
			s.receipt.Skipped++
		}
	}
	add(s.spans, s.keyRows)
	return counted
}

// extent returns a length that none of a row's keys exceeds.
func (s *Selector) extent(row uint32, last []parse.Span) (length uint32) {
	for _, column := range s.keys[:len(s.keys)-1] {
		length += column.Spans[row].End - column.Spans[row].Start
	}
	for _, span := range last {
		length += span.End - span.Start
	}
	return length
}

func (s *Selector) longestPiece(fields []parse.Span, isArray bool) (longest int) {
	s.eachPiece(fields, isArray, func(pieces []parse.Span) {
		for _, piece := range pieces {
			longest = max(longest, int(piece.End-piece.Start))
		}
	})
	return longest
}

func (s *Selector) eachPiece(fields []parse.Span, isArray bool, each func([]parse.Span)) {
	if s.stopwords != nil && s.plan.Split != "pairs" {
		all := each
		each = func(pieces []parse.Span) { all(slices.DeleteFunc(pieces, s.isStopword)) }
	}
	for _, field := range fields {
		text := s.batch.Bytes(field)
		switch separator := s.plan.Split; {
		case separator == "space":
			s.spaced(text, field.Start, each)
		case separator == "words":
			s.spaced(text, field.Start, func(tokens []parse.Span) { each(s.words(tokens)) })
		case separator == "pairs":
			s.eachPair(field, each)
		case separator == "emoji":
			s.eachEmoji(field, each)
		case separator == `\pairs` || separator == `\emoji`:
			s.separated(text, field.Start, separator[1:], each)
		case separator == "" && !isArray: // a whole field among arrays, which may be empty like any other
			each(append(s.pieces[:0], lex.Trimmed(text, field.Start)))
		default:
			s.separated(text, field.Start, separator, each)
		}
	}
}

// separated passes to each the pieces between separators, trimmed, and none that is empty.
func (s *splitter) separated(text []byte, base uint32, separator string, each func([]parse.Span)) {
	for more := true; more; {
		s.pieces = s.pieces[:0]
		for more && len(s.pieces) < piecesAtOnce {
			piece, rest := text, text[len(text):]
			more = false
			if separator != "" {
				piece, rest, more = bytes.Cut(text, []byte(separator))
			}
			if span := lex.Trimmed(piece, base); span.End > span.Start {
				s.pieces = append(s.pieces, span)
			}
			text, base = rest, base+uint32(len(text)-len(rest))
		}
		each(s.pieces)
	}
}

// words returns the words of tokens that white space ended, by Unicode's rules.
func (s *Selector) words(tokens []parse.Span) []parse.Span {
	if len(tokens) == 0 {
		return nil
	}
	base := tokens[0].Start
	text := s.batch.Bytes(parse.Span{Start: base, End: tokens[len(tokens)-1].End})
	s.plain = append(alphanumeric.Masks(s.plain[:0], text), 0, 0)
	pieces := slices.Grow(s.pieces[:0], len(tokens))
	for _, token := range tokens {
		// Nearly all tokens are one plain word, perhaps with a mark after it.
		at, length := token.Start-base, token.End-token.Start
		letters := uint32(bits.TrailingZeros64(^(s.plain[at/64]>>(at%64) | s.plain[at/64+1]<<1<<(63-at%64))))
		if letters == length || letters > 0 && letters < 64 && letters == length-1 && text[at+letters] != '_' && text[at+letters] < 0x80 {
			pieces = append(pieces, parse.Span{Start: token.Start, End: token.Start + letters})
		} else {
			pieces = s.segment(pieces, text[at:][:urlStart(text[at:][:length])], token.Start)
		}
	}
	s.pieces = pieces
	return pieces
}

var alphanumeric = scan.NewSet([]byte("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz")...)

func isWordy(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// urlStart returns where a URL starts in a token, or its length.
func urlStart(token []byte) int {
	if start := bytes.Index(token, []byte("://")); start > 0 {
		for start > 0 && alphanumeric.Has(token[start-1]) {
			start--
		}
		return start
	}
	if start := slices.IndexFunc(token, alphanumeric.Has); start >= 0 && len(token) > start+4 && bytes.EqualFold(token[start:start+4], []byte("www.")) {
		return start
	}
	return len(token)
}

func (s *splitter) segment(pieces []parse.Span, text []byte, base uint32) []parse.Span {
	if s.segmenter == nil {
		s.segmenter = words.FromBytes(nil)
	}
	wordEnd := -1
	for s.segmenter.SetText(text); s.segmenter.Next(); {
		start, end := s.segmenter.Start(), s.segmenter.End()
		if !bytes.ContainsFunc(text[start:end], isWordy) {
			continue
		}
		if start > 0 && start-1 != wordEnd && (text[start-1] == '#' || text[start-1] == '@') { // a tag, but no e-mail address
			start--
		}
		pieces = append(pieces, parse.Span{Start: base + uint32(start), End: base + uint32(end)})
		wordEnd = end
	}
	return pieces
}
