// Package access reads the common and combined logs of Apache and nginx, and those that a --log-format describes.
package access

import (
	"encoding/binary"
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
		return s.NeedsHeader(lex.MaxColumns) && !s.WantsLines() && (s.FirstLines(IsLine) || followsBanner(s))
	},
	NewReader: func(l *parse.Layout) parse.Reader {
		r := &reader{picks: l.Picks, trimsClients: l.TrimsClients}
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
	trimsClients bool // as in the dialect
	stampWidth   int  // from one bracket to the other, in the last line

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
	for len(lines) > 0 {
		if usual := r.frameUsual(b, lines, row); usual > 0 {
			lines, row = lines[usual:], row+usual
			continue
		}
		if r.frameAny(b, lines[0], row) {
			row++
		} else {
			b.Reject(lines[0], "not an access log line")
		}
		lines = lines[1:]
	}
	b.Starts = b.Starts[:row]
}

// frameAny fills in a row from a line, and reports whether that is an access log's.
func (r *reader) frameAny(b *parse.Batch, line parse.Span, row int) bool {
	data := b.Data[:line.End]
	open, shut, request := r.findStamp(data, int(line.Start))
	if request == 0 {
		return false
	}
	end := r.closingQuote(data, request)
	status, length := end+len(`" `), statusLength(data[min(end+1, len(data)):])
	b.Starts[row], r.ends[row] = line.Start, line.End
	r.columns[timeField][row] = parse.SpanOf(open+1, shut)
	r.requests[row] = parse.SpanOf(request, end)
	r.columns[statusField][row] = parse.SpanOf(status, status+length)
	r.stampWidth = shut - open
	return length > 0
}

// frameUsual is frameAny for as many lines as are usual, from some row on. It returns their number. In a usual line the first
// marks are those of a stamp as wide as the last, the request has none but question marks, and the status has three digits.
func (r *reader) frameUsual(b *parse.Batch, lines []parse.Span, row int) int {
	const (
		// The bytes from a request's closing quote on, XORed with these, have none of the wrong bits even after adding the excess.
		same, excess, wrong = 0x20_303030_2022, 0x00_060606_0000, 0xff_f0f0f0_ffff
		widest              = 54 // so that Ahead sees the stamp and its quote
	)
	data, marks, width, n := b.Data, r.Bitmap, r.stampWidth, len(lines)
	if width == 0 || width > widest {
		return 0
	}
	stampMarks, stampBits := uint64(1|5<<width), uint64(1<<(width+3)-1)
	starts, ends := b.Starts[row:][:n], r.ends[row:][:n]
	stamps, requests, statuses := r.columns[timeField][row:][:n], r.requests[row:][:n], r.columns[statusField][row:][:n]
	for i, line := range lines {
		open := marks.Next(int(line.Start) + 1)
		request := open + width + len(`] "`)
		if request > int(line.End) || marks.Ahead(open)&stampBits != stampMarks ||
			string(data[open-1:open+1]) != " [" || binary.LittleEndian.Uint32(data[request-4:request])>>8 != ']'|' '<<8|'"'<<16 {
			return i
		}
		end := marks.Next(request)
		for end < int(line.End) && data[end] == '?' {
			end = marks.Next(end + 1)
		}
		if end+len(`" 200 5`) > int(line.End) || end+8 > len(data) {
			return i
		}
		if differing := binary.LittleEndian.Uint64(data[end:end+8]) ^ same; (differing|(differing+excess))&wrong != 0 {
			return i
		}
		starts[i], ends[i] = line.Start, line.End
		stamps[i] = parse.SpanOf(open+1, request-len(`] "`))
		requests[i] = parse.SpanOf(request, end)
		statuses[i] = parse.SpanOf(end+2, end+5)
	}
	return n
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
	if r.trimsClients {
		for row, client := range clients {
			clients[row] = bareAddress(b.Data, client)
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
