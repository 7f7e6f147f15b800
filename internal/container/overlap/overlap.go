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

	"tally/internal/ledger"
)

// periodsMeet reports whether two periods share at least a moment.
func periodsMeet(a, b *ledger.Export) bool { return a.First <= b.Last && b.First <= a.Last }

// PeriodsOverlap reports whether two periods share more than a moment at their ends.
func PeriodsOverlap(a, b *ledger.Export) bool { return a.First < b.Last && b.First < a.Last }

// An Outcome is what a new export shares with the counted ones.
type Outcome uint8

// The outcomes.
const (
	// SharesNone is an export of another chat, or of another time.
	SharesNone Outcome = iota
	// SharesAll is one whose messages are all counted.
	SharesAll
	// SharesStart is one whose first messages are counted, and no others.
	SharesStart
	// SharesSome is one whose counted messages are not at its start, or cannot be matched exactly.
	SharesSome
	// MayShareStart is one that starts in the minute in which another ends, with a text that may have been sent twice.
	MayShareStart
	// MayShareAll is one that lies between two marks of another, and so cannot be told from it.
	MayShareAll
)

// A Finding is the result of a comparison.
type Finding struct {
	Outcome
	// Others lists the positions of the exports that it shares messages with, or may.
	Others []int
	// From and To are the Unix times between which it overlaps the first of those.
	From, To int64
	// Shared is how many of its messages are counted, under SharesStart.
	Shared int64
}

// Compare compares an export that has been described with some others. Open returns its text.
func (r Reader) Compare(open func() (io.ReadCloser, error), own Versions, others []Versions) (Finding, error) {
	for _, e := range own {
		comparisons := comparisonsOf(e, others)
		if len(comparisons) == 0 {
			continue
		}
		count, err := r.lookForMarks(open, e, comparisons)
		if err != nil {
			return Finding{}, err
		}
		if related := relatedOnes(comparisons); len(related) > 0 {
			return conclude(related, count), nil
		}
	}
	return Finding{}, nil
}

func comparisonsOf(e *ledger.Export, others []Versions) (comparisons []*comparison) {
	for position, versions := range others {
		for _, other := range versions {
			if periodsMeet(e, other) {
				comparisons = append(comparisons, newComparison(e, other, position))
			}
		}
	}
	return comparisons
}

// lookForMarks shows each comparison the messages that have the text of one of its marks. It returns how many messages there are.
func (r Reader) lookForMarks(open func() (io.ReadCloser, error), e *ledger.Export, comparisons []*comparison) (count int64, _ error) {
	type place struct {
		*comparison
		mark int
	}
	byText := map[uint32][]place{}
	for _, c := range comparisons {
		for i, m := range c.old.Marks {
			if e.First-widestShift <= m.Time && m.Time <= e.Last+widestShift {
				byText[m.Text] = append(byText[m.Text], place{c, i})
			}
		}
	}
	text, err := open()
	if err != nil {
		return 0, err
	}
	defer text.Close()
	err = r.each(text, func(m message) {
		count++
		if m.number < e.Skipped {
			return
		}
		if e.IsMonthFirst {
			m.Time = swapDayAndMonth(m.Time, r.zone)
		}
		for _, p := range byText[m.Text] {
			p.see(m, p.mark)
		}
	})
	return count, err
}

// relatedOnes returns the comparisons with exports that are or may be of the same chat, in the order of their
// first shared messages. Of two versions of one export it keeps that with more marks found.
func relatedOnes(comparisons []*comparison) (related []*comparison) {
	for _, c := range comparisons {
		c.countMarks()
		switch last := len(related) - 1; {
		case !c.isSameChat() && !c.liesBetweenMarks():
		case last < 0 || related[last].position != c.position:
			related = append(related, c)
		case c.found > related[last].found:
			related[last] = c
		}
	}
	slices.SortStableFunc(related, func(a, b *comparison) int { return cmp.Compare(a.numbers[0], b.numbers[0]) })
	return related
}

// conclude is given how many messages the new export has.
func conclude(related []*comparison, count int64) Finding {
	first := related[0]
	f := Finding{From: max(first.fresh.First, first.old.First), To: min(first.fresh.Last, first.old.Last)}
	isExact := true
	for _, c := range related {
		start, end := c.sharedRange(count)
		isExact = isExact && c.isExact() && start <= f.Shared
		f.Others = append(f.Others, c.position)
		f.Shared = max(f.Shared, end)
	}
	switch {
	case !first.isSameChat():
		f.Outcome = MayShareAll
	case len(related) == 1 && first.mayOnlyTouch():
		f.Outcome = MayShareStart
	case !isExact:
		f.Outcome = SharesSome
	case f.Shared == count:
		f.Outcome = SharesAll
	default:
		f.Outcome = SharesStart
	}
	return f
}
