package record

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/text/unicode/norm"

	"tally/internal/decimal"
	"tally/internal/format"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/measure"
	"tally/internal/number"
	"tally/internal/scan"
)

// Reasons for rejecting a record that is past a limit.
const (
	TooLong    = "the record is longer than 16 MiB"
	keyTooLong = "the key is longer than 64 KiB"
)

type value struct {
	number  decimal.Number
	present bool
}

// selectBatch narrows a batch down to the rows that count. Every step is one loop over the rows that are left.
func (s *Selector) selectBatch(batch *format.Batch) {
	s.batch = batch
	s.listed = len(s.found)
	s.receipt.Skipped += int64(batch.Skipped)
	s.receipt.Rejected += int64(len(batch.Rejects))
	if s.listed < ledger.KeptRejects {
		s.found = append(s.found, batch.Rejects...)
	}
	for len(s.counting) < len(batch.Starts) {
		s.counting = append(s.counting, uint32(len(s.counting)))
	}
	s.rows = append(s.rows[:0], s.counting[:len(batch.Starts)]...)

	if len(batch.Data) > job.MaxRecord && !s.plan.SplitsLinesAtSpace() {
		s.rejectLongRecords()
	}
	for i := range s.plan.Filters {
		s.filter(&s.plan.Filters[i])
	}
	s.readNumbers()
	undated := s.rows
	switch {
	case len(batch.Times) > 0:
		undated = s.setUndatedAside()
		s.count(s.rows, true)
	case s.arrival != 0:
		undated = nil
		s.count(s.rows, true)
	}
	s.count(undated, false)
}

func (s *Selector) reject(row uint32, reason func() string) {
	s.receipt.Rejected++
	s.list(row, reason)
}

// list keeps a row's fault for `query rejects`. The reason is made only if there may be room for it.
func (s *Selector) list(row uint32, reason func() string) {
	if s.listed < ledger.KeptRejects {
		s.found = append(s.found, format.Reject{Offset: s.batch.Starts[row], Reason: reason()})
	}
}

func (s *Selector) field(field int, row uint32) []byte {
	return s.batch.Bytes(s.batch.Columns[field][row])
}

// rejectLongRecords catches a record that ended so soon after the limit that it came whole.
func (s *Selector) rejectLongRecords() {
	s.rows = slices.DeleteFunc(s.rows, func(row uint32) bool {
		start := s.batch.Starts[row]
		line, _, _ := bytes.Cut(s.batch.Data[start:], s.newline)
		if len(bytes.TrimSuffix(line, []byte("\r"))) <= job.MaxRecord {
			return false
		}
		s.reject(row, func() string { return TooLong })
		return true
	})
}

func (s *Selector) filter(f *job.Filter) {
	kept := s.rows[:0]
	for _, row := range s.rows {
		switch passes, err := s.passes(f, s.field(f.Input, row)); {
		case err != nil:
			s.reject(row, func() string { return fmt.Sprintf("%s: %v", s.plan.Fields[f.Input], err) })
		case passes:
			kept = append(kept, row)
		default:
			s.receipt.Skipped++
		}
	}
	s.rows = kept
}

// passes fails only for a number that could pass or not, depending on how it is read.
func (s *Selector) passes(f *job.Filter, field []byte) (bool, error) {
	if f.IsNumeric {
		value, present, err := s.parser.Notation(f.Input).Read(field)
		switch {
		case err == nil && present:
			return f.Passes(value.Compare(f.Number)), nil
		case errors.Is(err, number.ErrAmbiguous):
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

// readNumbers fills values. Other text than a number is reported, and is no value.
func (s *Selector) readNumbers() {
	for _, field := range s.plan.NumberFields {
		notation := s.parser.Notation(field)
		values := scan.Resize(s.values[field], len(s.batch.Starts))
		for _, row := range s.rows {
			n, present, err := notation.Read(s.field(field, row))
			if err != nil {
				s.receipt.BadValues++
				s.list(row, func() string { return fmt.Sprintf("only the value of %s: %v", s.plan.Fields[field], err) })
			}
			values[row] = value{n, present}
		}
		s.values[field] = values
	}
}

// setUndatedAside leaves the rows that have a time, and returns those that count without one.
func (s *Selector) setUndatedAside() []uint32 {
	kept := s.rows[:0]
	s.aside = s.aside[:0]
	for _, row := range s.rows {
		switch at := &s.batch.Times[row]; {
		case *at == format.BadTime:
			s.reject(row, func() string {
				return fmt.Sprintf("%s: %v", s.plan.Time, s.parser.TimeError(s.field(s.plan.TimeField, row)))
			})
		case *at != format.Undated:
			kept = append(kept, row)
		case s.arrival != 0:
			*at, kept = s.arrival, append(kept, row)
		default:
			s.aside = append(s.aside, row)
		}
	}
	s.rows = kept
	return s.aside
}

// Inputs returns what the group's keys give to one of the job's measures. Each key's input goes to the slot beside it in slots.
func (g *Group) Inputs(m int, slots []uint32) []measure.Input {
	s := g.selector
	inputs := s.inputs[:0]
	if s.plan.Measures[m].ReadsText {
		for i, row := range g.rows {
			if text := normalText(s.field(s.plan.MeasureFields[m], row)); !number.IsAbsent(text) {
				inputs = append(inputs, measure.Input{Slot: slots[i], Text: text})
			}
		}
	} else {
		values := s.values[s.plan.MeasureFields[m]]
		for i, row := range g.rows {
			if v := &values[row]; v.present {
				inputs = append(inputs, measure.Input{Slot: slots[i], Number: v.number})
			}
		}
	}
	s.inputs = inputs
	return inputs
}
