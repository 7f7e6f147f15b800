package measure

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"tally/internal/decimal"
	"tally/internal/scan"
)

var distinctKind = kind{name: "distinct", readsText: true, approximate: true,
	open: named("distinct", func() Column { return &distinctColumn{} })}

const (
	// A key lists its hashes until it has more than this many. Most keys have few, and a
	// list is exact and far cheaper to make and merge than a sketch.
	listedHashes = 4096
	hashSize     = 8

	listTag, sketchTag = 0, 1
)

// IsBoundedByCount reports whether MostDistinct holds for the measure.
func (m Measure) IsBoundedByCount() bool { return m.Kind == distinctKind.name }

// MostDistinct returns the most that a distinct count of some records comes to. It allows a sketch fifteen standard errors.
func MostDistinct(records int64) int64 { return records + records/16 }

// A distinctState is a set of hashes while they are few, and then a sketch.
type distinctState struct {
	// words is a sketch's registers, or a hash table in which 0 is a free place. A hash's highest
	// bits give its place there, so the table is nearly in order.
	words    []uint64
	count    int32 // of the hashes in the table
	isSketch bool
}

func (s *distinctState) registers() *registers { return (*registers)(s.words) }

// put adds a hash to a table that has room for it.
func (s *distinctState) put(hash uint64) {
	words := s.words
	for at, _ := bits.Mul64(hash, uint64(len(words))); ; at++ {
		place := &words[at&uint64(len(words)-1)]
		if *place == hash {
			return
		}
		if *place == 0 {
			*place = hash
			s.count++
			return
		}
	}
}

type distinctColumn struct {
	states []distinctState
	arena  arena[uint64]
	// A state can move to a larger table or a sketch while another is being folded into it, so each has its own list.
	moved, folded []uint64
}

func (c *distinctColumn) Resize(n int) {
	clear(c.states[min(n, len(c.states)):])
	c.states = resize(c.states, n)
	if n == 0 {
		c.arena.reset()
	}
}

func (c *distinctColumn) Size() int { return c.arena.size }

func (c *distinctColumn) Prefetch(slots []uint32) { scan.Prefetch(c.states, slots) }

func (c *distinctColumn) Add(inputs []Input) {
	for i := range inputs {
		s := &c.states[inputs[i].Slot]
		c.reserve(s, 1)
		c.insert(s, xxh3.Hash(inputs[i].Text))
	}
}

// reserve makes room for some more hashes, or for as many as it takes to become a sketch.
func (c *distinctColumn) reserve(s *distinctState, more int) {
	if need := min(int(s.count)+more, listedHashes+1); !s.isSketch && need+need/3 > len(s.words) {
		c.grow(s, need+need/3)
	}
}

// expect makes room for the hashes of some records at once, which saves growing step by step.
func (c *distinctColumn) expect(slot int, records int64) {
	s := &c.states[slot]
	c.reserve(s, int(min(records, listedHashes+1))-int(s.count))
}

func (c *distinctColumn) grow(s *distinctState, size int) {
	old := s.words
	c.moved = s.hashes(c.moved)
	*s = distinctState{words: c.arena.take(1 << bits.Len(uint(size-1)))}
	for _, hash := range c.moved {
		s.put(hash)
	}
	c.arena.give(old)
}

// insert adds a hash for which room was reserved.
func (c *distinctColumn) insert(s *distinctState, hash uint64) {
	if s.isSketch {
		s.registers().add(hash)
		return
	}
	s.put(max(hash, 1))
	if s.count > listedHashes {
		c.sketch(s)
	}
}

// sketch returns a state's sketch, which it first makes of the table.
func (c *distinctColumn) sketch(s *distinctState) *registers {
	if !s.isSketch {
		c.moved = s.hashes(c.moved)
		c.arena.give(s.words) // a full table has the size of a sketch
		*s = distinctState{words: c.arena.take(len(registers{})), isSketch: true}
		for _, hash := range c.moved {
			s.registers().add(hash)
		}
	}
	return s.registers()
}

func (c *distinctColumn) Merge(slot int, state []byte) error {
	s, tag, body := &c.states[slot], state[0], state[1:]
	if tag == sketchTag {
		return c.sketch(s).merge(body)
	}
	if tag != listTag || len(body)%hashSize != 0 {
		return errCorrupt
	}
	c.reserve(s, len(body)/hashSize)
	for ; len(body) > 0; body = body[hashSize:] {
		c.insert(s, binary.LittleEndian.Uint64(body))
	}
	return nil
}

func (c *distinctColumn) Fold(slot int, other Column, otherSlot int) {
	s, from := &c.states[slot], &other.(*distinctColumn).states[otherSlot]
	if from.isSketch {
		c.sketch(s).fold(from.registers())
		return
	}
	c.reserve(s, int(from.count))
	c.folded = from.hashes(c.folded)
	for _, hash := range c.folded {
		c.insert(s, hash)
	}
}

// hashes returns those in a table, in the memory of dst. Which places are free cannot be predicted, so there is no branch on that.
func (s *distinctState) hashes(dst []uint64) []uint64 {
	hashes, n := scan.Resize(dst, int(s.count)+1), uint64(0)
	for _, hash := range s.words {
		hashes[n] = hash
		n += (hash | -hash) >> 63
	}
	return hashes[:n]
}

func (c *distinctColumn) Append(dst []byte, slot int) []byte {
	s := &c.states[slot]
	if s.isSketch {
		return s.registers().appendTo(append(dst, sketchTag))
	}
	if s.count == 0 {
		return dst
	}
	// The hashes are gathered and sorted within dst, since other goroutines may be using the column.
	start := len(dst) + 1
	dst = append(slices.Grow(dst, 1+hashSize*(int(s.count)+1)), listTag)
	list, end := dst[start:cap(dst)], uint64(0)
	for _, hash := range s.words {
		binary.LittleEndian.PutUint64(list[end:], hash)
		end += (hash | -hash) >> 63 * hashSize
	}
	sortHashes(list[:end])
	return dst[:start+int(end)]
}

// sortHashes is an insertion sort, since few of a table's hashes are far from their place.
func sortHashes(list []byte) {
	for next := hashSize; next < len(list); next += hashSize {
		hash, at := binary.LittleEndian.Uint64(list[next:]), next
		for ; at > 0 && binary.LittleEndian.Uint64(list[at-hashSize:]) > hash; at -= hashSize {
			copy(list[at:at+hashSize], list[at-hashSize:at])
		}
		binary.LittleEndian.PutUint64(list[at:], hash)
	}
}

// distinctValue returns what a stored state comes to, with no table or sketch to build.
func distinctValue(state []byte) (Value, error) {
	tag, body := state[0], state[1:]
	if tag == sketchTag {
		estimate, err := estimateStored(body)
		return Exact(decimal.Int(estimate)), err
	}
	if tag != listTag || len(body)%hashSize != 0 {
		return Value{}, errCorrupt
	}
	return Exact(decimal.Int(int64(len(body) / hashSize))), nil
}

func (c *distinctColumn) Value(slot int) Value {
	s := &c.states[slot]
	if s.isSketch {
		return Exact(decimal.Int(s.registers().estimate()))
	}
	if s.count == 0 {
		return Value{}
	}
	return Exact(decimal.Int(int64(s.count)))
}
