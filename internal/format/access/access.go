// Package access reads the common and combined logs of Apache and nginx.
package access

import (
	"bytes"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/scan"
	"tally/internal/stamp"
)

// The fields of Apache's and nginx's common and combined logs.
const (
	accessClient = iota
	accessUser
	accessTime
	accessMethod
	accessURL
	accessPath
	accessProtocol
	accessStatus
	accessBytes
	accessReferer
	accessAgent
	accessFields
)

// Format is --format access.
var Format = &parse.Format{
	Name:      "access",
	OwnStamps: true,
	Fields:    parse.FixedFields("client", "user", "time", "method", "url", "path", "protocol", "status", "bytes", "referer", "agent"),
	Detect: func(s *parse.Sniffer) bool {
		// Someone who gives numbers counts columns as awk does.
		return s.NeedsHeader(lex.MaxColumns) && !s.WantsLines() && s.FirstLines(IsLine)
	},
	NewReader: func(l *parse.Layout) parse.Reader {
		r := &accessReader{picks: l.Picks, readsBytes: l.Picked(accessBytes), readsTail: slices.Max(l.Picks) >= accessReferer}
		r.readsRequest = slices.ContainsFunc(l.Picks, func(field int) bool { return accessMethod <= field && field <= accessProtocol })
		if l.UsesOwnStamps() {
			r.stamps = l.NewStampReader()
		}
		return r
	},
}

type accessReader struct {
	picks                               []int
	readsRequest, readsBytes, readsTail bool
	stamps                              *stamp.Reader // nil where --time dates the rows
	fields                              [accessFields]parse.Span

	// Where the chunk has spaces, and the marks that give a line its shape. Both also have the ends of lines.
	spaces, marks scan.Bitmap
}

var accessMarks = scan.NewSet('[', ']', '"', '\\', '?')

func (r *accessReader) Begin(chunk parse.Chunk, s *parse.LineFinder) {
	r.spaces, r.marks = scan.Equal(r.spaces, chunk.Data, ' '), accessMarks.Bitmap(r.marks, chunk.Data)
	// The end of the data may be a bit of the last word, which a search reads past.
	r.spaces, r.marks = append(r.spaces, 0), append(r.marks, 0)
	for w, breaks := range s.Breaks {
		r.spaces[w] |= breaks
		r.marks[w] |= breaks
	}
}

// space returns the offset of the first space from i on, or len(data).
func (r *accessReader) space(data []byte, i int) int { return min(r.spaces.Next(i), len(data)) }

// mark returns the offset of the first mark c from i on, or len(data).
func (r *accessReader) mark(data []byte, i int, c byte) int {
	for ; i < len(data); i++ {
		if i = r.marks.Next(i); i < len(data) && data[i] == c {
			return i
		}
	}
	return len(data)
}

// closingQuote also reports whether there is no mark before the quote.
func (r *accessReader) closingQuote(data []byte, start int) (end int, isPlain bool) {
	if end = r.marks.Next(start); end < len(data) && data[end] == '"' {
		return end, true
	}
	return lex.ClosingQuote(data, start), false
}

// IsLine reports whether a line has the shape of an access log's.
func IsLine(line []byte) bool {
	var r accessReader
	breaks := make(scan.Bitmap, len(line)/64+1)
	breaks.Set(len(line))
	r.Begin(parse.Chunk{Data: line}, &parse.LineFinder{Breaks: breaks})
	return r.split(&parse.Text{Data: line}, parse.SpanOf(0, len(line)))
}

func (r *accessReader) Read(b *parse.Batch, lines []parse.Span) {
	for _, line := range lines {
		if !r.split(&b.Text, line) {
			b.Reject(line, "not an access log line")
			continue
		}
		b.Add(line.Start, r.fields[:], r.picks)
		if r.stamps != nil {
			b.Times = append(b.Times, parse.OrUndated(r.stamps.Read(b.Bytes(r.fields[accessTime]))))
		}
	}
}

// split reads: client identity user [time] "request" status bytes "referer" "agent".
func (r *accessReader) split(t *parse.Text, line parse.Span) bool {
	data, start, f := t.Data[:line.End], int(line.Start), &r.fields
	for lex.IsSpace(data[start]) {
		start++
	}
	clientEnd, open := r.space(data, start), r.mark(data, start, '[')
	if open < clientEnd { // an IPv6 address in brackets
		open = r.mark(data, clientEnd, '[')
	}
	shut := r.mark(data, open+1, ']')
	if shut+2 >= len(data) || data[open-1] != ' ' || data[shut+1] != ' ' || data[shut+2] != '"' {
		return false
	}
	user := min(r.space(data, clientEnd+1)+1, open-1)
	f[accessClient], f[accessUser], f[accessTime] = parse.SpanOf(start, clientEnd), parse.SpanOf(user, open-1), parse.SpanOf(open+1, shut)

	requestEnd, isPlain := r.closingQuote(data, shut+3)
	status := requestEnd + 2
	if status+3 > len(data) || data[status-1] != ' ' {
		return false
	}
	statusEnd := status + 3
	if !lex.IsDigit(data[status]) || !lex.IsDigit(data[status+1]) || !lex.IsDigit(data[status+2]) {
		if statusEnd = status + 1; data[status] != '-' {
			return false
		}
	}
	if statusEnd+1 >= len(data) || data[statusEnd] != ' ' {
		return false
	}
	size := parse.SpanOf(statusEnd+1, r.space(data, statusEnd+1))
	f[accessStatus], f[accessBytes] = parse.SpanOf(status, statusEnd), size
	if r.readsBytes && size.End == size.Start+1 && data[size.Start] == '-' { // Apache's way to write 0
		t.Extra = append(t.Extra, '0')
		f[accessBytes] = t.Since(len(t.Extra) - 1)
	}
	if r.readsRequest {
		r.splitRequest(t, shut+3, requestEnd, isPlain)
	}
	if r.readsTail {
		var next int
		f[accessReferer], next = r.quotedAfter(t, data, int(size.End))
		f[accessAgent], _ = r.quotedAfter(t, data, next)
	}
	return true
}

// splitRequest reads "GET /path?query HTTP/1.1". One word alone, such as "-", is none of these.
func (r *accessReader) splitRequest(t *parse.Text, start, end int, isPlain bool) {
	data, f := t.Data[:end], &r.fields
	methodEnd := r.space(data, start)
	if methodEnd == end {
		clear(f[accessMethod : accessProtocol+1])
		return
	}
	url, urlEnd, protocol := methodEnd+1, end, end
	last := r.space(data, url)
	for next := last; next < end; next = r.space(data, next+1) {
		last = next
	}
	if lex.HasPrefix(data[last:], " HTTP/") {
		urlEnd, protocol = last, last+1
	}
	f[accessMethod], f[accessProtocol] = parse.SpanOf(start, methodEnd), parse.SpanOf(protocol, end)
	f[accessURL], f[accessPath] = parse.SpanOf(url, urlEnd), parse.SpanOf(url, urlEnd)
	if !isPlain {
		f[accessURL], f[accessPath] = unescapeQuotes(t, f[accessURL]), unescapeQuotes(t, parse.SpanOf(url, r.mark(data[:urlEnd], url, '?')))
	}
}

// quotedAfter reads the quoted field after the space at data[i], which the line's end may cut short.
func (r *accessReader) quotedAfter(t *parse.Text, data []byte, i int) (field parse.Span, next int) {
	if i+1 >= len(data) || data[i+1] != '"' {
		return parse.Span{}, len(data)
	}
	end, isPlain := r.closingQuote(data, i+2)
	if isPlain {
		return parse.SpanOf(i+2, end), end + 1
	}
	return unescapeQuotes(t, parse.SpanOf(i+2, end)), end + 1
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
