// Package overlap finds the messages that two exports of a chat share, when they start
// at different messages and so have no bytes at the same offset to compare.
//
// The earlier export's file may be long gone. So the ledger keeps its period and some
// marks: hashes of its first message, its last, and evenly spaced ones between. A new export
// is of the same chat if it has the same name, or most of the marks that lie in its period.
package overlap

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"tally/internal/ledger"
)

// IsPossible reports whether two exports may share a message, by their groups and periods.
func IsPossible(a, b *ledger.Export) bool {
	return a.Group == b.Group && a.First <= b.Last && b.First <= a.Last
}

// IsLikely reports whether two periods share more than a moment at their ends.
func IsLikely(a, b *ledger.Export) bool { return a.First < b.Last && b.First < a.Last }

// A Finding is what a new export shares with others.
type Finding struct {
	// Same lists those that are of its chat and overlap it, or of which that cannot be ruled out, by their positions.
	Same []int
	// IsSure says that they have exactly its first messages: either all, or the first Shared.
	IsSure    bool
	AreAll    bool
	Shared    int64
	IsUnknown bool // nothing shows whether the first of Same is of its chat
}

// A comparison is what a new export has of another's marks.
type comparison struct {
	*ledger.Export
	position int
	// numbers holds the number of the message that has each mark, or -1.
	numbers []int64
	// echoes counts, by their distance in minutes, the other messages that have a mark's text. An export
	// from another phone has its own names for people and its own time zone, and so echoes all marks at one distance.
	echoes map[int64]int

	due, found, echoed int // marks that should be there, that are, and that are echoed at the commonest distance
	unmatched          int // marks of the new export that the other should have, and is known to lack
}

// Compare reads the text of an export that has been described, and compares it with some others.
func (r Reader) Compare(text io.Reader, e *ledger.Export, others []*ledger.Export) (Finding, error) {
	comparisons, count, err := r.lookForMarks(text, e, others)
	if err != nil {
		return Finding{}, err
	}
	comparisons = slices.DeleteFunc(comparisons, func(c *comparison) bool { return !c.isSameChat(e) && !c.isUnknown(e) })
	slices.SortStableFunc(comparisons, func(a, b *comparison) int { return cmp.Compare(a.numbers[0], b.numbers[0]) })
	f := Finding{IsSure: len(comparisons) > 0}
	for _, c := range comparisons {
		f.Same = append(f.Same, c.position)
		start, end, isSure := c.sharedRange(e, count)
		f.IsSure = f.IsSure && isSure && start <= f.Shared
		f.Shared = max(f.Shared, end)
	}
	f.AreAll = f.Shared == count
	f.IsUnknown = len(comparisons) > 0 && !comparisons[0].isSameChat(e)
	return f, nil
}

// lookForMarks also returns how many messages the text has.
func (r Reader) lookForMarks(text io.Reader, e *ledger.Export, others []*ledger.Export) (comparisons []*comparison, count int64, err error) {
	const day = 26 * 60 * 60 // the most by which time zones differ
	type place struct {
		*comparison
		mark int
	}
	byText := map[uint32][]place{}
	for position, other := range others {
		c := &comparison{Export: other, position: position, echoes: map[int64]int{}}
		c.numbers = slices.Repeat([]int64{-1}, len(other.Marks))
		comparisons = append(comparisons, c)
		for i, m := range other.Marks {
			if e.First-day <= m.Time && m.Time <= e.Last+day {
				byText[m.Text] = append(byText[m.Text], place{c, i})
			}
		}
	}
	err = r.each(text, func(m ledger.Mark, number, _ int64) {
		count++
		if number < e.Skipped {
			return
		}
		for _, p := range byText[m.Text] {
			if wanted := p.Marks[p.mark]; m == wanted {
				p.numbers[p.mark] = number
			} else if minutes := m.Time/60 - wanted.Time/60; minutes%15 == 0 && max(minutes, -minutes) <= day/60 {
				p.echoes[minutes]++
			}
		}
	})
	for _, c := range comparisons {
		c.tally(e)
	}
	return comparisons, count, err
}

// tally counts the marks. One at the very start or end of the new export's period is not due, since a minute has many messages.
func (c *comparison) tally(e *ledger.Export) {
	for i, m := range c.Marks {
		switch {
		case c.numbers[i] >= 0:
			c.found++
		case m.Time <= e.First || e.Last <= m.Time:
			continue
		}
		c.due++
	}
	for _, m := range e.Marks {
		if !c.IsSampled && c.First < m.Time && m.Time < c.Last && !slices.Contains(c.Marks, m) {
			c.unmatched++
		}
	}
	for _, count := range c.echoes {
		c.echoed = max(c.echoed, count)
	}
}

func (c *comparison) isSameChat(e *ledger.Export) bool {
	const leastEchoes = 5 // fewer echoes may be chance, as with "ok"
	if e.Name != "" && e.Name == c.Name && (c.found > 0 || IsLikely(e, c.Export)) {
		return true
	}
	return 2*c.found > c.due+c.unmatched || 2*c.echoed > c.due && c.echoed >= leastEchoes
}

// hasOtherName is false for the name of a copy, which only has words added to it.
func (c *comparison) hasOtherName(e *ledger.Export) bool {
	return !strings.HasPrefix(e.Name, c.Name) && !strings.HasPrefix(c.Name, e.Name)
}

// isUnknown reports whether the new export lies between two marks, and neither its name nor its authors tell it apart.
func (c *comparison) isUnknown(e *ledger.Export) bool {
	isStranger := func(m ledger.Mark) bool {
		return !slices.ContainsFunc(c.Marks, func(known ledger.Mark) bool { return known.Author == m.Author })
	}
	return c.due == 0 && c.IsSampled && IsLikely(e, c.Export) && !c.hasOtherName(e) && !slices.ContainsFunc(e.Marks, isStranger)
}

// sharedRange returns the numbers [start, end) of the new export's messages that the other has, given how many there are.
func (c *comparison) sharedRange(e *ledger.Export, count int64) (start, end int64, isSure bool) {
	const leastShared = 3 // fewer may have been sent to several chats at once
	first, last := c.numbers[0], c.numbers[len(c.numbers)-1]
	start, end = max(first, 0), last+1
	if last < 0 {
		end = count
	}
	hasEnds := (first >= 0 || c.Marks[0].Time <= e.First) && (last >= 0 || c.Marks[len(c.Marks)-1].Time > e.Last)
	return start, end, hasEnds && c.found > 0 && c.found == c.due+c.unmatched && (c.found >= leastShared || !c.hasOtherName(e))
}
