// Package access reads the common and combined logs of Apache and nginx, and those that a --log-format describes.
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
	clientField = iota
	userField
	timeField
	methodField
	urlField
	pathField
	protocolField
	statusField
	bytesField
	refererField
	agentField
	vhostField
	fieldCount
)

var fieldNames = []string{"client", "user", "time", "method", "url", "path", "protocol", "status", "bytes", "referer", "agent", "vhost"}

// Format is --format access.
var Format = &parse.Format{
	Name:      "access",
	OwnStamps: true,
	Fields:    parse.FixedFields(fieldNames...),
	Sniff:     sniff,
	Detect: func(s *parse.Sniffer) bool {
		// Someone who gives numbers counts columns as awk does.
		return s.NeedsHeader(lex.MaxColumns) && !s.WantsLines() && s.FirstLines(IsLine)
	},
	NewReader: func(l *parse.Layout) parse.Reader {
		r := &reader{picks: l.Picks, readsBytes: l.Picked(bytesField), readsTail: l.Picked(refererField) || l.Picked(agentField)}
		r.readsHead = l.Picked(clientField) || l.Picked(userField) || l.Picked(vhostField)
		r.readsRequest = slices.ContainsFunc(l.Picks, func(field int) bool { return methodField <= field && field <= protocolField })
		if l.UsesOwnStamps() {
			r.stamps = l.NewStampReader()
		}
		return r
	},
}

type reader struct {
	picks                                          []int
	readsHead, readsRequest, readsBytes, readsTail bool
	stamps                                         *stamp.Reader // nil where --time dates the rows
	fields                                         [fieldCount]parse.Span
	words                                          []parse.Span // of a line's head

	// Where the chunk has spaces, and the marks that give a line its shape. Both also have the ends of lines.
	spaces, marks scan.Bitmap
}

var marks = scan.NewSet('[', ']', '"', '\\', '?')

func (r *reader) Begin(chunk parse.Chunk, s *parse.LineFinder) {
	r.spaces, r.marks = scan.Equal(r.spaces, chunk.Data, ' '), marks.Bitmap(r.marks, chunk.Data)
	// The end of the data may be a bit of the last word, which a search reads past.
	r.spaces, r.marks = append(r.spaces, 0), append(r.marks, 0)
	for w, breaks := range s.Breaks {
		r.spaces[w] |= breaks
		r.marks[w] |= breaks
	}
}

// space returns the offset of the first space from i on, or len(data).
func (r *reader) space(data []byte, i int) int { return min(r.spaces.Next(i), len(data)) }

// mark returns the offset of the first mark c from i on, or len(data).
func (r *reader) mark(data []byte, i int, c byte) int {
	for ; i < len(data); i++ {
		if i = r.marks.Next(i); i < len(data) && data[i] == c {
			return i
		}
	}
	return len(data)
}

func (r *reader) Read(b *parse.Batch, lines []parse.Span) {
	for _, line := range lines {
		if !r.split(&b.Text, line) {
			b.Reject(line, "not an access log line")
			continue
		}
		b.Add(line.Start, r.fields[:], r.picks)
		if r.stamps != nil {
			b.Times = append(b.Times, parse.OrUndated(r.stamps.Read(b.Bytes(r.fields[timeField]))))
		}
	}
}

// split reads: client identity user [time] "request" status bytes "referer" "agent". See splitHead for what may come first.
func (r *reader) split(t *parse.Text, line parse.Span) bool {
	data, start, f := t.Data[:line.End], int(line.Start), &r.fields
	// Nearly always the first marks are the stamp's brackets, and then the request's quotes.
	open := r.marks.Next(start + 1)
	shut := r.marks.Next(min(open+1, len(data)))
	request := shut + len(`] "`)
	if request > len(data) || data[open-1] != ' ' || data[open] != '[' || string(data[shut:request]) != `] "` {
		if open, shut, request = r.findStamp(data, start); request == 0 {
			return false
		}
	}
	f[timeField] = parse.SpanOf(open+1, shut)
	if r.readsHead {
		// Nearly always one address comes first, and then no identity and no user.
		if end := r.space(data, start); end+len(" - - ") == open && data[end+1] == '-' && data[end+2] == ' ' && data[start] != '"' && lex.Find(data[:end], start, ',') == end {
			f[clientField], f[userField], f[vhostField] = parse.SpanOf(start, end), parse.SpanOf(open-2, open-1), parse.Span{}
		} else {
			r.splitHead(data[:open], start)
		}
	}

	requestEnd, isPlain := r.marks.Next(request), true
	if requestEnd >= len(data) || data[requestEnd] != '"' {
		requestEnd, isPlain = lex.ClosingQuote(data, request), false
	}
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
	f[statusField] = parse.SpanOf(status, statusEnd)
	if r.readsRequest {
		r.splitRequest(t, request, requestEnd, isPlain)
	}
	if r.readsBytes || r.readsTail {
		r.splitTail(t, data, statusEnd+1)
	}
	return true
}

// splitTail reads: bytes "referer" "agent".
func (r *reader) splitTail(t *parse.Text, data []byte, start int) {
	f, end := &r.fields, r.space(data, start)
	f[bytesField] = parse.SpanOf(start, end)
	if r.readsBytes && end == start+1 && data[start] == '-' { // Apache's way to write 0
		f[bytesField] = t.Append("0")
	}
	if r.readsTail {
		f[refererField], end = r.quotedAfter(t, data, end)
		f[agentField], _ = r.quotedAfter(t, data, end)
	}
}

// findStamp returns the offsets of the first brackets that a quote follows, and of the text after that quote, or zeros.
func (r *reader) findStamp(data []byte, start int) (open, shut, request int) {
	for open = r.mark(data, start+1, '['); open < len(data); open = r.mark(data, max(open+1, shut), '[') {
		if data[open-1] != ' ' { // as in nginx[12], or a colour's code
			continue
		}
		shut = r.mark(data, open+1, ']')
		quote := shut + 1
		for quote < len(data) && data[quote] == ' ' {
			quote++
		}
		if quote < len(data) && data[quote] == '"' && quote > shut+1 {
			return open, shut, quote + 1
		}
	}
	return 0, 0, 0
}

// splitRequest reads "GET /path?query HTTP/1.1". One word alone, such as "-", is none of these.
func (r *reader) splitRequest(t *parse.Text, start, end int, isPlain bool) {
	data, f := t.Data[:end], &r.fields
	methodEnd := r.space(data, start)
	if methodEnd == end {
		clear(f[methodField : protocolField+1])
		return
	}
	url, urlEnd, protocol := methodEnd+1, end, end
	if usual := end - len(" HTTP/1.1"); usual >= url && string(data[usual:end]) == " HTTP/1.1" {
		urlEnd, protocol = usual, usual+1
	} else if last := bytes.LastIndexByte(data[url:], ' '); last >= 0 && lex.HasPrefix(data[url+last:], " HTTP/") {
		urlEnd, protocol = url+last, url+last+1
	}
	f[methodField], f[protocolField] = parse.SpanOf(start, methodEnd), parse.SpanOf(protocol, end)
	f[urlField], f[pathField] = parse.SpanOf(url, urlEnd), parse.SpanOf(url, urlEnd)
	if !isPlain {
		f[urlField], f[pathField] = unescapeQuotes(t, f[urlField]), unescapeQuotes(t, parse.SpanOf(url, r.mark(data[:urlEnd], url, '?')))
	}
}

// quotedAfter reads the quoted field after the space at data[i], which the line's end may cut short.
func (r *reader) quotedAfter(t *parse.Text, data []byte, i int) (field parse.Span, next int) {
	if i+1 >= len(data) || data[i+1] != '"' {
		return parse.Span{}, len(data)
	}
	end := r.marks.Next(i + 2)
	if end < len(data) && data[end] == '"' {
		return parse.SpanOf(i+2, end), end + 1
	}
	end = lex.ClosingQuote(data, i+2)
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
