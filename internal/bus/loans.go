package bus

import (
	"context"
	"sync"
	"sync/atomic"

	"tally/internal/codec"
	"tally/internal/ledger"
)

// leastLoan is the size of a commit from which lending it is quicker than sending it.
const leastLoan = 64 << 10

// loans lets the host of a data directory pass large commits to its own reducer by reference, since the broker
// would copy their bytes seven times. An empty commit goes through the log to keep the order, and the reader
// replaces it with the lent one. That is safe because no other process reads an embedded log.
type loans struct {
	reading atomic.Pointer[context.Context] // ends when this process stops reading the log
	open    sync.Map                        // a *loan for the ID of each empty commit
}

type loan struct {
	commit codec.Commit
	part   codec.Rope
	taken  chan struct{}
}

// reader returns a context that lasts while this process reads the log, or nil if it does not.
func (l *loans) reader() context.Context {
	if reading := l.reading.Load(); reading != nil && (*reading).Err() == nil {
		return *reading
	}
	return nil
}

// lend passes a commit by reference, if it is large and this process reads the log. It returns
// once the reader has taken it or has stopped, so that no more is lent than the reducer can take.
func (l *Log) lend(ctx context.Context, commit *codec.Commit, parts []codec.Part) (isTaken bool, _ error) {
	reader := l.loans.reader()
	if reader == nil || l.config.IsCluster() {
		return false, nil
	}
	id := ledger.NewID()
	lent := &loan{commit: *commit, taken: make(chan struct{})}
	if len(parts) > 0 {
		lent.part = parts[0].Encode()
	}
	if lent.size() < leastLoan {
		return false, nil
	}
	l.loans.open.Store(id, lent)
	defer l.loans.open.Delete(id)
	if err := l.appendEntry(ctx, id, l.encode(&codec.Commit{}, nil), codec.Fragment{}); err != nil {
		return false, err
	}
	select {
	case <-lent.taken:
		return true, nil
	case <-reader.Done():
		return false, nil
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
}

// size estimates the bytes of the loan, if it were encoded.
func (l *loan) size() int {
	const descriptionSize = 512
	size := l.part.Len()
	for _, update := range l.commit.Updates {
		size += descriptionSize * (len(update.Add) + len(update.Describe))
	}
	return size
}

// redeem puts into an entry the commit that it stands for, if there is one.
func (l *loans) redeem(entry *codec.Entry) {
	if found, isLent := l.open.LoadAndDelete(entry.ID); isLent {
		lent := found.(*loan) // the map's own
		entry.Lent = &lent.commit
		entry.Part = lent.part
		close(lent.taken)
	}
}
