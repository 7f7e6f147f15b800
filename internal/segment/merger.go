package segment

import (
	"encoding/binary"
	"math"
	"math/bits"

	"tally/internal/measure"
	"tally/internal/scan"
)

// A batch is one or more records in the order of their keys, which have scan.Slack after them.
type batch struct {
	keys   Values
	counts []int64
	states Values // if there are measures
}

// A source fills a batch with its next records, or leaves it without keys at its end.
type source func(*batch) error

type input struct {
	batch
	at   int
	fill source
}

func (in *input) key() []byte { return in.keys.At(in.at) }

func (in *input) nextBatch() error {
	in.at = 0
	in.keys.reset()
	return in.fill(&in.batch)
}

// A Merger yields each key of some sources once, in order, with its totals.
// Its Record is valid until it moves.
//
// It is a tree of losers with offset-value codes: a node holds where its key
// first differs from the key that beat it, and the bytes there. Most matches
// are then one comparison of integers, however long the keys' common prefix.
type Merger struct {
	Record
	census Census
	err    error

	inputs  []input
	tree    []contender // tree[0] is the winner
	members []uint32    // the inputs that had the Record's key
	columns *measure.Columns
	// narrow carries out KeepLargest, and returns where the keys are then counted. It is nil if nothing can be left out.
	narrow  func(n int) *Census
	counted *Census
	only    *cursor // if that is the one source, and has states
	screen  func(state []byte) bool
	// spell, unless it is nil, makes text of the sources' keys.
	spell func(packed []byte) []byte
}

type contender struct {
	code  uint64
	input uint64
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
	return uint64(1<<21-2-word)<<43 | value>>24<<3 | length
}

func newMerger(sources []source, measures []measure.Measure) *Merger {
	m := &Merger{columns: measure.NewColumns(measures)}
	m.counted = &m.census
	m.setSources(sources...)
	return m
}

func (m *Merger) setSources(sources ...source) {
	m.inputs = make([]input, len(sources))
	for i, fill := range sources {
		m.inputs[i].fill = fill
	}
}

// KeepLargest lets the merger leave out keys that cannot have one of the n largest counts, where ties go to the
// first key. Its census still counts them. It saves reading their text, or sorting it, and is called before Next.
func (m *Merger) KeepLargest(n int) {
	if m.narrow != nil {
		m.counted = m.narrow(n)
	}
}

// Screen lets the merger leave out keys whose states fail a test, as KeepLargest does and in its place.
func (m *Merger) Screen(passes func(state []byte) bool) {
	if m.only != nil {
		m.only.screen, m.counted = passes, &m.only.census
	} else {
		m.screen = passes
	}
}

// Census counts the keys so far.
func (m *Merger) Census() Census { return *m.counted }

// Err returns what stopped the merge, if it was not the end.
func (m *Merger) Err() error { return m.err }

// step moves an input to its next record, and reports whether there is one.
func (m *Merger) step(in *input) bool {
	in.at++
	return in.at < len(in.keys.Spans) || m.refill(in)
}

func (m *Merger) refill(in *input) bool {
	if m.err == nil {
		m.err = in.nextBatch()
	}
	return m.err == nil && len(in.keys.Spans) > 0
}

// build plays the first matches below a node, and returns their winner.
func (m *Merger) build(node int) contender {
	if leaf := node - len(m.inputs); leaf >= 0 {
		if !m.refill(&m.inputs[leaf]) {
			return contender{exhausted, uint64(leaf)}
		}
		return contender{code(m.inputs[leaf].key(), 0), uint64(leaf)}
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

// breakTie compares the keys of equal codes, and codes the loser against the winner.
func (m *Merger) breakTie(a, b contender) (winner, loser contender) {
	if a.code == sameKey || a.code == exhausted {
		return a, b
	}
	if a.code&7 < codeWord { // both keys end within the word
		return a, contender{sameKey, b.input}
	}
	x, y := m.inputs[a.input].key(), m.inputs[b.input].key()
	shared := sharedPrefix(x, y)
	switch {
	case shared == len(x) && shared == len(y):
		return a, contender{sameKey, b.input}
	case shared == len(x) || shared < len(y) && x[shared] < y[shared]:
		return a, contender{code(y, shared), b.input}
	}
	return b, contender{code(x, shared), a.input}
}

// advance replaces the winner, which has the Record's key, with the next record of its input.
func (m *Merger) advance() {
	tree := m.tree
	winner := contender{exhausted, tree[0].input}
	if in := &m.inputs[winner.input]; m.step(in) {
		key := in.key()
		winner.code = code(key, sharedPrefix(m.Key, key))
	}
	for node := (winner.input + uint64(len(tree))) / 2; node > 0; node /= 2 {
		rival := &tree[node]
		if rival.code == winner.code {
			winner, *rival = m.breakTie(winner, *rival)
			continue
		}
		// Who wins cannot be predicted, so swap by mask and not by branch.
		_, less := bits.Sub64(rival.code, winner.code, 0)
		codes, inputs := (rival.code^winner.code)&-less, (rival.input^winner.input)&-less
		rival.code, rival.input = rival.code^codes, rival.input^inputs
		winner.code, winner.input = winner.code^codes, winner.input^inputs
	}
	tree[0] = winner
}

// Next moves to the next key, and reports whether there is one.
func (m *Merger) Next() bool {
	for len(m.inputs) == 1 && m.nextOfOne() || len(m.inputs) > 1 && m.nextOfMany() {
		m.census = m.census.Plus(Census{1, m.Count})
		if m.screen != nil && !m.screen(m.State) {
			continue
		}
		if m.spell != nil {
			m.Key = m.spell(m.Key)
		}
		return true
	}
	return false
}

func (m *Merger) nextOfOne() bool {
	in := &m.inputs[0]
	if !m.step(in) {
		return false
	}
	m.members = append(m.members[:0], 0)
	m.Key = in.key()
	m.Count = in.counts[in.at]
	if len(m.columns.Each) > 0 {
		m.State = in.states.At(in.at)
	}
	return true
}

func (m *Merger) nextOfMany() bool {
	if m.tree == nil {
		m.tree = make([]contender, len(m.inputs))
		m.tree[0] = m.build(1)
	}
	if m.tree[0].code == exhausted || m.err != nil {
		return false
	}
	first, measured := &m.inputs[m.tree[0].input], len(m.columns.Each) > 0
	m.members = append(m.members[:0], uint32(m.tree[0].input))
	m.Key = scan.Append(m.Key[:0], first.key())
	m.Count = first.counts[first.at]
	if measured {
		m.State = scan.Append(m.State[:0], first.states.At(first.at))
	}
	m.advance()
	if m.tree[0].code != sameKey {
		return m.err == nil
	}
	if measured {
		m.columns.Single()
		m.fold(m.State)
	}
	for ; m.tree[0].code == sameKey; m.advance() {
		in := &m.inputs[m.tree[0].input]
		m.members = append(m.members, uint32(m.tree[0].input))
		m.Count += in.counts[in.at]
		if measured {
			m.fold(in.states.At(in.at))
		}
	}
	if measured {
		m.State = m.columns.Append(m.State[:0], 0)
	}
	return m.err == nil
}

func (m *Merger) fold(state []byte) {
	if err := m.columns.Merge(0, state); err != nil {
		m.err = err
	}
}
