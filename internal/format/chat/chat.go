// Package chat reads the logs and text exports of chat programs.
package chat

import (
	"bytes"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/scan"
)

// The fields of a chat message.
const (
	chatTime = iota
	chatAuthor
	chatText
	chatFields
)

var chatNames = []string{"time", "author", "text"}

// Format is --format chat.
var Format = &parse.Format{
	Name:        "chat",
	OwnStamps:   true,
	StampField:  "time",
	KeepsFences: true,
	Fields:      fieldsOf,
	Detect: func(s *parse.Sniffer) bool {
		return !slices.ContainsFunc(s.Plan.Fields, func(field string) bool { return lex.IndexOfName(chatNames, field) < 0 }) &&
			pollStyles(s, s.Data).messages > 0
	},
	Sniff: sniffChat,
	Accepts: func(plan *job.Plan, d *parse.Dialect) bool {
		return styleNamed(d.Style) != nil && (d.Style == customStyle.name) == (plan.Pattern != "") &&
			(d.Dates == "" || d.Dates == parse.DatedByStamp || d.Dates == parse.DatedByDay)
	},
	NewReader:  newChatReader,
	Cut:        cutChat,
	NewTracker: newTracker,
}

type chatReader struct {
	layout    *parse.Layout
	finder    *parse.LineFinder
	line      chatLine
	ahead     chatLine // looks for the end of a message
	readsText bool
	preamble  int64 // of the chunk, in bytes

	dater  dater
	clocks []int64
}

func newChatReader(l *parse.Layout) parse.Reader {
	r := &chatReader{layout: l, readsText: l.Picked(chatText)}
	if l.Dates != "" && l.UsesOwnStamps() {
		r.dater.stamps = l.NewStampReader()
	}
	return r
}

func (r *chatReader) Begin(chunk parse.Chunk, s *parse.LineFinder) {
	r.finder = s
	r.line = newChatLine(r.layout)
	r.ahead = r.line
	r.preamble = r.layout.Preamble - chunk.Offset
	r.dater = dater{dates: r.layout.Dates, stamps: r.dater.stamps, today: dayClockAt(r.layout, chunk.Context)}
}

func (r *chatReader) Read(b *parse.Batch, lines []parse.Span) {
	r.clocks = scan.Resize(r.clocks, len(lines))
	for len(lines) > 0 {
		n := r.line.opening.MatchAll(r.clocks, b.Data, lines)
		r.readAlike(b, lines[:n])
		if n < len(lines) {
			line := lines[n]
			r.add(b, line, r.line.read(b.Data[:line.End], int(line.Start)))
			n++
		}
		lines = lines[n:]
	}
}

// readAlike reads lines that have matched the opening, and whose clocks r.clocks has. It adds the usual ones with no further call.
func (r *chatReader) readAlike(b *parse.Batch, lines []parse.Span) {
	c, d := &r.line, &r.dater
	for i, line := range lines {
		c.setAlike(r.clocks[i])
		kind := c.readSpeaker(b.Data[:line.End], int(line.Start))
		if kind != message || r.readsText || d.stamps != nil && !d.dateAlike(c) {
			r.add(b, line, kind)
			continue
		}
		b.Add(line.Start, c.fields[:], r.layout.Picks)
		if d.stamps != nil {
			b.Times = append(b.Times, d.unix)
		}
	}
}

// add takes in the line that r.line has just read.
func (r *chatReader) add(b *parse.Batch, line parse.Span, kind lineKind) {
	c, d := &r.line, &r.dater
	if d.stamps != nil && kind != continuation && !d.dateAlike(c) {
		d.date(c, b.Data[:line.End], line.Start)
	}
	if kind != message {
		b.Skipped += lex.One(kind != continuation || int64(line.Start) < r.preamble)
		return
	}
	if r.readsText {
		c.fields[chatText] = r.wholeText(&b.Text, c.fields[chatText])
	}
	b.Add(line.Start, c.fields[:], r.layout.Picks)
	if d.stamps != nil {
		b.Times = append(b.Times, d.unix)
	}
}

// wholeText extends the text on a message's first line over its continuation lines.
func (r *chatReader) wholeText(t *parse.Text, text parse.Span) parse.Span {
	first := text.End
	if !r.ahead.matchOpening(t.Data[min(int(first)+1, len(t.Data)):]) {
		for line := range r.finder.From(int(first)) {
			if r.ahead.read(t.Data[:line.End], int(line.Start)) != continuation {
				break
			}
			text.End = line.End
		}
	}
	text.Start = uint32(lex.SkipSpace(t.Data[:text.End], int(text.Start)))
	if r.line.style.isWhatsApp {
		text = ownWords(t.Data, text)
	}
	whole := t.Data[text.Start:text.End]
	if text.End <= first || bytes.IndexByte(whole, '\r') < 0 {
		return text
	}
	// Lines are joined by LF, however the file ends them.
	mark := len(t.Extra)
	for i, c := range whole {
		if c != '\r' {
			t.Extra = append(t.Extra, c)
		} else if i+1 == len(whole) || whole[i+1] != '\n' {
			t.Extra = append(t.Extra, '\n')
		}
	}
	return t.Since(mark)
}

// cutChat holds the last message back if its text is read, since it may go on.
func cutChat(l *parse.Layout, data []byte) int {
	cut := lex.AfterLast(data, l.Newline)
	if !l.Picked(chatText) {
		return cut
	}
	c := newChatLine(l)
	for end := cut; end > 0; {
		start := lex.AfterLast(data[:end-1], l.Newline)
		if line, isRecord := l.Tidy(data, parse.WithoutReturn(data, start, end-1)); isRecord {
			if kind := c.read(data[:line.End], int(line.Start)); kind == message {
				return start
			} else if kind != continuation {
				break
			}
		}
		end = start
	}
	return cut
}
