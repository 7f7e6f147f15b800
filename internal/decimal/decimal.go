// Package decimal is exact decimal arithmetic. Numbers that fit 64 bits cost no
// allocation; the rest move to math/big, so a sum never overflows or rounds.
package decimal

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
)

// MaxDigits bounds the digits of a parsed number on each side of its point.
// It admits every float64.
const MaxDigits = 400

// The ways in which reading a number fails.
var (
	ErrSyntax   = errors.New("not a number")
	ErrOverflow = errors.New("overflow: a number has at most 400 digits on each side of its point")
	ErrCorrupt  = errors.New("corrupt number")
)

// A Number is units / 10^scale. The zero value is 0, and values are immutable.
type Number struct {
	units int64
	wide  *big.Int // replaces units when they do not fit
	scale int32
}

var powers = func() (p [19]int64) {
	p[0] = 1
	for i := 1; i < len(p); i++ {
		p[i] = p[i-1] * 10
	}
	return p
}()

// Int returns n as a Number.
func Int(n int64) Number { return Number{units: n} }

// Scaled returns units / 10^scale.
func Scaled(units int64, scale int32) Number { return Number{units: units, scale: scale} }

// Unscaled returns what Scaled takes for n, if its units fit.
func (n Number) Unscaled() (units int64, scale int32, fits bool) {
	return n.units, n.scale, n.wide == nil
}

// Parse reads a number as programs write it: 12, -0.5, .5, 1.5e-3.
func Parse(text []byte) (Number, error) {
	digits := text
	if len(digits) > 0 && (digits[0] == '-' || digits[0] == '+') {
		digits = digits[1:]
	}
	if len(digits) > 18 {
		return parseLong(string(text))
	}
	var units int64
	point := -1
	for i, c := range digits {
		switch {
		case c-'0' <= 9:
			units = units*10 + int64(c-'0')
		case c == '.' && point < 0:
			point = i
		case (c == 'e' || c == 'E') && i > 0:
			return parseLong(string(text))
		default:
			return Number{}, ErrSyntax
		}
	}
	if len(digits) == 0 || len(digits) == 1 && point == 0 {
		return Number{}, ErrSyntax
	}
	if text[0] == '-' {
		units = -units
	}
	if point < 0 {
		return Number{units: units}, nil
	}
	return Number{units: units, scale: int32(len(digits) - 1 - point)}, nil
}

func parseLong(text string) (Number, error) {
	var exponent int64
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		var err error
		// Out of range, the exponent is clamped, and overflows below.
		if exponent, err = strconv.ParseInt(text[i+1:], 10, 32); errors.Is(err, strconv.ErrSyntax) {
			return Number{}, ErrSyntax
		}
		text = text[:i]
	}
	sign := ""
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		sign, text = text[:1], text[1:]
	}
	whole, fraction, _ := strings.Cut(text, ".")
	digits := whole + fraction
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return Number{}, ErrSyntax
	}
	significant := strings.TrimRight(digits, "0")
	scale := int64(len(significant)-len(whole)) - exponent
	if significant = strings.TrimLeft(significant, "0"); significant == "" {
		return Number{}, nil
	}
	if scale > MaxDigits || int64(len(significant))-scale > MaxDigits {
		return Number{}, ErrOverflow
	}
	units, _ := new(big.Int).SetString(sign+significant+strings.Repeat("0", int(max(-scale, 0))), 10)
	return fromBig(units, int32(max(scale, 0))), nil
}

func fromBig(units *big.Int, scale int32) Number {
	if units.IsInt64() {
		return Number{units: units.Int64(), scale: scale}
	}
	return Number{wide: units, scale: scale}
}

func power(n int32) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// bigAt returns a fresh copy of the units at a scale no smaller than n's.
func (n Number) bigAt(scale int32) *big.Int {
	units := big.NewInt(n.units)
	if n.wide != nil {
		units.Set(n.wide)
	}
	if scale == n.scale {
		return units
	}
	return units.Mul(units, power(scale-n.scale))
}

// unitsAt is bigAt for units that fit 64 bits.
func (n Number) unitsAt(scale int32) (units int64, fits bool) {
	shift := scale - n.scale
	if n.wide != nil || int(shift) >= len(powers) {
		return 0, false
	}
	high, low := bits.Mul64(uint64(max(n.units, -n.units)), uint64(powers[shift]))
	return n.units * powers[shift], high == 0 && low <= math.MaxInt64
}

// isLike reports whether two numbers are plain units of one scale, as those of one column mostly are.
func (n Number) isLike(m Number) bool { return n.scale == m.scale && n.wide == nil && m.wide == nil }

// Add returns n + m.
func (n Number) Add(m Number) Number {
	if sum := n.units + m.units; n.isLike(m) && (sum^n.units)&(sum^m.units) >= 0 {
		return Number{units: sum, scale: n.scale}
	}
	scale := max(n.scale, m.scale)
	a, aFits := n.unitsAt(scale)
	b, bFits := m.unitsAt(scale)
	if sum := a + b; aFits && bFits && (sum^a)&(sum^b) >= 0 {
		return Number{units: sum, scale: scale}
	}
	sum := n.bigAt(scale)
	return fromBig(sum.Add(sum, m.bigAt(scale)), scale)
}

// Compare returns -1, 0 or 1 as n is below, equal to or above m.
func (n Number) Compare(m Number) int {
	if n.isLike(m) {
		return cmp.Compare(n.units, m.units)
	}
	scale := max(n.scale, m.scale)
	a, aFits := n.unitsAt(scale)
	b, bFits := m.unitsAt(scale)
	if aFits && bFits {
		return cmp.Compare(a, b)
	}
	return n.bigAt(scale).Cmp(m.bigAt(scale))
}

// Over returns the float64 nearest to n / divisor, for a divisor above zero.
func (n Number) Over(divisor int64) float64 {
	const exact = 1 << 53 // one division of exact operands rounds correctly
	if below, fits := Int(divisor).unitsAt(n.scale); fits && below <= exact && n.wide == nil && -exact <= n.units && n.units <= exact {
		return float64(n.units) / float64(below)
	}
	quotient, _ := new(big.Rat).SetFrac(n.bigAt(n.scale), Int(divisor).bigAt(n.scale)).Float64()
	return quotient
}

// String returns the shortest plain form, which equal numbers share.
func (n Number) String() string {
	digits := strconv.FormatInt(n.units, 10)
	if n.wide != nil {
		digits = n.wide.String()
	}
	if n.scale == 0 {
		return digits
	}
	sign := ""
	if digits[0] == '-' {
		sign, digits = "-", digits[1:]
	}
	digits = strings.Repeat("0", max(0, int(n.scale)+1-len(digits))) + digits
	point := len(digits) - int(n.scale)
	return sign + strings.TrimSuffix(digits[:point]+"."+strings.TrimRight(digits[point:], "0"), ".")
}

// Append appends the stored form of n.
func (n Number) Append(dst []byte) []byte {
	if n.wide == nil {
		return binary.AppendVarint(binary.AppendUvarint(dst, uint64(n.scale)<<1), n.units)
	}
	magnitude := n.wide.Bytes()
	dst = binary.AppendUvarint(dst, uint64(n.scale)<<1|1)
	return append(binary.AppendVarint(dst, int64(len(magnitude)*n.wide.Sign())), magnitude...)
}

// Decode reads exactly what Append wrote.
func Decode(data []byte) (Number, error) {
	tag, i := binary.Uvarint(data)
	if i <= 0 || tag>>1 > MaxDigits {
		return Number{}, ErrCorrupt
	}
	units, j := binary.Varint(data[i:])
	if j <= 0 {
		return Number{}, ErrCorrupt
	}
	magnitude := data[i+j:]
	if tag&1 == 0 && len(magnitude) == 0 {
		return Number{units: units, scale: int32(tag >> 1)}, nil
	}
	if tag&1 == 0 || max(units, -units) != int64(len(magnitude)) {
		return Number{}, ErrCorrupt
	}
	wide := new(big.Int).SetBytes(magnitude)
	if units < 0 {
		wide.Neg(wide)
	}
	return fromBig(wide, int32(tag>>1)), nil
}
