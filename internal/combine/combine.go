// Package combine turns chunks into keyed records. It is pure: the result
// depends on the job, the dialect and the bytes, and on nothing else.
package combine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"tally/internal/codec"
	"tally/internal/format"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/measure"
	"tally/internal/run"
)

// A Combiner adds up chunks of one source at a time. It is for one goroutine,
// and allocates nothing per record.
type Combiner struct {
	definition, dialect string
	plan                *job.Plan
	parser              *format.Parser
	newline             []byte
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

	batchState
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
		c.definition, c.plan, c.parser, c.normalizer = chunk.Definition, plan, nil, plan.NewNormalizer()
		c.columns, c.timeline.columns = measure.NewColumns(plan.Measures), measure.NewColumns(plan.Measures)
		c.batchState = batchState{values: make([][]value, len(plan.Fields)), inputs: make([][]measure.Input, len(plan.Measures))}
	}
	if c.parser == nil || chunk.Dialect != c.dialect {
		var dialect format.Dialect
		err := json.Unmarshal([]byte(chunk.Dialect), &dialect)
		if c.parser = nil; err == nil {
			c.parser, err = format.NewParser(c.plan, dialect)
		}
		if err != nil {
			return fmt.Errorf("a chunk's dialect: %w", err)
		}
		c.dialect, c.newline = chunk.Dialect, []byte{dialect.Newline}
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
	c.chunk, c.found = chunk, c.found[:0]
	before := c.section.Receipt
	c.parser.Parse(format.Chunk{Data: chunk.Data, Offset: chunk.Offset, Context: format.Context(chunk.Context)}, c.addBatch)
	counted := RangeOf(chunk, c.newline[0])
	if counted.Lines == 0 && !chunk.IsTail && chunk.PushKey == "" && c.plan.SplitsLinesAtSpace() {
		// This is a piece of a long line, which is a record where it ends.
		c.section.Receipt.Counted, c.section.Receipt.Dated = before.Counted, before.Dated
	}
	counted.Rejects = c.listRejects()
	c.ranges, c.end, c.chunk = append(c.ranges, counted), max(c.end, counted.End), nil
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

// listRejects returns the chunk's first rejects, with their lines.
func (c *Combiner) listRejects() (listed []ledger.Reject) {
	slices.SortStableFunc(c.found, func(a, b format.Reject) int { return cmp.Compare(a.Offset, b.Offset) })
	var line int64
	var offset uint32
	for _, reject := range c.found[:min(len(c.found), ledger.KeptRejects)] {
		line += int64(bytes.Count(c.chunk.Data[offset:reject.Offset], c.newline))
		listed, offset = append(listed, ledger.Reject{Line: line, Reason: reject.Reason}), reject.Offset
	}
	return listed
}
