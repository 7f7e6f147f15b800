package table

import (
	"tally/internal/lex"
)

// cut returns the offset after the last line break that certainly ends a row.
func (q quoting) cut(data []byte) int {
	isEscapedBreak := func(cut int) bool {
		return cut > 0 && (q.escapes && endsInEscape(data, cut-1) || q.mayJoinAt(data, cut-1))
	}
	cut := q.cutOutsideQuotes(data)
	for isEscapedBreak(cut) {
		for isEscapedBreak(cut) {
			cut = lex.AfterLast(data[:cut-1], q.newline)
		}
		cut = q.cutOutsideQuotes(data[:cut])
	}
	return cut
}

func (q quoting) cutOutsideQuotes(data []byte) int {
	for end := lex.AfterLast(data, q.newline); end > 0; {
		start := q.lastOutside(data[:end])
		if start == end {
			return end
		}
		if cut := q.lastBreak(data, start, end); cut > 0 {
			return cut
		}
		end = lex.AfterLast(data[:start], q.newline)
	}
	return 0
}

// lastBreak is cutOutsideQuotes for data[start:end], which starts outside quotes.
func (q quoting) lastBreak(data []byte, start, end int) (cut int) {
	for open, closer := range q.pairs(data, start, false) {
		if open >= end {
			break
		}
		if n := lex.AfterLast(data[start:open], q.newline); n > 0 {
			cut = start + n
		}
		start = closer
		if closer == undecided || closer >= end {
			return cut
		}
	}
	return end
}

// lastOutside returns a late offset that is outside quotes whatever comes
// before it, so that cutting need not read from the start. An odd run of quotes
// in mid-field gives one: it closes a field, or shows its opener to be ordinary,
// or is ordinary itself. That does not hold after a backslash.
func (q quoting) lastOutside(data []byte) int {
	outside := len(data)
	for {
		end := lex.AfterLast(data[:outside], q.quote)
		if end == 0 {
			return outside
		}
		for outside = end - 1; outside > 0 && data[outside-1] == q.quote; {
			outside--
		}
		if (end-outside)%2 == 1 && !q.opensField(data, outside) && data[outside-1] != '\\' {
			return end
		}
	}
}

// startsRow reports whether the line at data[start:] is not within a field. The data is whole records.
func (q quoting) startsRow(data []byte, start int) bool {
	for open, closer := range q.pairs(data, q.lastOutside(data[:start]), true) {
		if open >= start {
			break
		}
		if closer >= start {
			return false
		}
	}
	return start == 0 || !endsInEscape(data, start-1) || !q.escapes
}
