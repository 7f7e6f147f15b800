package table

import (
	"bytes"
	"iter"
	"math/bits"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/scan"
)

// quoting holds the rule for quotes in delimited text. A quote opens a field
// only at its start, and only if the next quote that is not doubled ends that
// field. Any other quote is an ordinary character. Spaces may lie outside the quotes.
type quoting struct{ delimiter, newline byte }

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

// close returns the offset of the quote that closes the one at data[open].
// Unless the data is whole, more of it may follow.
func (q quoting) close(data []byte, open int, whole bool) int {
	closer, end := undecided, len(data)
	for i := open + 1; ; i += 2 {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			break
		}
		if i += n; i+1 == len(data) || data[i+1] != '"' {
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

// outgrowsRecord reports whether quoting data[open:end] would join lines into too long a record.
func (q quoting) outgrowsRecord(data []byte, open, end int) bool {
	return bytes.IndexByte(data[open:end], q.newline) >= 0 && end-lex.AfterLast(data[:open], q.newline) > job.MaxRecord
}

// pairs yields the quotes that open and close each quoted field after start,
// which is outside any. The last closer may be undecided.
func (q quoting) pairs(data []byte, start int, whole bool) iter.Seq2[int, int] {
	return func(yield func(open, closer int) bool) {
		for open := start; ; open++ {
			n := bytes.IndexByte(data[open:], '"')
			if n < 0 {
				return
			}
			if open += n; !q.opensField(data, open) {
				continue
			}
			if closer := q.close(data, open, whole); closer != ordinary {
				if !yield(open, closer) || closer == undecided {
					return
				}
				open = closer
			}
		}
	}
}

// cut returns the offset after the last line break that is certainly outside quotes.
func (q quoting) cut(data []byte) int {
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

// lastBreak is cut for data[start:end], which starts outside quotes.
func (q quoting) lastBreak(data []byte, start, end int) (cut int) {
	for open, closer := range q.pairs(data, start, false) {
		if open >= end {
			break
		}
		if n := lex.AfterLast(data[start:open], q.newline); n > 0 {
			cut = start + n
		}
		if start = closer; closer == undecided || closer >= end {
			return cut
		}
	}
	return end
}

// lastOutside returns a late offset that is outside quotes whatever comes
// before it, so that cutting need not read from the start. An odd run of quotes
// in mid-field gives one: it closes a field, or shows its opener to be ordinary,
// or is ordinary itself.
func (q quoting) lastOutside(data []byte) int {
	outside := len(data)
	for {
		end := lex.AfterLast(data[:outside], '"')
		if end == 0 {
			return outside
		}
		for outside = end - 1; outside > 0 && data[outside-1] == '"'; {
			outside--
		}
		if (end-outside)%2 == 1 && !q.opensField(data, outside) {
			return end
		}
	}
}

// markInside turns the bitmap of data's quotes into that of the quoted bytes, on
// the assumption that quotes alternately open and close. It reports whether they do.
func (q quoting) markInside(data []byte, quotes, ends scan.Bitmap) bool {
	var inside uint64     // all ones after an odd number of quotes
	previous := uint64(1) // whether the byte before this word ends a field or is a quote
	edge := quotes[0] | ends[0]
	for w, word := range quotes[:len(quotes)-1] {
		next := quotes[w+1] | ends[w+1]
		if word == 0 {
			quotes[w], previous, edge = inside, edge>>63, next
			continue
		}
		parity := word ^ word<<1
		parity ^= parity << 2
		parity ^= parity << 4
		parity ^= parity << 8
		parity ^= parity << 16
		parity ^= parity<<32 ^ inside
		// Most quotes touch a field's end or their double. The others get a closer look.
		for odd := word & (parity&^(edge<<1|previous) | ^parity&^(edge>>1|next<<63)); odd != 0; odd &= odd - 1 {
			i := 64*w + bits.TrailingZeros64(odd)
			if opens := parity&odd&-odd != 0; opens && !q.opensField(data, i) || !opens && q.fieldEnd(data, i+1) == ordinary {
				return false
			}
		}
		quotes[w], inside = parity, uint64(int64(parity)>>63)
		previous, edge = edge>>63, next
	}
	return inside == 0
}

// unquote returns a field's content, which may have to go to Extra.
func (q quoting) unquote(t *parse.Text, field parse.Span) parse.Span {
	data := t.Data[field.Start:field.End]
	open := 0
	for open < len(data) && data[open] == ' ' {
		open++
	}
	if open == len(data) || data[open] != '"' {
		return field
	}
	mark, from := len(t.Extra), open+1
	for {
		n := bytes.IndexByte(data[from:], '"')
		if n < 0 {
			break
		}
		end := from + n
		if end+1 < len(data) && data[end+1] == '"' {
			t.Extra, from = append(t.Extra, data[from:end+1]...), end+2
			continue
		}
		if q.fieldEnd(data, end+1) == ordinary {
			break
		}
		if from == open+1 {
			return parse.Span{Start: field.Start + uint32(from), End: field.Start + uint32(end)}
		}
		t.Extra = append(t.Extra, data[from:end]...)
		return t.Since(mark)
	}
	t.Extra = t.Extra[:mark]
	return field
}
