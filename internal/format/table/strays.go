package table

import (
	"bytes"
	"math/bits"
	"slices"
	"unicode/utf8"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/scan"
)

// areStrays reports whether two quotes that could enclose a field are rather in rows of their own,
// as in "Heroes and Remix 12". The data holds the whole of the closer's line.
//
// Tabs are rare in text, and many programs write them with no quoting, so there it is enough that most lines, or the
// outer two, look like rows. With any other delimiter the field would be valid CSV. So the outer two must be rows, and
// either the field would give its row another width, or the lines between are rows too. In the second case the writer must not
// be known to quote its fields, since such a one leaves no strays, and a few lines must also be alike.
func (q quoting) areStrays(data []byte, open, closer int) bool {
	field := data[open+1 : closer]
	if q.width == 1 { // any line is a row
		const longestCell = 100
		lines := 1 + bytes.Count(field, []byte{q.newline})
		if q.delimiter == '\t' {
			return lines > longestCell || lines > 1 && endsInInches(field)
		}
		return lines > longestCell && endsInInches(field)
	}
	if q.width < 2 || bytes.IndexByte(field, q.delimiter) < 0 {
		return false
	}
	if bytes.IndexByte(field, q.newline) < 0 {
		return q.delimiter == '\t' && q.isInShortRow(data, open)
	}
	start, end := lex.AfterLast(data[:open], q.newline), lex.FindFar(data, closer, q.newline)
	text := data[start:end]
	first, last := text[:bytes.IndexByte(text, q.newline)], text[lex.AfterLast(text, q.newline):]
	isSpaced := open > 0 && data[open-1] == ' ' // so a space after a delimiter is no sign of prose
	isRow := func(line []byte) bool { return q.isRow(line) || isSpaced && q.countFields(line) == q.width }
	lines, rows := 0, 0
	for line := range bytes.SplitSeq(text, []byte{q.newline}) {
		lines += lex.One(!parse.IsBlank(line, 0))
		rows += lex.One(isRow(line))
	}
	if q.delimiter == '\t' {
		return 2*rows > lines || q.isRow(first) && q.isRow(last)
	}
	if q.countFields(first) != q.width || q.countFields(last) != q.width {
		return false
	}
	around := slices.Concat(data[start:open], data[closer+1:end])
	if bytes.IndexByte(around, q.quote) < 0 && q.countFields(around) != q.width {
		return 2*rows > lines
	}
	if q.quotesFields {
		return false
	}
	const manyDelimiters = 4
	areMany := (rows-2)*(q.width-1) >= manyDelimiters
	return rows == lines && areMany || (rows == lines || areMany && 4*rows >= 3*lines) && q.areAlike(first, last)
}

// endsInInches reports whether a quote after some text would follow a small number, as in Remix 12".
func endsInInches(text []byte) bool {
	rest := bytes.TrimRight(text, "0123456789")
	digits := len(text) - len(rest)
	return (digits == 1 || digits == 2) && len(rest) > 0 && lex.IsSpace(rest[len(rest)-1])
}

// areAlike reports whether the lines that a quote opens and closes in are rows of one table. The quotes must be in the same column,
// and the other columns must agree in whether they have digits first. One must have digits or the same text in both, or the closer stand for inches.
func (q quoting) areAlike(first, last []byte) bool {
	opening, closing := bytes.Split(bytes.TrimSpace(first), []byte{q.delimiter}), bytes.Split(bytes.TrimSpace(last), []byte{q.delimiter})
	if len(opening) != len(closing) {
		return false
	}
	hasSign := false
	for i := range opening {
		a, b := bytes.TrimSpace(opening[i]), bytes.TrimSpace(closing[i])
		switch opens, closes := bytes.Count(a, []byte{q.quote}), bytes.Count(b, []byte{q.quote}); {
		case opens != closes || opens > 1:
			return false
		case opens == 1:
			if len(a) < 2 || !lex.IsLetter(a[1]) && a[1] < utf8.RuneSelf {
				return false
			}
			hasSign = hasSign || len(b) > 0 && endsInInches(b[:len(b)-1])
		case len(a) == 0 || len(b) == 0:
		case lex.IsDigit(a[0]) != lex.IsDigit(b[0]):
			return false
		default:
			hasSign = hasSign || lex.IsDigit(a[0]) || bytes.Equal(a, b)
		}
	}
	return hasSign
}

// isInShortRow reports whether data[i] is in a line with just a row's delimiters. Looking only so far keeps the work linear.
func (q quoting) isInShortRow(data []byte, i int) bool {
	const longest = 4 << 10
	from := max(i-longest, 0)
	line := data[from+lex.AfterLast(data[from:i], q.newline) : lex.FindFar(data[:min(i+longest, len(data))], i, q.newline)]
	return len(line) < longest && q.countFields(line) == q.width
}

// isRow reports whether a line is a row if its quotes mean nothing. Indented text and prose are not.
func (q quoting) isRow(line []byte) bool {
	if q.delimiter == '\t' {
		return len(line) > 0 && line[0] != '\t' && q.countFields(line) >= q.width
	}
	return q.countFields(line) == q.width && !bytes.Contains(line, []byte{q.delimiter, ' '})
}

// mayHaveStrays reports whether the quoted bytes that markInside found hold a tab, or are between stray quotes.
// Only a field with a line as wide as a row can be, so only those are judged.
func (s *splitter) mayHaveStrays(data []byte, breaks scan.Bitmap) bool {
	marks := breaks
	if s.delimiter == '\t' {
		marks = s.ends
	}
	var found uint64
	suspects := s.suspects
	quoted, marks := s.quotes[:len(suspects)], marks[:len(suspects)]
	for w := range suspects {
		suspects[w] = quoted[w] & marks[w]
		found |= quoted[w] & marks[w]
	}
	if found == 0 || s.delimiter == '\t' {
		return found != 0
	}
	closer := 0 // of the last field that was judged
	return !s.all(func(end int) bool {
		if end < closer || s.countLine(data, breaks, end) != s.width {
			return true
		}
		open := lex.AfterLast(data[:end], s.quote) - 1
		for open > 0 && data[open-1] == s.quote { // a doubled one
			open = lex.AfterLast(data[:open-1], s.quote) - 1
		}
		closer, _ = s.close(data, open, true)
		return closer > end && !s.areStrays(data, open, closer)
	})
}

// countLine is countFields for the line that has some end, by the bitmaps as they are before quoted bytes are cleared.
func (s *splitter) countLine(data []byte, breaks scan.Bitmap, end int) int {
	fields, below := 1, uint64(1)<<(end&63)-1
	for w := end >> 6; w >= 0; w-- {
		if earlier := breaks[w] & below; earlier != 0 {
			return fields + bits.OnesCount64(s.ends[w]&below>>bits.Len64(earlier))
		}
		fields += bits.OnesCount64(s.ends[w] & below)
		below = ^uint64(0)
	}
	return s.countFields(data[lex.AfterLast(data[:end], s.newline):end]) // the first line may follow a header
}

// quotesFields reports whether one of the sample's first quoted fields needs its quotes, for a delimiter or a line break.
// Quotes that could be strays show nothing.
func (s *sniffer) quotesFields() bool {
	const enough = 64
	seen := 0
	for open, closer := range quotingOf(&s.Dialect).pairs(s.Data, s.start, true) {
		field := s.Data[open:closer]
		if bytes.IndexByte(field, s.Delimiter) >= 0 || bytes.IndexByte(field, s.Newline) >= 0 {
			return true
		}
		seen++
		if seen == enough {
			break
		}
	}
	return false
}
