package lex

import (
	"math"
	"strconv"
)

// AppendFloat appends the fewest digits that read back as a float of that many bits.
// Like JSON, it has an exponent only for the very small and the very large.
func AppendFloat(text []byte, x float64, bits int) []byte {
	switch size := math.Abs(x); {
	case size == 0:
		return append(text, '0')
	case math.IsInf(x, 0):
		return append(text, "-Infinity"[One(x > 0):]...)
	case size < 1e-6 || size >= 1e21:
		return strconv.AppendFloat(text, x, 'e', -1, bits)
	}
	return strconv.AppendFloat(text, x, 'f', -1, bits)
}
