package segment

import (
	"encoding/binary"
	"math/bits"

	"tally/internal/measure"
)

const (
	// groupBytes of stored states merge into about what a core's cache holds.
	groupBytes = 256 << 10
	mostGroups = 256
	// waitingPiece is the size in which a group's waiting states are allocated, and mostWaiting the number of those at which it merges them.
	waitingPiece, mostWaiting = 32 << 10, 32
)

// A regrouping merges the states of a window's entries by slot. Entries come in the order of time, and not of keys, so
// merging each as it comes would touch a different key's set or sketch each time, and miss the cache. They are instead
// copied to a list for each group of neighbouring slots, and merged a group at a time.
type regrouping struct {
	measures []measure.Measure
	shift    int // a slot's group is its bits above this
	groups   []group
	passed   int // groups that have been read, and are freed
}

type group struct {
	waiting [][]byte // for each state its slot within the group and its length, 4 bytes each, and then itself
	states  *measure.Columns
}

// reset leaves some empty slots, for states of about some size together.
func (g *regrouping) reset(slots, size int) {
	count := 1
	if hasSketches(g.measures) {
		count = max(1, min(size/groupBytes, mostGroups))
	}
	g.shift = bits.Len(uint(slots / count))
	g.groups = make([]group, slots>>g.shift+1)
	g.passed = 0
	if len(g.groups) == 1 {
		g.open(&g.groups[0], slots)
	}
}

func (g *regrouping) open(to *group, slots int) {
	to.states = measure.NewColumns(g.measures)
	to.states.Resize(slots)
}

// Expect is that of measure.Columns. It is of use only if states do not wait.
func (g *regrouping) Expect(slot int, records int64) {
	if len(g.groups) == 1 {
		g.groups[0].states.Expect(slot, records)
	}
}

// Merge adds a state to a slot, now or later.
func (g *regrouping) Merge(slot int, state []byte) error {
	const header = 8
	to, within := &g.groups[slot>>g.shift], slot&(1<<g.shift-1)
	if len(g.groups) == 1 {
		return to.states.Merge(within, state)
	}
	last := len(to.waiting) - 1
	if last < 0 || len(to.waiting[last])+header+len(state) > cap(to.waiting[last]) {
		if len(to.waiting) == mostWaiting {
			if err := g.mergeWaiting(to); err != nil {
				return err
			}
		}
		to.waiting = append(to.waiting, make([]byte, 0, max(waitingPiece, header+len(state))))
		last = len(to.waiting) - 1
	}
	piece := &to.waiting[last]
	*piece = binary.LittleEndian.AppendUint64(*piece, uint64(within)|uint64(len(state))<<32)
	*piece = append(*piece, state...)
	return nil
}

func (g *regrouping) mergeWaiting(of *group) error {
	if of.states == nil {
		g.open(of, 1<<g.shift)
	}
	for _, piece := range of.waiting {
		for len(piece) > 0 {
			slot, length := binary.LittleEndian.Uint32(piece), binary.LittleEndian.Uint32(piece[4:])
			if err := of.states.Merge(int(slot), piece[8:][:length]); err != nil {
				return err
			}
			piece = piece[8+length:]
		}
	}
	of.waiting = nil
	return nil
}

// append appends the merged state of a slot. Slots are asked for in order.
func (g *regrouping) append(dst []byte, slot int) ([]byte, error) {
	for ; g.passed < slot>>g.shift; g.passed++ {
		g.groups[g.passed] = group{}
	}
	from := &g.groups[g.passed]
	err := g.mergeWaiting(from)
	return from.states.Append(dst, slot&(1<<g.shift-1)), err
}
