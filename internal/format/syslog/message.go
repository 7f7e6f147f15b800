package syslog

import (
	"bytes"
	"math/bits"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/stamp"
)

// A message is the parts of one line. Its methods take data that ends where the line does.
type message struct {
	fields   [fieldCount]parse.Span
	priority int // or -1
}

// split reports whether the line at data[start:] is a message.
func (m *message) split(data []byte, start int) bool {
	m.fields = [fieldCount]parse.Span{}
	m.priority, start = priorityAt(data, start)
	if start+1 < len(data) && data[start] == '1' && data[start+1] == ' ' {
		return m.splitStructured(data, start+2)
	}
	end := endOfStamp(data, start)
	if end == start || end+1 >= len(data) || data[end] != ' ' {
		return false
	}
	m.fields[timeField] = parse.SpanOf(start, end)
	start = end + 1
	end = lex.Find(data, start, ' ')
	// A local message has its tag where others have their host. An address may end in two colons.
	if data[end-1] != ':' || data[end-2] == ':' {
		m.fields[hostField] = parse.SpanOf(start, end)
		start = min(end+1, len(data))
	}
	if !m.splitTag(data, start) {
		m.splitRareTag(data, start)
	}
	return true
}

// splitUsual is split for "Mar  1 10:00:00 host program[pid]: text" and its twin with an ISO stamp, which nearly all of a
// file's lines are. It is given the spaces among the line's first 64 bytes, and may fail where split does not.
func (m *message) splitUsual(data []byte, start int, spaces uint64) bool {
	line := data[start:]
	if len(line) <= shortStamp+5 {
		return false
	}
	stampEnd := shortStamp
	if isISO(line) && lex.IsDigit(line[0]) && spaces&(1<<shortStamp-1) == 0 {
		stampEnd = isoStamp + bits.TrailingZeros64(spaces>>isoStamp)
	} else if !lacksYear(line) {
		return false
	}
	spaces &= ^uint64(1) << stampEnd
	hostEnd, tagEnd := bits.TrailingZeros64(spaces), bits.TrailingZeros64(spaces&(spaces-1))
	if tagEnd >= min(len(line), 64) || line[tagEnd-1] != ':' || line[hostEnd-1] == ':' {
		return false
	}
	name, pid := tagEnd-1, parse.Span{}
	if line[name-1] == ']' {
		name = lex.Find(line[:name], hostEnd, '[')
		pid = parse.SpanOf(start+min(name+1, tagEnd-2), start+tagEnd-2)
	}
	m.priority = -1
	f := &m.fields
	f[timeField], f[hostField] = parse.SpanOf(start, start+stampEnd), parse.SpanOf(start+stampEnd+1, start+hostEnd)
	f[programField], f[pidField] = parse.SpanOf(start+hostEnd+1, start+name), pid
	f[messageField] = parse.SpanOf(start+tagEnd+1, len(data))
	f[msgidField], f[dataField] = parse.Span{}, parse.Span{}
	return true
}

const shortStamp, isoStamp = len("Jan  2 15:04:05"), len("2006-01-02T15:04:05")

// lacksYear reports whether text, which is longer than either stamp, starts with RFC 3164's and no year follows that.
func lacksYear(text []byte) bool {
	return text[3] == ' ' && text[9] == ':' && text[12] == ':' && text[shortStamp] == ' ' && text[0]-'A' < 26 &&
		(text[shortStamp+1]-'1' > 1 || !lex.IsDigit(text[shortStamp+4]) || text[shortStamp+5] != ' ')
}

func isISO(text []byte) bool {
	return text[4] == '-' && text[10] == 'T' && text[13] == ':' && text[16] == ':'
}

// priorityAt reads "<34>", before which a stream may have the message's length (RFC 6587). It returns -1 for none.
func priorityAt(data []byte, start int) (priority, next int) {
	open := start
	if end := lex.SkipDigits(data, start); end > start && lex.HasPrefix(data[end:], " <") {
		open = end + 1
	}
	end := lex.SkipDigits(data, open+1)
	if data[open] != '<' || end == open+1 || end > open+4 || end == len(data) || data[end] != '>' {
		return -1, start
	}
	for _, digit := range data[open+1 : end] {
		priority = 10*priority + int(digit-'0')
	}
	if priority >= 8*len(Facilities) {
		return -1, start
	}
	return priority, end + 1
}

// endOfStamp returns the end of the date and time at data[start:], or start.
func endOfStamp(data []byte, start int) int {
	if text := data[start:]; len(text) > shortStamp+5 {
		if lacksYear(text) {
			return start + shortStamp
		}
		if isISO(text) {
			return lex.Find(data, start+isoStamp, ' ')
		}
	}
	var s stamp.Stamp
	if n := s.Scan(data[start:]); s.HasDate && s.HasSeconds {
		// journalctl's short-full has a weekday, an ISO date and then a zone.
		if zone := lex.Find(data, min(start+n+1, len(data)), ' '); lex.IsLetter(data[start]) && data[start+8] == '-' && s.ScanAll(data[start:zone]) {
			return zone
		}
		return start + n
	}
	return start
}

// splitTag reads "program[pid]: text" or "program: text", and reports whether the first word is such a tag.
func (m *message) splitTag(data []byte, start int) bool {
	space := lex.FindFar(data, start, ' ')
	colon := space - 1
	if space == start || data[colon] != ':' {
		colon = lex.Find(data[:space], start, ':')
	}
	if colon == space {
		return false
	}
	m.takeTag(data, start, colon)
	return true
}

// takeTag splits the line at the colon, or the space, that ends its tag.
func (m *message) takeTag(data []byte, start, end int) {
	f := &m.fields
	name := end
	if data[end-1] == ']' {
		name = lex.Find(data[:end], start, '[')
		f[pidField] = parse.SpanOf(min(name+1, end-1), end-1)
	}
	f[programField] = parse.SpanOf(start, name)
	text := min(end+1, len(data))
	if text < len(data) && data[text] == ' ' {
		text++
	}
	f[messageField] = parse.SpanOf(text, len(data))
}

// splitRareTag reads what follows the host where no plain tag does. With no tag at all, it is all text.
func (m *message) splitRareTag(data []byte, start int) {
	const longestName = 48
	end := lex.Find(data, start, ' ')
	// BusyBox writes "daemon.info" before the tag, and FreeBSD "<daemon.info>".
	facility, severity, _ := bytes.Cut(bytes.Trim(data[start:end], "<>"), []byte("."))
	if string(severity) == "warn" {
		severity = []byte("warning")
	}
	if i, j := slices.Index(Facilities, string(facility)), slices.Index(Severities, string(severity)); i >= 0 && j >= 0 {
		m.priority = i<<3 | j
		start = min(end+1, len(data))
		if m.splitTag(data, start) {
			return
		}
	}
	// macOS writes "Google Chrome[12]:" and "launchd[1] (label):".
	head := data[:min(start+longestName, len(data))]
	open := lex.Find(head, start, '[')
	shut := lex.SkipDigits(data, min(open+1, len(data)))
	hasPID := start < open && open < lex.Find(head, start, ':') && data[open-1] != ' ' && shut > open+1
	if hasPID && (lex.HasPrefix(data[shut:], "]:") || lex.HasPrefix(data[shut:], "] ") && open < lex.Find(data, start, ' ')) {
		m.takeTag(data, start, shut+1)
		return
	}
	m.fields[messageField] = parse.SpanOf(start, len(data))
}

// splitStructured reads what follows RFC 5424's version: five words, structured data, and perhaps a text. A dash is no value.
func (m *message) splitStructured(data []byte, start int) bool {
	f := &m.fields
	if start == len(data) || data[start] != '-' && !lex.IsDigit(data[start]) {
		return false
	}
	for _, field := range [...]int{timeField, hostField, programField, pidField, msgidField} {
		end := lex.Find(data, start, ' ')
		if end == start || end+1 >= len(data) {
			return false
		}
		if end > start+1 || data[start] != '-' {
			f[field] = parse.SpanOf(start, end)
		}
		start = end + 1
	}
	end := start + 1
	if data[start] != '-' || end < len(data) && data[end] != ' ' {
		end = elementsEnd(data, start)
		f[dataField] = parse.SpanOf(start, end)
	}
	if end < len(data) && data[end] == ' ' {
		end++
	}
	if lex.HasPrefix(data[end:], parse.BOM) {
		end += len(parse.BOM)
	}
	f[messageField] = parse.SpanOf(end, len(data))
	return true
}

// elementsEnd returns the end of a run of elements such as [id name="value"], or start: some senders leave out even the dash.
func elementsEnd(data []byte, start int) int {
	for start < len(data) && data[start] == '[' {
		i := start
		for ; i < len(data) && data[i] != ']'; i++ {
			if data[i] == '"' {
				i = lex.ClosingQuote(data, i+1)
			}
		}
		if i >= len(data) {
			break
		}
		start = i + 1
	}
	return start
}
