// Package combine turns chunks into keyed records. It is pure: the result
// depends on the job, the dialect and the bytes, and on nothing else.
package combine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"tally/internal/codec"
	"tally/internal/format"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/measure"
	"tally/internal/record"
	"tally/internal/run"
	"tally/internal/scan"
)

// A Combiner adds up chunks of one source at a time. It is for one goroutine,
// and allocates nothing per record.
type Combiner struct {
	definition, dialect string
	plan                *job.Plan
	selector            *record.Selector
	newline             byte
	normalizer          *job.Normalizer

	section   ledger.Section
	ranges    []ledger.Range
	end       int64 // of the last range
	rejects   int   // listed in ranges
	keysAdded int64

	// keys counts every record. Columns holds the measures of those without a date, by their key's id.
	keys     table
	columns  *measure.Columns
	timeline timeline

	composed []format.Span
	buckets  []uint64
	flushState
}

// Accepts reports whether a chunk can join the section that the combiner holds.
func (c *Combiner) Accepts(chunk *codec.Chunk) bool {
	span := ledger.Range{Start: chunk.Offset, End: chunk.Offset + int64(len(chunk.Data))}
	return c.IsEmpty() || chunk.Job == c.section.Job && chunk.Source == c.section.Source && chunk.Dialect == c.dialect &&
		!chunk.IsTail && !c.section.IsTail && chunk.PushKey == "" && c.section.PushKey == "" &&
		(span.Start >= c.end || !slices.ContainsFunc(c.ranges, span.Overlaps))
}

// IsEmpty reports whether there is nothing to flush.
func (c *Combiner) IsEmpty() bool { return len(c.ranges) == 0 }

// IsFull reports whether the combiner should be flushed to stay within some bytes of memory.
func (c *Combiner) IsFull(memory int) bool {
	const (
		mostKeys  = 1_000_000 // a table that still fits 2^20 cells
		mostAdded = 1 << 31   // counts are 32 bits wide
		// These keep a commit well below the size of the log.
		mostVariable, mostWritten = 12 << 20, 32 << 20

		perKey    = 128 // bytes of cells and index, and of sorting them
		perEntry  = 48  // the same for the timeline
		perRecord = 4   // bytes of a page, besides a key and its measures
	)
	if c.IsEmpty() {
		return false
	}
	keys, t, measures := c.keys.size(), &c.timeline, len(c.plan.Measures)
	variable := len(c.keys.arena) + c.columns.Size() + run.DatedLevels*t.columns.Size()
	written := keys*inlineKey + t.keyBytes + (keys+t.records)*(perRecord+measures*measure.StoredSlotSize) + variable
	held := keys*perKey + (len(t.entries)+len(t.late))*perEntry + (keys+len(t.entries))*measures*measure.SlotSize + variable
	return keys >= mostKeys || c.keysAdded >= mostAdded || variable >= mostVariable || written >= mostWritten || max(held+written, 3*written) >= memory
}

// start readies an empty combiner for the chunk's source.
func (c *Combiner) start(chunk *codec.Chunk) error {
	if c.plan == nil || chunk.Definition != c.definition {
		plan, err := job.CompileJSON(chunk.Definition)
		if err != nil {
			return fmt.Errorf("a chunk's job: %w", err)
		}
		c.definition, c.plan, c.selector, c.normalizer = chunk.Definition, plan, nil, plan.NewNormalizer()
		c.columns, c.timeline.columns = measure.NewColumns(plan.Measures), measure.NewColumns(plan.Measures)
	}
	if c.selector == nil || chunk.Dialect != c.dialect {
		var dialect format.Dialect
		err := json.Unmarshal([]byte(chunk.Dialect), &dialect)
		if c.selector = nil; err == nil {
			c.selector, err = record.NewSelector(c.plan, dialect)
		}
		if err != nil {
			return fmt.Errorf("a chunk's dialect: %w", err)
		}
		c.dialect, c.newline = chunk.Dialect, dialect.Newline
	}
	c.section, c.end = ledger.Section{Job: chunk.Job, Source: chunk.Source, IsTail: chunk.IsTail, PushKey: chunk.PushKey}, 0
	return nil
}

// Add counts a chunk that the combiner accepts. It fails only for a job or dialect that it cannot read.
func (c *Combiner) Add(chunk *codec.Chunk) error {
	if c.IsEmpty() {
		if err := c.start(chunk); err != nil {
			return err
		}
	}
	counted := RangeOf(chunk, c.newline)
	receipt, rejects := c.selector.Select(format.Chunk{Data: chunk.Data, Offset: chunk.Offset, Context: format.Context(chunk.Context)}, chunk.Arrival, c.count)
	if counted.Lines == 0 && !chunk.IsTail && chunk.PushKey == "" && c.plan.SplitsLinesAtSpace() {
		// This is a piece of a long line, which is a record where it ends.
		receipt.Counted, receipt.Dated = 0, 0
	}
	c.section.Receipt = c.section.Receipt.Plus(receipt)
	counted.Rejects = rejects
	c.ranges, c.end = append(c.ranges, counted), max(c.end, counted.End)
	if c.rejects += len(counted.Rejects); c.rejects > 2*ledger.KeptRejects {
		c.ranges, c.rejects = ledger.Union(c.ranges, nil), ledger.KeptRejects
	}
	return nil
}

// RangeOf returns the range of a chunk, with no rejects.
func RangeOf(chunk *codec.Chunk, newline byte) ledger.Range {
	return ledger.Range{
		Start: chunk.Offset, End: chunk.Offset + int64(len(chunk.Data)), Context: chunk.After,
		CRC: ledger.Checksum(chunk.Data), Lines: int64(bytes.Count(chunk.Data, []byte{newline})),
	}
}

func (c *Combiner) count(g *record.Group) {
	keys, extra := g.Fields[0].Spans, len(g.Text.Extra)
	if len(g.Fields) > 1 {
		keys = c.compose(g)
	}
	ids := c.keys.add(g.Text, keys)
	g.Text.Extra = g.Text.Extra[:extra]
	c.keysAdded += int64(len(keys))
	c.columns.Resize(len(c.keys.cells))
	columns := c.columns
	if len(g.Times) > 0 {
		c.timeline.add(&c.keys, ids, c.bucketsOf(g.Times))
		columns = c.timeline.columns
		columns.Resize(len(c.timeline.entries))
	}
	for m, column := range columns.Each {
		column.Add(g.Inputs(m, ids))
	}
}

// bucketsOf returns the bucket of each time, as a timeline takes it.
func (c *Combiner) bucketsOf(times []int64) []uint64 {
	c.buckets = scan.Resize(c.buckets, len(times))
	last, bucket := int64(format.Undated), uint64(0)
	for i, second := range times {
		if second != last {
			last, bucket = second, bucketWord(c.plan.Calendar.Bucket(second))
		}
		c.buckets[i] = bucket
	}
	return c.buckets
}
