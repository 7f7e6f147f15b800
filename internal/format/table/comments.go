package table

import (
	"bytes"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
)

// commentMarks start the comments above a table. Only # needs none above to start one between rows.
var commentMarks = []string{"#", "//", "--", "%"}

// isComment tells a comment between rows from a row that starts with a hashtag, a colour or "# of cases".
func isComment(d *parse.Dialect, line []byte) bool {
	isAsAbove := d.Comment != "" && lex.HasPrefix(line, d.Comment)
	if !isAsAbove && line[0] != '#' {
		return false
	}
	fields := quotingOf(d).countFields(line)
	if isSetOff(line, 1) && bytes.IndexByte(bytes.TrimRight(line, string(d.Delimiter)), d.Delimiter) < 0 { // a sheet pads its comments
		fields = 1
	}
	switch {
	case fields == 1 && d.Width > 1:
		return true
	case isAsAbove:
		return isSetOff(line, len(d.Comment)) && (d.Comment == "#" || fields != d.Width || d.Width == 1)
	}
	isProse := bytes.Contains(line, []byte{d.Delimiter, ' '}) && !bytes.Contains(line, []byte{d.Delimiter, '"'})
	return isSetOff(line, 1) && (fields < d.Width || isProse && d.Width > 1)
}

// isSpacedComment knows the comments between the rows of a table that has some above its header.
func isSpacedComment(l *parse.Layout, line []byte) bool {
	return l.Comment != "" && lex.HasPrefix(line, l.Comment) && isSetOff(line, len(l.Comment))
}

// isSetOff reports whether a line's first bytes stand alone, as a comment's mark does, or are doubled.
func isSetOff(line []byte, size int) bool {
	return len(line) == size || line[size] == ' ' || line[size] == line[0]
}

// findComments passes over the comments at the sample's start, however many.
func (s *sniffer) findComments() {
	if len(s.Head) == 0 {
		return
	}
	first := s.Text(s.Head[0])
	i := slices.IndexFunc(commentMarks, func(mark string) bool { return lex.HasPrefix(first, mark) })
	if i < 0 {
		return
	}
	mark := commentMarks[i]
	var marked []parse.Span
	var next []byte
	for line := range s.Lines(0) {
		if next = s.Text(line); !lex.HasPrefix(next, mark) {
			break
		}
		marked = append(marked, line)
	}
	isTable := bytes.ContainsAny(next, usualDelimiters)
	for _, line := range slices.Backward(marked) {
		if text := s.Text(line); isSetOff(text, len(mark)) || isTable && !bytes.ContainsAny(text, usualDelimiters) {
			s.mark, s.lastComment = mark, line
			s.start = s.AfterLine(int(line.End))
			return
		}
	}
}

// withCommentedHeader puts the last comment before the rows if it is their header, as in "# id,name".
func (s *sniffer) withCommentedHeader(q quoting, rows []row) []row {
	if s.mark == "" || s.Options.NoHeader {
		return rows
	}
	last := s.rowsOf(q, s.Data[:s.lastComment.End], int(s.lastComment.Start))
	if len(last) == 0 || len(rows) > 0 && len(last[0].cells) != len(rows[0].cells) {
		return rows
	}
	if len(rows) > 0 && s.countNames(rows[0]) > 0 {
		return rows
	}
	if s.countNames(last[0]) > 0 || s.Options.Header && q.isRow(s.Text(s.lastComment)) && len(last[0].cells) > 1 {
		return append(last, rows...)
	}
	return rows
}

// withoutMark returns the first name of a header such as "#id,name" or "# id,name".
func withoutMark(name []byte) []byte {
	if rest := bytes.TrimLeft(name, "# "); len(rest) > 0 {
		return rest
	}
	return name
}
