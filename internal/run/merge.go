package run

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"

	"tally/internal/measure"
)

// A Merger yields each key of some cursors once, in order, with its totals.
// Its Record is valid until it moves.
//
// It is a tree of losers with offset-value codes: a node holds where its key
// first differs from the key that beat it, and the bytes there. Most matches
// are then one comparison of integers, however long the keys' common prefix.
type Merger struct {
	Record
	err error

	cursors []*Cursor
	tree    []contender // tree[0] is the winner
	columns *measure.Columns
	started bool
}

type contender struct {
	code   uint64
	cursor uint64
}

const (
	codeWord = 5 // key bytes in a code

	sameKey   = 0
	exhausted = math.MaxUint64
)

// code describes a key that has shared bytes in common with a smaller one. Smaller keys get smaller codes.
func code(key []byte, shared int) uint64 {
	word := uint(shared) / codeWord
	rest := key[word*codeWord:]
	length := uint64(min(len(rest), codeWord))
	value := binary.BigEndian.Uint64(rest[:8]) &^ (math.MaxUint64 >> (8 * length & 63))
	return uint64(math.MaxUint16-word)<<48 | value>>16 | length
}

// NewMerger merges cursors that are before their first record.
func NewMerger(cursors []*Cursor, measures []measure.Measure) *Merger {
	for _, c := range cursors {
		c.Next()
	}
	return mergePositioned(cursors, measures)
}

func mergePositioned(all []*Cursor, measures []measure.Measure) *Merger {
	m := &Merger{columns: measure.NewColumns(measures)}
	for _, c := range all {
		if c.valid && len(c.Key) < c.strip {
			m.err = ErrCorrupt
		} else if c.valid {
			m.cursors = append(m.cursors, c)
		} else if c.err != nil {
			m.err = c.err
		}
	}
	m.tree = make([]contender, max(1, len(m.cursors)))
	if m.tree[0].code = exhausted; len(m.cursors) > 0 {
		m.tree[0] = m.build(1)
	}
	return m
}

// build plays the first matches below a node, and returns their winner.
func (m *Merger) build(node int) contender {
	if leaf := node - len(m.cursors); leaf >= 0 {
		return contender{code(m.cursors[leaf].key(), 0), uint64(leaf)}
	}
	winner, loser := m.build(2*node), m.build(2*node+1)
	if winner.code == loser.code {
		winner, loser = m.breakTie(winner, loser)
	} else if loser.code < winner.code {
		winner, loser = loser, winner
	}
	m.tree[node] = loser
	return winner
}

func (c *Cursor) key() []byte { return c.Key[c.strip:] }

// breakTie compares the keys of equal codes, and codes the loser against the winner.
func (m *Merger) breakTie(a, b contender) (winner, loser contender) {
	if a.code == sameKey || a.code == exhausted {
		return a, b
	}
	if a.code&0xff < codeWord { // both keys end within the word
		return a, contender{sameKey, b.cursor}
	}
	x, y := m.cursors[a.cursor].key(), m.cursors[b.cursor].key()
	shared := sharedPrefix(x, y)
	switch {
	case shared == len(x) && shared == len(y):
		return a, contender{sameKey, b.cursor}
	case shared == len(x) || shared < len(y) && x[shared] < y[shared]:
		return a, contender{code(y, shared), b.cursor}
	}
	return b, contender{code(x, shared), a.cursor}
}

// advance replaces the winner with the next record of its cursor.
func (m *Merger) advance() {
	tree := m.tree
	winner := contender{exhausted, tree[0].cursor}
	if c := m.cursors[winner.cursor]; !c.Next() {
		if c.err != nil {
			m.err = c.err
		}
	} else if c.shared >= c.strip {
		winner.code = code(c.key(), c.shared-c.strip)
	} else {
		m.err = ErrCorrupt
	}
	for node := (winner.cursor + uint64(len(tree))) / 2; node > 0; node /= 2 {
		rival := &tree[node]
		if rival.code == winner.code {
			winner, *rival = m.breakTie(winner, *rival)
			continue
		}
		// Who wins cannot be predicted, so swap by mask and not by branch.
		_, less := bits.Sub64(rival.code, winner.code, 0)
		codes, cursors := (rival.code^winner.code)&-less, (rival.cursor^winner.cursor)&-less
		rival.code, rival.cursor = rival.code^codes, rival.cursor^cursors
		winner.code, winner.cursor = winner.code^codes, winner.cursor^cursors
	}
	tree[0] = winner
}

// Next moves to the next key, and reports whether there is one.
func (m *Merger) Next() bool {
	if len(m.cursors) == 1 {
		return m.nextOfOne()
	}
	if m.tree[0].code == exhausted || m.err != nil {
		return false
	}
	first := m.cursors[m.tree[0].cursor]
	measured := len(m.columns.Each) > 0
	if m.Key, m.Count = copyKey(m.Key, first.key()), first.Count; measured {
		m.State = append(m.State[:0], first.State...)
	}
	if m.advance(); m.tree[0].code != sameKey {
		return m.err == nil
	}
	if measured {
		m.columns.Single()
		m.fold(m.State)
	}
	for ; m.tree[0].code == sameKey; m.advance() {
		c := m.cursors[m.tree[0].cursor]
		if m.Count += c.Count; measured {
			m.fold(c.State)
		}
	}
	if measured {
		m.State = m.columns.Append(m.State[:0], 0)
	}
	return m.err == nil
}

func (m *Merger) nextOfOne() bool {
	c := m.cursors[0]
	if m.started && !c.Next() || m.err != nil {
		m.err = cmp.Or(m.err, c.err)
		return false
	}
	if len(c.Key) < c.strip {
		m.err = ErrCorrupt
		return false
	}
	m.started, m.Key, m.Count, m.State = true, c.key(), c.Count, c.State
	return true
}

func (m *Merger) fold(state []byte) {
	if err := m.columns.Merge(0, state); err != nil {
		m.err = err
	}
}

// Err returns what stopped the merge, if it was not the end.
func (m *Merger) Err() error { return m.err }
