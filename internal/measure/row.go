package measure

import (
	"encoding/binary"
	"slices"
)

// Columns holds all of a job's measures. A key's stored state is each
// measure's state in turn, with its length before it.
type Columns struct {
	Each []Column
}

// NewColumns returns columns with no slots.
func NewColumns(measures []Measure) *Columns {
	c := &Columns{}
	for _, m := range measures {
		c.Each = append(c.Each, m.NewColumn())
	}
	sharePercentiles(measures, c.Each)
	return c
}

// Only returns the measures with all but those at some positions replaced by ones that are always null.
// These read the same stored states, and skip the cost of merging the rest.
func Only(measures []Measure, positions []int) []Measure {
	only := slices.Clone(measures)
	for i, m := range measures {
		isNeeded := slices.ContainsFunc(positions, func(j int) bool {
			return j == i || m.isPercentile() && measures[j].isPercentile() && measures[j].Field == m.Field
		})
		if !isNeeded {
			only[i].Approximate = false
			only[i].NewColumn = func() Column { return nullColumn{} }
		}
	}
	return only
}

// A nullColumn keeps nothing.
type nullColumn struct{}

func (nullColumn) Resize(int)                      {}
func (nullColumn) Size() int                       { return 0 }
func (nullColumn) Prefetch([]uint32)               {}
func (nullColumn) Add([]Input)                     {}
func (nullColumn) Merge(int, []byte) error         { return nil }
func (nullColumn) Fold(int, Column, int)           {}
func (nullColumn) Append(dst []byte, _ int) []byte { return dst }
func (nullColumn) Value(int) Value                 { return Value{} }

// Resize keeps the first n slots, or adds empty ones.
func (c *Columns) Resize(n int) {
	for _, column := range c.Each {
		column.Resize(n)
	}
}

// Single leaves one empty slot, for folding one key at a time.
func (c *Columns) Single() {
	c.Resize(0)
	c.Resize(1)
}

// Expect says that a slot is to have the inputs of up to some records in all. It changes no value.
func (c *Columns) Expect(slot int, records int64) {
	for _, column := range c.Each {
		if distinct, isDistinct := column.(*distinctColumn); isDistinct {
			distinct.expect(slot, records)
		}
	}
}

// Size is that of all the columns together.
func (c *Columns) Size() (size int) {
	for _, column := range c.Each {
		size += column.Size()
	}
	return size
}

// cutState returns the first measure's part of a stored state, and the rest.
func cutState(state []byte) (first, rest []byte, isSound bool) {
	length, n := binary.Uvarint(state)
	if n <= 0 || length > uint64(len(state)-n) {
		return nil, nil, false
	}
	return state[n:][:length], state[n:][length:], true
}

// Merge folds a stored state into a slot.
func (c *Columns) Merge(slot int, state []byte) error {
	for i := 0; len(state) > 0; i++ {
		own, rest, isSound := cutState(state)
		if !isSound || i == len(c.Each) {
			return errCorrupt
		}
		if len(own) > 0 {
			if err := c.Each[i].Merge(slot, own); err != nil {
				return err
			}
		}
		state = rest
	}
	return nil
}

// Fold adds to a slot what a slot of other columns, or another of these, holds.
func (c *Columns) Fold(slot int, other *Columns, otherSlot int) {
	for i, column := range c.Each {
		column.Fold(slot, other.Each[i], otherSlot)
	}
}

// Append appends a slot's stored state.
func (c *Columns) Append(dst []byte, slot int) []byte {
	for _, column := range c.Each {
		dst = setLength(column.Append(append(dst, 0), slot), len(dst))
	}
	return dst
}

// setLength writes the length of what follows a byte that was left for it, which is nearly always enough.
func setLength(dst []byte, at int) []byte {
	length := len(dst) - at - 1
	if length >= 0x80 {
		return slices.Replace(dst, at, at+1, binary.AppendUvarint(nil, uint64(length))...)
	}
	dst[at] = byte(length)
	return dst
}

// Values appends what a stored state comes to. It empties the columns.
func (c *Columns) Values(dst []Value, state []byte) ([]Value, error) {
	c.Single()
	for _, column := range c.Each {
		own, rest, isSound := cutState(state)
		if !isSound && len(state) > 0 {
			return dst, errCorrupt
		}
		value, err := valueOf(column, own)
		if err != nil {
			return dst, err
		}
		dst, state = append(dst, value), rest
	}
	if len(state) > 0 {
		return dst, errCorrupt
	}
	return dst, nil
}

// valueOf returns what one measure's stored state comes to, given its column with one empty slot.
func valueOf(column Column, state []byte) (Value, error) {
	if len(state) == 0 {
		return column.Value(0), nil
	}
	if _, isDistinct := column.(*distinctColumn); isDistinct {
		return distinctValue(state)
	}
	if err := column.Merge(0, state); err != nil {
		return Value{}, err
	}
	return column.Value(0), nil
}
