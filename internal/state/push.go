package state

import (
	"bytes"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"tally/internal/codec"
	"tally/internal/ledger"
)

// pushMemory is the seconds for which a push's key tells a retry. They pass by
// the clocks in the log, so that every partition forgets at the same commit.
const pushMemory = 3600

func pushReceiptKey(job ledger.ID, name string) []byte {
	return append(key(pushKey, uint64(job)), name...)
}

// findPush returns the receipt under a Pebble key, unless its time has passed.
func (s *Store) findPush(k []byte) (push codec.Push, found bool, err error) {
	if push, found = s.pushes[string(k)]; !found {
		value, closer, err := s.shelf.db.Get(k)
		if errors.Is(err, pebble.ErrNotFound) {
			return push, false, nil
		} else if err != nil {
			return push, false, err
		}
		if err := errors.Join(codec.Decode(value, &push), closer.Close()); err != nil {
			return push, false, err
		}
	}
	return push, push.Time+pushMemory >= s.head.Clock, nil
}

// admitPush records a pushed body's receipt, unless its key has one.
func (s *Store) admitPush(section ledger.Section) (isNew bool, err error) {
	k := pushReceiptKey(section.Job, section.PushKey)
	if _, found, err := s.findPush(k); found || err != nil || len(section.Ranges) == 0 {
		return false, err
	}
	body := section.Ranges[0]
	push := codec.Push{Key: section.PushKey, Time: s.head.Clock, Size: body.End - body.Start, CRC: body.CRC, Receipt: section.Receipt}
	s.pushes[string(k)] = push
	return true, errors.Join(s.batch.Set(k, codec.Encode(&push), nil), s.batch.Set(append(key(pushExpiryKey, uint64(push.Time)), k...), nil, nil))
}

// sweepPushes deletes the receipts whose time has passed.
func (s *Store) sweepPushes() error {
	until := s.head.Clock - pushMemory
	if until <= s.sweptUntil {
		return nil
	}
	start := key(pushExpiryKey, uint64(s.sweptUntil))
	iterator, err := s.shelf.db.NewIter(&pebble.IterOptions{LowerBound: start, UpperBound: key(pushExpiryKey, uint64(until))})
	if err != nil {
		return err
	}
	for ok := iterator.First(); ok && err == nil; ok = iterator.Next() {
		k := bytes.Clone(iterator.Key()[len(start):])
		var reused bool
		if _, reused, err = s.findPush(k); !reused {
			_ = s.batch.Delete(k, nil)
		}
		_ = s.batch.Delete(iterator.Key(), nil)
	}
	s.sweptUntil = until
	return errors.Join(err, iterator.Close())
}
