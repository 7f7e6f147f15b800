package parquet

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"tally/internal/lex"
)

// A converter writes the values of one type as text.
type converter struct {
	append   func(text []byte, v pq.Value) []byte
	isText   bool // JSON needs quotes around it
	hasPoint bool // it may write a decimal point
	// isAdditive says that the stored integers can be added up, and their sum be written as one of them is.
	isAdditive bool
	// isInteger and isBytes say that append writes no more than the physical value, so that a whole page can do without it.
	isInteger, isBytes bool
}

const (
	secondsPerDay = 24 * 60 * 60
	localLayout   = "2006-01-02T15:04:05.999999999"
)

// converterOf goes by a leaf's logical type, and failing that by its physical one.
func converterOf(leaf *node) (converter, error) {
	logical := leaf.element.LogicalType.Value
	if inferred := leaf.Type().LogicalType(); logical == nil && inferred != nil { // from the annotation of older writers
		logical = inferred.Value
	}
	switch t := logical.(type) {
	case *format.DecimalType:
		if t.Scale < 0 || t.Scale > maxScale {
			return converter{}, fmt.Errorf("the column %s is a decimal with %d places, and at most %d can be read", lex.Quote(leaf.Name()), t.Scale, maxScale)
		}
		n := converter{hasPoint: true, append: func(text []byte, v pq.Value) []byte { return appendDecimal(text, v, int(t.Scale)) }}
		n.isAdditive = leaf.element.Type.V == format.Int32 || leaf.element.Type.V == format.Int64
		return n, nil
	case *format.DateType:
		return timeConverter(time.DateOnly, func(v pq.Value) time.Time { return time.Unix(integer(v)*secondsPerDay, 0) }), nil
	case *format.TimeType:
		return timeConverter("15:04:05.999999999", ticksOf(t.Unit)), nil
	case *format.TimestampType:
		if t.IsAdjustedToUTC {
			return timeConverter(time.RFC3339Nano, ticksOf(t.Unit)), nil
		}
		return timeConverter(localLayout, ticksOf(t.Unit)), nil
	case *format.IntType:
		if !t.IsSigned {
			return converter{append: appendUnsigned}, nil
		}
	case *format.UUIDType:
		return converter{isText: true, append: appendUUID}, nil
	case *format.Float16Type:
		return converter{hasPoint: true, append: appendHalf}, nil
	case *format.BsonType, *format.GeometryType, *format.GeographyType:
		return converter{}, unreadable(leaf, fmt.Sprint(t))
	}
	if leaf.isConverted(deprecated.Interval) {
		return converter{}, unreadable(leaf, "INTERVAL")
	}
	return physicalConverter(leaf.element.Type.V), nil
}

func unreadable(n *node, kind string) error {
	return fmt.Errorf("the column %s has the type %s, which cannot be read: export it as text or as a number", lex.Quote(n.Name()), kind)
}

func physicalConverter(kind format.Type) converter {
	switch kind {
	case format.Boolean:
		return converter{append: func(text []byte, v pq.Value) []byte { return strconv.AppendBool(text, v.Boolean()) }}
	case format.Int32, format.Int64:
		return converter{isInteger: true, isAdditive: true, append: func(text []byte, v pq.Value) []byte { return strconv.AppendInt(text, integer(v), 10) }}
	case format.Int96:
		return timeConverter(time.RFC3339Nano, julianTime)
	case format.Float:
		return converter{hasPoint: true, append: func(text []byte, v pq.Value) []byte { return lex.AppendFloat(text, float64(v.Float()), 32) }}
	case format.Double:
		return converter{hasPoint: true, append: func(text []byte, v pq.Value) []byte { return lex.AppendFloat(text, v.Double(), 64) }}
	}
	return converter{isText: true, isBytes: kind == format.ByteArray, append: func(text []byte, v pq.Value) []byte { return append(text, v.ByteArray()...) }}
}

func integer(v pq.Value) int64 {
	if v.Kind() == pq.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func appendUnsigned(text []byte, v pq.Value) []byte {
	if v.Kind() == pq.Int32 {
		return strconv.AppendUint(text, uint64(v.Uint32()), 10)
	}
	return strconv.AppendUint(text, v.Uint64(), 10)
}

func appendHalf(text []byte, v pq.Value) []byte {
	half := v.ByteArray()
	return lex.AppendFloat(text, float64(float16.Frombits(uint16(half[0])|uint16(half[1])<<8).Float32()), 32)
}

func appendUUID(text []byte, v pq.Value) []byte {
	id := v.ByteArray()
	return fmt.Appendf(text, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

const maxScale = 1000

// appendDecimal writes all of a decimal's places. Its bytes are big-endian, in two's complement.
func appendDecimal(text []byte, v pq.Value, scale int) []byte {
	var buffer [48]byte
	var digits []byte
	if kind := v.Kind(); kind == pq.Int32 || kind == pq.Int64 {
		digits = strconv.AppendInt(buffer[:0], integer(v), 10)
	} else {
		digits = appendBigEndian(buffer[:0], v.ByteArray())
	}
	digits, isNegative := bytes.CutPrefix(digits, []byte{'-'})
	if isNegative {
		text = append(text, '-')
	}
	whole := max(0, len(digits)-scale)
	text = append(text, digits[:whole]...)
	if whole == 0 {
		text = append(text, '0')
	}
	if scale > 0 {
		text = append(text, '.')
	}
	for range scale - len(digits) {
		text = append(text, '0')
	}
	return append(text, digits[whole:]...)
}

func appendBigEndian(text, number []byte) []byte {
	isNegative := len(number) > 0 && number[0] >= 0x80
	small := -int64(lex.One(isNegative))
	for _, c := range number {
		if small > math.MaxInt64>>8 || small < math.MinInt64>>8 {
			large := new(big.Int).SetBytes(number)
			if isNegative {
				large.Sub(large, new(big.Int).Lsh(big.NewInt(1), uint(8*len(number))))
			}
			return large.Append(text, 10)
		}
		small = small<<8 | int64(c)
	}
	return strconv.AppendInt(text, small, 10)
}

func timeConverter(layout string, timeOf func(pq.Value) time.Time) converter {
	return converter{isText: true, append: func(text []byte, v pq.Value) []byte {
		if layout != localLayout {
			return timeOf(v).UTC().AppendFormat(text, layout)
		}
		text = timeOf(v).UTC().AppendFormat(text, time.RFC3339Nano) // which package time writes several times faster
		return text[:len(text)-len("Z")]
	}}
}

// ticksOf reads values that count some unit since 1970, or since midnight.
func ticksOf(unit format.TimeUnit) func(pq.Value) time.Time {
	tick := int64(unit.Value.Duration())
	perSecond := int64(time.Second) / tick
	return func(v pq.Value) time.Time { return time.Unix(integer(v)/perSecond, integer(v)%perSecond*tick) }
}

// julianTime reads the stamps of Spark, Hive and Impala: nanoseconds since midnight, and then a Julian day.
func julianTime(v pq.Value) time.Time {
	const dayOf1970 = 2440588
	words := v.Int96()
	return time.Unix((int64(int32(words[2]))-dayOf1970)*secondsPerDay, int64(words[1])<<32|int64(words[0]))
}
