package format

import (
	"bytes"
	"slices"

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

var chatFormat = format{
	name:      "chat",
	ownStamps: true,
	fields:    fixedFields(chatNames...),
	detect: func(s *sniffer) bool {
		return !slices.ContainsFunc(s.plan.Fields, func(field string) bool { return indexOfName(chatNames, field) < 0 }) &&
			s.pollStyles(s.data).messages > 0
	},
	sniff:     sniffChat,
	newReader: newChatReader,
	cut:       cutChat,
}

func (d *Dialect) hasValidChat() bool {
	if d.Format != "chat" {
		return d.Style == "" && d.Dates == ""
	}
	return styleNamed(d.Style) != nil && (d.Dates == "" || d.Dates == DatedByStamp || d.Dates == DatedByDay)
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

	// opening is the last stamp with its frame, if that alone shows where it
	// ends. Most lines repeat the one before, so they need not be read again.
	opening []byte
	stamp   stamp.Stamp
	time    Span // within the opening
	fresh   bool // the stamp has changed since this was cleared

	stamped bool
	fields  [chatFields]Span
}

// read says what the line data[start:] is.
func (c *chatLine) read(data []byte, start int) lineKind {
	lead, size := c.open(data[start:])
	if size == 0 {
		if c.style.isBareNotice(data[start:]) {
			return notice
		}
		return continuation
	}
	start += lead
	c.fields[chatTime] = Span{uint32(start) + c.time.Start, uint32(start) + c.time.End}
	kind, author, text := c.style.speaker(data, start+size)
	c.fields[chatAuthor], c.fields[chatText] = author, span(text, len(data))
	return kind
}

// open returns where a line's framed stamp starts, and its length or 0.
func (c *chatLine) open(line []byte) (start, size int) {
	if hasPrefix(line, leftToRight) {
		start, line = len(leftToRight), line[len(leftToRight):]
	}
	if size = len(c.opening); size == 0 || !bytes.HasPrefix(line, c.opening) {
		size = c.readOpening(line)
	}
	c.stamped = size > 0
	return start, size
}

// readOpening returns the length of a line's framed stamp, or 0.
func (c *chatLine) readOpening(line []byte) int {
	frames, start := c.style.frames, 0
	if frames&bracketed != 0 && hasPrefix(line, "[") {
		frames, start = bracketed, 1
	} else if frames &^= bracketed; frames == 0 || len(line) == 0 || !isDigit(line[0]) && frames != dashed {
		return 0
	}
	s, n := stamp.Scan(line[start:])
	if n == 0 || !s.HasClock || c.style.needsDate && !s.HasDate || c.style.needsSeconds && !s.HasSeconds {
		return 0
	}
	rest, size := line[start+n:], 0
	switch {
	case frames == bracketed && hasPrefix(rest, "]"), frames == bare && hasPrefix(rest, "\t"):
		size = start + n + 1
		c.opening = line[:size]
	case frames == dashed && hasAnyPrefix(rest, " - ", " – "):
		size = wordEnd(line, n+1) + 1
		c.opening = line[:size]
	case frames == bare && hasPrefix(rest, " "):
		size, c.opening = n+1, nil
	default:
		return 0
	}
	c.stamp, c.time, c.fresh = s, span(start, start+n), true
	return size
}

type chatReader struct {
	layout    *layout
	line      chatLine
	ahead     chatLine // looks for the end of a message
	readsText bool

	stamps *stamp.Reader // nil if the reader dates no rows
	diary  diary
	unix   int64 // of the last stamp
}

func newChatReader(l *layout) (reader, error) {
	r := &chatReader{layout: l, readsText: l.picked(chatText)}
	if l.Dates != "" && l.usesOwnStamps() {
		r.stamps = stamp.NewReader(l.plan.Calendar.Zone, l.Order, "")
	}
	return r, nil
}

func (r *chatReader) begin(chunk Chunk, _ *splitter) {
	r.line = chatLine{style: styleNamed(r.layout.Style)}
	r.ahead = r.line
	r.diary = openDiary(r.layout, chunk.Context)
}

func (r *chatReader) read(b *Batch, lines []Span) {
	c := &r.line
	for _, line := range lines {
		data := b.Data[:line.End]
		kind := c.read(data, int(line.Start))
		if r.stamps != nil && kind != continuation {
			r.date(data[line.Start:])
		}
		if kind != message {
			b.Skipped += one(kind != continuation)
			continue
		}
		if r.readsText {
			c.fields[chatText] = r.wholeText(&b.Text, c.fields[chatText])
		}
		b.add(line.Start, c.fields[:], r.layout.picks)
		if r.stamps != nil {
			b.Times = append(b.Times, r.unix)
		}
	}
}

// date finds the time of the record just read.
func (r *chatReader) date(line []byte) {
	c := &r.line
	if r.layout.Dates == DatedByDay {
		r.diary.turn(c, line)
	}
	switch {
	case !c.stamped:
		c.fresh = true // the same stamp may be on another day now
		return
	case !c.fresh:
	case c.stamp.HasDate:
		r.unix = orUndated(r.stamps.Unix(&c.stamp))
	case r.diary.day != 0:
		r.unix = orUndated(r.stamps.On(int64(r.diary.day), &c.stamp))
	default:
		r.unix = Undated
	}
	c.fresh = false
}

// wholeText extends the text on a message's first line over its continuation lines.
func (r *chatReader) wholeText(t *Text, text Span) Span {
	first := text.End
	for line := range r.layout.lines(t.Data, int(text.End)) {
		if r.ahead.read(t.Data[:line.End], int(line.Start)) != continuation {
			break
		}
		text.End = line.End
	}
	text.Start = uint32(skipSpace(t.Data[:text.End], int(text.Start)))
	whole := t.Data[text.Start:text.End]
	if isMediaPlaceholder(whole) {
		return Span{}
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
func cutChat(l *layout, data []byte) int {
	cut := afterLast(data, l.Newline)
	if !l.picked(chatText) {
		return cut
	}
	c := chatLine{style: styleNamed(l.Style)}
	for end := cut; end > 0; {
		start := afterLast(data[:end-1], l.Newline)
		if line, isRecord := l.tidy(data, withoutReturn(data, start, end-1)); isRecord {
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
