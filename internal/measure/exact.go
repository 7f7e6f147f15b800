package measure

import (
	"encoding/binary"

	"tally/internal/decimal"
	"tally/internal/scan"
)

var (
	sumKind  = exactKind("sum", decimal.Number.Add, plain)
	minKind  = exactKind("min", lesser, plain)
	maxKind  = exactKind("max", greater, plain)
	meanKind = exactKind("mean", decimal.Number.Add, mean)
)

func exactKind(name string, fold func(a, b decimal.Number) decimal.Number, value func(decimal.Number, int64) Value) kind {
	return kind{name: name, open: named(name, func() Column { return &exactColumn{fold: fold, value: value} })}
}

func lesser(a, b decimal.Number) decimal.Number {
	if b.Compare(a) < 0 {
		return b
	}
	return a
}

func greater(a, b decimal.Number) decimal.Number {
	if b.Compare(a) > 0 {
		return b
	}
	return a
}

func plain(folded decimal.Number, _ int64) Value { return Exact(folded) }

// mean divides last, so that it rounds once, whatever the order of merging.
func mean(sum decimal.Number, inputs int64) Value { return float(sum.Over(inputs)) }

// exactState is the fold of some numbers, and how many they were. It has no pointer for the collector to follow.
type exactState struct {
	inputs int64
	units  int64 // or, if isWide, the number's position in the column's wide ones
	scale  int32
	isWide bool
}

type exactColumn struct {
	states []exactState
	wide   []decimal.Number
	fold   func(a, b decimal.Number) decimal.Number
	value  func(folded decimal.Number, inputs int64) Value
}

func (c *exactColumn) Resize(n int) {
	if c.states = resize(c.states, n); n == 0 {
		c.wide = c.wide[:0]
	}
}

func (c *exactColumn) Size() int { return len(c.wide) * decimal.MaxDigits }

func (c *exactColumn) Prefetch(slots []uint32) { scan.Prefetch(c.states, slots) }

func (c *exactColumn) Add(inputs []Input) {
	for i := range inputs {
		c.add(&c.states[inputs[i].Slot], inputs[i].Number, 1)
	}
}

func (c *exactColumn) number(s *exactState) decimal.Number {
	if s.isWide {
		return c.wide[s.units]
	}
	return decimal.Scaled(s.units, s.scale)
}

func (c *exactColumn) add(s *exactState, number decimal.Number, inputs int64) {
	if s.inputs > 0 {
		number = c.fold(c.number(s), number)
	}
	s.inputs += inputs
	switch units, scale, fits := number.Unscaled(); {
	case s.isWide:
		c.wide[s.units] = number
	case fits:
		s.units, s.scale = units, scale
	default:
		s.units, s.isWide, c.wide = int64(len(c.wide)), true, append(c.wide, number)
	}
}

func (c *exactColumn) Merge(slot int, state []byte) error {
	inputs, n := binary.Uvarint(state)
	if n <= 0 || int64(inputs) <= 0 {
		return errCorrupt
	}
	number, err := decimal.Decode(state[n:])
	if err != nil {
		return err
	}
	c.add(&c.states[slot], number, int64(inputs))
	return nil
}

func (c *exactColumn) Fold(slot int, other Column, otherSlot int) {
	if from := other.(*exactColumn); from.states[otherSlot].inputs > 0 {
		c.add(&c.states[slot], from.number(&from.states[otherSlot]), from.states[otherSlot].inputs)
	}
}

func (c *exactColumn) Append(dst []byte, slot int) []byte {
	s := &c.states[slot]
	if s.inputs <= 0 {
		return dst
	}
	return c.number(s).Append(binary.AppendUvarint(dst, uint64(s.inputs)))
}

func (c *exactColumn) Value(slot int) Value {
	if c.states[slot].inputs <= 0 {
		return Value{}
	}
	return c.value(c.number(&c.states[slot]), c.states[slot].inputs)
}
