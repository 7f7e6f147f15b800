package table

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"strings"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/number"
	"tally/internal/scan"
)

// Files that were joined, as by cat, have a header each, and the rows under each are read by its names.
// The placing of the last header is the source's context. To find headers at little cost, only the
// lines are looked at that have a part of one of two names of the first. Those parts are the dialect's Cues.

// A headerFinder finds the later headers of a table. It is safe for concurrent use.
type headerFinder struct {
	parse.LastHeader
	layout *parse.Layout
	cues   scan.Needles
}

// newHeaderFinder returns nil if a table has no header.
func newHeaderFinder(l *parse.Layout) *headerFinder {
	if len(l.Cues) == 0 {
		return nil
	}
	h := &headerFinder{layout: l}
	for i, cue := range l.Cues {
		setCue(&h.cues, i, cue, l.Delimiter)
	}
	return h
}

func newTracker(l *parse.Layout) parse.Tracker {
	if h := newHeaderFinder(l); h != nil {
		return h
	}
	return nil
}

// A laterHeader is a line that names the columns of the rows under it.
type laterHeader struct {
	line  parse.Span
	names []string // nil for a copy of the first header
}

// cuedLines yields the lines that have a cue, whatever stands around them. A needle reaches
// past the ends of a line, so the first and the last are tried between breaks of their own.
func (h *headerFinder) cuedLines(data []byte) iter.Seq[parse.Span] {
	newline := h.layout.Newline
	hasCue := func(line []byte) bool {
		const longest = 64 << 10
		padded := append(append(append(make([]byte, 0, 256), '\n'), line[:min(len(line), longest)]...), "\n\n"...)
		return h.cues.Find(padded, 0) < len(padded)
	}
	return func(yield func(parse.Span) bool) {
		last := lex.AfterLast(data[:max(len(data)-1, 0)], newline)
		for start := 0; start < len(data); {
			end := lex.FindFar(data, start, newline)
			line := parse.WithoutReturn(data, start, end)
			if h.mayBeHeader(data[line.Start:line.End]) && hasCue(data[line.Start:line.End]) && !yield(line) {
				return
			}
			if start >= last {
				return
			}
			found := min(h.cues.Find(data, end)+1, len(data)) // its first byte may end the line before
			start = max(end+1, min(last, lex.AfterLast(data[:found], newline)))
		}
	}
}

// mayBeHeader quickly rules out most records: those with a cell that starts with a digit, unless a name does so too.
func (h *headerFinder) mayBeHeader(line []byte) bool {
	delimiter := cmp.Or(h.layout.Delimiter, ' ')
	for i, c := range line {
		if lex.IsDigit(c) && (i == 0 || line[i-1] == delimiter) {
			return slices.ContainsFunc(h.layout.Header, func(name string) bool { return name != "" && lex.IsDigit(name[0]) })
		}
	}
	return true
}

// headerAt returns nil unless a line reads as a header: it has no number or date, and either
// most of its cells are names of the first header, or one names a field that the job reads as a number.
func (h *headerFinder) headerAt(data []byte, line parse.Span) *laterHeader {
	l := h.layout
	text := parse.TrimMarks(data[line.Start:line.End])
	if len(text) > 0 && parse.IsAmong(text, l.Headings) {
		return &laterHeader{line: line}
	}
	if bytes.Count(text, []byte{quotingOf(&l.Dialect).quote})%2 == 1 && l.Delimiter != 0 {
		return nil // a record that goes on in the next line
	}
	names := cellsOfLine(&l.Dialect, text)
	if len(names) < len(l.Header) && hasNames(text, l.Header) { // between other delimiters, so the job finds none of its columns
		return &laterHeader{line, names}
	}
	unseen, known := slices.Clone(l.Header), 0
	for _, name := range names {
		if i := lex.IndexOfName(unseen, name); i >= 0 && name != "" {
			unseen[i] = ""
			known++
		} else if isQuantity([]byte(name)) && (!isYear(name) || !slices.ContainsFunc(l.Header, isYear)) {
			return nil
		}
	}
	// A record may have names as its values, and no number because that is missing.
	if known < len(l.Header) && slices.ContainsFunc(names, isMissing) && !slices.ContainsFunc(l.Header, isMissing) {
		return nil
	}
	if known >= 2 && 2*known > min(len(l.Header), len(names)) {
		return &laterHeader{line, names}
	}
	for field, name := range l.ColumnNames {
		if l.Plan.IsNumeric(field) && name != "" && lex.IndexOfName(names, name) >= 0 && len(names) > 1 {
			return &laterHeader{line, names}
		}
	}
	return nil
}

// hasNames reports whether a line is several names, whichever usual delimiter is between them.
func hasNames(line []byte, names []string) bool {
	cells := bytes.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(usualDelimiters, r) })
	return len(names) > 1 && slices.EqualFunc(cells, names, func(cell []byte, name string) bool {
		return lex.SameName(lex.View(bytes.Trim(cell, `"`)), name)
	})
}

func isYear(cell string) bool    { return parse.IsYear([]byte(cell)) }
func isMissing(cell string) bool { return number.IsMissing([]byte(cell)) }

// IsSteady implements parse.SparseTracker.
func (h *headerFinder) IsSteady(lines []byte) bool {
	for line := range h.cuedLines(lines) {
		if h.headerAt(lines, line) != nil {
			return false
		}
	}
	return true
}

// headersIn yields the headers among whole records.
func (h *headerFinder) headersIn(data []byte) iter.Seq[laterHeader] {
	q, isDelimited := quotingOf(&h.layout.Dialect), h.layout.Delimiter != 0
	return func(yield func(laterHeader) bool) {
		from := 0 // the start of a row
		for line := range h.cuedLines(data) {
			header, start := h.headerAt(data, line), int(line.Start)
			if header == nil || isDelimited && (!q.startsRow(data[from:], start-from) || isComment(&h.layout.Dialect, data[start:line.End])) {
				continue
			}
			from = start
			if !yield(*header) {
				return
			}
		}
	}
}

// Stride implements parse.Tracker.
func (h *headerFinder) Stride(records []byte) (s parse.Stride) {
	for header := range h.headersIn(records) {
		s = parse.HeaderStride(h.contextOf(header))
	}
	return s
}

// contextOf finds the job's columns by the names that they have in the first header.
func (h *headerFinder) contextOf(header laterHeader) parse.Context {
	l := h.layout
	if header.names == nil {
		return 0
	}
	p := parse.Placing{Width: len(header.names), Columns: slices.Clone(l.Columns)}
	for field, name := range l.ColumnNames {
		switch column := p.Columns[field]; {
		case name == "" && column >= len(header.names), column < len(header.names) && lex.SameName(header.names[column], name):
		case name == "":
			p.Columns[field] = -1
		default:
			if moved, err := columnNamed(header.names, name); err == nil {
				p.Columns[field] = moved
			} else {
				p.Columns[field] = -1
			}
		}
	}
	if slices.Max(p.Columns) >= p.Width { // a column that neither header names
		p.Width = l.Width
	}
	return l.ContextOf(p)
}

// misfit says why no row can be read under a placing, or nothing.
func misfit(l *parse.Layout, p parse.Placing) string {
	const advice = ": give each table as a file of its own"
	if p.Width == 0 {
		return "has moved more of the job's columns than can be followed" + advice
	}
	if field := slices.Index(p.Columns, -1); field >= 0 && len(l.Cues) > 0 {
		return "has no column " + lex.Quote(cmp.Or(l.ColumnNames[field], l.Plan.Fields[field])) + advice
	}
	return ""
}

// asName returns a cell as a dialect's JSON would give it back.
func asName(cell []byte) string { return string(bytes.Runes(cell)) }

// cellsOfLine splits one line by itself.
func cellsOfLine(d *parse.Dialect, line []byte) (texts []string) {
	t := parse.Text{Data: line}
	var cells []parse.Span
	if whole := parse.SpanOf(0, len(line)); d.Delimiter == 0 {
		cells = appendSpacedCells(nil, line, whole, d.HasGaps)
	} else {
		fields := splitter{quoting: quotingOf(d)}
		fields.splitAlone(line, 0)
		cells = fields.appendCells(nil, &t, whole)
	}
	for _, cell := range cells {
		texts = append(texts, asName(bytes.TrimSpace(t.Bytes(cell))))
	}
	return texts
}
