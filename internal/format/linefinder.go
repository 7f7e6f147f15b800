package format

import (
	"bytes"
	"hash/crc32"
	"iter"

	"tally/internal/scan"
)

const (
	batchLines = 1000
	bom        = "\ufeff"
)

// A lineFinder finds the lines of a chunk that can be records, a batch at a time.
type lineFinder struct {
	layout *layout
	// suspect holds the first bytes of all lines that tidy could change or drop.
	suspect [256]bool

	data   []byte
	start  int         // of the next line
	breaks scan.Bitmap // the ends of lines, and the end of data
	word   int         // the first of breaks that is not yet split

	ends  []uint32
	lines []Span
}

func newLineFinder(l *layout) lineFinder {
	s := lineFinder{layout: l}
	for _, c := range []byte{0, ' ', '\t', '\n', '\v', '\f', '\r', bom[0], '`', l.Delimiter} {
		s.suspect[c] = true
	}
	for _, heading := range l.Headings {
		s.suspect[heading.First] = true
	}
	return s
}

func (s *lineFinder) reset(data []byte, start int) {
	s.data, s.start, s.word = data, start, start/64
	s.breaks = scan.Equal(s.breaks, data, s.layout.Newline)
	s.breaks.Clear(0, start)
	s.breaks.Set(len(data))
}

// next returns about a batch of lines without their ends, or none at the end of the chunk.
func (s *lineFinder) next() []Span {
	const step = 64 // words
	s.lines = s.lines[:0]
	for len(s.lines) < batchLines && s.word < len(s.breaks) {
		words := s.breaks[s.word:min(s.word+step, len(s.breaks))]
		s.ends = scan.Positions(s.ends[:0], words, uint32(64*s.word))
		s.word += len(words)
		s.appendLines()
	}
	return s.lines
}

func (s *lineFinder) appendLines() {
	data, start, lines := s.data, uint32(s.start), s.lines
	for _, end := range s.ends {
		line := Span{start, end}
		start = end + 1
		if line.Start == end {
			continue
		}
		if data[end-1] == '\r' {
			line.End--
		}
		if s.suspect[data[line.Start]] {
			var isRecord bool
			if line, isRecord = s.layout.tidy(data, line); !isRecord {
				continue
			}
		}
		lines = append(lines, line)
	}
	s.start, s.lines = int(start), lines
}

// tidy takes marks off the start of a line, and reports whether what is left can be a record.
func (l *layout) tidy(data []byte, line Span) (Span, bool) {
	text := trimMarks(data[line.Start:line.End])
	line.Start = line.End - uint32(len(text))
	if isBlank(text, l.Delimiter) || !l.format.anyText && l.Style == "" && isFence(text) {
		return line, false
	}
	for _, heading := range l.Headings {
		if heading.Length == len(text) && heading == fingerprint(text) {
			return line, false
		}
	}
	return line, true
}

// trimMarks drops the byte order mark of a joined file, and the zeros that a
// writer leaves when its file is truncated under it.
func trimMarks(line []byte) []byte {
	for len(line) > 0 && line[0] == 0 {
		line = line[1:]
	}
	return bytes.TrimPrefix(line, []byte(bom))
}

func isBlank(line []byte, delimiter byte) bool {
	for _, c := range line {
		if c != delimiter && !isSpace(c) {
			return false
		}
	}
	return true
}

// isFence reports whether a line opens or closes a block of code in Markdown.
func isFence(line []byte) bool {
	language, found := bytes.CutPrefix(line, []byte("```"))
	return found && len(bytes.Trim(language, "`abcdefghijklmnopqrstuvwxyzCSVTJONL \r")) == 0
}

// lines yields the lines of data that a lineFinder would find. It needs no
// buffers, which suits callers that stop early or run concurrently.
func (l *layout) lines(data []byte, start int) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for start < len(data) {
			end := findFar(data, start, l.Newline)
			line, isRecord := l.tidy(data, withoutReturn(data, start, end))
			if isRecord && !yield(line) {
				return
			}
			start = end + 1
		}
	}
}

func withoutReturn(data []byte, start, end int) Span {
	if end > start && data[end-1] == '\r' {
		end--
	}
	return span(start, end)
}

// maxHeadings bounds a dialect's size.
const maxHeadings = 8

// A Fingerprint stands for a line of any length.
type Fingerprint struct {
	First  byte   `json:"first"`
	Length int    `json:"length"`
	Sum    uint32 `json:"sum"`
}

func fingerprint(line []byte) Fingerprint {
	return Fingerprint{line[0], len(line), crc32.ChecksumIEEE(line)}
}
