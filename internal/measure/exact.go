package measure

import (
	"bytes"
	"encoding/binary"
	"time"

	"tally/internal/decimal"
	"tally/internal/scan"
)

var (
	sumKind  = addingKind("sum", plain)
	meanKind = addingKind("mean", mean)
)

func addingKind(name string, value func(decimal.Number, int64) Value) kind {
	return kind{name: name, open: named(name, func() Column { return &exactColumn{fold: decimal.Number.Add, adds: true, value: value} })}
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
	isTime bool
}

// timeMark starts the stored state of a time. That of a number starts with its inputs, which are never 0.
const timeMark = 0

type exactColumn struct {
	states []exactState
	wide   []decimal.Number
	fold   func(a, b decimal.Number) decimal.Number
	adds   bool // fold is addition
	value  func(folded decimal.Number, inputs int64) Value
	zone   *time.Location // in which times are printed
}

func (c *exactColumn) Resize(n int) {
	c.states = resize(c.states, n)
	if n == 0 {
		c.wide = c.wide[:0]
	}
}

func (c *exactColumn) Size() int { return len(c.wide) * decimal.MaxDigits }

func (c *exactColumn) Prefetch(slots []uint32) { scan.Prefetch(c.states, slots) }

func (c *exactColumn) Add(inputs []Input) {
	for i := range inputs {
		c.add(&c.states[inputs[i].Slot], inputs[i].Number, 1, inputs[i].IsTime)
	}
}

func (c *exactColumn) number(s *exactState) decimal.Number {
	if s.isWide {
		return c.wide[s.units]
	}
	return decimal.Scaled(s.units, s.scale)
}

// add lets a time win over any number, in whatever order they come.
func (c *exactColumn) add(s *exactState, number decimal.Number, inputs int64, isTime bool) {
	switch {
	case s.inputs > 0 && s.isTime == isTime:
		number = c.fold(c.number(s), number)
	case s.isTime:
		number = c.number(s)
	default:
		s.isTime = isTime
	}
	s.inputs += inputs
	switch units, scale, fits := number.Unscaled(); {
	case s.isWide:
		c.wide[s.units] = number
	case fits:
		s.units, s.scale = units, scale
	default:
		s.units, s.isWide = int64(len(c.wide)), true
		c.wide = append(c.wide, number)
	}
}

// addStored is Merge for the usual state of a sum: few inputs, and 64 bits at the slot's scale. It reports whether that was one.
func (s *exactState) addStored(state []byte) bool {
	// The state must be one byte of inputs, one of a scale that marks no wide number, and up to eight of units.
	if len(state) < 3 || len(state) > 10 || state[0]-1 >= 0x7f || state[1]&0x81 != 0 || s.isWide || s.isTime {
		return false
	}
	scale, digits := int32(state[1]>>1), state[2:]
	if scale != s.scale && s.inputs > 0 || digits[len(digits)-1] >= 0x80 {
		return false
	}
	var zigzag uint64
	for i, digit := range digits {
		zigzag |= uint64(digit&0x7f) << (7 * i & 63)
	}
	units := int64(zigzag>>1) ^ -int64(zigzag&1)
	sum := s.units + units
	if (sum^s.units)&(sum^units) < 0 {
		return false
	}
	s.inputs += int64(state[0])
	s.units, s.scale = sum, scale
	return true
}

func (c *exactColumn) Merge(slot int, state []byte) error {
	if c.adds && c.states[slot].addStored(state) {
		return nil
	}
	state, isTime := bytes.CutPrefix(state, []byte{timeMark})
	inputs, n := binary.Uvarint(state)
	if n <= 0 || int64(inputs) <= 0 {
		return errCorrupt
	}
	number, err := decimal.Decode(state[n:])
	if err != nil {
		return err
	}
	c.add(&c.states[slot], number, int64(inputs), isTime)
	return nil
}

func (c *exactColumn) Fold(slot int, other Column, otherSlot int) {
	if from := other.(*exactColumn); from.states[otherSlot].inputs > 0 {
		c.add(&c.states[slot], from.number(&from.states[otherSlot]), from.states[otherSlot].inputs, from.states[otherSlot].isTime)
	}
}

func (c *exactColumn) Append(dst []byte, slot int) []byte {
	s := &c.states[slot]
	if s.inputs <= 0 {
		return dst
	}
	if s.isTime {
		dst = append(dst, timeMark)
	}
	return c.number(s).Append(binary.AppendUvarint(dst, uint64(s.inputs)))
}

func (c *exactColumn) Value(slot int) Value {
	if c.states[slot].inputs <= 0 {
		return Value{}
	}
	if c.states[slot].isTime {
		return Time(c.number(&c.states[slot]), c.zone)
	}
	return c.value(c.number(&c.states[slot]), c.states[slot].inputs)
}
