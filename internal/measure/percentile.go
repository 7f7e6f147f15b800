package measure

import (
	"math"
	"strconv"
	"strings"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"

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

// bins is part of the stored format. Its 0.5% leaves room to round to 4 digits within the promised 1%.
var bins, _ = mapping.NewLogarithmicMapping(0.005)

type percentileColumn struct {
	quantile float64
	sketches []*ddsketch.DDSketch
	size     int
}

func (c *percentileColumn) Resize(n int) {
	clear(c.sketches[min(n, len(c.sketches)):])
	if c.sketches = resize(c.sketches, n); n == 0 {
		c.size = 0
	}
}

func (c *percentileColumn) Size() int { return c.size }

func (c *percentileColumn) sketch(slot int) *ddsketch.DDSketch {
	if c.sketches[slot] == nil {
		c.sketches[slot] = ddsketch.NewDDSketchFromStoreProvider(bins, store.BufferedPaginatedStoreConstructor)
		c.size += 512
	}
	return c.sketches[slot]
}

func (c *percentileColumn) Prefetch(slots []uint32) { scan.Prefetch(c.sketches, slots) }

func (c *percentileColumn) Add(inputs []Input) {
	const growsUntil = 2048 // inputs, after which a sketch has most of its bins
	limit := bins.MaxIndexableValue()
	for i := range inputs {
		sketch := c.sketch(int(inputs[i].Slot))
		_ = sketch.Add(max(-limit, min(inputs[i].Number.Over(1), limit))) // fails only past the limit
	}
	c.size = min(c.size+8*len(inputs), 8*growsUntil*len(c.sketches))
}

func (c *percentileColumn) Merge(slot int, state []byte) error {
	return c.sketch(slot).DecodeAndMergeWith(state)
}

func (c *percentileColumn) Fold(slot int, other Column, otherSlot int) {
	if from := other.(*percentileColumn).sketches[otherSlot]; from != nil {
		_ = c.sketch(slot).MergeWith(from) // fails only for other bins
	}
}

func (c *percentileColumn) Append(dst []byte, slot int) []byte {
	if sketch := c.sketches[slot]; sketch != nil {
		sketch.Encode(&dst, true)
	}
	return dst
}

// Value is the input of nearest rank: the least with that share of all at or below it.
func (c *percentileColumn) Value(slot int) Value {
	sketch := c.sketches[slot]
	if sketch == nil {
		return Value{}
	}
	// The sketch's own quantile rounds a rank differently on each side of zero.
	rank, negatives := max(math.Ceil(c.quantile*sketch.GetCount()-1e-9)-1, 0), sketch.GetNegativeValueStore().TotalCount()
	var value float64
	if above := rank - negatives - sketch.GetZeroCount(); above >= 0 {
		value = bins.Value(sketch.GetPositiveValueStore().KeyAtRank(above))
	} else if rank < negatives {
		value = -bins.Value(sketch.GetNegativeValueStore().KeyAtRank(negatives - 1 - rank))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 4, 64), 64)
	return float(rounded)
}
