package access

import (
	"tally/internal/format/parse"
	"tally/internal/scan"
)

// A frame is what every line must have: a stamp in brackets, a request in quotes and a status.
type frame struct {
	line, stamp, request parse.Span
	statusEnd            uint32
	// query is the request's first question mark, or its end. It is 0 if the request may have an escape.
	query uint32
}

// A framer finds the frames of a batch of lines.
type framer struct {
	marks
	frames     []frame
	stampWidth int // from one bracket to the other, in the last line
}

// widestStamp lets one load from the marks see both of a stamp's brackets, and the quote after them.
const widestStamp = 54

// frameAll finds the frames of some lines, and rejects those that have none.
func (r *framer) frameAll(b *parse.Batch, lines []parse.Span) {
	frames := scan.Resize(r.frames, len(lines))
	n := 0
	for i := 0; i < len(lines); i++ {
		if 0 < r.stampWidth && r.stampWidth <= widestStamp {
			usual := frameUsual(frames[n:], b.Data, r.Bitmap, lines[i:], r.stampWidth)
			n += usual
			i += usual
			if i == len(lines) {
				break
			}
		}
		if r.frameAny(&frames[n], b.Data, lines[i]) {
			n++
		} else {
			b.Reject(lines[i], "not an access log line")
		}
	}
	r.frames = frames[:n]
}

// frameAny reports whether a line has a frame.
func (r *framer) frameAny(f *frame, data []byte, line parse.Span) bool {
	data = data[:line.End]
	open, shut, request := r.findStamp(data, int(line.Start))
	if request == 0 {
		return false
	}
	r.stampWidth = shut - open
	end := r.closingQuote(data, request)
	length := statusLength(data[min(end+1, len(data)):])
	*f = frame{line: line, stamp: parse.SpanOf(open+1, shut), request: parse.SpanOf(request, end), statusEnd: uint32(end + len(`" `) + length)}
	return length > 0
}

// portableFrameUsual is frameAny for as many lines as are usual, and returns their number. In a usual line the first marks are
// those of a stamp of some width, the request has none but question marks, and the status has three digits.
func portableFrameUsual(frames []frame, data []byte, marks scan.Bitmap, lines []parse.Span, width int) int {
	stampMarks, stampBits := uint64(1|5<<width), uint64(1<<(width+3)-1)
	for i, line := range lines {
		open := marks.Next(int(line.Start) + 1)
		request := open + width + len(`] "`)
		if request > int(line.End) || marks.Ahead(open)&stampBits != stampMarks || string(data[open-1:open+1]) != " [" || string(data[request-3:request]) != `] "` {
			return i
		}
		query := marks.Next(request)
		end := query
		for end < int(line.End) && data[end] == '?' {
			end = marks.Next(end + 1)
		}
		if end >= int(line.End) || data[end] != '"' || statusLength(data[end+1:line.End]) != 3 {
			return i
		}
		frames[i] = frame{line, parse.SpanOf(open+1, open+width), parse.SpanOf(request, end), uint32(end + len(`" 200`)), uint32(query)}
	}
	return len(lines)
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
func (m *marks) findStamp(data []byte, start int) (open, shut, request int) {
	for open = m.next(data, start+1, '['); open < len(data); open = m.next(data, max(open+1, shut), '[') {
		if data[open-1] != ' ' { // as in nginx[12], or a colour's code
			continue
		}
		shut = m.next(data, open+1, ']')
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
