package ledger

import (
	"cmp"
	"slices"
)

// An Arrival is the bytes [Start, End) of a followed file, and the Unix time that dated those of their
// records which had no stamp. Nothing in the file tells that time, so it is kept for a recount.
type Arrival struct {
	Start int64 `cbor:"1,keyasint,omitempty"`
	End   int64 `cbor:"2,keyasint,omitempty"`
	Time  int64 `cbor:"3,keyasint,omitempty"`
}

// Then returns the arrival that is to be kept when another follows: both as one if they have the same time and no gap, or else the next.
func (a Arrival) Then(next Arrival) Arrival {
	if a.Time == next.Time && a.Start <= next.Start && next.Start <= a.End {
		return Arrival{a.Start, max(a.End, next.End), a.Time}
	}
	return next
}

// Arrivals are in the order of their starts. Where two overlap, as when a tail was read again, the later one holds.
type Arrivals []Arrival

// At returns the time at which the byte at an offset arrived, or 0 if that is not known. The answer holds for the bytes up to end.
func (as Arrivals) At(offset, limit int64) (time, end int64) {
	next, _ := slices.BinarySearchFunc(as, offset+1, func(a Arrival, at int64) int { return cmp.Compare(a.Start, at) })
	if next < len(as) {
		limit = min(limit, as[next].Start)
	}
	if next == 0 || as[next-1].End <= offset {
		return 0, limit
	}
	return as[next-1].Time, min(limit, as[next-1].End)
}
