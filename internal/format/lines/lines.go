// Package lines reads each line of any text as one field.
package lines

import (
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
)

// Format is --format lines.
var Format = &parse.Format{
	Name:        "lines",
	AnyText:     true,
	Fields:      parse.FixedFields("line"),
	KeepsFences: true,
	Detect:      (*parse.Sniffer).WantsLines,
	NewReader:   func(*parse.Layout) parse.Reader { return linesReader{} },
}

// Words is Format for a plain word count, whose lines may be cut at white space. So only a word can be too long.
var Words = func() *parse.Format {
	words := *Format
	words.Cut = cutAtWords
	words.EndOfLong = func(_ *parse.Layout, data []byte) int { return slices.IndexFunc(data, lex.IsSpace) }
	return &words
}()

type linesReader struct{}

func (linesReader) Read(b *parse.Batch, lines []parse.Span) {
	b.Starts = parse.AppendStarts(b.Starts, lines)
	for _, column := range b.Columns {
		copy(column, lines)
	}
}

// cutAtWords cuts a very long line before its last word, which may be unfinished.
func cutAtWords(l *parse.Layout, data []byte) int {
	const longLine = 1 << 20
	cut := lex.AfterLast(data, l.Newline)
	if cut > 0 || len(data) < longLine {
		return cut
	}
	cut = len(data)
	for cut > 0 && lex.IsSpace(data[cut-1]) {
		cut--
	}
	if cut == 0 {
		return len(data) - 1
	}
	for cut > 0 && !lex.IsSpace(data[cut-1]) {
		cut--
	}
	return cut
}
