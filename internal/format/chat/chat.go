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
	Fields:      parse.FixedFields(chatNames...),
	Detect: func(s *parse.Sniffer) bool {
		return !slices.ContainsFunc(s.Plan.Fields, func(field string) bool { return lex.IndexOfName(chatNames, field) < 0 }) &&
			pollStyles(s, s.Data).messages > 0
	},
	Sniff: sniffChat,
	Accepts: func(_ *job.Plan, d *parse.Dialect) bool {
		return styleNamed(d.Style) != nil && (d.Dates == "" || d.Dates == parse.DatedByStamp || d.Dates == parse.DatedByDay)
	},
	NewReader:  newChatReader,
	Cut:        cutChat,
	NewTracker: newTracker,
}

// What a line of a chat is.
type lineKind uint8

const (
	continuation lineKind = iota // of the record above it
	message
	notice
	nameless // stamped, but neither a message nor a notice that the style knows
)

// A chatLine reads lines of one style, and holds the parts of the last.
type chatLine struct {
	style *chatStyle

	// opening is the start of the last line, through the byte that shows where its
	// stamp ends. Most lines repeat the one before, so they need not be read again.
	opening lex.Expected
	size    int // of the stamp with its frame
	stamp   stamp.Stamp
	time    parse.Span // within the opening
	fresh   bool       // the stamp has changed since this was cleared

	stamped bool
	fields  [chatFields]parse.Span
}

// read says what the line data[start:] is.
func (c *chatLine) read(data []byte, start int) lineKind {
	if line := data[start:]; !c.repeatsOpening(line) && !c.readOpening(line) {
		return c.style.unstamped(line)
	}
	kind, author, text := c.style.speaker(data, start+c.size)
	c.fields[chatTime] = parse.Span{Start: uint32(start) + c.time.Start, End: uint32(start) + c.time.End}
	c.fields[chatAuthor], c.fields[chatText] = author, parse.SpanOf(text, len(data))
	return kind
}

func (c *chatLine) repeatsOpening(line []byte) bool {
	return c.opening.Len() > 0 && c.opening.IsAt(line, 0)
}

// readOpening reports whether a line starts with a stamp in one of the style's frames.
func (c *chatLine) readOpening(line []byte) bool {
	c.opening = lex.Expected{}
	c.stamped = false
	frames, start := c.style.frames, 0
	if lex.HasPrefix(line, leftToRight) {
		start = len(leftToRight)
	}
	if frames&bracketed != 0 && lex.HasPrefix(line[start:], "[") {
		frames, start = bracketed, start+1
	} else if frames &^= bracketed; frames == 0 || start == len(line) || !lex.IsDigit(line[start]) {
		return false
	}
	n := c.stamp.Scan(line[start:])
	if s := &c.stamp; n == 0 || !s.HasClock || c.style.needsDate && !s.HasDate || c.style.needsSeconds && !s.HasSeconds {
		return false
	}
	switch end := start + n; {
	case frames == bracketed && lex.HasPrefix(line[end:], "]"), frames == bare && lex.HasPrefix(line[end:], "\t"):
		c.size = end + 1
		c.opening = lex.Expect(line[:c.size])
	case frames == dashed && dashLength(line[end:]) > 0:
		c.size = end + dashLength(line[end:])
		c.opening = lex.Expect(line[:c.size])
	case frames == bare && lex.HasPrefix(line[end:], " "):
		c.size = end + 1
		if next := lex.SkipSpace(line, end); lex.HasPrefix(line[next:], "<") { // a word could have been PM
			c.opening = lex.Expect(line[:next+1])
		}
	default:
		return false
	}
	c.time, c.stamped, c.fresh = parse.SpanOf(start, start+n), true, true
	return true
}

// dashLength returns the length of the " - " that text starts with, or 0.
func dashLength(text []byte) int {
	for _, dash := range [...]string{" - ", " – ", "\u00a0- ", " -\u00a0", "\u00a0-\u00a0"} {
		if lex.HasPrefix(text, dash) {
			return len(dash)
		}
	}
	return 0
}

type chatReader struct {
	layout    *parse.Layout
	line      chatLine
	ahead     chatLine // looks for the end of a message
	readsText bool

	stamps *stamp.Reader // nil if the reader dates no rows
	diary  diary
	unix   int64 // of the last stamp
}

func newChatReader(l *parse.Layout) parse.Reader {
	r := &chatReader{layout: l, readsText: l.Picked(chatText)}
	if l.Dates != "" && l.UsesOwnStamps() {
		r.stamps = stamp.NewReader(l.Plan.Calendar.Zone, l.Order, "")
	}
	return r
}

func (r *chatReader) Begin(chunk parse.Chunk, _ *parse.LineFinder) {
	r.line = chatLine{style: styleNamed(r.layout.Style)}
	r.ahead = r.line
	r.diary = openDiary(r.layout, chunk.Context)
}

func (r *chatReader) Read(b *parse.Batch, lines []parse.Span) {
	c := &r.line
	for _, line := range lines {
		data := b.Data[:line.End]
		kind := c.read(data, int(line.Start))
		if r.stamps != nil && kind != continuation {
			r.date(data[line.Start:])
		}
		if kind != message {
			b.Skipped += lex.One(kind != continuation)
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
func (r *chatReader) date(line []byte) {
	c := &r.line
	if c.stamped && !c.fresh {
		return
	}
	if r.layout.Dates == parse.DatedByDay {
		r.diary.turn(c, line)
	}
	switch {
	case !c.stamped:
	case c.stamp.HasDate:
		r.unix = parse.OrUndated(r.stamps.Unix(&c.stamp))
	case r.diary.day != 0:
		r.unix = parse.OrUndated(r.stamps.On(int64(r.diary.day), &c.stamp))
	default:
		r.unix = parse.Undated
	}
	c.fresh = false
}

// wholeText extends the text on a message's first line over its continuation lines.
func (r *chatReader) wholeText(t *parse.Text, text parse.Span) parse.Span {
	first := text.End
	if !r.ahead.repeatsOpening(t.Data[min(int(first)+1, len(t.Data)):]) {
		for line := range r.layout.Lines(t.Data, int(first)) {
			if r.ahead.read(t.Data[:line.End], int(line.Start)) != continuation {
				break
			}
			text.End = line.End
		}
	}
	text.Start = uint32(lex.SkipSpace(t.Data[:text.End], int(text.Start)))
	whole := t.Data[text.Start:text.End]
	if isMediaPlaceholder(whole) {
		return parse.Span{}
	}
	if text.End == first || bytes.IndexByte(whole, '\r') < 0 {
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
	c := chatLine{style: styleNamed(l.Style)}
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
