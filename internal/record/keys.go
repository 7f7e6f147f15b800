package record

import (
	"bytes"
	"slices"

	"tally/internal/dict"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/scan"
)

// splits reports whether a record of the batch may have several keys.
func (s *Selector) splits() bool { return s.plan.Split != "" || len(s.batch.Arrays) > 0 }

// count passes on the keys of rows that all have a date, or that have none.
func (s *Selector) count(rows []uint32, dated bool) {
	if len(rows) == 0 {
		return
	}
	var counted int
	if s.splits() {
		counted = s.splitKeys(rows, func(pieces []parse.Span, rows []uint32) { s.emitPieces(pieces, rows, dated) })
	} else {
		counted = s.emitWhole(rows, dated)
	}
	s.receipt.Counted += int64(counted)
	if dated {
		s.receipt.Dated += int64(counted)
	}
}

// emitWhole passes on the key of each row, unless it is past the limit. It returns how many it did.
func (s *Selector) emitWhole(rows []uint32, dated bool) int {
	var longest uint32 // no less than the longest key
	for i, column := range s.keys {
		if column.Len() > len(rows) {
			column = s.pickField(i, rows)
		}
		s.group.Fields[i] = column
		longest += lengthBound(column)
	}
	if last := &s.keys[len(s.keys)-1]; longest > job.MaxKey {
		rows = slices.DeleteFunc(rows, func(row uint32) bool {
			return s.rejectsKey(row, len(bytes.TrimSpace(last.Value(&s.batch.Text, int(row)))))
		})
		for i := range s.keys {
			s.group.Fields[i] = s.pickField(i, rows)
		}
	}
	if dated && len(rows) > 0 && len(rows) == len(s.batch.Times) {
		s.emit(rows, s.batch.Times)
	} else if len(rows) > 0 {
		s.emit(rows, s.timesOf(rows, len(rows), dated))
	}
	return len(rows)
}

// lengthBound returns a length that none of a column's values exceeds.
//
//go:noinline
func lengthBound(column dict.Column) (bound uint32) {
	if column.Book != nil {
		return column.Book.Longest
	}
	for i := range column.Spans {
		bound |= column.Spans[i].End - column.Spans[i].Start
	}
	return bound
}

// emitPieces passes on some keys, given the last field of each and the row that it is from.
func (s *Selector) emitPieces(last []parse.Span, rows []uint32, dated bool) {
	if len(last) == 0 {
		return
	}
	leading := len(s.keys) - 1
	for i := range leading {
		s.group.Fields[i] = s.pickField(i, rows)
	}
	s.group.Fields[leading] = dict.Column{Spans: last}
	s.emit(rows, s.timesOf(rows, len(last), dated))
}

// emit passes on the group, whose fields have been set.
func (s *Selector) emit(rows []uint32, times []int64) {
	s.group.Text, s.group.rows, s.group.Times = &s.batch.Text, rows, times
	s.each(&s.group)
}

// timesOf returns the times of n keys. Their rows are needed only if the batch has times of its own.
func (s *Selector) timesOf(rows []uint32, n int, dated bool) []int64 {
	switch {
	case !dated:
		return nil
	case len(s.batch.Times) > 0:
		s.times = scan.Pick(s.times, s.batch.Times, rows)
	default:
		s.times = scan.Resize(s.times, n)
		for i := range s.times {
			s.times[i] = s.arrival
		}
	}
	return s.times
}

// pickField returns some rows of one field of the key.
func (s *Selector) pickField(field int, rows []uint32) dict.Column {
	from, to := &s.keys[field], &s.picked[field]
	if to.Book = from.Book; to.Book != nil {
		to.Codes = scan.Pick(to.Codes, from.Codes, rows)
	} else {
		to.Spans = scan.Pick(to.Spans, from.Spans, rows)
	}
	return *to
}

// rejectsKey rejects a row if its key is too long with a last field of that length.
func (s *Selector) rejectsKey(row uint32, length int) bool {
	for _, column := range s.keys[:len(s.keys)-1] {
		length += len(bytes.TrimSpace(column.Value(&s.batch.Text, int(row))))
	}
	if length > job.MaxKey {
		s.reject(row, func() string { return keyTooLong })
	}
	return length > job.MaxKey
}
