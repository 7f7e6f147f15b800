package state

import (
	"errors"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"tally/internal/codec"
	"tally/internal/ledger"
)

// holdLifetime is how long a hold lasts at most, since a backup that is killed never releases it.
const holdLifetime = time.Hour

// A hold is the whole store as it was at one commit, kept for a backup. Every partition takes it at the same commit.
type hold struct {
	at     codec.Head
	expiry *time.Timer
	// root keeps the tables that it started with, even if they are excised. It is only cloned.
	root *pebble.Iterator
}

// holds are a store's, by the IDs that the commits gave them.
type holds struct {
	mu   sync.Mutex
	byID map[ledger.ID]*hold
}

// takeHold is called by the goroutine that applies the log, so nothing is applied meanwhile.
func (s *Store) takeHold(id ledger.ID) error {
	if err := s.Flush(); err != nil {
		return err
	}
	if err := s.enter(); err != nil {
		return err
	}
	defer s.working.Done()
	s.holds.mu.Lock()
	defer s.holds.mu.Unlock()
	if s.holds.byID[id] != nil { // the commit came twice
		return nil
	}
	root, err := s.db.NewIter(nil)
	if err == nil {
		s.holds.byID[id] = &hold{s.Head(), time.AfterFunc(holdLifetime, func() { s.holds.release(id) }), root}
	}
	return err
}

// release ends one hold, or with 0 all of them. Reads that are under way go on.
func (all *holds) release(id ledger.ID) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for each, h := range all.byID {
		if each == id || id == 0 {
			h.expiry.Stop()
			_ = h.root.Close() // it has read nothing
			delete(all.byID, each)
		}
	}
}

var errNoHold = errors.New("the partition no longer has the moment of the backup")
