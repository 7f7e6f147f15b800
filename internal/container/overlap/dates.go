package overlap

import (
	"math"
	"slices"
	"time"

	"tally/internal/ledger"
)

// An export is undated if none of its dates shows whether the day or the month comes first, as when it covers a
// week early in a month. It is compared in both orders. Neither of them dates any totals.

// Versions are what an export may stand for: itself, and if it is undated, itself with days and months swapped.
type Versions []*ledger.Export

// VersionsOf returns those of an export whose stamps are in a zone.
func VersionsOf(e *ledger.Export, zone *time.Location) Versions {
	if !e.IsUndated {
		return Versions{e}
	}
	return Versions{e, swapped(e, zone)}
}

// MayOverlap reports whether two exports may share a message, by their periods.
func (v Versions) MayOverlap(other Versions) bool {
	return slices.ContainsFunc(v, func(a *ledger.Export) bool {
		return slices.ContainsFunc(other, func(b *ledger.Export) bool { return periodsMeet(a, b) })
	})
}

// guessOrder takes an undated export that was read with the day first, and leaves it in the order that gives the shorter period.
func guessOrder(e *ledger.Export, zone *time.Location) {
	e.IsUndated, e.IsMonthFirst = true, false
	if other := swapped(e, zone); other.Last-other.First < e.Last-e.First {
		*e = *other
	}
}

func swapped(e *ledger.Export, zone *time.Location) *ledger.Export {
	other := *e
	other.IsMonthFirst = !e.IsMonthFirst
	other.First, other.Last, other.Marks = math.MaxInt64, math.MinInt64, nil
	for _, m := range e.Marks {
		m.Time = swapDayAndMonth(m.Time, zone)
		other.First, other.Last = min(other.First, m.Time), max(other.Last, m.Time)
		other.Marks = append(other.Marks, m)
	}
	return &other
}

func swapDayAndMonth(unix int64, zone *time.Location) int64 {
	t := time.Unix(unix, 0).In(zone)
	return time.Date(t.Year(), time.Month(t.Day()), int(t.Month()), t.Hour(), t.Minute(), t.Second(), 0, zone).Unix()
}
