package codec

import (
	"maps"
	"slices"
	"time"

	"tally/internal/ledger"
)

// An Entry is one atomic batch of the log, as one partition reads it.
type Entry struct {
	At     Position  `cbor:"1,keyasint,omitempty"`
	ID     ledger.ID `cbor:"2,keyasint,omitempty"`
	Time   int64     `cbor:"3,keyasint,omitempty"` // Unix, as the log's leader stamped it
	Commit Rope      `cbor:"4,keyasint,omitempty"` // encoded
	Part   Rope      `cbor:"5,keyasint,omitempty"` // encoded
	// Fragment is set if Commit and Part are only some of their bytes.
	Fragment Fragment `cbor:"6,keyasint,omitzero"`
	// Lent, if it is not nil, takes the place of Commit. Its sender is in this process, and did not have to encode it.
	Lent *Commit `cbor:"-"`
}

func (*Entry) kind() (byte, string) { return 'f', "an entry of the log" }

// A Fragment places an entry within a commit that is too large for one. The commit takes effect with its last
// fragment, and only if all the others came before it, so it still counts whole or not at all.
type Fragment struct {
	Commit ledger.ID `cbor:"1,keyasint,omitempty"`
	Index  int       `cbor:"2,keyasint,omitempty"`
	IsLast bool      `cbor:"3,keyasint,omitempty"`
}

// FragmentLife is the pause after a fragment at which its sender is taken for dead.
const FragmentLife = 5 * time.Minute

// A Joiner puts fragments together. It goes by the log alone, so all partitions complete the same commits.
type Joiner map[ledger.ID][]*Entry

// Add takes the log's next entry. It returns the whole commit and part that the entry is or completes, or else nil.
func (j Joiner) Add(entry *Entry) (commit, part Rope) {
	maps.DeleteFunc(j, func(_ ledger.ID, earlier []*Entry) bool {
		return entry.Time-earlier[len(earlier)-1].Time > int64(FragmentLife/time.Second)
	})
	id := entry.Fragment.Commit
	if id == 0 {
		return entry.Commit, entry.Part
	}
	if entry.Fragment.Index != len(j[id]) { // sent twice, or its start is lost
		return nil, nil
	}
	j[id] = append(j[id], entry)
	if !entry.Fragment.IsLast {
		return nil, nil
	}
	for _, fragment := range j[id] {
		commit = append(commit, fragment.Commit...)
		part = append(part, fragment.Part...)
	}
	delete(j, id)
	return commit, part
}

// Waiting returns the fragments of the commits that are not complete.
func (j Joiner) Waiting() []*Entry { return slices.Concat(slices.Collect(maps.Values(j))...) }

// EntryOf returns a whole commit and part as an entry that has no place in a log.
func EntryOf(commit *Commit, part Part) *Entry {
	return &Entry{Commit: Rope{Encode(commit)}, Part: part.Encode()}
}
