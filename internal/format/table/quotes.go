package table

import (
	"bytes"
	"iter"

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
	quotesFields              bool // as in the dialect
}

func quotingOf(d *parse.Dialect) quoting {
	q := quoting{d.Delimiter, d.Newline, '"', d.Width, d.Escapes, d.IsEven, d.QuotesFields}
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
