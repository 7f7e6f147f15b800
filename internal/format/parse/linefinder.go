package parse

import (
	"bytes"
	"iter"
	"slices"

	"tally/internal/lex"
	"tally/internal/scan"
)

const batchLines = 1000

// BOM is the byte order mark, which starts each of some joined files.
const BOM = "\ufeff"

// A LineFinder finds the lines of a chunk that can be records, a batch at a time.
type LineFinder struct {
	layout *Layout
	// suspect holds the first bytes of all lines that Tidy could change or drop, or that could be set aside.
	suspect [256]bool

	data   []byte
	Start  int         // of the next line
	Breaks scan.Bitmap // the ends of lines, and the end of data
	padded scan.Bitmap // Breaks and one more word, since a search reads past the end of data
	word   int         // the first of Breaks that is not yet split

	lineBuffers
	skipped int // lines that the format set aside, beside those

	// Under --multiline: the lines that are in no record, and the memory of data if it had to change.
	aside  Batch
	copied []byte
}

// lineBuffers is the memory for a batch of lines.
type lineBuffers struct {
	ends  []uint32
	lines []Span
}

func newLineFinder(l *Layout) LineFinder {
	s := LineFinder{layout: l}
	for _, c := range []byte{0, ' ', '\t', '\n', '\v', '\f', '\r', BOM[0], '`', l.Delimiter} {
		s.suspect[c] = true
	}
	for _, known := range slices.Concat(l.Headings, l.Totals) {
		s.suspect[known.First] = true
	}
	for _, c := range []byte(l.Syntax.AsideMarks) {
		s.suspect[c] = true
	}
	if l.Comment != "" {
		s.suspect[l.Comment[0]] = true
	}
	return s
}

// reset starts on a chunk, and returns the bytes that its lines address.
func (s *LineFinder) reset(data []byte, start int) []byte {
	s.data = data
	s.Start = start
	s.word = start / 64
	s.padded = append(scan.Equal(s.padded, data, s.layout.Newline), 0)
	s.Breaks = s.padded[:len(s.padded)-1]
	s.Breaks.Clear(0, start)
	s.Breaks.Set(len(data))
	if opener := s.layout.opener(); opener != nil {
		s.aside = Batch{}
		s.joinLines(opener)
	}
	return s.data
}

// lookAt is reset for a caller that uses only From. Most stop after a few lines, so it marks no breaks unless lines must be joined.
func (s *LineFinder) lookAt(data []byte) []byte {
	if s.layout.opener() != nil {
		return s.reset(data, 0)
	}
	s.data = data
	s.padded = nil
	return data
}

// endOfLine returns the first break from an offset on.
func (s *LineFinder) endOfLine(at int) int {
	if s.padded == nil {
		return lex.FindFar(s.data, at, s.layout.Newline)
	}
	return s.padded.Next(at)
}

// next returns about a batch of lines without their ends, or none at the end of the chunk.
func (s *LineFinder) next() []Span {
	const step = 64 // words
	s.lines = s.lines[:0]
	s.skipped = 0
	for len(s.lines) < batchLines && s.word < len(s.Breaks) {
		words := s.Breaks[s.word:min(s.word+step, len(s.Breaks))]
		s.ends = scan.Positions(s.ends[:0], words, uint32(64*s.word))
		s.word += len(words)
		s.lines = slices.Grow(s.lines, len(s.ends))
		s.appendLines(s.ends)
	}
	return s.lines
}

// appendLines appends the lines that have those ends, and can be records.
func (s *LineFinder) appendLines(ends []uint32) {
	for {
		ends = ends[s.appendUsual(ends):]
		if len(ends) == 0 {
			return
		}
		line, isRecord := s.layout.Tidy(s.data, WithoutReturn(s.data, s.Start, int(ends[0])))
		s.Start = int(ends[0]) + 1
		ends = ends[1:]
		switch isAside := s.layout.Syntax.IsAside; {
		case !isRecord:
		case isAside != nil && isAside(s.layout, s.data[line.Start:line.End]):
			s.skipped++
		default:
			s.lines = append(s.lines, line)
		}
	}
}

// appendUsual is appendLines up to the first line that is empty or suspect. It returns how many it took.
// It makes no calls, so that its loop stays in registers.
func (s *LineFinder) appendUsual(ends []uint32) int {
	data, start := s.data, uint32(s.Start)
	lines := s.lines[len(s.lines):cap(s.lines)][:len(ends)]
	n := 0
	for ; n < len(ends); n++ {
		end := ends[n]
		if start >= end || s.suspect[data[start]] {
			break
		}
		lines[n] = Span{Start: start, End: end - uint32(lex.One(data[end-1] == '\r'))}
		start = end + 1
	}
	s.Start = int(start)
	s.lines = s.lines[:len(s.lines)+n]
	return n
}

// Tidy takes marks off the start of a line, and reports whether what is left can be a record.
func (l *Layout) Tidy(data []byte, line Span) (Span, bool) {
	text := TrimMarks(data[line.Start:line.End])
	line.Start = line.End - uint32(len(text))
	if IsBlank(text, l.Delimiter) || !l.Syntax.KeepsFences && isFence(text) {
		return line, false
	}
	return line, !IsAmong(text, l.Headings)
}

// TrimMarks drops the byte order mark of a joined file, and the zeros that a
// writer leaves when its file is truncated under it.
func TrimMarks(line []byte) []byte {
	for len(line) > 0 && line[0] == 0 {
		line = line[1:]
	}
	for lex.HasPrefix(line, BOM) {
		line = line[len(BOM):]
	}
	return line
}

// IsBlank reports whether a line has only white space and delimiters.
func IsBlank(line []byte, delimiter byte) bool {
	for _, c := range line {
		if c != delimiter && !lex.IsSpace(c) {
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

// From yields the lines from an offset on, one at a time, for callers that look ahead or stop early. It sets none aside.
func (s *LineFinder) From(start int) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for at := start; at < len(s.data); {
			end := s.endOfLine(at)
			line, isRecord := s.layout.Tidy(s.data, WithoutReturn(s.data, at, end))
			if isRecord && !yield(line) {
				return
			}
			at = end + 1
		}
	}
}

// WithoutReturn returns the span of a line, less a CR at its end.
func WithoutReturn(data []byte, start, end int) Span {
	if end > start && data[end-1] == '\r' {
		end--
	}
	return SpanOf(start, end)
}
