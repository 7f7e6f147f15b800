package stamp

import (
	"encoding/binary"

	"tally/internal/lex"
	"tally/internal/scan"
)

// ReadAll returns the time of each of some stamps, or unreadable where Read fails. It reuses dst.
func (r *Reader) ReadAll(dst []int64, text *lex.Text, stamps []lex.Span, unreadable int64) []int64 {
	dst = scan.Resize(dst, len(stamps))
	var m minute
	for i := 0; i < len(stamps); i++ {
		before, stamp := r.base, text.Bytes(stamps[i])
		unix, err := r.Read(stamp)
		if dst[i] = unix; err != nil {
			dst[i] = unreadable
		} else if r.base == before && m.learn(r, stamp) { // two stamps of one minute are seldom alone
			i += m.read(dst[i+1:], text.Data, stamps[i+1:])
		}
	}
	return dst
}

// longestStamp has room for nanoseconds and an offset.
const longestStamp = 40

// A minute reads the stamps that differ from one only in the digits of their seconds, eight bytes at a time.
//
// A stamp XORed with same is zero in each byte that must be equal, and has the value of each digit.
// Adding excess to a digit that is too large carries into its high bits, so a stamp fits if it then has none of the bits in wrong.
type minute struct {
	same, excess, wrong [longestStamp]byte
	length              uint32
	seconds             int // their offset
	base                int64
}

// learn takes the stamp that a reader has just read, and reports whether it has seconds that can change.
func (m *minute) learn(r *Reader, stamp []byte) bool {
	n := len(r.head)
	if !r.hasSeconds || len(stamp) > longestStamp || !r.isRemembered(stamp) {
		return false
	}
	*m = minute{length: uint32(len(stamp)), seconds: n, base: r.base}
	copy(m.same[:], stamp)
	for i := range stamp {
		m.wrong[i] = 0xff
	}
	for i := n; i < len(stamp)-len(r.tail); i++ {
		if lex.IsDigit(stamp[i]) {
			m.same[i], m.excess[i], m.wrong[i] = '0', 0xf-9, 0xf0
		}
	}
	m.excess[n] = 0xf - 5
	return true
}

// read fills dst up to the first stamp that is not of the minute, and returns how many were.
func (m *minute) read(dst []int64, data []byte, stamps []lex.Span) int {
	dst = dst[:len(stamps)]
	for i, span := range stamps {
		start := int(span.Start)
		if span.End-span.Start != m.length || start+longestStamp > len(data) {
			return i
		}
		stamp := (*[longestStamp]byte)(data[start : start+longestStamp])
		if m.wrongBits(stamp, 0)|m.wrongBits(stamp, 8)|m.wrongBits(stamp, 16)|m.wrongBits(stamp, 24)|m.wrongBits(stamp, 32) != 0 {
			return i
		}
		dst[i] = m.base + int64(stamp[m.seconds]&0xf)*10 + int64(stamp[m.seconds+1]&0xf)
	}
	return len(stamps)
}

func (m *minute) wrongBits(stamp *[longestStamp]byte, at int) uint64 {
	differing := binary.LittleEndian.Uint64(stamp[at:]) ^ binary.LittleEndian.Uint64(m.same[at:])
	return (differing | (differing + binary.LittleEndian.Uint64(m.excess[at:]))) & binary.LittleEndian.Uint64(m.wrong[at:])
}
