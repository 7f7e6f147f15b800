package segment

import (
	"encoding/binary"

	"tally/internal/lex"
	"tally/internal/scan"
	"tally/internal/varint"
)

// In a page of texts each is stored as how many bytes it shares with the one before, and the rest.
// Every restartEvery-th shares none, and the page ends with where those start, so any text is found in a few steps.
const restartEvery = 16

// A textEncoder builds a page of texts.
type textEncoder struct {
	data, restarts, last []byte
	len                  int
}

func (e *textEncoder) add(text []byte) {
	shared := 0
	if e.len%restartEvery == 0 {
		e.restarts = binary.LittleEndian.AppendUint32(e.restarts, uint32(len(e.data)))
	} else {
		shared = sharedPrefix(e.last, text)
	}
	if len(text) < 0x80 {
		e.data = append(e.data, byte(shared), byte(len(text)-shared))
	} else {
		e.data = binary.AppendUvarint(binary.AppendUvarint(e.data, uint64(shared)), uint64(len(text)-shared))
	}
	e.data = append(e.data, text[shared:]...)
	e.last = scan.Append(e.last[:0], text)
	e.len++
}

// addShort adds texts up to the next restart, for as long as their lengths take one byte, and returns how many.
func (e *textEncoder) addShort(texts [][]byte) (n int) {
	const block = scan.Short / 2
	texts = texts[:min(len(texts), -e.len&(restartEvery-1))]
	data, last := scan.Reserve(e.data, restartEvery*(2+0x80)), e.last
	for ; n < len(texts) && len(texts[n]) < 0x80; n++ {
		shared := sharedPrefix(last, texts[n])
		last = texts[n]
		rest := last[shared:]
		data = append(data, byte(shared), byte(len(rest)))
		if end := len(data); len(rest) <= block && cap(rest) >= block {
			*(*[block]byte)(data[end : end+block]) = [block]byte(rest[:block])
			data = data[:end+len(rest)]
		} else {
			data = append(data, rest...)
		}
	}
	e.data = data
	e.last = append(e.last[:0], last...)
	e.len += n
	return n
}

func (e *textEncoder) size() int { return len(e.data) + len(e.restarts) }

// finish appends the page, and empties the encoder.
func (e *textEncoder) finish(dst []byte) []byte {
	dst = append(append(dst, e.data...), e.restarts...)
	*e = textEncoder{data: e.data[:0], restarts: e.restarts[:0], last: e.last}
	return dst
}

// A textDecoder reads a page of texts.
type textDecoder struct {
	data, restarts []byte
	rest           []byte
	next           int    // the position of the text that rest starts with
	text           []byte // the one before that
}

// open reports whether a page can hold n texts.
func (d *textDecoder) open(page []byte, n int) bool {
	end := len(page) - 4*((n+restartEvery-1)/restartEvery)
	if end < 0 {
		return false
	}
	*d = textDecoder{data: page[:end], restarts: page[end:], rest: page[:end], text: d.text[:0]}
	return true
}

// seek makes d.text the text at a position, and reports whether the page was sound.
func (d *textDecoder) seek(position int) bool {
	if restart := position / restartEvery; position+1 < d.next || restart*restartEvery > d.next {
		offset := binary.LittleEndian.Uint32(d.restarts[4*restart:])
		if int64(offset) > int64(len(d.data)) {
			return false
		}
		d.rest = d.data[offset:]
		d.next = restart * restartEvery
	}
	// Most texts are short: two numbers of one byte each, and a suffix that is copied as one block.
	const block = scan.Short
	text, rest := d.text, d.rest
	for ; d.next <= position; d.next++ {
		if len(rest) >= 2+block {
			if shared, length := int(rest[0]), int(rest[1]); length <= block && shared < 0x80 && shared <= len(text) && shared+block <= cap(text) {
				scan.CopyShort(text[shared:], rest[2:])
				text, rest = text[:shared+length], rest[2+length:]
				continue
			}
		}
		slow := varint.Decoder{Rest: rest}
		shared := slow.UpTo(len(text))
		text = scan.Append(text[:shared], slow.Bytes())
		rest = slow.Rest
		if slow.Failed {
			return false
		}
	}
	d.text, d.rest = text, rest
	return true
}

// text returns one text, which is valid until the column is read again.
func (c *columnReader) text(item int) []byte {
	isOpen := c.page.holds(item) || c.turnTo(item) && c.texts.open(c.data, c.page.end-c.page.first)
	if !isOpen || !c.texts.seek(item-c.page.first) {
		c.owner.fail(ErrCorrupt)
		c.page = page{}
		return nil
	}
	return c.texts.text
}

// readTexts makes dst the items [from, to).
func (c *columnReader) readTexts(dst *Values, from, to int) {
	dst.reset()
	for item := from; item < to; item = from + len(dst.Spans) {
		dst.add(c.text(item))
		if c.owner.err == nil {
			c.texts.appendShort(dst, min(min(to, c.page.end)-item-1, shortRun))
		}
	}
}

// shortRun is the most texts for which appendShort is asked to make room at once.
const shortRun = 512

// appendShort appends up to n of the next texts, for as long as they are short. The last text of dst is the decoder's.
func (d *textDecoder) appendShort(dst *Values, n int) {
	const block = scan.Short / 2
	if len(d.rest) < 2 || d.rest[0] > block || d.rest[1] > block {
		return
	}
	text, spans := scan.Reserve(dst.Text, n*scan.Short+scan.Slack), scan.Reserve(dst.Spans, n)
	data, at := d.data, len(d.data)-len(d.rest)
	last, end := len(text)-len(d.text), len(text)
	text = text[:cap(text)]
	// The start of the last text is kept in two words, since reading back what two stores have just written would stall.
	low, high := binary.LittleEndian.Uint64(text[last:]), binary.LittleEndian.Uint64(text[last+8:])
	for ; n > 0 && at+2+block <= len(data); n-- {
		shared, length := int(data[at]), int(data[at+1])
		if shared > min(block, end-last, at) || length > block {
			break
		}
		aligned, keep := (*[block]byte)(data[at+2-shared:]), &firstBytes[shared]
		low = low&keep[0] | binary.LittleEndian.Uint64(aligned[:])&^keep[0]
		high = high&keep[1] | binary.LittleEndian.Uint64(aligned[8:])&^keep[1]
		out := (*[2 * block]byte)(text[end:])
		binary.LittleEndian.PutUint64(out[:], low)
		binary.LittleEndian.PutUint64(out[8:], high)
		*(*[block]byte)(out[shared:]) = [block]byte(data[at+2:])
		last, end, at = end, end+shared+length, at+2+length
		spans = append(spans, lex.Span{Start: uint32(last), End: uint32(end)})
	}
	d.next += len(spans) - len(dst.Spans)
	d.text, d.rest = scan.Append(d.text[:0], text[last:end]), data[at:]
	dst.Text, dst.Spans = text[:end], spans
}

// firstBytes[n] masks the first n bytes of two words.
var firstBytes = func() (masks [17][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// pickTexts makes dst some items, which are best in order.
func (c *columnReader) pickTexts(dst *Values, items []uint32) {
	dst.reset()
	for i, item := range items {
		if i > 0 && item == items[i-1] {
			dst.Spans = append(dst.Spans, dst.Spans[i-1])
		} else {
			dst.add(c.text(int(item)))
		}
	}
}
