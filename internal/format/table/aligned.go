package table

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"tally/internal/format/parse"
	"tally/internal/lex"
)

// Programs such as kubectl and docker line their columns up under a header, and have single spaces within
// names and values: "CONTAINER ID", "3 (2d ago)". Split at each space, their columns would be out of place.

// settleAlignment finds the header, and splits at gaps of two spaces if only that puts the job's columns under their names.
func (s *sniffer) settleAlignment() error {
	before, notes := s.Dialect, s.Notes
	refusal := s.sniffHeader(s.spacedRows(), false)
	misfit := s.misplacedRow()
	if refusal == nil && misfit == nil || !s.NeedsHeader(lex.MaxColumns) {
		return refusal
	}
	s.Dialect, s.Notes, s.hasRowNames = before, notes, false
	s.HasGaps = true
	if s.sniffHeader(s.spacedRows(), false) == nil && s.isAligned() && s.misplacedRow() == nil {
		s.Note("columns are separated by two or more spaces")
		return nil
	}
	if refusal == nil {
		return fmt.Errorf("the columns of %s do not stand under their names, since a cell is empty or has spaces in it: have the program write CSV or JSON, or give the columns' numbers",
			lex.Quote(misfit))
	}
	s.Dialect, s.Notes = before, notes
	return s.sniffHeader(s.spacedRows(), false)
}

// isAligned reports whether the job needs a header, and the one found has a gap between its names.
func (s *sniffer) isAligned() bool {
	return s.NeedsHeader(lex.MaxColumns) && lex.ContainsAny(bytes.TrimSpace(s.Text(s.header.line)), "  ")
}

// misplacedRow returns a line in which one of the job's cells is not under its name, while another cell
// starts just there after a gap, or else nothing stands there. It returns nil if there is none.
func (s *sniffer) misplacedRow() []byte {
	if !s.isAligned() || s.hasRowNames {
		return nil
	}
	place := func(line parse.Span, at uint32) int { return utf8.RuneCount(s.Data[line.Start:at]) }
	var cells []parse.Span
	for line := range s.Lines(int(s.Body)) {
		cells = s.spacedCells(cells[:0], line)
		for _, column := range s.Columns {
			if column < 0 || column >= len(s.header.cells) || column >= len(cells) {
				continue
			}
			name := s.header.cells[column]
			start, end := place(s.header.line, name.Start), place(s.header.line, name.End)
			if own := cells[column]; place(line, own.Start) < end && place(line, own.End) > start {
				continue
			}
			if slices.ContainsFunc(cells, func(cell parse.Span) bool {
				if !bytes.HasSuffix(s.Data[line.Start:cell.Start], []byte("  ")) {
					return false
				}
				isUnderNext := cell == cells[column] && column+1 < len(s.header.cells) && place(line, cell.Start) == place(s.header.line, s.header.cells[column+1].Start)
				return isUnderNext && len(cells) != len(s.header.cells) || place(line, cell.Start) == start
			}) {
				return s.Text(line)
			}
		}
	}
	return nil
}
