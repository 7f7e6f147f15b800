package bus

import (
	"context"
	"sync"
	"sync/atomic"

	"tally/internal/codec"
	"tally/internal/ledger"
)

// leastLoan is the size of totals from which lending them is quicker than sending them.
const leastLoan = 64 << 10

// loans lets the host of a data directory pass large commits to its own reducer by reference, since
// the broker would copy their bytes seven times. An empty commit keeps the place in the log, and the
// reader puts the lent one in its stead. A reader in another process has only the empty one, as it
// has after a change of host, so the sections count as lost and are sent again.
type loans struct {
	reading atomic.Pointer[context.Context] // ends when this process stops reading the log
	open    sync.Map                        // a *loan for the ID of each empty commit
}

type loan struct {
	part, commit codec.Rope
	taken        chan struct{}
}

// reader returns a context that lasts while this process reads the log, or nil if it does not.
func (l *loans) reader() context.Context {
	if reading := l.reading.Load(); reading != nil && (*reading).Err() == nil {
		return *reading
	}
	return nil
}

// lend returns once the reader has taken the commit or has stopped, so that no more is lent than the reducer can take.
func (l *Log) lend(ctx, reader context.Context, part, commit codec.Rope) error {
	id, lent := ledger.NewID(), &loan{part, commit, make(chan struct{})}
	l.loans.open.Store(id, lent)
	defer l.loans.open.Delete(id)
	if err := l.appendEntry(ctx, id, l.encode(&codec.Commit{}, nil), codec.Fragment{}); err != nil {
		return err
	}
	select {
	case <-lent.taken:
	case <-reader.Done():
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

// redeem puts into an entry the commit that it stands for, if there is one.
func (l *loans) redeem(entry *codec.Entry) {
	if found, isLent := l.open.LoadAndDelete(entry.ID); isLent {
		lent := found.(*loan) // the map's own
		entry.Part, entry.Commit = lent.part, lent.commit
		close(lent.taken)
	}
}
