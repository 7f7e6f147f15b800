package measure

import (
	"encoding/binary"
	"slices"

	"github.com/axiomhq/hyperloglog"
	"github.com/zeebo/xxh3"

	"tally/internal/decimal"
	"tally/internal/scan"
)

var distinctKind = kind{name: "distinct", readsText: true, approximate: true,
	open: named("distinct", func() Column { return &distinctColumn{} })}

const (
	// A key lists its hashes until it has this many. Most keys have few, and a
	// list is exact and far cheaper to make and merge than a sketch.
	listedHashes = 4096
	// sketchBytes is 2^16 registers: a standard error of 0.4%, so 2% is five of them.
	sketchBytes = 1 << 16

	listTag, sketchTag = 0, 1
)

type distinctState struct {
	hashes []uint64 // unsorted, with repeats, until tidy
	sketch *hyperloglog.Sketch
}

type distinctColumn struct {
	states []distinctState
	size   int
}

func (c *distinctColumn) Resize(n int) {
	clear(c.states[min(n, len(c.states)):])
	if c.states = resize(c.states, n); n == 0 {
		c.size = 0
	}
}

func (c *distinctColumn) Size() int { return c.size }

func (c *distinctColumn) Prefetch(slots []uint32) { scan.Prefetch(c.states, slots) }

func (c *distinctColumn) Add(inputs []Input) {
	for i := range inputs {
		c.insert(&c.states[inputs[i].Slot], xxh3.Hash(inputs[i].Text))
	}
}

func (c *distinctColumn) insert(s *distinctState, hash uint64) {
	if s.sketch == nil && len(s.hashes) == cap(s.hashes) {
		before := cap(s.hashes)
		if c.tidy(s); s.sketch == nil {
			s.hashes = slices.Grow(s.hashes, len(s.hashes)+1)
		}
		c.size += 8 * (cap(s.hashes) - before)
	}
	if s.sketch != nil {
		s.sketch.InsertHash(hash)
		return
	}
	s.hashes = append(s.hashes, hash)
}

// tidy gives a state the one form that its set of hashes has.
func (c *distinctColumn) tidy(s *distinctState) {
	slices.Sort(s.hashes)
	if s.hashes = slices.Compact(s.hashes); len(s.hashes) > listedHashes {
		c.toSketch(s)
	}
}

func (c *distinctColumn) toSketch(s *distinctState) {
	if s.sketch != nil {
		return
	}
	s.sketch = hyperloglog.New16NoSparse()
	for _, hash := range s.hashes {
		s.sketch.InsertHash(hash)
	}
	s.hashes = nil
	c.size += sketchBytes
}

func (c *distinctColumn) Merge(slot int, state []byte) error {
	s, tag, body := &c.states[slot], state[0], state[1:]
	switch {
	case tag == listTag && len(body)%8 == 0:
		for ; len(body) > 0; body = body[8:] {
			c.insert(s, binary.LittleEndian.Uint64(body))
		}
		return nil
	case tag == sketchTag:
		var other hyperloglog.Sketch
		if err := other.UnmarshalBinary(body); err != nil {
			return err
		}
		c.toSketch(s)
		return s.sketch.Merge(&other)
	}
	return errCorrupt
}

func (c *distinctColumn) Fold(slot int, other Column, otherSlot int) {
	s, from := &c.states[slot], &other.(*distinctColumn).states[otherSlot]
	for _, hash := range from.hashes {
		c.insert(s, hash)
	}
	if from.sketch != nil {
		c.toSketch(s)
		_ = s.sketch.Merge(from.sketch) // fails only for another precision
	}
}

func (c *distinctColumn) Append(dst []byte, slot int) []byte {
	s := &c.states[slot]
	if c.tidy(s); s.sketch != nil {
		dst, _ = s.sketch.AppendBinary(append(dst, sketchTag)) // fails only for a sparse sketch
		return dst
	}
	if len(s.hashes) > 0 {
		dst = append(dst, listTag)
	}
	for _, hash := range s.hashes {
		dst = binary.LittleEndian.AppendUint64(dst, hash)
	}
	return dst
}

func (c *distinctColumn) Value(slot int) Value {
	s := &c.states[slot]
	if c.tidy(s); s.sketch != nil {
		return Exact(decimal.Int(int64(s.sketch.Estimate())))
	}
	if len(s.hashes) == 0 {
		return Value{}
	}
	return Exact(decimal.Int(int64(len(s.hashes))))
}
