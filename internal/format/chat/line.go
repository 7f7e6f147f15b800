package chat

import (
	"bytes"
	"unicode/utf8"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/stamp"
)

// What a line of a chat is.
type lineKind uint8

const (
	continuation lineKind = iota // of the record above it
	message
	notice
	nameless  // stamped, but neither a message nor a notice that the style knows
	generated // WhatsApp wrote the text under someone's name; read resolves this to a message or a notice
)

// A chatLine reads lines of one style, and holds the parts of the last.
type chatLine struct {
	style   *chatStyle
	isWordy bool        // as in the dialect
	custom  *customLine // nil without --pattern

	// opening matches the start of the last stamped line, through the byte that shows where its stamp ends.
	// Most lines differ from the one before only in their time of day, so their stamps need not be scanned.
	opening stamp.Template
	size    int        // of the stamp with its frame
	time    parse.Span // within the opening
	// If the line matched the opening, stamp may have an earlier line's time of day, and clock has this one's.
	isAlike bool
	clock   int64
	stamp   stamp.Stamp

	stamped bool
	fields  [chatFields]parse.Span
}

func newChatLine(l *parse.Layout) chatLine {
	c := chatLine{style: styleNamed(l.Style), isWordy: l.IsWordy}
	if c.style == &customStyle {
		c.custom = newCustomLine(l.Plan.Pattern)
	}
	return c
}

// read says what the line data[start:] is.
func (c *chatLine) read(data []byte, start int) lineKind {
	if line := data[start:]; !c.matchOpening(line) && !c.scanOpening(line) {
		if c.custom != nil {
			return c.readCustom(data, start)
		}
		return c.style.unstamped(line)
	}
	return c.readSpeaker(data, start)
}

// readSpeaker is read for a line whose opening has been read.
func (c *chatLine) readSpeaker(data []byte, start int) lineKind {
	kind, author, text := c.style.speaker(data, start+c.size)
	c.fields[chatTime] = parse.Span{Start: uint32(start) + c.time.Start, End: uint32(start) + c.time.End}
	c.fields[chatAuthor], c.fields[chatText] = author, parse.SpanOf(text, len(data))
	if kind == generated {
		return kindOfGenerated(data[start:], data[text:])
	}
	return kind
}

// matchOpening reports whether a line starts as the last stamped one did, but for its time of day.
func (c *chatLine) matchOpening(line []byte) bool {
	c.clock, c.isAlike = c.opening.Match(line)
	c.stamped = c.isAlike
	return c.isAlike
}

// setAlike is matchOpening for a line that is known to match.
func (c *chatLine) setAlike(clock int64) { c.clock, c.isAlike, c.stamped = clock, true, true }

// ownStamp returns the stamp of the line that was just read.
func (c *chatLine) ownStamp() *stamp.Stamp {
	if c.isAlike {
		c.stamp.SetClock(c.clock)
	}
	return &c.stamp
}

// scanOpening reports whether a line starts with a stamp in one of the style's frames.
func (c *chatLine) scanOpening(line []byte) bool {
	frames, start := c.style.frames, skipDecoration(line, 0)
	if frames&bracketed != 0 && lex.HasPrefix(line[start:], "[") {
		frames = bracketed
		start = skipDecoration(line, start+1)
	} else if frames &^= bracketed; frames == 0 || start == len(line) || !lex.IsDigit(line[start]) && line[start] < utf8.RuneSelf {
		return false
	}
	c.opening.Clear()
	end := start + c.stamp.Scan(line[start:])
	known, isFramed := c.closeFrame(line, end, frames)
	if end == start || !isFramed {
		end = start + c.scanForeign(line[start:], frames)
		known, isFramed = c.closeFrame(line, end, frames)
	}
	if end == start || !isFramed {
		return false
	}
	// WhatsApp Web copies messages with their time first, and an export has such lines only where they were pasted.
	isPasted := c.style == &iosStyle && !c.stamp.HasSeconds && lex.HasPrefix(line[lex.SkipDigits(line, start):], ":")
	if s := &c.stamp; !s.HasClock || isPasted || c.style.needsDate && !s.HasDate || c.style.needsSeconds && !s.HasSeconds {
		return false
	}
	if known > 0 {
		c.opening.Learn(line[:known], &c.stamp, start, true)
	}
	c.time = parse.SpanOf(start, end)
	c.stamped = true
	return true
}

// closeFrame reports whether the frame ends after a stamp, and if so sets c.size. It also returns how many
// of the line's bytes are enough to show that, or 0 if it takes more than an opening should have.
func (c *chatLine) closeFrame(line []byte, end int, frame frame) (known int, isFramed bool) {
	end = skipColours(line, end)
	rest := line[end:]
	switch {
	case frame == bracketed && lex.HasPrefix(rest, "]"), frame == bare && lex.HasPrefix(rest, "\t"):
		c.size = end + 1
	case frame == dashed && dashLength(rest) > 0:
		c.size = end + dashLength(rest)
	case frame == coloned && lex.HasPrefix(rest, ": "):
		c.size = end + 2
	case frame == bare && lex.HasAnyPrefix(rest, " ", "<"):
		c.size = end + lex.One(rest[0] == ' ')
		if next := lex.SkipSpace(line, end); lex.HasPrefix(line[next:], "<") { // a word could have been PM
			return next + 1, true
		}
		return 0, true
	default:
		return 0, false
	}
	return c.size, true
}

// scanForeign reads a stamp in any language, which takes all that stands before the frame's end. It returns its length, or 0.
func (c *chatLine) scanForeign(text []byte, frame frame) int {
	text = text[:min(len(text), stamp.MaxLength)]
	switch frame {
	case bracketed:
		if n := bytes.IndexByte(text, ']'); n > 0 && c.stamp.ScanAll(text[:n]) && (c.isWordy || !c.stamp.HasUnknownWord()) {
			return n
		}
	case dashed:
		n := 0
		for n < len(text) && dashLength(text[n:]) == 0 {
			n++
		}
		// Android writes no seconds, and so "10:30:00 INFO main - " is a program's log.
		if n < len(text) && c.stamp.ScanShape(text[:n]) && (c.isWordy && !c.stamp.HasSeconds || !c.stamp.HasUnknownWord()) {
			return n
		}
	}
	return 0
}

// skipDecoration passes over colours, and the marks that set the direction of text.
func skipDecoration(data []byte, i int) int {
	for i = skipColours(data, i); i < len(data) && data[i] == leftToRight[0]; {
		r, size := utf8.DecodeRune(data[i:])
		if !isDecoration(r) {
			break
		}
		i += size
	}
	return i
}

const escape = 0x1b

// skipColours passes over a terminal's colour codes, such as ESC[1;32m.
func skipColours(data []byte, i int) int {
	for i < len(data) && data[i] == escape {
		end := lex.Find(data, i, 'm')
		if end == len(data) {
			break
		}
		i = end + 1
	}
	return i
}

// skipGap passes over colours and spaces, also the no-break ones of a log that was copied from a web page.
func skipGap(data []byte, i int) int {
	for {
		i = lex.SkipSpace(data, i)
		next := skipColours(data, i)
		if lex.HasPrefix(data[next:], "\u00a0") {
			next += len("\u00a0")
		}
		if next == i {
			return i
		}
		i = next
	}
}

// withoutColours returns a name without the codes around it.
func withoutColours(data []byte, start, end int) parse.Span {
	start = skipColours(data[:end], start)
	return parse.SpanOf(start, lex.Find(data[:end], start, escape))
}

// dashLength returns the length of the " - " that text starts with, or 0.
func dashLength(text []byte) int {
	if len(text) < 3 || text[0] != ' ' && text[0] != "\u00a0"[0] {
		return 0
	}
	for _, dash := range [...]string{" - ", " – ", "\u00a0- ", " -\u00a0", "\u00a0-\u00a0"} {
		if lex.HasPrefix(text, dash) {
			return len(dash)
		}
	}
	return 0
}
