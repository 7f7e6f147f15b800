package record

import (
	"bytes"
	"fmt"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/ledger"
)

// Reasons for rejecting a record that is past a limit.
const (
	TooLong    = parse.TooLong
	keyTooLong = "the key is longer than 64 KiB"
)

// begin takes up a batch, and notes what its parser set aside.
func (s *Selector) begin(batch *parse.Batch) {
	s.batch = batch
	s.listed = len(s.found)
	s.receipt.Skipped += int64(batch.Skipped)
	s.receipt.Rejected += int64(len(batch.Rejects))
	if s.listed < ledger.KeptRejects {
		s.found = append(s.found, batch.Rejects...)
	}
}

// selectBatch narrows a batch down to the rows that count. Every step is one loop over the rows that are left.
func (s *Selector) selectBatch(batch *parse.Batch) {
	s.begin(batch)
	s.rows = append(s.rows[:0], s.firstRows(len(batch.Starts))...)

	if len(batch.Data) > job.MaxRecord {
		s.rejectLongRecords()
	}
	s.operands.Load(batch)
	s.loadSubjects()
	s.filter()
	s.computeKeys()
	s.computeInputs()
	undated := s.rows
	switch {
	case len(batch.Times) > 0:
		undated = s.setUndatedAside()
		s.count(s.rows, true)
	case s.arrival != 0:
		undated = nil
		s.hasUsedArrival = true
		s.count(s.rows, true)
	}
	s.count(undated, false)
}

// firstRows returns 0, 1, 2 and so on.
func (s *Selector) firstRows(n int) []uint32 {
	for len(s.counting) < n {
		s.counting = append(s.counting, uint32(len(s.counting)))
	}
	return s.counting[:n]
}

func (s *Selector) reject(row uint32, reason func() string) {
	s.receipt.Rejected++
	s.list(row, reason)
}

// list keeps a row's fault for `query rejects`. The reason is made only if there may be room for it.
func (s *Selector) list(row uint32, reason func() string) {
	if s.listed < ledger.KeptRejects {
		s.found = append(s.found, parse.Reject{Offset: s.batch.Origin(s.batch.Starts[row]), Reason: reason()})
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

// setUndatedAside leaves the rows that have a time, and returns those that count without one.
func (s *Selector) setUndatedAside() []uint32 {
	s.aside = s.aside[:0]
	if !slices.ContainsFunc(s.batch.Times, func(at int64) bool { return at <= parse.BadTime }) {
		return s.aside
	}
	kept := s.rows[:0]
	for _, row := range s.rows {
		switch at := &s.batch.Times[row]; {
		case *at == parse.BadTime:
			s.reject(row, func() string {
				return fmt.Sprintf("%s: %v", s.plan.Time, s.parser.TimeError(s.field(s.plan.TimeField, row)))
			})
		case *at != parse.Undated:
			kept = append(kept, row)
		case s.arrival != 0:
			*at = s.arrival
			s.hasUsedArrival = true
			kept = append(kept, row)
		default:
			s.aside = append(s.aside, row)
		}
	}
	s.rows = kept
	return s.aside
}
