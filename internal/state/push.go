package state

import (
	"github.com/cockroachdb/pebble/v2"

	"tally/internal/codec"
	"tally/internal/ledger"
)

const (
	// pushKeySeconds is how long a push's key is remembered, to recognise a retry. Time is taken from
	// the commits in the log, so that every partition forgets a key at the same commit.
	pushKeySeconds = 3600
	// pushSweepInterval is the seconds between deletions of the receipts whose time has passed.
	pushSweepInterval = 60
)

func pushReceiptKey(job ledger.ID, name string) []byte { return append(key(pushKey, job), name...) }

func isRemembered(push codec.Push, clock int64) bool { return push.Time+pushKeySeconds >= clock }

// findPush returns the receipt under a push's key, unless its time has passed.
func findPush(from pebble.Reader, job ledger.ID, name string, clock int64) (push codec.Push, found bool, err error) {
	found, err = get(from, pushReceiptKey(job, name), &push)
	return push, found && isRemembered(push, clock), err
}

// hasPush is findPush for a transaction, which has receipts of its own.
func (t *transaction) hasPush(job ledger.ID, name string, clock int64) (bool, error) {
	if push, found := t.pushes[string(pushReceiptKey(job, name))]; found {
		return isRemembered(push, clock), nil
	}
	_, found, err := findPush(t.store.db, job, name, clock)
	return found, err
}

// admitPush records a pushed body's receipt, unless its key has one.
func (j *jobChange) admitPush(section ledger.Section, clock int64) (isNew bool, err error) {
	if found, err := j.hasPush(j.ID, section.PushKey, clock); found || err != nil || len(section.Ranges) == 0 {
		return false, err
	}
	body := section.Ranges[0]
	j.keepPush(codec.Push{Key: section.PushKey, Time: clock, Size: body.End - body.Start, CRC: body.CRC, Receipt: section.Receipt})
	return true, nil
}

func (j *jobChange) keepPush(push codec.Push) {
	k := pushReceiptKey(j.ID, push.Key)
	j.pushes[string(k)] = push
	j.put(k, &push)
	j.mark(append(key(pushExpiryKey, j.ID, uint64(push.Time)), push.Key...))
}

// sweepPushes deletes the receipts whose time has passed.
func (t *transaction) sweepPushes(clock int64) error {
	for id := range t.queue.jobs {
		passed := pebble.KeyRange{Start: key(pushExpiryKey, id, 0), End: key(pushExpiryKey, id, uint64(max(clock-pushKeySeconds, 0)))}
		err := scan(t.store.db, passed, func(k, _ []byte) error {
			name := string(k[len(passed.Start):])
			isReused, err := t.hasPush(id, name, clock)
			if !isReused {
				t.remove(pushReceiptKey(id, name))
			}
			t.remove(k)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
