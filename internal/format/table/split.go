package table

import (
	"bytes"
	"math/bits"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/scan"
)

// A splitter finds where the fields of delimited text end, for the reader and the sniffer alike.
type splitter struct {
	quoting
	ends    scan.Bitmap // of fields and rows
	quotes  scan.Bitmap
	isPlain bool // no field needs unquoting
}

// split reads whole records from data[start] on. It clears those of the line breaks that lie within quotes.
func (s *splitter) split(data []byte, start int, breaks scan.Bitmap) {
	s.ends = scan.Equal(s.ends, data, s.delimiter)
	ends := s.ends[:len(breaks)]
	for w, word := range breaks {
		ends[w] |= word
	}
	hasEscapes := s.escapes && s.clearEscaped(data, start)
	if s.isPlain = !hasEscapes && bytes.IndexByte(data[start:], '"') < 0; s.isPlain {
		return
	}
	s.quotes = scan.Equal(s.quotes, data, '"')
	s.quotes.Clear(0, start)
	if !hasEscapes && len(data) <= job.MaxRecord && s.markInside(data, s.quotes, ends) && !s.mayHaveStrays(data, breaks) {
		for w, inside := range s.quotes {
			ends[w] &^= inside
			breaks[w] &^= inside
		}
		return
	}
	for open, closer := range s.pairs(data, start, true) {
		ends.Clear(open, closer)
		breaks.Clear(open, closer)
	}
}

// clearEscaped keeps the delimiters after a backslash from ending fields, and reports whether there is any backslash.
func (s *splitter) clearEscaped(data []byte, start int) (found bool) {
	for i := lex.FindFar(data, start, '\\'); i+1 < len(data); i = lex.FindFar(data, i+2, '\\') {
		if found = true; data[i+1] == s.delimiter {
			s.ends.Clear(i+1, i+2)
		}
	}
	return found
}

// mayHaveStrays reports whether the quoted bytes, as markInside found them, hold a tab or the end of what could be a row.
func (s *splitter) mayHaveStrays(data []byte, breaks scan.Bitmap) bool {
	if s.delimiter == '\t' {
		breaks = s.ends
	}
	for w, inside := range s.quotes {
		for word := inside & breaks[w]; word != 0; word &= word - 1 {
			end := 64*w + bits.TrailingZeros64(word)
			if data[end] == '\t' || s.isRow(data[lex.AfterLast(data[:end], s.newline):end]) {
				return true
			}
		}
	}
	return false
}

// markInside turns the bitmap of data's quotes into that of the quoted bytes, on
// the assumption that quotes alternately open and close. It reports whether they do.
func (q quoting) markInside(data []byte, quotes, ends scan.Bitmap) bool {
	var inside uint64     // all ones after an odd number of quotes
	previous := uint64(1) // whether the byte before this word ends a field or is a quote
	edge := quotes[0] | ends[0]
	for w, word := range quotes[:len(quotes)-1] {
		next := quotes[w+1] | ends[w+1]
		if word == 0 {
			quotes[w], previous, edge = inside, edge>>63, next
			continue
		}
		parity := word ^ word<<1
		parity ^= parity << 2
		parity ^= parity << 4
		parity ^= parity << 8
		parity ^= parity << 16
		parity ^= parity<<32 ^ inside
		// Most quotes touch a field's end or their double. The others get a closer look.
		for odd := word & (parity&^(edge<<1|previous) | ^parity&^(edge>>1|next<<63)); odd != 0; odd &= odd - 1 {
			i := 64*w + bits.TrailingZeros64(odd)
			if opens := parity&odd&-odd != 0; opens && !q.opensField(data, i) || !opens && q.fieldEnd(data, i+1) == ordinary {
				return false
			}
		}
		quotes[w], inside = parity, uint64(int64(parity)>>63)
		previous, edge = edge>>63, next
	}
	return inside == 0
}

// unquote returns a field's content, which may have to go to Extra.
func (q quoting) unquote(t *parse.Text, field parse.Span) parse.Span {
	data := t.Data[:field.End]
	open := int(field.Start)
	for open < len(data) && data[open] == ' ' {
		open++
	}
	if open < len(data) && data[open] == '"' {
		if end := lex.Find(data, open+1, '"'); end == len(data)-1 && !q.escapes {
			return parse.SpanOf(open+1, end)
		}
		if closer, escapes := q.close(data[open:], 0, true); closer != ordinary {
			return q.unescape(t, parse.SpanOf(open+1, open+closer), true, escapes)
		}
	}
	if q.escapes {
		return q.unescape(t, field, false, true)
	}
	return field
}

// unescape resolves doubled quotes, and backslashes before a quote, a delimiter or another backslash.
func (q quoting) unescape(t *parse.Text, field parse.Span, doubles, escapes bool) parse.Span {
	text, mark, from := t.Bytes(field), len(t.Extra), 0
	for i := 0; i+1 < len(text); i++ {
		c, next := text[i], text[i+1]
		if doubles && c == '"' || escapes && c == '\\' && (next == '"' || next == '\\' || next == q.delimiter) {
			t.Extra = append(t.Extra, text[from:i]...)
			i++
			from = i
		}
	}
	if from == 0 {
		return field
	}
	t.Extra = append(t.Extra, text[from:]...)
	return t.Since(mark)
}
