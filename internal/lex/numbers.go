package lex

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// AppendFloat appends the fewest digits that read back as a float of that many bits.
// Like JSON, it has an exponent only for the very small and the very large.
func AppendFloat(text []byte, x float64, width int) []byte {
	switch size := math.Abs(x); {
	case size == 0:
		return append(text, '0')
	case math.IsInf(x, 0):
		return append(text, "-Infinity"[One(x > 0):]...)
	case size < 1e-6 || size >= 1e21:
		return strconv.AppendFloat(text, x, 'e', -1, width)
	}
	return strconv.AppendFloat(text, x, 'f', -1, width)
}

// AppendInt is strconv.AppendInt in base 10. It writes up to eight digits at once, with no branch on their number.
func AppendInt(text []byte, n int64) []byte {
	if uint64(n) >= 1e8 {
		return strconv.AppendInt(text, n, 10)
	}
	// Each step splits all parts of the word in two: into four digits each, then two, then one.
	word := uint64(n)/1e4 | uint64(n)%1e4<<32
	high := word * 10486 >> 20 & 0x0000007f0000007f
	word = high | (word-100*high)<<16
	high = word * 103 >> 10 & 0x000f000f000f000f
	word = high | (word-10*high)<<8
	zeros := bits.TrailingZeros64(word|1<<56) / 8
	text = binary.LittleEndian.AppendUint64(text, (word|0x3030303030303030)>>(8*zeros))
	return text[:len(text)-zeros]
}
