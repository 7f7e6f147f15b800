package combine

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/text/unicode/norm"

	"tally/internal/codec"
	"tally/internal/decimal"
	"tally/internal/format"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/measure"
	"tally/internal/scan"
)

// Reasons for rejecting a record that is past a limit.
const (
	RecordTooLong = "the record is longer than 16 MiB"
	keyTooLong    = "the key is longer than 64 KiB"
)

// batchState is the memory that each batch reuses. Every step is one loop over
// rows, the batch's rows that are still to be counted.
type batchState struct {
	chunk *codec.Chunk
	batch *format.Batch
	found []format.Reject // in the chunk
	// listed is how many of them are from batches before this one.
	listed int

	counting    []uint32 // 0, 1, 2 and so on
	rows, aside []uint32
	values      [][]value // by field, then row
	inputs      [][]measure.Input

	spans   []format.Span
	keyRows []uint32
	splitter
	composed []format.Span
	buckets  []uint64
}

type value struct {
	number  decimal.Number
	present bool
}

func (c *Combiner) addBatch(batch *format.Batch) {
	receipt := &c.section.Receipt
	c.batch, c.listed = batch, len(c.found)
	receipt.Skipped += int64(batch.Skipped)
	receipt.Rejected += int64(len(batch.Rejects))
	if c.listed < ledger.KeptRejects {
		c.found = append(c.found, batch.Rejects...)
	}
	for len(c.counting) < len(batch.Starts) {
		c.counting = append(c.counting, uint32(len(c.counting)))
	}
	c.rows = append(c.rows[:0], c.counting[:len(batch.Starts)]...)

	if len(batch.Data) > job.MaxRecord && !c.plan.SplitsLinesAtSpace() {
		c.rejectLongRecords()
	}
	for i := range c.plan.Filters {
		c.filter(&c.plan.Filters[i])
	}
	c.readNumbers()
	undated := c.rows
	switch {
	case len(batch.Times) > 0:
		undated = c.setUndatedAside()
		c.count(c.rows, true)
	case c.chunk.Arrival != 0:
		undated = nil
		c.count(c.rows, true)
	}
	c.count(undated, false)
}

// reject rejects a row. The reason is made only if the row may be listed.
func (c *Combiner) reject(row uint32, reason func() string) {
	c.section.Receipt.Rejected++
	if c.listed < ledger.KeptRejects {
		c.found = append(c.found, format.Reject{Offset: c.batch.Starts[row], Reason: reason()})
	}
}

func (c *Combiner) field(field int, row uint32) []byte {
	return c.batch.Bytes(c.batch.Columns[field][row])
}

// rejectLongRecords catches a record that ended so soon after the limit that it came whole.
func (c *Combiner) rejectLongRecords() {
	c.rows = slices.DeleteFunc(c.rows, func(row uint32) bool {
		start := c.batch.Starts[row]
		line, _, _ := bytes.Cut(c.batch.Data[start:], c.newline)
		if len(bytes.TrimSuffix(line, []byte("\r"))) <= job.MaxRecord {
			return false
		}
		c.reject(row, func() string { return RecordTooLong })
		return true
	})
}

func (c *Combiner) filter(f *job.Filter) {
	kept := c.rows[:0]
	for _, row := range c.rows {
		switch passes, err := c.passes(f, c.field(f.Input, row)); {
		case err != nil:
			c.reject(row, func() string { return fmt.Sprintf("%s: %v", c.plan.Fields[f.Input], err) })
		case passes:
			kept = append(kept, row)
		default:
			c.section.Receipt.Skipped++
		}
	}
	c.rows = kept
}

// passes fails only for a number that could pass or not, depending on how it is read.
func (c *Combiner) passes(f *job.Filter, field []byte) (bool, error) {
	if f.IsNumeric {
		number, present, err := c.parser.Number(field)
		switch {
		case err == nil && present:
			return f.Passes(number.Compare(f.Number)), nil
		case errors.Is(err, format.ErrAmbiguous):
			return false, err
		}
		return f.PassesUnequal(), nil
	}
	field = normalText(field)
	if f.Regexp != nil {
		return f.Regexp.Match(field) == f.Equal, nil
	}
	return f.Passes(bytes.Compare(field, f.Text)), nil
}

// normalText spells a field as a key would be spelled.
func normalText(field []byte) []byte {
	if field = bytes.TrimSpace(field); job.IsASCII(field) {
		return field
	}
	return norm.NFC.Bytes(field)
}

// readNumbers fills values, and rejects the rows that have other text for a number.
func (c *Combiner) readNumbers() {
	for _, field := range c.plan.NumberFields {
		values := scan.Resize(c.values[field], len(c.batch.Starts))
		kept := c.rows[:0]
		for _, row := range c.rows {
			number, present, err := c.parser.Number(c.field(field, row))
			if err != nil {
				c.reject(row, func() string { return fmt.Sprintf("%s: %v", c.plan.Fields[field], err) })
				continue
			}
			values[row], kept = value{number, present}, append(kept, row)
		}
		c.values[field], c.rows = values, kept
	}
}

// setUndatedAside leaves the rows that have a time, and returns those that count without one.
func (c *Combiner) setUndatedAside() []uint32 {
	kept := c.rows[:0]
	c.aside = c.aside[:0]
	for _, row := range c.rows {
		switch at := &c.batch.Times[row]; {
		case *at == format.BadTime:
			c.reject(row, func() string {
				return fmt.Sprintf("%s: %v", c.plan.Time, c.parser.TimeError(c.field(c.plan.TimeField, row)))
			})
		case *at != format.Undated:
			kept = append(kept, row)
		case c.chunk.Arrival != 0:
			*at, kept = c.chunk.Arrival, append(kept, row)
		default:
			c.aside = append(c.aside, row)
		}
	}
	c.rows = kept
	return c.aside
}

// count counts rows that all have a date, or that have none.
func (c *Combiner) count(rows []uint32, dated bool) {
	if len(rows) == 0 || c.plan.SplitsLinesAtSpace() && !dated && c.countWords() {
		return
	}
	add := func(keys []format.Span, keyRows []uint32) {
		extra := len(c.batch.Extra)
		if len(c.plan.KeyFields) > 1 {
			keys = c.compose(keys, keyRows)
		}
		ids := c.keys.add(&c.batch.Text, keys)
		c.keysAdded, c.batch.Extra = c.keysAdded+int64(len(keys)), c.batch.Extra[:extra]
		c.columns.Resize(len(c.keys.cells))
		if !dated {
			c.measure(c.columns, ids, keyRows)
			return
		}
		c.timeline.add(&c.keys, ids, c.bucketsOf(keyRows))
		c.timeline.columns.Resize(len(c.timeline.entries))
		c.measure(c.timeline.columns, ids, keyRows)
	}
	var counted int
	if c.plan.Split != "" || len(c.batch.Arrays) > 0 {
		counted = c.splitKeys(rows, add)
	} else {
		keys, keyRows := c.wholeKeys(rows)
		counted = len(keys)
		add(keys, keyRows)
	}
	if c.section.Receipt.Counted += int64(counted); dated {
		c.section.Receipt.Dated += int64(counted)
	}
}

// bucketsOf returns the bucket of each dated row, as a timeline takes it.
func (c *Combiner) bucketsOf(rows []uint32) []uint64 {
	c.buckets = scan.Resize(c.buckets, len(rows))
	last, bucket := int64(format.Undated), uint64(0)
	for i, row := range rows {
		second := c.chunk.Arrival
		if len(c.batch.Times) > 0 {
			second = c.batch.Times[row]
		}
		if second != last {
			last, bucket = second, bucketWord(c.plan.Calendar.Bucket(second))
		}
		c.buckets[i] = bucket
	}
	return c.buckets
}

func (c *Combiner) lastKeyColumn() []format.Span {
	return c.batch.Columns[c.plan.KeyFields[len(c.plan.KeyFields)-1]]
}

// wholeKeys returns the last key field of each row whose key is within the limit.
func (c *Combiner) wholeKeys(rows []uint32) (keys []format.Span, keyRows []uint32) {
	var longest uint32 // no less than the longest key
	for _, field := range c.plan.KeyFields {
		var lengths uint32
		for _, span := range c.batch.Columns[field] {
			lengths |= span.End - span.Start
		}
		longest += lengths
	}
	if longest > job.MaxKey {
		rows = slices.DeleteFunc(rows, func(row uint32) bool {
			return c.rejectsKey(row, len(bytes.TrimSpace(c.batch.Bytes(c.lastKeyColumn()[row]))))
		})
	}
	column := c.lastKeyColumn()
	if len(rows) == len(column) {
		return column, rows
	}
	c.spans = c.spans[:0]
	for _, row := range rows {
		c.spans = append(c.spans, column[row])
	}
	return c.spans, rows
}

// rejectsKey rejects a row if its key is too long with a last field of that length.
func (c *Combiner) rejectsKey(row uint32, length int) bool {
	for _, field := range c.plan.KeyFields[:len(c.plan.KeyFields)-1] {
		length += len(bytes.TrimSpace(c.field(field, row)))
	}
	if length > job.MaxKey {
		c.reject(row, func() string { return keyTooLong })
	}
	return length > job.MaxKey
}

// measure adds each row to the measures in its slot.
func (c *Combiner) measure(columns *measure.Columns, ids, rows []uint32) {
	for m, column := range columns.Each {
		inputs := c.inputs[m][:0]
		if c.plan.Measures[m].ReadsText {
			for i, row := range rows {
				if text := normalText(c.field(c.plan.MeasureFields[m], row)); !format.IsAbsent(text) {
					inputs = append(inputs, measure.Input{Slot: ids[i], Text: text})
				}
			}
		} else {
			values := c.values[c.plan.MeasureFields[m]]
			for i, row := range rows {
				if v := &values[row]; v.present {
					inputs = append(inputs, measure.Input{Slot: ids[i], Number: v.number})
				}
			}
		}
		column.Add(inputs)
		c.inputs[m] = inputs
	}
}
