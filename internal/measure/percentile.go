package measure

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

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

// A key lists its numbers until it has more than this many, and so its percentiles are exact.
const listedNumbers = 1000

// A percentileState is a list of numbers while they are few, and then a histogram.
type percentileState struct {
	list      []byte // as it is stored, so that lists are merged by copying
	count     int32  // of the numbers in the list
	histogram int32  // its position among the column's plus one, or 0
}

type percentileColumn struct {
	quantile   float64
	states     []percentileState
	arena      arena[byte]
	histograms []*histogram
	size       int // of the histograms

	encoded []byte
	decoded []decimal.Number
}

func (c *percentileColumn) Resize(n int) {
	clear(c.states[min(n, len(c.states)):])
	c.states = resize(c.states, n)
	if n == 0 {
		c.arena.reset()
		c.histograms = nil
		c.size = 0
	}
}

func (c *percentileColumn) Size() int { return c.arena.size + c.size }

func (c *percentileColumn) Prefetch(slots []uint32) { scan.Prefetch(c.states, slots) }

func (c *percentileColumn) Add(inputs []Input) {
	for i := range inputs {
		s := &c.states[inputs[i].Slot]
		if s.canList(1) {
			c.encoded = appendNumber(c.encoded[:0], inputs[i].Number)
			c.extend(s, c.encoded, 1)
			continue
		}
		h := c.histogramOf(s)
		h.add(inputs[i].Number)
		c.account(h)
	}
}

func (s *percentileState) canList(more int) bool {
	return s.histogram == 0 && int(s.count)+more <= listedNumbers
}

// extend appends some stored numbers to a list.
func (c *percentileColumn) extend(s *percentileState, list []byte, count int) {
	if need := len(s.list) + len(list); need > cap(s.list) {
		grown := append(c.arena.take(need)[:0], s.list...)
		c.arena.give(s.list)
		s.list = grown
	}
	s.list = append(s.list, list...)
	s.count += int32(count)
}

// histogramOf returns a state's histogram, which it first makes of the list. The caller accounts for it.
func (c *percentileColumn) histogramOf(s *percentileState) *histogram {
	if s.histogram == 0 {
		h := newHistogram()
		_ = h.addList(s.list) // it was checked as it grew
		c.arena.give(s.list)
		c.histograms = append(c.histograms, h)
		*s = percentileState{histogram: int32(len(c.histograms))}
	}
	return c.histograms[s.histogram-1]
}

func (c *percentileColumn) account(h *histogram) {
	size := h.size()
	c.size += size - h.accounted
	h.accounted = size
}

// cutNumber returns the first number of a stored list, and the rest.
func cutNumber(list []byte) (number decimal.Number, rest []byte, err error) {
	// Most numbers are a byte of length, a byte of scale and a varint, all within one word. The varint's length cannot be
	// predicted, so it is checked with a mask, and its groups of seven bits are joined with shifts.
	if length := uint(list[0]); length-2 < 6 && length < uint(len(list)) && cap(list) >= 8 {
		word := binary.LittleEndian.Uint64(list[:8])
		mask := uint64(1)<<(8*(length-1)&63) - 1
		if digits := word >> 16 & mask; word&0x8100 == 0 && digits&highBits == mask>>8&highBits {
			zigzag := digits&0x7f007f007f | digits&0x7f007f007f00>>1
			zigzag = zigzag&0x3fff | zigzag>>16&0x3fff<<14 | zigzag>>32<<28
			return decimal.Scaled(int64(zigzag>>1)^-int64(zigzag&1), int32(byte(word>>8)>>1)), list[1+length:], nil
		}
	}
	length, n := binary.Uvarint(list)
	if n <= 0 || length > uint64(len(list)-n) {
		return number, nil, errCorrupt
	}
	number, err = decimal.Decode(list[n:][:length])
	return number, list[n:][length:], err
}

// countNumbers checks a stored list, and returns its length.
func countNumbers(list []byte) (count int, err error) {
	for ; len(list) > 0 && err == nil; count++ {
		_, list, err = cutNumber(list)
	}
	return count, err
}

// Merge tells a list from a histogram by its tag, with which no histogram starts.
func (c *percentileColumn) Merge(slot int, state []byte) error {
	s := &c.states[slot]
	if state[0] == listTag {
		return c.mergeList(s, state[1:])
	}
	h := c.histogramOf(s)
	defer c.account(h)
	return h.DecodeAndMergeWith(state)
}

func (c *percentileColumn) mergeList(s *percentileState, list []byte) error {
	if s.histogram == 0 {
		count, err := countNumbers(list)
		if err != nil {
			return err
		}
		if s.canList(count) {
			c.extend(s, list, count)
			return nil
		}
	}
	h := c.histogramOf(s)
	err := h.addList(list)
	c.account(h)
	return err
}

func (c *percentileColumn) Fold(slot int, other Column, otherSlot int) {
	column := other.(*percentileColumn)
	switch s, from := &c.states[slot], &column.states[otherSlot]; {
	case from.histogram != 0:
		h := c.histogramOf(s)
		_ = h.MergeWith(column.histogramOf(from).DDSketch) // fails only for other bins
		c.account(h)
	case s.canList(int(from.count)):
		c.extend(s, from.list, int(from.count))
	default:
		_ = c.mergeList(s, from.list) // it was checked as it grew
	}
}

func (c *percentileColumn) Append(dst []byte, slot int) []byte {
	s := &c.states[slot]
	if s.histogram != 0 {
		encoded := dst // or dst would move to the heap in every call
		c.histogramOf(s).Encode(&encoded, true)
		return encoded
	}
	if s.count == 0 {
		return dst
	}
	return append(append(dst, listTag), s.list...)
}

func (c *percentileColumn) Value(slot int) Value { return c.valueAt(slot, c.quantile) }

// valueAt uses the nearest-rank method: it returns the least input that has that share of all inputs at or below it.
func (c *percentileColumn) valueAt(slot int, quantile float64) Value {
	rankAmong := func(count float64) float64 { return max(math.Ceil(quantile*count-1e-9)-1, 0) }
	s := &c.states[slot]
	if s.histogram != 0 {
		h := c.histogramOf(s)
		return Exact(h.nth(rankAmong(h.GetCount())))
	}
	if s.count == 0 {
		return Value{}
	}
	c.decoded = scan.Resize(c.decoded, int(s.count))
	list := s.list
	for i := range c.decoded {
		c.decoded[i], list, _ = cutNumber(list) // it was checked as it grew
	}
	return Exact(nth(c.decoded, int(rankAmong(float64(s.count)))))
}

// nth returns the number that would be at a position if all were sorted. It is Hoare's quickselect, and reorders them.
func nth(numbers []decimal.Number, n int) decimal.Number {
	for low, high := 0, len(numbers)-1; low < high; {
		pivot, i, j := numbers[n], low, high
		for i <= j {
			for numbers[i].Compare(pivot) < 0 {
				i++
			}
			for numbers[j].Compare(pivot) > 0 {
				j--
			}
			if i <= j {
				numbers[i], numbers[j] = numbers[j], numbers[i]
				i++
				j--
			}
		}
		if j < n {
			low = i
		}
		if n < i {
			high = j
		}
	}
	return numbers[n]
}

func (m Measure) isPercentile() bool { return percentileKind.open(m.Kind) != nil }

// sharePercentiles makes each further percentile of a field read the states of the first.
func sharePercentiles(measures []Measure, columns []Column) {
	firsts := map[string]*percentileColumn{}
	for i, column := range columns {
		own, isPercentile := column.(*percentileColumn)
		if !isPercentile {
			continue
		}
		if first := firsts[measures[i].Field]; first != nil {
			columns[i] = &furtherPercentile{first: first, quantile: own.quantile}
		} else {
			firsts[measures[i].Field] = own
		}
	}
}

// A furtherPercentile has no states of its own.
type furtherPercentile struct {
	nullColumn
	first    *percentileColumn
	quantile float64
}

func (c *furtherPercentile) Value(slot int) Value { return c.first.valueAt(slot, c.quantile) }
