package combine

import (
	"tally/internal/codec"
	"tally/internal/ledger"
)

// The small chunks of many sources make one bundle. Each has a section of its own, and they share the table.

// A bundle is full at these. Forgetting one member takes the whole of it apart.
const mostMembers, mostEntries = 4096, 1 << 20

// Sections returns the result's section, or those of its bundle.
func (r *Result) Sections() []ledger.Section {
	if r.Bundle != nil {
		return r.Bundle.Sections
	}
	return []ledger.Section{r.Section}
}

func (c *Combiner) isBundle() bool { return c.result.Bundle != nil }

// canBundle reports whether a chunk can be the next member of what the combiner holds.
func (c *Combiner) canBundle(chunk *codec.Chunk) bool {
	own := &c.result.Section
	return c.isBundle() && chunk.IsSmall && chunk.Job == own.Job && chunk.Definition == c.definition && chunk.IsTail == own.IsTail && !c.isMember[chunk.Source]
}

func (c *Combiner) isBundleFull() bool {
	return c.isBundle() && (len(c.result.Bundle.Sections) >= mostMembers || c.table.Entries() >= mostEntries)
}

// openMember makes the combiner's section the next one of its bundle.
func (c *Combiner) openMember() {
	if !c.isBundle() {
		c.result.Bundle = &codec.Bundle{}
		c.isMember = map[ledger.ID]bool{}
		for _, m := range c.plan.Measures {
			c.result.Bundle.Measures = append(c.result.Bundle.Measures, m.Kind+":"+m.Field)
		}
	}
	c.result.Bundle.Sections = append(c.result.Bundle.Sections, ledger.Section{})
	c.isMember[c.result.Source] = true
	c.rejects = 0
}

// member returns the number of the member that is being counted.
func (c *Combiner) member() int { return len(c.result.Bundle.Sections) - 1 }

// spillBundle is spill for a bundle. Each partition that has keys gets two segments: the totals and their breakdown.
func (c *Combiner) spillBundle() {
	totals, breakdowns, spellings := c.table.FlushBundle(c.normalizer, max(c.Partitions, 1), c.member()+1)
	c.keep(totals)
	c.keep(breakdowns)
	for member, spelling := range spellings {
		section := &c.result.Bundle.Sections[member]
		section.Receipt = section.Receipt.Plus(correctionFor(spelling))
	}
}

// closeMember moves the combiner's section to its place in the bundle, where a spill may have left a correction.
func (c *Combiner) closeMember() {
	place := &c.result.Bundle.Sections[c.member()]
	correction := place.Receipt
	*place = c.result.Section
	place.Receipt = place.Receipt.Plus(correction)
}
