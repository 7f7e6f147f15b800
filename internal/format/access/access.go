// Package access reads the common and combined logs of Apache and nginx, and those that a --log-format describes.
package access

import (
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
		r := &reader{picks: l.Picks}
		if l.UsesOwnStamps() {
			r.stamps = l.NewStampReader()
		}
		return r
	},
}

// A reader takes lines of the form: client identity user [time] "request" status bytes "referer" "agent".
// One loop finds the stamp, the request and the status of every line. Each other part has a loop of its own, which runs only if the job needs it.
type reader struct {
	picks  []int
	stamps *stamp.Reader // nil where --time dates the rows
	marks

	requests []parse.Span // without their quotes
	ends     []uint32     // of the rows
	columns  [fieldCount][]parse.Span
	words    []parse.Span // of a line's head
}

func (r *reader) Begin(chunk parse.Chunk, _ *parse.LineFinder) { r.marks.find(chunk.Data) }

func (r *reader) Read(b *parse.Batch, lines []parse.Span) {
	for field, column := range r.columns {
		r.columns[field] = scan.Resize(column, len(lines))
	}
	r.frame(b, lines)
	if r.picksAny(clientField, userField, vhostField) {
		r.readHeads(b)
	}
	if r.picksAny(methodField, urlField, pathField, protocolField) {
		r.readRequests(b)
	}
	if r.picksAny(bytesField, refererField, agentField) {
		r.readSizes(b)
	}
	if r.picksAny(refererField, agentField) {
		r.readTails(b)
	}
	if r.picksAny(bytesField) {
		r.spellZeros(b)
	}
	for i, pick := range r.picks {
		copy(b.Columns[i], r.columns[pick])
	}
	if r.stamps != nil {
		b.Times = r.stamps.ReadAll(b.Times, &b.Text, r.columns[timeField][:len(b.Starts)], parse.Undated)
	}
}

func (r *reader) picksAny(fields ...int) bool {
	return slices.ContainsFunc(r.picks, func(pick int) bool { return slices.Contains(fields, pick) })
}

// frame makes a row of each line that has a stamp, a request and a status, and rejects the others.
func (r *reader) frame(b *parse.Batch, lines []parse.Span) {
	n := len(lines)
	r.requests, r.ends, b.Starts = scan.Resize(r.requests, n), scan.Resize(r.ends, n), scan.Resize(b.Starts, n)
	row := 0
	for _, line := range lines {
		if !r.frameLine(b.Data[:line.End], int(line.Start), row) {
			b.Reject(line, "not an access log line")
			continue
		}
		b.Starts[row], r.ends[row] = line.Start, line.End
		row++
	}
	b.Starts = b.Starts[:row]
}

// frameLine sets a row's stamp, request and status from the line data[start:], and reports whether that has them.
func (r *reader) frameLine(data []byte, start, row int) bool {
	// Nearly always the first marks are the stamp's brackets, and then the request's quotes.
	open := r.Next(start + 1)
	shut := r.Next(min(open+1, len(data)))
	request := shut + len(`] "`)
	if request > len(data) || string(data[open-1:open+1]) != " [" || string(data[shut:request]) != `] "` {
		if open, shut, request = r.findStamp(data, start); request == 0 {
			return false
		}
	}
	end := r.Next(request)
	if end >= len(data) || data[end] != '"' {
		end = r.closingQuote(data, end)
	}
	status := end + len(`" `)
	length := statusLength(data[min(end+1, len(data)):])
	r.columns[timeField][row] = parse.SpanOf(open+1, shut)
	r.requests[row] = parse.SpanOf(request, end)
	r.columns[statusField][row] = parse.SpanOf(status, status+length)
	return length > 0
}

// statusLength returns the length of the status that text starts with, between spaces and with more after it, or 0.
func statusLength(text []byte) int {
	switch {
	case len(text) > 5 && text[0] == ' ' && text[4] == ' ' && max(text[1]-'0', text[2]-'0', text[3]-'0') <= 9:
		return 3
	case len(text) > 3 && string(text[:3]) == " - ":
		return 1
	}
	return 0
}

// findStamp returns the offsets of the first brackets that a quote follows, and of the text after that quote, or zeros.
func (r *reader) findStamp(data []byte, start int) (open, shut, request int) {
	for open = r.next(data, start+1, '['); open < len(data); open = r.next(data, max(open+1, shut), '[') {
		if data[open-1] != ' ' { // as in nginx[12], or a colour's code
			continue
		}
		shut = r.next(data, open+1, ']')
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

func (r *reader) readHeads(b *parse.Batch) {
	n := len(b.Starts)
	stamps, clients, users, hosts := r.columns[timeField][:n], r.columns[clientField][:n], r.columns[userField][:n], r.columns[vhostField][:n]
	clear(hosts)
	for row, start := range b.Starts {
		// Nearly always one address comes first, and then no identity and no user.
		open := int(stamps[row].Start) - 1
		if end := endOfPlain(b.Data, int(start)); end+len(" - - ") == open && end > int(start) && string(b.Data[end:open]) == " - - " {
			clients[row], users[row] = parse.SpanOf(int(start), end), parse.SpanOf(open-2, open-1)
		} else {
			hosts[row], clients[row], users[row] = r.splitHead(b.Data[:open], int(start))
		}
	}
}

func (r *reader) readRequests(b *parse.Batch) {
	n := len(b.Starts)
	methods, urls, paths, protocols := r.columns[methodField][:n], r.columns[urlField][:n], r.columns[pathField][:n], r.columns[protocolField][:n]
	for row, request := range r.requests[:n] {
		methods[row], urls[row], paths[row], protocols[row] = r.splitRequest(&b.Text, request)
	}
}

func (r *reader) readSizes(b *parse.Batch) {
	n := len(b.Starts)
	statuses, sizes := r.columns[statusField][:n], r.columns[bytesField][:n]
	for row, end := range r.ends[:n] {
		start := int(statuses[row].End) + 1
		sizes[row] = parse.SpanOf(start, endOfWord(b.Data[:end], start))
	}
}

// readTails reads the referer and the agent, which follow the size.
func (r *reader) readTails(b *parse.Batch) {
	n := len(b.Starts)
	sizes, referers, agents := r.columns[bytesField][:n], r.columns[refererField][:n], r.columns[agentField][:n]
	for row, end := range r.ends[:n] {
		var next int
		referers[row], next = r.quotedAfter(&b.Text, b.Data[:end], int(sizes[row].End))
		agents[row], _ = r.quotedAfter(&b.Text, b.Data[:end], next)
	}
}

// spellZeros replaces each size that is "-", which is Apache's way to write 0.
func (r *reader) spellZeros(b *parse.Batch) {
	var zero parse.Span
	sizes := r.columns[bytesField][:len(b.Starts)]
	for row, size := range sizes {
		if size.End == size.Start+1 && b.Data[size.Start] == '-' {
			if zero.End == 0 {
				zero = b.Append("0")
			}
			sizes[row] = zero
		}
	}
}
