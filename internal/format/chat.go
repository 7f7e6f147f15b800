package format

import (
	"bytes"
	"slices"

	"tally/internal/job"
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
	sniff: sniffChat,
	accepts: func(_ *job.Plan, d *Dialect) bool {
		return styleNamed(d.Style) != nil && (d.Dates == "" || d.Dates == DatedByStamp || d.Dates == DatedByDay)
	},
	newReader: newChatReader,
	cut:       cutChat,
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
	opening expected
	size    int // of the stamp with its frame
	stamp   stamp.Stamp
	time    Span // within the opening
	fresh   bool // the stamp has changed since this was cleared

	stamped bool
	fields  [chatFields]Span
}

// read says what the line data[start:] is.
func (c *chatLine) read(data []byte, start int) lineKind {
	if line := data[start:]; !c.repeatsOpening(line) && !c.readOpening(line) {
		return c.style.unstamped(line)
	}
	kind, author, text := c.style.speaker(data, start+c.size)
	c.fields[chatTime] = Span{uint32(start) + c.time.Start, uint32(start) + c.time.End}
	c.fields[chatAuthor], c.fields[chatText] = author, span(text, len(data))
	return kind
}

func (c *chatLine) repeatsOpening(line []byte) bool {
	return len(c.opening.text) > 0 && c.opening.isAt(line, 0)
}

// readOpening reports whether a line starts with a stamp in one of the style's frames.
func (c *chatLine) readOpening(line []byte) bool {
	c.opening.text, c.stamped = nil, false
	frames, start := c.style.frames, 0
	if hasPrefix(line, leftToRight) {
		start = len(leftToRight)
	}
	if frames&bracketed != 0 && hasPrefix(line[start:], "[") {
		frames, start = bracketed, start+1
	} else if frames &^= bracketed; frames == 0 || start == len(line) || !isDigit(line[start]) {
		return false
	}
	n := c.stamp.Scan(line[start:])
	if s := &c.stamp; n == 0 || !s.HasClock || c.style.needsDate && !s.HasDate || c.style.needsSeconds && !s.HasSeconds {
		return false
	}
	switch end := start + n; {
	case frames == bracketed && hasPrefix(line[end:], "]"), frames == bare && hasPrefix(line[end:], "\t"):
		c.size = end + 1
		c.opening = expect(line[:c.size])
	case frames == dashed && dashLength(line[end:]) > 0:
		c.size = end + dashLength(line[end:])
		c.opening = expect(line[:c.size])
	case frames == bare && hasPrefix(line[end:], " "):
		c.size = end + 1
		if next := skipSpace(line, end); hasPrefix(line[next:], "<") { // a word could have been PM
			c.opening = expect(line[:next+1])
		}
	default:
		return false
	}
	c.time, c.stamped, c.fresh = span(start, start+n), true, true
	return true
}

// dashLength returns the length of the " - " that text starts with, or 0.
func dashLength(text []byte) int {
	for _, dash := range [...]string{" - ", " – ", "\u00a0- ", " -\u00a0", "\u00a0-\u00a0"} {
		if hasPrefix(text, dash) {
			return len(dash)
		}
	}
	return 0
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

func newChatReader(l *layout) reader {
	r := &chatReader{layout: l, readsText: l.picked(chatText)}
	if l.Dates != "" && l.usesOwnStamps() {
		r.stamps = stamp.NewReader(l.plan.Calendar.Zone, l.Order, "")
	}
	return r
}

func (r *chatReader) begin(chunk Chunk, _ *lineFinder) {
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
	if c.stamped && !c.fresh {
		return
	}
	if r.layout.Dates == DatedByDay {
		r.diary.turn(c, line)
	}
	switch {
	case !c.stamped:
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
	if !r.ahead.repeatsOpening(t.Data[min(int(first)+1, len(t.Data)):]) {
		for line := range r.layout.lines(t.Data, int(first)) {
			if r.ahead.read(t.Data[:line.End], int(line.Start)) != continuation {
				break
			}
			text.End = line.End
		}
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
