package state

import (
	"errors"
	"slices"

	"tally/internal/codec"
)

// A stack is the runs whose merge is a job's totals, or one source's share in them.
type stack struct {
	settled []*storedRun // oldest first
	tail    []*storedRun // provisional records
}

func (k *stack) all() []*storedRun { return slices.Concat(k.settled, k.tail) }

func (k *stack) load(ids codec.Runs, runs map[uint64]*storedRun) error {
	for i, id := range slices.Concat(ids.Settled, ids.Tail) {
		r := runs[id]
		if r == nil {
			return errors.New("the store is corrupt: a run of totals is missing")
		}
		if r.users++; i < len(ids.Settled) {
			k.settled = append(k.settled, r)
		} else {
			k.tail = append(k.tail, r)
		}
	}
	return nil
}

func (k *stack) ids() (ids codec.Runs) {
	for _, r := range k.settled {
		ids.Settled = append(ids.Settled, r.ID)
	}
	for _, r := range k.tail {
		ids.Tail = append(ids.Tail, r.ID)
	}
	return ids
}

func (s *shelf) empty(k *stack) {
	s.replace(&k.settled, nil)
	s.replace(&k.tail, nil)
}
