package measure

import (
	"cmp"
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"time"

	"tally/internal/decimal"
	"tally/internal/varint"
)

// A Value is what a state comes to, or a cell of a column that a question adds. The zero Value is null.
type Value struct {
	exact   decimal.Number
	text    string
	float   float64
	isFloat bool
	isTime  bool
	valid   bool
}

// Exact returns a Value that is shown to its last digit.
func Exact(n decimal.Number) Value { return Value{exact: n, valid: true} }

// Text returns a Value that is no number. Empty text is null.
func Text(text string) Value { return Value{text: text, valid: text != ""} }

// Time returns the Value of a Unix time, which is printed in RFC 3339 and ordered as a time.
func Time(unix decimal.Number, zone *time.Location) Value {
	seconds, _ := unix.Int64()
	return Value{exact: unix, text: time.Unix(seconds, 0).In(zone).Format(time.RFC3339), isTime: true, valid: true}
}

func float(f float64) Value {
	return Value{float: max(-math.MaxFloat64, min(f, math.MaxFloat64)), isFloat: true, valid: true}
}

// IsNull reports whether no record gave the measure a value.
func (v Value) IsNull() bool { return !v.valid }

// IsText reports whether String gives text, which outputs must quote, and not a number or null.
func (v Value) IsText() bool { return v.text != "" }

// IsTime reports whether the text is a time stamp.
func (v Value) IsTime() bool { return v.isTime }

// Number returns the value as it is printed. A time is its Unix seconds, and null and other text are 0.
func (v Value) Number() decimal.Number {
	if !v.isFloat {
		return v.exact
	}
	n, _ := decimal.Parse(strconv.AppendFloat(make([]byte, 0, 32), v.float, 'f', -1, 64)) // it admits every float64
	return n
}

// Compare orders two values of one measure, neither of them null.
func (v Value) Compare(w Value) int {
	if v.text != "" && w.text != "" && (!v.isTime || !w.isTime) {
		return strings.Compare(v.text, w.text)
	}
	if v.isFloat {
		return cmp.Compare(v.float, w.float)
	}
	return v.exact.Compare(w.exact)
}

// Equal reports whether two values of one measure are the same.
func (v Value) Equal(w Value) bool { return v.valid == w.valid && (!v.valid || v.Compare(w) == 0) }

// Float returns the nearest float64, for drawing; null is 0.
func (v Value) Float() float64 {
	if v.isFloat {
		return v.float
	}
	return v.exact.Over(1)
}

// String returns the value as a JSON number, as "null", or as its text.
func (v Value) String() string {
	switch {
	case !v.valid:
		return "null"
	case v.text != "":
		return v.text
	case v.isFloat:
		return strconv.FormatFloat(v.float, 'f', -1, 64)
	}
	return v.exact.String()
}

// The first byte of a value as it is sent.
const (
	nullTag = iota
	floatTag
	exactTag
	timeTag
)

// AppendValues appends the values of measures as they are sent, which is far less than the states of sketches.
func AppendValues(dst []byte, values []Value) []byte {
	for _, v := range values {
		switch {
		case !v.valid:
			dst = append(dst, nullTag)
		case v.isFloat:
			dst = binary.AppendUvarint(append(dst, floatTag), math.Float64bits(v.float))
		case v.isTime:
			dst = appendNumber(append(dst, timeTag), v.exact)
			dst = append(binary.AppendUvarint(dst, uint64(len(v.text))), v.text...)
		default:
			dst = appendNumber(append(dst, exactTag), v.exact)
		}
	}
	return dst
}

// appendNumber appends a number with its length before it.
func appendNumber(dst []byte, n decimal.Number) []byte {
	return setLength(n.Append(append(dst, 0)), len(dst))
}

// DecodeValues is the reverse of AppendValues, for the first n values.
func DecodeValues(data []byte, n int) ([]Value, error) {
	values, d := make([]Value, n), varint.Decoder{Rest: data}
	for i := range values {
		switch tag := d.UpTo(timeTag); tag {
		case floatTag:
			values[i] = float(math.Float64frombits(d.Unsigned()))
		case exactTag, timeTag:
			number, err := decimal.Decode(d.Bytes())
			d.Require(err == nil)
			values[i] = Exact(number)
			if tag == timeTag {
				values[i].text = string(d.Bytes())
				values[i].isTime = true
			}
		}
	}
	if d.Failed {
		return nil, errCorrupt
	}
	return values, nil
}
