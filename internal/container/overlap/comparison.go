package overlap

import (
	"slices"
	"strings"

	"tally/internal/ledger"
)

// widestShift is the most seconds by which time zones differ.
const widestShift = 26 * 60 * 60

// A comparison is what a new export has of an old one's marks.
type comparison struct {
	fresh, old *ledger.Export
	position   int // of the old one, among those that Compare was given

	// numbers holds, for each mark, the number of the new export's message that has it, or -1.
	numbers []int64
	// shifts counts the messages that have only a mark's text, by their distance from it in minutes. An export
	// from another phone has its own names for people and its own time zone, and so has all marks at one distance.
	shifts map[int64]int
	// hasLookalike says that a message of the new export's first minute differs from a mark only in its Repeat.
	// It may be that mark, since the export may lack the start of that minute.
	hasLookalike bool
	// hasDistinctiveEnd says that the last mark was found, in a distinctive message.
	hasDistinctiveEnd bool

	expected, found, shifted int // marks that should be there, that are, and that are at the commonest distance
}

func newComparison(e, old *ledger.Export, position int) *comparison {
	return &comparison{fresh: e, old: old, position: position, numbers: slices.Repeat([]int64{-1}, len(old.Marks)), shifts: map[int64]int{}}
}

// see takes a message that has the text of a mark.
func (c *comparison) see(m message, mark int) {
	wanted := c.old.Marks[mark]
	minutes := m.Time/60 - wanted.Time/60
	switch {
	case m.Mark == wanted:
		c.numbers[mark] = m.number
		if mark == len(c.numbers)-1 {
			c.hasDistinctiveEnd = m.isDistinctive && m.Repeat == 0
		}
	case m.Time == c.fresh.First && m.Time == wanted.Time && m.Author == wanted.Author:
		c.hasLookalike = true
	case m.Repeat == wanted.Repeat && minutes%15 == 0 && max(minutes, -minutes) <= widestShift/60:
		c.shifts[minutes]++
	}
}

// countMarks sums up what see has noted. A mark at the very start or end of the new export's period is not expected,
// since the export may have only a part of that minute. If the old export has a mark for every message, the new one's are expected in it too.
func (c *comparison) countMarks() {
	for i, m := range c.old.Marks {
		if c.numbers[i] >= 0 {
			c.found++
		}
		if c.numbers[i] >= 0 || isWithin(m, c.fresh) {
			c.expected++
		}
	}
	for _, m := range c.fresh.Marks {
		if !c.old.IsSampled && isWithin(m, c.old) && !slices.Contains(c.old.Marks, m) {
			c.expected++
		}
	}
	for _, count := range c.shifts {
		c.shifted = max(c.shifted, count)
	}
}

func isWithin(m ledger.Mark, e *ledger.Export) bool { return e.First < m.Time && m.Time < e.Last }

func (c *comparison) isSameChat() bool {
	const leastShifted = 5 // fewer may be chance, as with "ok"
	periodsOverlap := PeriodsOverlap(c.fresh, c.old) && (c.shifted > 0 || !c.fresh.IsUndated && !c.old.IsUndated)
	if c.fresh.Name != "" && c.fresh.Name == c.old.Name && (c.found > 0 || periodsOverlap) {
		return true
	}
	return 2*c.found > c.expected || 2*c.shifted > c.expected && c.shifted >= leastShifted || c.expected == 0 && c.hasLookalike
}

// namesDiffer is false for the name of a copy, which only has words added to it.
func (c *comparison) namesDiffer() bool {
	return !strings.HasPrefix(c.fresh.Name, c.old.Name) && !strings.HasPrefix(c.old.Name, c.fresh.Name)
}

// liesBetweenMarks reports whether the new export has no mark in its period, and neither its name nor its authors tell it from the old one.
func (c *comparison) liesBetweenMarks() bool {
	isStranger := func(m ledger.Mark) bool {
		return !slices.ContainsFunc(c.old.Marks, func(known ledger.Mark) bool { return known.Author == m.Author })
	}
	isInside := PeriodsOverlap(c.fresh, c.old) || c.old.First <= c.fresh.First && c.fresh.Last <= c.old.Last
	return c.expected == 0 && c.old.IsSampled && isInside && !c.namesDiffer() && !slices.ContainsFunc(c.fresh.Marks, isStranger)
}

// mayOnlyTouch reports whether the new export may just go on where the old one ends, and repeat a text of that minute.
func (c *comparison) mayOnlyTouch() bool {
	startsAlike := c.numbers[0] == 0
	return c.fresh.First == c.old.Last && !c.hasDistinctiveEnd && !startsAlike
}

// sharedRange returns the numbers [start, end) of the new export's messages that the old one has, given how many there are.
func (c *comparison) sharedRange(count int64) (start, end int64) {
	first, last := c.numbers[0], c.numbers[len(c.numbers)-1]
	if last < 0 {
		return max(first, 0), count
	}
	return max(first, 0), last + 1
}

// isExact reports whether sharedRange can be relied on.
func (c *comparison) isExact() bool {
	const leastShared = 3 // fewer may have been sent to several chats at once
	last := len(c.numbers) - 1
	knowsStart := c.numbers[0] >= 0 || c.old.Marks[0].Time <= c.fresh.First
	knowsEnd := c.numbers[last] >= 0 || c.old.Marks[last].Time > c.fresh.Last
	hasEnough := c.found >= leastShared || c.found > 0 && !c.namesDiffer()
	return knowsStart && knowsEnd && hasEnough && c.found == c.expected && !c.mayOnlyTouch()
}
