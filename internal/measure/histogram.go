package measure

import (
	"math"
	"strconv"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"

	"tally/internal/decimal"
)

// binning is part of the stored format. Its 0.5% leaves room to round to 4 digits within the promised 1%.
var binning, _ = mapping.NewLogarithmicMapping(0.005)

// binsPerLog is how many of those bins lie between a number and e times it: 1 / ln(1.005 / 0.995).
const binsPerLog = 99.99916666111281

// binOf is binning.Index for a value within its range. Most values lie far from the edges of their bin, and
// for those five terms of the logarithm's series are enough, which take a third of the time.
func binOf(value float64) int {
	const fractionBits, bias, margin = 52, 1023, 0.001
	word := math.Float64bits(value)
	exponent, fraction := int(word>>fractionBits)-bias, math.Float64frombits(word&(1<<fractionBits-1)|bias<<fractionBits)
	s := (fraction - 1) / (fraction + 1)
	square := s * s
	logarithm := float64(exponent)*math.Ln2 + 2*s*(1+square*(1.0/3+square*(1.0/5+square*(1.0/7+square*(1.0/9)))))
	const offset = 1 << 20 // which makes it positive, so that it is rounded down
	position := logarithm*binsPerLog + offset
	if bin := int(position - margin); bin == int(position+margin) {
		return bin - offset
	}
	return binning.Index(value)
}

// A histogram is a DDSketch: it counts numbers in bins whose width grows with their distance from zero.
type histogram struct {
	*ddsketch.DDSketch
	positive, negative *store.DenseStore
	// accounted is the size that its column has for it.
	accounted int
}

func newHistogram() *histogram {
	h := &histogram{positive: store.NewDenseStore(), negative: store.NewDenseStore()}
	h.DDSketch = ddsketch.NewDDSketch(binning, h.positive, h.negative)
	return h
}

func (h *histogram) add(number decimal.Number) {
	value, limit := number.Over(1), binning.MaxIndexableValue()
	if value > binning.MinIndexableValue() && value <= limit { // the usual case, with no call through an interface
		h.positive.Add(binOf(value))
		return
	}
	_ = h.Add(max(-limit, min(value, limit))) // fails only past the limit
}

// addList adds the numbers of a stored list. It takes each step for many numbers in turn, so that the processor works on several at once.
func (h *histogram) addList(list []byte) error {
	var values [64]float64
	var bins [len(values)]int
	least, most := binning.MinIndexableValue(), binning.MaxIndexableValue()
	for len(list) > 0 {
		n := 0
		for n < len(values) && len(list) > 0 {
			number, rest, err := cutNumber(list)
			if err != nil {
				return err
			}
			list = rest
			if values[n] = number.Over(1); least < values[n] && values[n] <= most {
				n++
			} else {
				h.add(number)
			}
		}
		for i, value := range values[:n] {
			bins[i] = binOf(value)
		}
		for _, bin := range bins[:n] {
			h.positive.Add(bin)
		}
	}
	return nil
}

// size estimates the bytes in use.
func (h *histogram) size() int {
	const empty, perBin = 1 << 10, 12 // with room to grow
	return empty + perBin*(binsOf(h.positive)+binsOf(h.negative))
}

func binsOf(s *store.DenseStore) int {
	least, _ := s.MinIndex() // both are 0 if it is empty
	most, _ := s.MaxIndex()
	return most - least
}

// nth estimates the number that has n others before it. The sketch's own quantile rounds a rank differently on each side of zero.
func (h *histogram) nth(n float64) decimal.Number {
	var value float64
	negatives := h.negative.TotalCount()
	if above := n - negatives - h.GetZeroCount(); above >= 0 {
		value = binning.Value(h.positive.KeyAtRank(above))
	} else if n < negatives {
		value = -binning.Value(h.negative.KeyAtRank(negatives - 1 - n))
	}
	rounded, _ := decimal.Parse(strconv.AppendFloat(nil, value, 'g', 4, 64)) // any finite float is a decimal
	return rounded
}
