package table

import (
	"bytes"
	"iter"
	"slices"
	"unicode/utf8"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
)

// quoting holds the rule for quotes in delimited text. A quote opens a field
// only at its start, and only if the next quote that is not doubled ends that
// field; failing that, the next that no backslash escapes either. Any other quote is an
// ordinary character, and so are two with whole rows between them. Spaces may lie outside the quotes.
type quoting struct {
	delimiter, newline, quote byte
	width                     int  // of a row, or 0 if that is not known
	escapes                   bool // backslashes escape from the first, and also outside quotes
	isEven                    bool // rows are checked against width
}

func quotingOf(d *parse.Dialect) quoting {
	q := quoting{d.Delimiter, d.Newline, '"', d.Width, d.Escapes, d.IsEven}
	if d.Apostrophes {
		return q.withApostrophes()
	}
	return q
}

func (q quoting) withApostrophes() quoting {
	q.quote = '\''
	return q
}

// What close returns instead of an offset.
const (
	ordinary  = -1
	undecided = -2 // the data ends too soon to tell
)

// opensField reports whether only spaces lie between a field's start and data[i].
func (q quoting) opensField(data []byte, i int) bool {
	for i > 0 && data[i-1] == ' ' && q.delimiter != ' ' {
		i--
	}
	if i == 0 || data[i-1] == q.delimiter || data[i-1] == q.newline {
		return true
	}
	before, found := bytes.CutSuffix(data[:i], []byte(parse.BOM))
	return found && (len(before) == 0 || before[len(before)-1] == q.newline)
}

// fieldEnd returns the end of the field that has only spaces left from data[i] on, or ordinary.
func (q quoting) fieldEnd(data []byte, i int) int {
	for ; i < len(data) && data[i] != q.delimiter && data[i] != q.newline; i++ {
		if data[i] != ' ' && data[i] != '\r' {
			return ordinary
		}
	}
	return i
}

// close returns the offset of the quote that closes the one at data[open], and whether
// backslashes escape between the two. Unless the data is whole, more of it may follow.
func (q quoting) close(data []byte, open int, whole bool) (closer int, escapes bool) {
	if closer = q.partner(data, open, whole, q.escapes); closer == ordinary && !q.escapes {
		return q.partner(data, open, whole, true), true
	}
	return closer, q.escapes
}

// partner is close for one of the two ways to escape a quote.
func (q quoting) partner(data []byte, open int, whole, escapes bool) int {
	closer, end := undecided, len(data)
	for i := open + 1; i < len(data); i += 2 {
		if escapes {
			i = lex.FindUnescaped(data, i, q.quote)
		} else {
			i = lex.Find(data, i, q.quote)
		}
		if i+1 == len(data) || i+1 < len(data) && data[i+1] != q.quote {
			closer, end = i, q.fieldEnd(data, i+1)
			break
		}
	}
	switch {
	case end == ordinary || end > job.MaxRecord && q.outgrowsRecord(data, open, end):
		return ordinary
	case end == len(data) && !whole:
		return undecided
	}
	return max(closer, ordinary)
}

// areStrays reports whether two quotes that could enclose a field are rather in rows of their own,
// as in "Heroes and Remix 12". The data holds the whole of the closer's line.
//
// Tabs are rare in text, and many programs write them with no quoting, so there it is enough that most lines, or the
// outer two, look like rows. With any other delimiter the field would be valid CSV. So the outer two must be rows, and
// either the field would give its row another width, or the lines between are rows too. A few lines must also be alike.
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

func (q quoting) countFields(line []byte) int { return 1 + bytes.Count(line, []byte{q.delimiter}) }

// outgrowsRecord reports whether quoting data[open:end] would join lines into too long a record.
func (q quoting) outgrowsRecord(data []byte, open, end int) bool {
	return bytes.IndexByte(data[open:end], q.newline) >= 0 && end-lex.AfterLast(data[:open], q.newline) > job.MaxRecord
}

// pairs yields the quotes that open and close each quoted field after start,
// which is outside any. The last closer may be undecided.
func (q quoting) pairs(data []byte, start int, whole bool) iter.Seq2[int, int] {
	return func(yield func(open, closer int) bool) {
		lastLine := lex.AfterLast(data, q.newline)
		closerOf := func(open int, escapes bool) int {
			switch closer := q.partner(data, open, whole, escapes); {
			case closer >= lastLine && !whole && q.width > 1:
				return undecided // the rest of its line may show it to be a stray
			case closer >= 0 && q.areStrays(data, open, closer):
				return ordinary
			default:
				return closer
			}
		}
		for open := start; ; open++ {
			n := bytes.IndexByte(data[open:], q.quote)
			if n < 0 {
				return
			}
			if open += n; !q.opensField(data, open) {
				continue
			}
			closer := closerOf(open, q.escapes)
			if closer == ordinary && !q.escapes {
				closer = closerOf(open, true)
			}
			if closer == ordinary {
				continue
			}
			if !yield(open, closer) || closer == undecided {
				return
			}
			open = closer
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

// isEscaped reports whether an odd number of backslashes stands before data[i].
func isEscaped(data []byte, i int) bool {
	return (i-len(bytes.TrimRight(data[:i], `\`)))%2 == 1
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
