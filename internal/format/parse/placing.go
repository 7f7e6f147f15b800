package parse

import "slices"

// A Placing says in which columns one header has the job's fields. A source has several if its header changes, as in joined files.
type Placing struct {
	Width   int   // 0 if the placing is not known
	Columns []int // as in a Dialect
}

// A placing must reach the next chunk, so it is packed into a Context. The first header's is 0. Any other is
// width + widths*n, where the digits of n, in base width+1, are the columns plus one.
const (
	widths           = 1024
	unpacked Context = -1 // the digits would not fit
)

// ContextOf returns the context that stands for a placing.
func (l *Layout) ContextOf(p Placing) Context {
	if p.Width == l.Width && slices.Equal(p.Columns, l.Columns) {
		return 0
	}
	const room = 1 << 62 / widths
	packed, base := int64(0), int64(p.Width+1)
	for _, column := range slices.Backward(p.Columns) {
		if p.Width == 0 || p.Width >= widths || packed >= room/base {
			return unpacked
		}
		packed = packed*base + int64(column+1)
	}
	return Context(packed*widths + int64(p.Width))
}

// PlacingOf is the reverse of ContextOf.
func (l *Layout) PlacingOf(context Context) Placing {
	if context == 0 {
		return Placing{l.Width, l.Columns}
	}
	packed := int64(max(context, 0))
	p := Placing{Width: int(packed % widths)}
	packed /= widths
	for base := int64(p.Width + 1); len(p.Columns) < len(l.Columns); packed /= base {
		p.Columns = append(p.Columns, int(packed%base)-1)
	}
	return p
}

// HeaderStride returns the stride of lines whose last header has a context. Lines with none have the zero Stride.
func HeaderStride(last Context) Stride { return Stride{First: 1, Last: last} }

// LastHeader is the After of a Tracker whose strides are those of HeaderStride.
type LastHeader struct{}

// After implements Tracker.
func (LastHeader) After(before Context, s Stride) Context {
	if s.First == 0 {
		return before
	}
	return s.Last
}
