package table

import (
	"bytes"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/scan"
)

// Some programs quote with apostrophes, or escape with backslashes. The sniffer tries both on the sample.
// A line break that is first escaped past the sample is known by the width of its row.

// evenness scores a way to read the sample by its rows of the usual width, less the others.
func (s *sniffer) evenness(q quoting) int {
	rows := slices.Collect(s.eachRow(q, s.Data, s.start))
	_, even := commonest(rows, func(r row) int { return len(r.cells) })
	return 2*even - len(rows)
}

// hasApostrophes reports whether ' quotes the sample's fields: it makes a better table, or encloses a field in most rows.
// A few titles in such quotes are text.
func (s *sniffer) hasApostrophes() bool {
	double := s.quotingWith(s.Delimiter)
	single := double.withApostrophes()
	lines, lastLine := 0, -1 // that have such a field
	for open, closer := range single.pairs(s.Data, s.start, true) {
		if line := lex.AfterLast(s.Data[:open], s.Newline); line > lastLine && closer > open {
			lines++
			lastLine = line
		}
	}
	if lines == 0 {
		return false
	}
	for range double.pairs(s.Data, s.start, true) {
		lines--
	}
	with, without := s.evenness(single), s.evenness(double)
	return lines > 0 && (with > without || with >= without && 2*lines >= bytes.Count(s.Data[s.start:], []byte{s.Newline}))
}

// hasEscapes reports whether the sample is a better table if backslashes escape. It is not if they end paths, as in "C:\".
func (s *sniffer) hasEscapes() bool {
	q := s.quotingWith(s.Delimiter)
	if !lex.ContainsAny(s.Data, `\`) || !lex.ContainsAny(s.Data, `\`+string(q.quote), `\`+string(s.Delimiter), "\\\n", "\\\r") {
		return false
	}
	plain := s.evenness(q)
	q.escapes = true
	escaped := s.evenness(q)
	return escaped > plain || escaped == plain && s.hasEscapedQuote()
}

// hasEscapedQuote reports whether a quoted field of the sample can only be read with escapes.
func (s *sniffer) hasEscapedQuote() bool {
	q := s.quotingWith(s.Delimiter)
	for open := range q.pairs(s.Data, s.start, true) {
		if _, escapes := q.close(s.Data, open, true); escapes {
			return true
		}
	}
	return false
}

// isEscaped reports whether an odd number of backslashes stands before data[i].
func isEscaped(data []byte, i int) bool {
	return (i-len(bytes.TrimRight(data[:i], `\`)))%2 == 1
}

// endsInEscape reports whether a backslash escapes the line break at data[end].
func endsInEscape(data []byte, end int) bool {
	return isEscaped(data, int(parse.WithoutReturn(data, 0, end).End))
}

// joinEscapedLines clears the line breaks after a backslash where that makes one row of
// several short lines, as MySQL writes them. Where each line is a row, the backslash ends a path.
func (s *splitter) joinEscapedLines(data []byte, start int, breaks scan.Bitmap) {
	for at := lex.FindFar(data, start, '\\'); at < len(data); at = lex.FindFar(data, at, '\\') {
		first := lex.AfterLast(data[:at], s.newline)
		firstEnd := lex.FindFar(data, at, s.newline)
		end, columns := firstEnd, s.countFields(data[first:firstEnd])
		for end+1 < len(data) && endsInEscape(data, end) && breaks.From(end)&1 != 0 && columns <= s.width {
			next := lex.FindFar(data, end+1, s.newline)
			columns += s.countFields(data[end+1:next]) - 1
			end = next
		}
		if columns != s.width || endsInEscape(data, end) || bytes.IndexByte(data[first:end], s.quote) >= 0 {
			at = max(firstEnd, lex.AfterLast(data[:end], s.newline)) // the last line may start such a row
			continue
		}
		for at = firstEnd; at < end; at = lex.FindFar(data, at+1, s.newline) {
			s.ends.Clear(at, at+1)
			breaks.Clear(at, at+1)
			s.isMended = true
		}
	}
}

// mayJoinAt reports whether joinEscapedLines could clear the break at data[end], once it has seen the next line.
func (q quoting) mayJoinAt(data []byte, end int) bool {
	if !q.isEven || !endsInEscape(data, end) {
		return false
	}
	next := lex.FindFar(data, end+1, q.newline)
	return next == len(data) || q.countFields(data[lex.AfterLast(data[:end], q.newline):next]) <= q.width
}
