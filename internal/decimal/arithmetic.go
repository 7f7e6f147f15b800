package decimal

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// A quotient is rounded to so many significant digits, or to so many decimals if that keeps more.
const (
	QuotientDigits   = 15
	QuotientDecimals = 6
)

// Sign returns -1, 0 or 1.
func (n Number) Sign() int { return n.Compare(Number{scale: n.scale}) }

// Neg returns -n.
func (n Number) Neg() Number {
	if n.wide == nil && n.units != math.MinInt64 {
		return Number{units: -n.units, scale: n.scale}
	}
	units := n.bigAt(n.scale)
	return fromBig(units.Neg(units), n.scale)
}

// Sub returns n - m.
func (n Number) Sub(m Number) Number { return n.Add(m.Neg()) }

// Mul returns n * m.
func (n Number) Mul(m Number) Number {
	high, low := bits.Mul64(magnitude(n.units), magnitude(m.units))
	if n.wide == nil && m.wide == nil && high == 0 && low <= math.MaxInt64 {
		return Number{units: n.units * m.units, scale: n.scale + m.scale}
	}
	units := n.bigAt(n.scale)
	return fromBig(units.Mul(units, m.bigAt(m.scale)), n.scale+m.scale)
}

// MulQuickly sets n to x * y if both are small and not negative, and reports whether they are. It is inlined.
func (n *Number) MulQuickly(x, y *Number) bool {
	if x.wide != nil || y.wide != nil || uint64(x.units|y.units) > math.MaxInt32 || x.scale+y.scale > MaxDigits {
		return false
	}
	*n = Number{units: x.units * y.units, scale: x.scale + y.scale}
	return true
}

// CompareQuickly is Compare, if it reports that the two have one scale and fit 64 bits. It is inlined, and has no branch on the order.
func (n *Number) CompareQuickly(m *Number) (order int, isQuick bool) {
	if n.units > m.units {
		order = 1
	}
	if n.units < m.units {
		order = -1
	}
	return order, n.scale == m.scale && n.wide == nil && m.wide == nil
}

func magnitude(units int64) uint64 { return uint64(max(units, -units)) }

// Overflows reports whether n has more than MaxDigits digits on one side of its point.
func (n Number) Overflows() bool {
	return n.scale > MaxDigits || n.wide != nil && n.digits()-n.scale > MaxDigits
}

// digits returns how many digits the units have.
func (n Number) digits() int32 {
	if n.wide != nil {
		return int32(len(new(big.Int).Abs(n.wide).String()))
	}
	count := int32(1)
	for int(count) < len(powers) && magnitude(n.units) >= uint64(powers[count]) {
		count++
	}
	return count
}

// Div returns n / m, rounded half away from zero, unless m is 0.
// The result depends on their values alone, and not on how many zeros end them.
func (n Number) Div(m Number) (quotient Number, isDefined bool) {
	if m.Sign() == 0 || n.Sign() == 0 {
		return Number{}, m.Sign() != 0
	}
	// The quotient's first digit stands for 10^exponent. That is one less if n's digits, read as 0.ddd, are below m's.
	exponent := n.digits() - n.scale - (m.digits() - m.scale)
	if n.fraction().Compare(m.fraction()) < 0 {
		exponent--
	}
	return n.divide(m, max(QuotientDecimals, QuotientDigits-1-exponent)).reduced(), true
}

// fraction returns n's digits, with no sign and the point before the first.
func (n Number) fraction() Number {
	n.scale = n.digits()
	if n.Sign() < 0 {
		return n.Neg()
	}
	return n
}

// divide returns n / m at a scale, which may be negative, rounded half away from zero.
func (n Number) divide(m Number, scale int32) Number {
	shift := scale + m.scale - n.scale
	if n.wide == nil && m.wide == nil && scale >= 0 {
		if units, fits := divideUnits(magnitude(n.units), magnitude(m.units), shift); fits {
			return Number{units: units * int64(n.Sign()*m.Sign()), scale: scale}
		}
	}
	above, below := n.bigAt(n.scale+max(shift, 0)), m.bigAt(m.scale+max(-shift, 0))
	units, rest := above.QuoRem(above, below, new(big.Int))
	if rest.Lsh(rest, 1).CmpAbs(below) >= 0 {
		units.Add(units, big.NewInt(int64(n.Sign()*m.Sign())))
	}
	if scale < 0 {
		return fromBig(units.Mul(units, power(-scale)), 0)
	}
	return fromBig(units, scale)
}

// divideUnits returns above * 10^shift / below, rounded, if no step needs more than 128 bits.
func divideUnits(above, below uint64, shift int32) (quotient int64, fits bool) {
	const most = int32(len(powers) - 1)
	if shift < -most || shift > 2*most {
		return 0, false
	}
	belowCarry, below := bits.Mul64(below, uint64(powers[max(-shift, 0)]))
	aboveCarry, above := bits.Mul64(above, uint64(powers[max(shift-most, 0)]))
	high, low := bits.Mul64(above, uint64(powers[min(max(shift, 0), most)]))
	if belowCarry != 0 || aboveCarry != 0 || high >= below {
		return 0, false
	}
	units, rest := bits.Div64(high, low, below)
	if units >= math.MaxInt64 {
		return 0, false
	}
	if rest >= below-rest {
		units++
	}
	return int64(units), true
}

// reduced drops the zeros that end a small number's decimals, so that sums of it stay small.
func (n Number) reduced() Number {
	for n.wide == nil && n.scale > 0 && n.units%10 == 0 {
		n.units /= 10
		n.scale--
	}
	return n
}

// Round rounds half away from zero to so many digits after the point, or before it if they are negative.
func (n Number) Round(digits int32) Number {
	switch {
	case digits >= n.scale:
		return n
	case digits < 0 && int(-digits) < len(powers):
		unit := Int(powers[-digits])
		return n.divide(unit, 0).Mul(unit)
	}
	return n.divide(Int(1), digits)
}

// Floor returns the greatest whole number that is not above n.
func (n Number) Floor() Number { return n.FloorTo(Int(1)).Round(0) }

// FloorTo returns the greatest multiple of a positive width that is not above n.
func (n Number) FloorTo(width Number) Number {
	nearest := n.divide(width, 0).Mul(width)
	if nearest.Compare(n) > 0 {
		return nearest.Sub(width)
	}
	return nearest
}

// Int64 returns n if it is a whole number that fits.
func (n Number) Int64() (whole int64, isWhole bool) {
	rounded := n.Round(0)
	return rounded.units, rounded.wide == nil && rounded.Compare(n) == 0
}

// AppendText appends what String returns.
func (n Number) AppendText(dst []byte) []byte {
	n = n.reduced()
	if n.wide != nil || int(n.scale) >= len(powers) {
		return append(dst, n.String()...)
	}
	if n.units < 0 {
		dst = append(dst, '-')
	}
	units, one := magnitude(n.units), uint64(powers[n.scale])
	dst = strconv.AppendUint(dst, units/one, 10)
	if n.scale == 0 {
		return dst
	}
	// A leading 1 keeps the decimals' first zeros, and then gives its place to the point.
	point := len(dst)
	dst = strconv.AppendUint(dst, one+units%one, 10)
	dst[point] = '.'
	return dst
}
