package w3c

import (
	"bytes"
	"regexp"
	"strings"
	"sync"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
)

const directiveName = "#fields"

const escape = 0x1b

// withoutColours returns a line without the codes that a terminal or `grep --color` has put in it.
func withoutColours(line []byte) []byte {
	if bytes.IndexByte(line, escape) < 0 {
		return line
	}
	return colourCode().ReplaceAll(line, nil)
}

var colourCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`) })

// isRemark reports whether a line is a directive of any kind, and so no row.
func isRemark(line []byte) bool {
	return line[0] == '#' || line[0] == escape && lex.HasPrefix(withoutColours(line), "#")
}

func isDirective(line []byte) bool {
	const n = len(directiveName)
	return len(line) > n && line[0] == '#' && (line[n] == ':' && strings.EqualFold(lex.View(line[:n]), directiveName) || lex.HasPrefix(line, directiveName+"\t"))
}

func separatorIn(directive []byte) byte {
	names := bytes.TrimSpace(directive[len(directiveName)+1:])
	if i := bytes.IndexAny(names, "\t,"); i >= 0 {
		return names[i]
	}
	return ' '
}

func namesIn(directive []byte) []string {
	separator := rune(separatorIn(directive))
	return strings.FieldsFunc(strings.TrimSpace(string(directive[len(directiveName)+1:])), func(r rune) bool { return r == separator })
}

// A placing has the column of each of the plan's fields, and then those of the date and of the time of day, or -1.
const stampColumns = 2

func place(plan *job.Plan, names []string) parse.Placing {
	h := parse.Placing{Width: len(names)}
	for _, field := range plan.Fields {
		column := lex.IndexOfName(names, field)
		if column < 0 {
			column = max(lex.IndexOfName(plan.Columns, field), lex.Position(field))
		}
		if column >= len(names) {
			column = -1
		}
		h.Columns = append(h.Columns, column)
	}
	date, clock := lex.IndexOfName(names, "date"), lex.IndexOfName(names, "time")
	if whole := max(lex.IndexOfName(names, "ts"), lex.IndexOfName(names, "date-time")); whole >= 0 {
		date, clock = whole, -1
	}
	h.Columns = append(h.Columns, date, clock)
	return h
}

func contextOf(l *parse.Layout, directive []byte) parse.Context {
	return l.ContextOf(place(l.Plan, namesIn(directive)))
}

// A tracker follows the directives.
type tracker struct {
	parse.LastHeader
	layout *parse.Layout
}

func (t tracker) Stride(lines []byte) (s parse.Stride) {
	l := t.layout
	for at := lex.FindFar(lines, 0, '#'); at < len(lines); at = lex.FindFar(lines, at, '#') {
		start := lex.AfterLast(lines[:at], l.Newline)
		at = lex.FindFar(lines, at, l.Newline)
		line, _ := l.Tidy(lines, parse.WithoutReturn(lines, start, at))
		if text := withoutColours(lines[line.Start:line.End]); isDirective(text) {
			s = parse.HeaderStride(contextOf(l, text))
		}
	}
	return s
}
