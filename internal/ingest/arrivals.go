package ingest

import (
	"math"
	"slices"
	"time"

	"tally/internal/codec"
	"tally/internal/ledger"
)

// Records without a stamp are dated by when they arrived. A recount must give them the same times again.

// takeArrivals gives each copy the arrival times that the job has stored for its source. A follower may be
// about to count more of the file, so any bytes past the job's are dated with the present time.
func (m *Mirror) takeArrivals(stored *codec.Answer) {
	const followerPause = 2 * 60 // seconds after which it may have stopped
	now := time.Now().Unix()
	for i := range stored.Sources {
		former := &stored.Sources[i]
		c := m.copies[former.ID]
		if c == nil || !c.hasSameOffsets {
			continue
		}
		arrivals := stored.Arrivals[former.ID]
		if wasFollowed(former) && c.task.MayGrow() {
			live := ledger.Arrival{Start: max(former.End(), c.firstLength), End: math.MaxInt64, Time: now}
			if n := len(arrivals); n > 0 && arrivals[n-1].End == former.End() && arrivals[n-1].Time > now-followerPause {
				live.Start = former.End()
			}
			arrivals = append(slices.Clip(arrivals), live)
		}
		c.lane().feed.Arrivals = arrivals
	}
}

// LostDates returns the sources whose records are dated in the job but not in the mirror, because their arrival times are lost.
// That happens to what release 0.1.0 followed, and to a container that the new definition decodes to another text.
func (m *Mirror) LostDates(stored *codec.Answer) (losses []Loss) {
	for i := range stored.Sources {
		former := &stored.Sources[i]
		c := m.copies[former.ID]
		if c == nil || former.Total().Dated == 0 || c.hasSameOffsets && len(stored.Arrivals[former.ID]) > 0 {
			continue
		}
		if own := c.lane().source.Total(); own.Counted > 0 && own.Dated == 0 {
			losses = append(losses, Loss{former, "its records can be counted again, but not dated: the times at which they arrived are not known"})
		}
	}
	return losses
}
