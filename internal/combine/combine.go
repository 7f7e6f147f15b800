// Package combine turns chunks into segments. It is pure: the result
// depends on the job, the dialect and the bytes, and on nothing else.
package combine

import (
	"encoding/json"
	"fmt"
	"slices"

	"tally/internal/codec"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/memtable"
	"tally/internal/record"
	"tally/internal/scan"
	"tally/internal/segment"
)

// A Result is a section and its totals.
type Result struct {
	ledger.Section
	// Bundle, if it is not nil, takes the section's place.
	Bundle *codec.Bundle
	// Segments holds those of each partition.
	Segments [][]codec.Blocks
}

// Size returns the bytes in the segments.
func (r *Result) Size() (size int) {
	for _, segments := range r.Segments {
		for _, block := range slices.Concat(segments...) {
			size += len(block)
		}
	}
	return size
}

// A Combiner adds up chunks of one source at a time, or the small chunks of many. It is for one goroutine,
// and allocates nothing per record. The zero Combiner is for one partition and any memory.
type Combiner struct {
	Partitions int
	// Memory is the size at which the table is turned into segments, even within a chunk. The section then has several.
	Memory int

	definition, dialect string
	plan                *job.Plan
	normalizer          *job.Normalizer
	selector            *record.Selector
	newline             byte

	table    *memtable.Table
	result   Result             // whose ranges are in order, but may touch
	rejects  int                // listed in the ranges
	isMember map[ledger.ID]bool // of the bundle

	buckets []int64
}

// Accepts reports whether a chunk can join the section that the combiner holds.
func (c *Combiner) Accepts(chunk *codec.Chunk) bool {
	if !c.IsEmpty() && (chunk.IsSmall || c.isBundle()) {
		return c.canBundle(chunk)
	}
	return c.canJoin(sectionOf(chunk), chunk.Dialect, ledger.Range{Start: chunk.Offset, End: chunk.End()})
}

func sectionOf(chunk *codec.Chunk) ledger.Section {
	return ledger.Section{Job: chunk.Job, Source: chunk.Source, IsTail: chunk.IsTail, PushKey: chunk.PushKey}
}

func (c *Combiner) canJoin(other ledger.Section, dialect string, ranges ...ledger.Range) bool {
	own := &c.result.Section
	return c.IsEmpty() || other.Job == own.Job && other.Source == own.Source && dialect == c.dialect &&
		!other.IsTail && !own.IsTail && other.PushKey == "" && own.PushKey == "" && !slices.ContainsFunc(ranges, own.Ranges.Overlaps)
}

// IsEmpty reports whether there is nothing to flush.
func (c *Combiner) IsEmpty() bool { return len(c.result.Ranges) == 0 }

// Size estimates the bytes that the section takes.
func (c *Combiner) Size() int {
	if c.IsEmpty() {
		return 0
	}
	return c.table.Size() + c.result.Size()
}

// MemoSize returns the bytes in which the job's expressions remember their results. Those outlast a section.
func (c *Combiner) MemoSize() int {
	if c.selector == nil {
		return 0
	}
	return c.selector.Memos.Size()
}

// IsFull reports whether the section should be flushed, since it has outgrown one table.
func (c *Combiner) IsFull() bool {
	return !c.IsEmpty() && (c.result.Segments != nil || c.isBundleFull() || c.table.IsFull() || c.Memory > 0 && c.table.Size() > c.Memory)
}

// Census returns how many keys are in the table of a combiner that is not empty, and how often they were counted.
func (c *Combiner) Census() segment.Census {
	return segment.Census{Keys: int64(c.table.Len()), Sum: c.table.Records()}
}

// setJob readies an empty combiner for a job.
func (c *Combiner) setJob(definition string, plan *job.Plan) {
	c.definition = definition
	c.plan = plan
	c.normalizer = plan.NewNormalizer()
	c.selector = nil
	c.table = memtable.New(segment.SchemaOf(plan))
}

// start opens the section of a chunk's source.
func (c *Combiner) start(chunk *codec.Chunk) error {
	if c.plan == nil || chunk.Definition != c.definition {
		plan, err := job.CompileJSON(chunk.Definition)
		if err != nil {
			return fmt.Errorf("a chunk's job: %w", err)
		}
		c.setJob(chunk.Definition, plan)
	}
	if c.selector == nil || chunk.Dialect != c.dialect {
		var dialect parse.Dialect
		c.selector = nil
		err := json.Unmarshal([]byte(chunk.Dialect), &dialect)
		if err == nil {
			c.selector, err = record.NewSelector(c.plan, dialect)
		}
		if err != nil {
			return fmt.Errorf("a chunk's dialect: %w", err)
		}
		c.dialect = chunk.Dialect
		c.newline = dialect.Newline
	}
	c.result.Section = sectionOf(chunk)
	c.table.Expect(c.Memory)
	if c.Memory > 0 {
		c.selector.Memos.Limit(c.Memory / 4)
	}
	return nil
}

// Add counts a chunk that the combiner accepts. It fails only for a job or dialect that it cannot read.
func (c *Combiner) Add(chunk *codec.Chunk) error {
	if c.IsEmpty() || chunk.IsSmall {
		if err := c.start(chunk); err != nil {
			return err
		}
	}
	if chunk.IsSmall {
		c.openMember()
		defer c.closeMember()
	}
	counted := RangeOf(chunk, c.newline)
	var receipt ledger.Receipt
	if chunk.Sequences > 0 {
		receipt, counted.Rejects = c.selector.SelectMessages(chunk.Data, chunk.Messages, c.count)
	} else {
		receipt, counted.Rejects = c.selector.Select(textOf(chunk), chunk.Arrival, c.count)
		if c.selector.HasUsedArrival() && chunk.PushKey == "" {
			c.noteArrival(chunk)
		}
	}
	c.note(receipt, counted)
	return nil
}

// noteArrival rounds a chunk's arrival down to its minute, or to its bucket if that is shorter, so that the store can join it to the one before.
func (c *Combiner) noteArrival(chunk *codec.Chunk) {
	calendar := c.plan.Calendar
	rounded := max(chunk.Arrival-chunk.Arrival%60, calendar.Start(calendar.Bucket(chunk.Arrival)).Unix())
	c.result.Arrivals = append(c.result.Arrivals, ledger.Arrival{Start: chunk.Offset, End: chunk.End(), Time: rounded})
}

// Try returns what would become of a chunk's records, and the first that would be rejected. It counts nothing, and the combiner must be empty.
func (c *Combiner) Try(chunk *codec.Chunk) (ledger.Receipt, []ledger.Reject, error) {
	if err := c.start(chunk); err != nil {
		return ledger.Receipt{}, nil, err
	}
	receipt, rejects := c.selector.Select(textOf(chunk), chunk.Arrival, func(*record.Group) {})
	return receipt, rejects, nil
}

func textOf(chunk *codec.Chunk) parse.Chunk {
	return parse.Chunk{
		Data: chunk.Data, Offset: chunk.Offset, Context: parse.Context(chunk.Context), IsLast: chunk.IsTail || chunk.PushKey != "", IsSteady: chunk.IsSteady,
	}
}

// note adds to the section some ranges that have been counted, which are in order.
func (c *Combiner) note(receipt ledger.Receipt, ranges ...ledger.Range) {
	section := &c.result.Section
	section.Receipt = section.Receipt.Plus(receipt)
	for _, r := range ranges {
		c.rejects += len(r.Rejects)
	}
	if n := len(section.Ranges); (n == 0 || section.Ranges[n-1].End <= ranges[0].Start) && c.rejects <= 2*ledger.KeptRejects {
		section.Ranges = append(section.Ranges, ranges...)
		return
	}
	section.Ranges = ledger.Union(section.Ranges, ranges)
	c.rejects = min(c.rejects, ledger.KeptRejects)
}

// RangeOf returns the range of a chunk, with no rejects.
func RangeOf(chunk *codec.Chunk, newline byte) ledger.Range {
	if chunk.Sequences > 0 {
		return ledger.Range{
			Start: chunk.Offset, End: chunk.End(), Context: chunk.After,
			Lines: chunk.Sequences, Bytes: int64(len(chunk.Data)), Dropped: chunk.Dropped,
		}
	}
	crc, lines := scan.SumAndCount(chunk.Data, newline)
	return ledger.Range{Start: chunk.Offset, End: chunk.End(), Context: chunk.After, CRC: crc, Lines: int64(lines)}
}

func (c *Combiner) count(g *record.Group) {
	c.buckets = c.plan.Calendar.Buckets(c.buckets, g.Times)
	buckets := c.buckets
	if c.isBundle() {
		buckets = c.table.Tags(c.member(), buckets, g.Fields[0].Len())
	}
	columns, slots := c.table.Count(g.Text, g.Fields, buckets, g.Weight)
	for m, column := range columns.Each {
		inputs := g.Inputs(m, slots)
		for i := int64(0); i < g.Weight && len(inputs) > 0; i++ {
			column.Add(inputs)
		}
	}
	if c.table.IsFull() || c.Memory > 0 && c.table.Size() > c.Memory {
		c.spill()
	}
}

// Absorb moves the section of another combiner, which is not empty, into this one's, and reports whether the two could be joined.
func (c *Combiner) Absorb(other *Combiner) bool {
	from := &other.result
	if from.Segments != nil || !c.canJoin(from.Section, other.dialect, from.Ranges...) || !c.IsEmpty() && !c.table.HasRoomFor(other.table) {
		return false
	}
	if c.IsEmpty() {
		if c.plan == nil || other.definition != c.definition {
			c.setJob(other.definition, other.plan)
		}
		c.dialect = other.dialect
		c.selector = nil
		c.result.Section = ledger.Section{Job: from.Job, Source: from.Source, IsTail: from.IsTail, PushKey: from.PushKey}
	}
	// A table that has grown large before stays, so that its memory is used again.
	if c.table.IsNew() {
		c.table, other.table = other.table, c.table
		other.table.Expect(other.Memory)
	}
	c.table.Expect(c.Memory)
	c.table.Absorb(other.table)
	c.note(from.Receipt, from.Ranges...)
	c.result.Arrivals = append(c.result.Arrivals, from.Arrivals...)
	other.clear()
	return true
}

// spill turns the table into segments of the section.
func (c *Combiner) spill() {
	if c.isBundle() {
		c.spillBundle()
		return
	}
	segments, spelling := c.table.Flush(c.normalizer, max(c.Partitions, 1))
	c.keep(segments)
	c.result.Receipt = c.result.Receipt.Plus(correctionFor(spelling))
}

// keep adds to the result a segment for each partition that has one.
func (c *Combiner) keep(segments []codec.Blocks) {
	if c.result.Segments == nil {
		c.result.Segments = make([][]codec.Blocks, len(segments))
	}
	for partition, blocks := range segments {
		if blocks != nil {
			c.result.Segments[partition] = append(c.result.Segments[partition], blocks)
		}
	}
}

// correctionFor returns what to add to a receipt, since only normalising finds the keys that are empty.
func correctionFor(spelling memtable.Spelling) ledger.Receipt {
	return ledger.Receipt{Counted: -spelling.Empty, Skipped: spelling.Empty, Dated: -spelling.EmptyDated, NotUTF8: spelling.NotUTF8}
}

// Flush returns all that was added to a combiner that is not empty, and leaves it so.
func (c *Combiner) Flush() Result {
	c.spill()
	result := c.result
	result.Ranges = ledger.Union(result.Ranges, nil)
	c.clear()
	return result
}

func (c *Combiner) clear() {
	c.result = Result{}
	c.rejects = 0
}
