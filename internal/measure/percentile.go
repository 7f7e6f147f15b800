package measure

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"

	"tally/internal/decimal"
	"tally/internal/scan"
)

var percentileKind = kind{name: "p50, p99, p99.9 and the like", approximate: true, open: func(name string) func() Column {
	digits, ok := strings.CutPrefix(name, "p")
	percent, err := strconv.ParseFloat(digits, 64)
	if !ok || err != nil || strings.Trim(digits, "0123456789.") != "" || percent > 100 {
		return nil
	}
	return func() Column { return &percentileColumn{quantile: percent / 100} }
}}

const (
	// A key lists its numbers until it has more than this many, and so its percentiles are exact.
	listedNumbers = 1000
	// binsBytes is about what a sketch takes in memory.
	binsBytes = 8 << 10
)

// bins is part of the stored format. Its 0.5% leaves room to round to 4 digits within the promised 1%.
var bins, _ = mapping.NewLogarithmicMapping(0.005)

type percentileState struct {
	numbers []decimal.Number
	sketch  *ddsketch.DDSketch
}

type percentileColumn struct {
	quantile float64
	states   []percentileState
	size     int
}

func (c *percentileColumn) Resize(n int) {
	clear(c.states[min(n, len(c.states)):])
	c.states = resize(c.states, n)
	if n == 0 {
		c.size = 0
	}
}

func (c *percentileColumn) Size() int { return c.size }

func (c *percentileColumn) Prefetch(slots []uint32) { scan.Prefetch(c.states, slots) }

func (c *percentileColumn) Add(inputs []Input) {
	for i := range inputs {
		c.insert(&c.states[inputs[i].Slot], inputs[i].Number)
	}
}

func (c *percentileColumn) insert(s *percentileState, number decimal.Number) {
	if s.sketch == nil && len(s.numbers) < listedNumbers {
		before := cap(s.numbers)
		s.numbers = append(s.numbers, number)
		c.size += (cap(s.numbers) - before) * int(unsafe.Sizeof(number))
		return
	}
	limit := bins.MaxIndexableValue()
	_ = c.sketch(s).Add(max(-limit, min(number.Over(1), limit))) // fails only past the limit
}

// sketch returns a state's sketch, which it first makes of the list.
func (c *percentileColumn) sketch(s *percentileState) *ddsketch.DDSketch {
	if s.sketch == nil {
		s.sketch = ddsketch.NewDDSketchFromStoreProvider(bins, store.BufferedPaginatedStoreConstructor)
		for _, number := range s.numbers {
			c.insert(s, number)
		}
		c.size += binsBytes - cap(s.numbers)*int(unsafe.Sizeof(decimal.Number{}))
		s.numbers = nil
	}
	return s.sketch
}

// Merge tells a list from a sketch by its tag, with which no sketch starts.
func (c *percentileColumn) Merge(slot int, state []byte) error {
	s := &c.states[slot]
	if state[0] != listTag {
		return c.sketch(s).DecodeAndMergeWith(state)
	}
	for state = state[1:]; len(state) > 0; {
		length, n := binary.Uvarint(state)
		if n <= 0 || length > uint64(len(state)-n) {
			return errCorrupt
		}
		number, err := decimal.Decode(state[n:][:length])
		if err != nil {
			return err
		}
		c.insert(s, number)
		state = state[n:][length:]
	}
	return nil
}

func (c *percentileColumn) Fold(slot int, other Column, otherSlot int) {
	s, from := &c.states[slot], &other.(*percentileColumn).states[otherSlot]
	for _, number := range from.numbers {
		c.insert(s, number)
	}
	if from.sketch != nil {
		_ = c.sketch(s).MergeWith(from.sketch) // fails only for other bins
	}
}

func (c *percentileColumn) Append(dst []byte, slot int) []byte {
	s := &c.states[slot]
	if s.sketch != nil {
		s.sketch.Encode(&dst, true)
		return dst
	}
	if len(s.numbers) > 0 {
		dst = append(dst, listTag)
	}
	for _, number := range s.numbers {
		dst = setLength(number.Append(append(dst, 0)), len(dst))
	}
	return dst
}

func (c *percentileColumn) Value(slot int) Value { return c.states[slot].value(c.quantile) }

// value is the input of nearest rank: the least with that share of all at or below it.
func (s *percentileState) value(quantile float64) Value {
	rankAmong := func(count float64) float64 { return max(math.Ceil(quantile*count-1e-9)-1, 0) }
	if s.sketch == nil {
		if len(s.numbers) == 0 {
			return Value{}
		}
		slices.SortFunc(s.numbers, decimal.Number.Compare)
		return Exact(s.numbers[int(rankAmong(float64(len(s.numbers))))])
	}
	// The sketch's own quantile rounds a rank differently on each side of zero.
	rank, negatives := rankAmong(s.sketch.GetCount()), s.sketch.GetNegativeValueStore().TotalCount()
	var value float64
	if above := rank - negatives - s.sketch.GetZeroCount(); above >= 0 {
		value = bins.Value(s.sketch.GetPositiveValueStore().KeyAtRank(above))
	} else if rank < negatives {
		value = -bins.Value(s.sketch.GetNegativeValueStore().KeyAtRank(negatives - 1 - rank))
	}
	rounded, _ := decimal.Parse(strconv.AppendFloat(nil, value, 'g', 4, 64)) // any finite float is a decimal
	return Exact(rounded)
}

// sharePercentiles makes each further percentile of a field read the states of the first.
func sharePercentiles(measures []Measure, columns []Column) {
	firsts := map[string]*percentileColumn{}
	for i, column := range columns {
		own, isPercentile := column.(*percentileColumn)
		if !isPercentile {
			continue
		}
		if first := firsts[measures[i].Field]; first != nil {
			columns[i] = &furtherPercentile{first, own.quantile}
		} else {
			firsts[measures[i].Field] = own
		}
	}
}

// A furtherPercentile has no states of its own.
type furtherPercentile struct {
	first    *percentileColumn
	quantile float64
}

func (*furtherPercentile) Resize(int)                      {}
func (*furtherPercentile) Size() int                       { return 0 }
func (*furtherPercentile) Prefetch([]uint32)               {}
func (*furtherPercentile) Add([]Input)                     {}
func (*furtherPercentile) Merge(int, []byte) error         { return nil }
func (*furtherPercentile) Fold(int, Column, int)           {}
func (*furtherPercentile) Append(dst []byte, _ int) []byte { return dst }
func (c *furtherPercentile) Value(slot int) Value          { return c.first.states[slot].value(c.quantile) }
