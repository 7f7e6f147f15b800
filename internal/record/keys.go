package record

import (
	"bytes"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/scan"
)

// count passes on the keys of rows that all have a date, or that have none.
func (s *Selector) count(rows []uint32, dated bool) {
	if len(rows) == 0 {
		return
	}
	add := func(last []parse.Span, keyRows []uint32) { s.emit(last, keyRows, dated) }
	var counted int
	if s.plan.Split != "" || len(s.batch.Arrays) > 0 {
		counted = s.splitKeys(rows, add)
	} else {
		keys, keyRows := s.wholeKeys(rows)
		counted = len(keys)
		add(keys, keyRows)
	}
	s.receipt.Counted += int64(counted)
	if dated {
		s.receipt.Dated += int64(counted)
	}
}

// emit passes on a group of keys, given the last field of each and the row that it is from.
func (s *Selector) emit(last []parse.Span, rows []uint32, dated bool) {
	if len(last) == 0 {
		return
	}
	g := &s.group
	g.Text = &s.batch.Text
	g.rows = rows
	leading := len(g.Fields) - 1
	g.Fields[leading].Spans = last
	for i, column := range s.keys[:leading] {
		g.Fields[i].Spans = pick(g.Fields[i].Spans, column, rows)
	}
	switch {
	case !dated:
		g.Times = g.Times[:0]
	case len(s.batch.Times) > 0:
		g.Times = pick(g.Times, s.batch.Times, rows)
	default:
		g.Times = scan.Resize(g.Times, len(last))
		for i := range g.Times {
			g.Times[i] = s.arrival
		}
	}
	s.each(g)
}

// pick returns some rows of a column, in the memory of dst.
func pick[T any](dst, column []T, rows []uint32) []T {
	dst = scan.Resize(dst, len(rows))
	for i, row := range rows {
		dst[i] = column[row]
	}
	return dst
}

func (s *Selector) lastKeyColumn() []parse.Span { return s.keys[len(s.keys)-1] }

// wholeKeys returns the last key field of each row whose key is within the limit.
func (s *Selector) wholeKeys(rows []uint32) (keys []parse.Span, keyRows []uint32) {
	var longest uint32 // no less than the longest key
	for _, column := range s.keys {
		var lengths uint32
		for _, span := range column {
			lengths |= span.End - span.Start
		}
		longest += lengths
	}
	if longest > job.MaxKey {
		rows = slices.DeleteFunc(rows, func(row uint32) bool {
			return s.rejectsKey(row, len(bytes.TrimSpace(s.batch.Bytes(s.lastKeyColumn()[row]))))
		})
	}
	column := s.lastKeyColumn()
	if len(rows) == len(column) {
		return column, rows
	}
	s.spans = pick(s.spans, column, rows)
	return s.spans, rows
}

// rejectsKey rejects a row if its key is too long with a last field of that length.
func (s *Selector) rejectsKey(row uint32, length int) bool {
	for _, column := range s.keys[:len(s.keys)-1] {
		length += len(bytes.TrimSpace(s.batch.Bytes(column[row])))
	}
	if length > job.MaxKey {
		s.reject(row, func() string { return keyTooLong })
	}
	return length > job.MaxKey
}
