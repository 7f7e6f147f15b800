package measure

import (
	"strconv"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"

	"tally/internal/decimal"
)

// binning is part of the stored format. Its 0.5% leaves room to round to 4 digits within the promised 1%.
var binning, _ = mapping.NewLogarithmicMapping(0.005)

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
		h.positive.Add(binning.Index(value))
		return
	}
	_ = h.Add(max(-limit, min(value, limit))) // fails only past the limit
}

// addList adds the numbers of a stored list.
func (h *histogram) addList(list []byte) error {
	for len(list) > 0 {
		number, rest, err := cutNumber(list)
		if err != nil {
			return err
		}
		h.add(number)
		list = rest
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
