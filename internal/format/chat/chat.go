// Package chat reads the logs and text exports of chat programs.
package chat

import (
	"bytes"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/stamp"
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

	stamps *stamp.Reader // nil if the reader dates no rows
	today  dayClock
	unix   int64 // of the last stamp
}

func newChatReader(l *parse.Layout) parse.Reader {
	r := &chatReader{layout: l, readsText: l.Picked(chatText)}
	if l.Dates != "" && l.UsesOwnStamps() {
		r.stamps = l.NewStampReader()
	}
	return r
}

func (r *chatReader) Begin(chunk parse.Chunk, s *parse.LineFinder) {
	r.finder = s
	r.line = newChatLine(r.layout)
	r.ahead = r.line
	r.preamble = r.layout.Preamble - chunk.Offset
	r.today = dayClockAt(r.layout, chunk.Context)
}

func (r *chatReader) Read(b *parse.Batch, lines []parse.Span) {
	c := &r.line
	for _, line := range lines {
		data := b.Data[:line.End]
		kind := c.read(data, int(line.Start))
		if r.stamps != nil && kind != continuation {
			r.date(data, line.Start)
		}
		if kind != message {
			b.Skipped += lex.One(kind != continuation || int64(line.Start) < r.preamble)
			continue
		}
		if r.readsText {
			c.fields[chatText] = r.wholeText(&b.Text, c.fields[chatText])
		}
		b.Add(line.Start, c.fields[:], r.layout.Picks)
		if r.stamps != nil {
			b.Times = append(b.Times, r.unix)
		}
	}
}

// date finds the time of the record just read.
func (r *chatReader) date(data []byte, start uint32) {
	c := &r.line
	if c.stamped && !c.fresh {
		return
	}
	if r.layout.Dates == parse.DatedByDay {
		r.today.advance(c, data[start:])
	}
	switch {
	case !c.stamped:
	case c.custom != nil && r.layout.Dates == parse.DatedByStamp:
		r.unix = parse.OrUndated(r.stamps.Read(data[c.fields[chatTime].Start:c.fields[chatTime].End]))
	case c.stamp.HasDate:
		r.unix = parse.OrUndated(r.stamps.Unix(&c.stamp))
	case r.today.day != 0 && c.stamp.HasClock:
		r.unix = parse.OrUndated(r.stamps.On(int64(r.today.day), &c.stamp))
	default:
		r.unix = parse.Undated
	}
	c.fresh = false
}

// wholeText extends the text on a message's first line over its continuation lines.
func (r *chatReader) wholeText(t *parse.Text, text parse.Span) parse.Span {
	first := text.End
	if !r.ahead.repeatsOpening(t.Data[min(int(first)+1, len(t.Data)):]) {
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
