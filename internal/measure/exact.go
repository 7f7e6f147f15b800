package measure

import (
	"encoding/binary"
	"unsafe"

	"tally/internal/decimal"
)

var (
	sumKind  = exactKind("sum", decimal.Number.Add, exactState.plain)
	minKind  = exactKind("min", lesser, exactState.plain)
	maxKind  = exactKind("max", greater, exactState.plain)
	meanKind = exactKind("mean", decimal.Number.Add, exactState.mean)
)

func exactKind(name string, fold func(a, b decimal.Number) decimal.Number, value func(exactState) Value) kind {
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

// exactState is the fold of some numbers, and how many they were.
type exactState struct {
	number decimal.Number
	inputs int64
}

func (s exactState) plain() Value { return Exact(s.number) }

// mean divides last, so that it rounds once, whatever the order of merging.
func (s exactState) mean() Value { return float(s.number.Over(s.inputs)) }

type exactColumn struct {
	states []exactState
	fold   func(a, b decimal.Number) decimal.Number
	value  func(exactState) Value
}

func (c *exactColumn) Resize(n int) { c.states = resize(c.states, n) }

func (c *exactColumn) Size() int { return len(c.states) * int(unsafe.Sizeof(exactState{})) }

func (c *exactColumn) Add(inputs []Input) {
	for i := range inputs {
		c.add(&c.states[inputs[i].Slot], inputs[i].Number, 1)
	}
}

func (c *exactColumn) add(s *exactState, number decimal.Number, inputs int64) {
	if s.inputs > 0 {
		number = c.fold(s.number, number)
	}
	s.number = number
	s.inputs += inputs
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

func (c *exactColumn) Append(dst []byte, slot int) []byte {
	s := &c.states[slot]
	if s.inputs <= 0 {
		return dst
	}
	return s.number.Append(binary.AppendUvarint(dst, uint64(s.inputs)))
}

func (c *exactColumn) Value(slot int) Value {
	if c.states[slot].inputs <= 0 {
		return Value{}
	}
	return c.value(c.states[slot])
}
