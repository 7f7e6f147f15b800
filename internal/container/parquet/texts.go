package parquet

import (
	"errors"
	"io"
	"slices"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"

	"tally/internal/format/rows"
	"tally/internal/lex"
	"tally/internal/scan"
)

// A style writes a leaf's values as the cells of rows, or else as JSON.
type style struct {
	converter
	isCell bool
}

func (s style) null() string {
	if s.isCell {
		return string(rows.CellEnd)
	}
	return "null"
}

// texts holds a null and then the text of some values. Its data can be read scan.Short bytes past any of them.
type texts struct {
	data  []byte
	spans []lex.Span

	values []pq.Value
	raw    []byte // one value before it is quoted
}

// maxPageText is what a span can address.
const maxPageText = 1 << 31

var errLongPage = errors.New("one page holds over 2 GiB")

// write sets t to the text of a page's values.
func (t *texts) write(v *values, leaf *node, s style) (err error) {
	t.data, t.spans = append(t.data[:0], s.null()...), t.spans[:0]
	switch kind := v.Kind(); {
	case v.count == 0:
	case s.isCell && s.isInteger && kind == encoding.Int32:
		writeIntegers(t, v.Int32()[:v.count])
	case s.isCell && s.isInteger && kind == encoding.Int64:
		writeIntegers(t, v.Int64()[:v.count])
	case s.isCell && s.isBytes && t.writePlainBytes(v.Values, v.count):
	default:
		err = t.writeEach(v.each(leaf), s)
	}
	if len(t.data) >= maxPageText {
		return errLongPage
	}
	t.data = slices.Grow(t.data, scan.Short)
	return err
}

func (t *texts) writeEach(values pq.ValueReader, s style) error {
	t.values = scan.Resize(t.values, 256)
	for len(t.data) < maxPageText {
		n, err := values.ReadValues(t.values)
		for _, v := range t.values[:n] {
			start := len(t.data)
			switch {
			case s.isCell && s.isText:
				t.data = rows.EndCell(s.append(t.data, v), start)
			case s.isCell:
				t.data = append(s.append(t.data, v), rows.CellEnd)
			case s.isText:
				t.raw = s.append(t.raw[:0], v)
				t.data = appendQuoted(t.data, t.raw)
			default:
				t.data = s.append(t.data, v)
			}
			t.spans = append(t.spans, lex.Span{Start: uint32(start), End: uint32(len(t.data))})
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func writeIntegers[T int32 | int64](t *texts, values []T) {
	data, spans := t.data, scan.Resize(t.spans, len(values))
	for i, v := range values {
		spans[i].Start = uint32(len(data))
		data = append(lex.AppendInt(data, int64(v)), rows.CellEnd)
		spans[i].End = uint32(len(data))
	}
	t.data, t.spans = data, spans
}

// writePlainBytes writes a page of strings, and reports whether it could: none may need an escape.
func (t *texts) writePlainBytes(values encoding.Values, count int) bool {
	all, offsets := values.ByteArray()
	offsets = offsets[:count+1]
	if rows.NeedsEscapes(all[offsets[0]:offsets[count]]) {
		return false
	}
	data := slices.Grow(t.data, int(offsets[count]-offsets[0])+count+scan.Short)
	spans := scan.Resize(t.spans, count)
	for i := range spans {
		spans[i].Start = uint32(len(data))
		data = append(append(data, all[offsets[i]:offsets[i+1]]...), rows.CellEnd)
		spans[i].End = uint32(len(data))
	}
	t.data, t.spans = data, spans
	return true
}
