package access

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/scan"
)

// marks holds where a chunk has the bytes that give a line its shape. The ends of lines are among them, so no search goes far.
type marks struct{ scan.Bitmap }

var markSet = scan.NewSet('[', ']', '"', '\\', '?', '\n', '\r')

func (m *marks) find(data []byte) { m.Bitmap = markSet.Stops(m.Bitmap, data) }

// next returns the offset of the first mark c from i on, or len(data).
func (m *marks) next(data []byte, i int, c byte) int {
	for ; i < len(data); i++ {
		if i = m.Next(i); i < len(data) && data[i] == c {
			return i
		}
	}
	return len(data)
}

// closingQuote returns the offset of the first quote from i on that no backslash escapes, or len(data).
func (m *marks) closingQuote(data []byte, i int) int {
	for ; i < len(data); i++ {
		if i = m.Next(i); i < len(data) && data[i] == '"' {
			return i
		}
		i += lex.One(i < len(data) && data[i] == '\\')
	}
	return len(data)
}

// splitRequest reads "GET /path?query HTTP/1.1". One word alone, such as "-", is none of these.
func (m *marks) splitRequest(t *parse.Text, request parse.Span) (method, url, path, protocol parse.Span) {
	data, start, end := t.Data[:request.End], int(request.Start), int(request.End)
	methodEnd := start + len("GET")
	if methodEnd >= end || string(data[start:methodEnd+1]) != "GET " {
		if methodEnd = endOfWord(data, start); methodEnd == end {
			return method, url, path, protocol
		}
	}
	urlStart, urlEnd := methodEnd+1, end-len(" HTTP/1.1")
	if urlEnd < urlStart || string(data[urlEnd:end-len("1.1")]) != " HTTP/" || data[end-1] == ' ' || data[end-2] == ' ' || data[end-3] == ' ' {
		if urlEnd = urlStart + bytes.LastIndexByte(data[urlStart:], ' '); urlEnd < urlStart || !lex.HasPrefix(data[urlEnd:], " HTTP/") {
			urlEnd = end
		}
	}
	url = parse.SpanOf(urlStart, urlEnd)
	path = url
	if mark := m.Next(urlStart); mark < urlEnd {
		path.End = uint32(m.next(data[:urlEnd], mark, '?'))
		if m.next(data[:urlEnd], mark, '\\') < urlEnd {
			url, path = unescapeQuotes(t, url), unescapeQuotes(t, path)
		}
	}
	return parse.SpanOf(start, methodEnd), url, path, parse.SpanOf(min(urlEnd+1, end), end)
}

// quotedAfter reads the quoted field after the space at data[i], which the line's end may cut short.
func (m *marks) quotedAfter(t *parse.Text, data []byte, i int) (field parse.Span, next int) {
	if i+1 >= len(data) || data[i+1] != '"' {
		return parse.Span{}, len(data)
	}
	end := m.Next(i + 2)
	if end < len(data) && data[end] == '"' {
		return parse.SpanOf(i+2, end), end + 1
	}
	end = m.closingQuote(data, end)
	return unescapeQuotes(t, parse.SpanOf(i+2, end)), end + 1
}

// lowByteIn returns the place of a word's first byte below '-', such as a space, a quote or a comma, or 8.
func lowByteIn(word uint64) int {
	const eachByte = 0x0101010101010101
	return bits.TrailingZeros64((word-'-'*eachByte)&^word&(0x80*eachByte)) >> 3
}

// endOfPlain returns the offset of the first such byte from i on. It stops early within eight bytes of data's capacity.
func endOfPlain(data []byte, i int) int {
	for n := 8; n == 8 && i+8 <= cap(data); i += n {
		n = lowByteIn(binary.LittleEndian.Uint64(data[i : i+8]))
	}
	return i
}

// endOfWord returns the offset of the first space from i on, or len(data).
func endOfWord(data []byte, i int) int {
	if i = endOfPlain(data, i); i < len(data) && data[i] == ' ' {
		return i
	}
	return lex.FindFar(data, min(i, len(data)), ' ')
}

// unescapeQuotes resolves \" and \\. Other escapes stand for bytes that read better escaped.
func unescapeQuotes(t *parse.Text, field parse.Span) parse.Span {
	text := t.Data[field.Start:field.End]
	if bytes.IndexByte(text, '\\') < 0 {
		return field
	}
	mark := len(t.Extra)
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (text[i+1] == '"' || text[i+1] == '\\') {
			i++
		}
		t.Extra = append(t.Extra, text[i])
	}
	return t.Since(mark)
}
