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
	ends      scan.Bitmap // of fields and rows
	quotes    scan.Bitmap
	isPlain   bool // no field needs unquoting
	isRegular bool // quotes open and close in turn, as RFC 4180 has it
	isMended  bool // a field without quotes has a delimiter or a line break in it
}

// split reads whole records from data[start] on. It clears those of the line breaks that lie within quotes.
func (s *splitter) split(data []byte, start int, breaks scan.Bitmap) {
	s.splitAtQuotes(data, start, breaks)
	s.isMended = false
	if s.isEven && !s.escapes {
		s.joinEscapedLines(data, start, breaks)
	}
}

func (s *splitter) splitAtQuotes(data []byte, start int, breaks scan.Bitmap) {
	ends := s.markEnds(data, breaks)
	hasEscapes := s.escapes && s.clearEscaped(data, start, breaks)
	s.isPlain = !hasEscapes && bytes.IndexByte(data[start:], s.quote) < 0
	if s.isPlain {
		return
	}
	s.quotes = scan.Equal(s.quotes, data, s.quote)
	s.quotes.Clear(0, start)
	s.isRegular = !hasEscapes && len(data) <= job.MaxRecord && s.markInside(data, s.quotes, ends)
	if s.isRegular {
		if s.isRegular = s.clearInside(data, breaks); s.isRegular {
			return
		}
		ends = s.markEnds(data, breaks)
	}
	for open, closer := range s.pairs(data, start, true) {
		ends.Clear(open, closer)
		breaks.Clear(open, closer)
	}
}

// cells returns the contents of all the fields of a row that has been split.
func (s *splitter) cells(t *parse.Text, row parse.Span) []parse.Span {
	cells := make([]parse.Span, 0, max(s.width, 8))
	for from := int(row.Start); from <= int(row.End); {
		to := s.ends.Next(from)
		cells = append(cells, s.unquote(t, parse.SpanOf(from, min(to, int(row.End)))))
		from = to + 1
	}
	return cells
}

// markEnds takes every delimiter and line break for a field's end.
func (s *splitter) markEnds(data []byte, breaks scan.Bitmap) scan.Bitmap {
	s.ends = append(scan.Equal(s.ends, data, s.delimiter), 0)
	ends := s.ends[:len(breaks)]
	for w, word := range breaks {
		ends[w] |= word
	}
	return ends
}

// clearEscaped keeps the delimiters and line breaks after a backslash from ending anything, and reports whether there is any backslash.
func (s *splitter) clearEscaped(data []byte, start int, breaks scan.Bitmap) (found bool) {
	for i := lex.FindFar(data, start, '\\'); i+1 < len(data); i = lex.FindFar(data, i+2, '\\') {
		found = true
		i += lex.One(lex.HasPrefix(data[i+1:], "\r\n"))
		if next := data[i+1]; next == s.delimiter || next == s.newline {
			s.ends.Clear(i+1, i+2)
			breaks.Clear(i+1, i+2)
		}
	}
	return found
}

// clearInside clears the ends and breaks among the quoted bytes that markInside found. It gives up,
// with the breaks as they were, if some quotes could be strays: they hold a tab, or the end of what looks like a row.
func (s *splitter) clearInside(data []byte, breaks scan.Bitmap) bool {
	ends, quoted := s.ends[:len(breaks)], s.quotes[:len(breaks)]
	var quotedEnds, quotedBreaks uint64
	for w, inside := range quoted {
		quotedEnds |= inside & ends[w]
		quotedBreaks |= inside & breaks[w]
		ends[w] &^= inside
	}
	if s.delimiter == '\t' || quotedBreaks == 0 {
		return s.delimiter != '\t' || quotedEnds == 0
	}
	for w, inside := range quoted {
		for word := inside & breaks[w]; word != 0; word &= word - 1 {
			if end := 64*w + bits.TrailingZeros64(word); s.countFields(data[lex.AfterLast(data[:end], s.newline):end]) == s.width {
				return false
			}
		}
	}
	for w, inside := range quoted {
		breaks[w] &^= inside
	}
	return true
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
	if open < len(data) && data[open] == q.quote {
		if closer, escapes := q.close(data[open:], 0, true); closer != ordinary {
			return q.unescape(t, parse.SpanOf(open+1, open+closer), true, escapes)
		}
	}
	text := data[field.Start:]
	isMended := q.isEven && (bytes.IndexByte(text, q.delimiter) >= 0 || bytes.IndexByte(text, q.newline) >= 0)
	if isMended && q.quote != '\'' && text[0] == '\'' && text[len(text)-1] == '\'' {
		return q.withApostrophes().unquote(t, field)
	}
	if q.escapes || isMended {
		return q.unescape(t, field, false, true)
	}
	return field
}

// unescape resolves doubled quotes, and backslashes before a quote, a delimiter, a line break or another backslash.
func (q quoting) unescape(t *parse.Text, field parse.Span, doubles, escapes bool) parse.Span {
	text, mark, from := t.Data[field.Start:field.End], len(t.Extra), 0
	if !escapes && lex.Find(text, 0, q.quote) == len(text) {
		return field
	}
	for i := 0; i+1 < len(text); i++ {
		c, next := text[i], text[i+1]
		if doubles && c == q.quote || escapes && c == '\\' && (next == q.quote || next == '\\' || next == q.delimiter || next == '\n' || next == '\r') {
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
