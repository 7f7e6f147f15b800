package reducer

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"tally/internal/bus"
)

// longLog is how many messages make a log slow to replay, however small they are.
const longLog = 40_000

// keepLogShort snapshots this reducer's partitions whenever the log is half
// full, and trims the log to the oldest of all partitions' snapshots.
func (m *member) keepLogShort(ctx context.Context) {
	for tick, failures := time.Tick(250*time.Millisecond), 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		err := m.shortenLog(ctx)
		if err == nil || ctx.Err() != nil {
			failures = 0
			continue
		}
		failures++
		if failures%20 == 3 { // not for a passing fault, and then every five seconds
			m.bus.Logger().Warn().Err(err).Msg("cannot snapshot, so the log fills (if the bucket is full, give a larger --snapshot-size)")
		}
	}
}

func (m *member) shortenLog(ctx context.Context) error {
	log, err := m.bus.Log.Backlog(ctx)
	if err != nil || log.Bytes < log.Size/2 && log.Messages < longLog {
		return err
	}
	snapshots, err := m.bus.Snapshots.List(ctx, log.Stream)
	if err != nil {
		return err
	}
	m.mu.Lock()
	holders := slices.Collect(maps.Values(m.holders))
	m.mu.Unlock()
	for _, h := range holders {
		// One in the log's newer half is of this round, and waits for the other partitions'.
		if newest := snapshots.Newest[h.number]; 2*newest.At.Sequence < log.First+log.Last {
			err = cmp.Or(err, h.snapshot(ctx, newest, log))
		}
	}
	failed := err // pruning may be the cure
	if snapshots, err = m.bus.Snapshots.List(ctx, log.Stream); err != nil {
		return err
	}
	pruning := snapshots.Prune(ctx) // first, since once the log is short no one comes back to do it
	oldest := slices.MinFunc(snapshots.Newest, func(a, b bus.Snapshot) int { return cmp.Compare(a.At.Sequence, b.At.Sequence) })
	if oldest.At.Sequence >= max(log.First, 1) {
		err = m.bus.Log.Trim(ctx, oldest.At.Sequence)
	}
	return cmp.Or(failed, err, pruning)
}
