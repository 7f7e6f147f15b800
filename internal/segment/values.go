package segment

import (
	"encoding/binary"
	"math/bits"

	"tally/internal/lex"
	"tally/internal/scan"
)

// spanSize is the bytes that Values takes for each text, besides the text.
const spanSize = 8

// Values is a list of texts.
type Values struct {
	Text  []byte
	Spans []lex.Span
}

// At returns one of the texts.
func (v *Values) At(i int) []byte { return v.Text[v.Spans[i].Start:v.Spans[i].End] }

func (v *Values) reset() {
	v.Text = v.Text[:0]
	v.Spans = v.Spans[:0]
}

// end closes the text that was appended from start on.
func (v *Values) end(start int) {
	v.Spans = append(v.Spans, lex.Span{Start: uint32(start), End: uint32(len(v.Text))})
}

func (v *Values) add(text []byte) {
	start := len(v.Text)
	v.Text = scan.Append(v.Text, text)
	v.end(start)
}

// sharedPrefix returns how many bytes two texts start with alike.
func sharedPrefix(a, b []byte) int {
	i, n := 0, min(len(a), len(b))
	if n <= scan.Short && min(cap(a), cap(b)) >= scan.Short {
		return min(n, sharedOfShort((*[scan.Short]byte)(a[:scan.Short]), (*[scan.Short]byte)(b[:scan.Short])))
	}
	for ; i+8 <= n; i += 8 {
		if differ := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); differ != 0 {
			return i + bits.TrailingZeros64(differ)/8
		}
	}
	for i < n && a[i] == b[i] {
		i++
	}
	return i
}

// sharedOfShort is sharedPrefix with a branch only between halves, since where texts part is hard to predict.
func sharedOfShort(a, b *[scan.Short]byte) int {
	differ := func(i int) uint64 { return binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]) }
	base, low, high := 0, differ(0), differ(8)
	if low|high == 0 {
		base, low, high = 16, differ(16), differ(24)
	}
	zeros := bits.TrailingZeros64(low)
	return base + (zeros+bits.TrailingZeros64(high)&-(zeros>>6))>>3
}
