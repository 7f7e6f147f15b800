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
// One loop finds the frame of every line. Each other part has a loop of its own, which runs only if the job needs it.
type reader struct {
	picks        []int
	stamps       *stamp.Reader // nil where --time dates the rows
	trimsClients bool          // as in the dialect
	framer

	columns [fieldCount][]parse.Span
	words   []parse.Span // of a line's head
}

func (r *reader) Begin(chunk parse.Chunk, _ *parse.LineFinder) { r.find(chunk.Data) }

func (r *reader) Read(b *parse.Batch, lines []parse.Span) {
	r.frameAll(b, lines)
	n := len(r.frames)
	b.Starts = scan.Resize(b.Starts, n)
	for field, column := range r.columns {
		r.columns[field] = scan.Resize(column, n)
	}
	r.readFrames(b.Starts)
	if r.picksAny(clientField, userField, vhostField) {
		r.readHeads(b.Data)
	}
	if r.picksAny(methodField, urlField, pathField, protocolField) {
		r.readRequests(&b.Text)
	}
	if r.picksAny(bytesField, refererField, agentField) {
		r.readSizes(b.Data)
	}
	if r.picksAny(refererField, agentField) {
		r.readTails(&b.Text)
	}
	if r.picksAny(bytesField) {
		r.spellZeros(&b.Text)
	}
	for i, pick := range r.picks {
		copy(b.Columns[i], r.columns[pick])
	}
	if r.stamps != nil {
		b.Times = r.stamps.ReadAll(b.Times, &b.Text, r.columns[timeField], parse.Undated)
	}
}

func (r *reader) picksAny(fields ...int) bool {
	return slices.ContainsFunc(r.picks, func(pick int) bool { return slices.Contains(fields, pick) })
}

func (r *reader) readFrames(starts []uint32) {
	frames := r.frames[:len(starts)]
	stamps, statuses := r.columns[timeField][:len(starts)], r.columns[statusField][:len(starts)]
	for row := range frames {
		f := &frames[row]
		starts[row], stamps[row] = f.line.Start, f.stamp
		statuses[row] = parse.Span{Start: f.request.End + uint32(len(`" `)), End: f.statusEnd}
	}
}

func (r *reader) readHeads(data []byte) {
	frames := r.frames
	clients, users, hosts := r.columns[clientField][:len(frames)], r.columns[userField][:len(frames)], r.columns[vhostField][:len(frames)]
	clear(hosts)
	for row := 0; row < len(frames); row++ {
		if row += readUsualHeads(clients[row:], users[row:], frames[row:], data); row < len(frames) {
			hosts[row], clients[row], users[row] = r.splitHead(data[:frames[row].stamp.Start-1], int(frames[row].line.Start))
		}
	}
	if r.trimsClients {
		for row, client := range clients {
			clients[row] = bareAddress(data, client)
		}
	}
}

// readUsualHeads reads heads while they are one address, and then no identity and no user. It returns how many were.
func readUsualHeads(clients, users []parse.Span, frames []frame, data []byte) int {
	clients, users = clients[:len(frames)], users[:len(frames)]
	for row := range frames {
		start, end := int(frames[row].line.Start), int(frames[row].stamp.Start)-len(" - - [")
		if end <= start || endOfPlain(data, start) != end || string(data[end:end+len(" - -")]) != " - -" {
			return row
		}
		clients[row], users[row] = parse.SpanOf(start, end), parse.SpanOf(end+len(" - "), end+len(" - -"))
	}
	return len(frames)
}

func (r *reader) readRequests(t *parse.Text) {
	frames, c := r.frames, &r.columns
	for row := 0; row < len(frames); row++ {
		if row += r.readUsualRequests(t.Data, row); row < len(frames) {
			c[methodField][row], c[urlField][row], c[pathField][row], c[protocolField][row] = r.splitRequest(t, frames[row].request)
		}
	}
}

// readUsualRequests reads requests from some row on while they have a short method, no escape and a protocol such as HTTP/1.1. It returns how many had.
func (r *reader) readUsualRequests(data []byte, first int) int {
	const protocol, version = 0x302e302f50545448, 0x0100030000000000 // "HTTP/0.0", and the bits that take it up to 3.1
	frames, c := r.frames[first:], &r.columns
	rowsOf := func(field int) []parse.Span { return c[field][first:][:len(frames)] }
	methods, urls, paths, protocols := rowsOf(methodField), rowsOf(urlField), rowsOf(pathField), rowsOf(protocolField)
	for row := range frames {
		f := &frames[row]
		request := data[f.request.Start:f.request.End]
		last := len(request) - len("HTTP/1.1")
		if last < len("GET / ") || request[last-1] != ' ' || binary.LittleEndian.Uint64(request[last:])&^version != protocol {
			return row
		}
		method := lowByteIn(binary.LittleEndian.Uint64(request))
		if method >= min(last-1, 8) || request[method] != ' ' || f.query <= f.request.Start+uint32(method) {
			return row
		}
		url := parse.Span{Start: f.request.Start + uint32(method) + 1, End: f.request.Start + uint32(last) - 1}
		methods[row], protocols[row] = parse.Span{Start: f.request.Start, End: url.Start - 1}, parse.Span{Start: url.End + 1, End: f.request.End}
		urls[row], paths[row] = url, parse.Span{Start: url.Start, End: min(url.End, f.query)}
	}
	return len(frames)
}

func (r *reader) readSizes(data []byte) {
	frames := r.frames
	sizes := r.columns[bytesField][:len(frames)]
	for row := range frames {
		start, lineEnd := int(frames[row].statusEnd)+1, int(frames[row].line.End)
		end := endOfPlain(data, start)
		if end >= lineEnd || data[end] != ' ' {
			end = endOfWord(data[:lineEnd], start)
		}
		sizes[row] = parse.SpanOf(start, end)
	}
}

// readTails reads the referer and the agent, which follow the size.
func (r *reader) readTails(t *parse.Text) {
	sizes, referers, agents := r.columns[bytesField], r.columns[refererField], r.columns[agentField]
	for row := range r.frames {
		data, next := t.Data[:r.frames[row].line.End], int(sizes[row].End)
		referers[row], next = r.quotedAfter(t, data, next)
		agents[row], _ = r.quotedAfter(t, data, next)
	}
}

// spellZeros replaces each size that is "-", which is Apache's way to write 0.
func (r *reader) spellZeros(t *parse.Text) {
	var zero parse.Span
	sizes := r.columns[bytesField]
	for row, size := range sizes {
		if size.End == size.Start+1 && t.Data[size.Start] == '-' {
			if zero.End == 0 {
				zero = t.Append("0")
			}
			sizes[row] = zero
		}
	}
}
