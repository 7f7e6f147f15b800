package w3c

import (
	"bytes"
	"regexp"
	"slices"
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

// A header is what a directive means for a job. It has no width if it is not known.
type header struct {
	width int
	// columns holds the column of each of the plan's fields, and then those of the date and of the time of day, or -1.
	columns []int
}

const stampColumns = 2

func place(plan *job.Plan, names []string) header {
	h := header{width: len(names)}
	for _, field := range plan.Fields {
		column := lex.IndexOfName(names, field)
		if column < 0 {
			column = max(lex.IndexOfName(plan.Columns, field), lex.Position(field))
		}
		if column >= len(names) {
			column = -1
		}
		h.columns = append(h.columns, column)
	}
	date, clock := lex.IndexOfName(names, "date"), lex.IndexOfName(names, "time")
	if whole := max(lex.IndexOfName(names, "ts"), lex.IndexOfName(names, "date-time")); whole >= 0 {
		date, clock = whole, -1
	}
	h.columns = append(h.columns, date, clock)
	return h
}

// A context is the header in force. The dialect's is 0. Any other is packed as
// digits: its width, and above that each column in the base of one more than the width.
const (
	widths                 = 256
	unpacked parse.Context = -1 // the digits would not fit
)

func contextOf(l *parse.Layout, directive []byte) parse.Context {
	h := place(l.Plan, namesIn(directive))
	if h.width == l.Width && slices.Equal(h.columns, l.Columns) {
		return 0
	}
	const room = 1 << 62 / widths
	packed, base := int64(0), int64(h.width+1)
	for _, column := range slices.Backward(h.columns) {
		if h.width == 0 || h.width >= widths || packed >= room/base {
			return unpacked
		}
		packed = packed*base + int64(column+1)
	}
	return parse.Context(packed*widths + int64(h.width))
}

func unpack(l *parse.Layout, context parse.Context) header {
	if context == 0 {
		return header{l.Width, l.Columns}
	}
	packed := int64(max(context, 0))
	h := header{width: int(packed % widths)}
	packed /= widths
	for base := int64(h.width + 1); len(h.columns) < len(l.Columns); packed /= base {
		h.columns = append(h.columns, int(packed%base)-1)
	}
	return h
}

// A tracker follows the directives. A stride's First is 1 if its lines have one, and Last is then the context of the last.
type tracker struct{ layout *parse.Layout }

func (t tracker) Stride(lines []byte) (s parse.Stride) {
	l := t.layout
	for at := lex.FindFar(lines, 0, '#'); at < len(lines); at = lex.FindFar(lines, at, '#') {
		start := lex.AfterLast(lines[:at], l.Newline)
		at = lex.FindFar(lines, at, l.Newline)
		line, _ := l.Tidy(lines, parse.WithoutReturn(lines, start, at))
		if text := withoutColours(lines[line.Start:line.End]); isDirective(text) {
			s = parse.Stride{First: 1, Last: contextOf(l, text)}
		}
	}
	return s
}

func (tracker) After(before parse.Context, s parse.Stride) parse.Context {
	if s.First == 0 {
		return before
	}
	return s.Last
}
