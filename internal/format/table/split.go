package table

import (
	"bytes"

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

	suspects scan.Bitmap // the bytes that need a closer look
	offsets  []uint32    // of some of them
}

// split reads whole records from data[start] on. It clears those of the line breaks that lie within quotes.
func (s *splitter) split(data []byte, start int, breaks scan.Bitmap) {
	s.splitAtQuotes(data, start, breaks)
	s.isMended = false
	if s.isEven && !s.escapes {
		s.joinEscapedLines(data, start, breaks)
	}
}

// splitAlone is split for a caller that has no LineFinder. It returns the ends of the rows.
func (s *splitter) splitAlone(data []byte, start int) scan.Bitmap {
	padded := append(scan.Equal(nil, data, s.newline), 0) // a search reads past the end of data
	breaks := padded[:len(padded)-1]
	breaks.Set(len(data))
	s.split(data, start, breaks)
	return padded
}

func (s *splitter) splitAtQuotes(data []byte, start int, breaks scan.Bitmap) {
	ends := s.markEnds(data, breaks)[:len(breaks)]
	hasEscapes := s.escapes && s.clearEscaped(data, start, breaks)
	s.isPlain = !hasEscapes && lex.AfterLast(data[start:], s.quote) == 0
	if s.isPlain {
		return
	}
	s.quotes = scan.Equal(s.quotes, data, s.quote)
	s.quotes.Clear(0, start)
	s.isRegular = !hasEscapes && len(data) <= job.MaxRecord && s.markInside(data, ends) && !s.mayHaveStrays(data, breaks)
	if s.isRegular {
		quoted := s.quotes[:len(breaks)]
		for w := range breaks {
			ends[w] &^= quoted[w]
			breaks[w] &^= quoted[w]
		}
		return
	}
	for open, closer := range s.pairs(data, start, true) {
		ends.Clear(open, closer)
		breaks.Clear(open, closer)
	}
}

// appendCells appends the contents of all the fields of a row that has been split.
func (s *splitter) appendCells(cells []parse.Span, t *parse.Text, row parse.Span) []parse.Span {
	for from := int(row.Start); from <= int(row.End); {
		to := s.ends.Next(from)
		cell := parse.SpanOf(from, min(to, int(row.End)))
		if !s.isPlain || s.isMended {
			cell = s.unquote(t, cell)
		}
		cells = append(cells, cell)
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

// all reports whether every one of the suspects passes a test.
func (s *splitter) all(passes func(i int) bool) bool {
	const step = 64 // words
	for w := 0; w < len(s.suspects); w += step {
		s.offsets = scan.Positions(s.offsets[:0], s.suspects[w:min(w+step, len(s.suspects))], uint32(64*w))
		for _, i := range s.offsets {
			if !passes(int(i)) {
				return false
			}
		}
	}
	return true
}

// markInside turns the bitmap of data's quotes into that of the quoted bytes, on
// the assumption that quotes alternately open and close. It reports whether they do.
func (s *splitter) markInside(data []byte, ends scan.Bitmap) bool {
	s.suspects = scan.Resize(s.suspects, len(ends)-1)
	isOpen, hasSuspects := pairQuotes(s.quotes, s.suspects, ends)
	return !isOpen && (!hasSuspects || s.all(func(i int) bool {
		if s.quotes.From(i)&1 == 1 {
			return s.opensField(data, i)
		}
		return s.fieldEnd(data, i+1) != ordinary
	}))
}

// pairQuotes sets the bits from each odd quote up to the next one, and reports whether the last has no partner.
// Most quotes touch a field's end or their double on their outer side. The others become suspects.
func pairQuotes(quotes, suspects, ends scan.Bitmap) (isOpen, hasSuspects bool) {
	var inside uint64 // all ones after an odd number of quotes
	var found uint64
	before := uint64(1) // whether the byte before this word ends a field or is a quote
	word, edges := quotes[0], quotes[0]|ends[0]
	quotes, nextQuotes, nextEnds := quotes[:len(suspects)], quotes[1:][:len(suspects)], ends[1:][:len(suspects)]
	for w := range suspects {
		parity := word ^ word<<1
		parity ^= parity << 2
		parity ^= parity << 4
		parity ^= parity << 8
		parity ^= parity << 16
		parity ^= parity<<32 ^ inside
		nextEdges := nextQuotes[w] | nextEnds[w]
		left, right := edges<<1|before, edges>>1|nextEdges<<63
		odd := word &^ (right ^ parity&(left^right))
		quotes[w], suspects[w] = parity, odd
		found |= odd
		inside = uint64(int64(parity) >> 63)
		before = edges >> 63
		word, edges = nextQuotes[w], nextEdges
	}
	return inside != 0, found != 0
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
