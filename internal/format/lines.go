package format

import "slices"

var linesFormat = format{
	name:    "lines",
	anyText: true,
	fields:  fixedFields("line"),
	detect: func(s *sniffer) bool {
		return !slices.ContainsFunc(s.plan.Fields, func(field string) bool { return !sameName(field, "line") })
	},
	newReader: func(*layout) reader { return linesReader{} },
	cut:       cutLines,
}

type linesReader struct{}

func (linesReader) read(b *Batch, lines []Span) {
	b.Starts = appendStarts(b.Starts, lines)
	for _, column := range b.Columns {
		copy(column, lines)
	}
}

func appendStarts(starts []uint32, lines []Span) []uint32 {
	for _, line := range lines {
		starts = append(starts, line.Start)
	}
	return starts
}

// cutLines cuts a word count's very long line before its last word, which may be unfinished.
func cutLines(l *layout, data []byte) int {
	const longLine = 1 << 20
	cut := afterLast(data, l.Newline)
	if cut > 0 || len(data) < longLine || !l.plan.SplitsLinesAtSpace() {
		return cut
	}
	cut = len(data)
	for cut > 0 && isSpace(data[cut-1]) {
		cut--
	}
	if cut == 0 {
		return len(data) - 1
	}
	for cut > 0 && !isSpace(data[cut-1]) {
		cut--
	}
	return cut
}
