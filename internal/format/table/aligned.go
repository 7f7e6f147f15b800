package table

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"tally/internal/format/parse"
	"tally/internal/lex"
)

// Programs such as kubectl and docker line their columns up under a header, and have single spaces within
// names and values: "CONTAINER ID", "3 (2d ago)". Split at each space, their columns would be out of place.

// settleAlignment finds the header, and splits at gaps of two spaces if only that puts the job's columns under their names.
func (s *sniffer) settleAlignment() error {
	dialect, notes := s.Dialect, s.Notes
	undo := func() {
		s.Dialect = dialect
		s.Notes = notes
		s.hasRowNames = false
	}
	refusal := s.sniffHeader(s.spacedRows(), false)
	misfit := s.misplacedRow()
	if refusal == nil && misfit == nil || !s.NeedsHeader(lex.MaxColumns) {
		return refusal
	}
	undo()
	s.HasGaps = true
	if s.sniffHeader(s.spacedRows(), false) == nil && s.isAligned() && s.misplacedRow() == nil {
		s.Note("columns are separated by two or more spaces")
		return nil
	}
	if refusal == nil {
		return fmt.Errorf("the columns of %s do not stand under their names, since a cell is empty or has spaces in it: have the program write CSV or JSON, or give the columns' numbers",
			lex.Quote(misfit))
	}
	undo()
	return s.sniffHeader(s.spacedRows(), false)
}

// isAligned reports whether the job needs a header, and the one found has a gap between its names.
func (s *sniffer) isAligned() bool {
	return s.NeedsHeader(lex.MaxColumns) && lex.ContainsAny(bytes.TrimSpace(s.Text(s.header.line)), "  ")
}

// misplacedRow returns a line of the sample in which one of the job's cells is out of place, or nil.
func (s *sniffer) misplacedRow() []byte {
	if !s.isAligned() || s.hasRowNames {
		return nil
	}
	var cells []parse.Span
	for line := range s.Lines(int(s.Body)) {
		cells = appendSpacedCells(cells[:0], s.Data, line, s.HasGaps)
		if s.HasGaps && len(cells) == len(s.header.cells) {
			continue
		}
		for _, column := range s.Columns {
			if 0 <= column && column < min(len(cells), len(s.header.cells)) && s.isMisplaced(row{line: line, cells: cells}, column) {
				return s.Text(line)
			}
		}
	}
	return nil
}

// isMisplaced reports whether a cell is not under its name, and either another cell starts just there or it starts just
// under the next name. A value that is too long for its column, as ps has them, pushes the later ones only a little aside.
func (s *sniffer) isMisplaced(r row, column int) bool {
	start, end := s.extent(r, column)
	nameStart, nameEnd := s.extent(s.header, column)
	if start < nameEnd && end > nameStart {
		return false
	}
	startsUnder := func(cell, name int) bool {
		cellStart, _ := s.extent(r, cell)
		nameStart, _ := s.extent(s.header, name)
		return cellStart == nameStart && bytes.HasSuffix(s.Data[r.line.Start:r.cells[cell].Start], []byte("  "))
	}
	for other := range r.cells {
		if startsUnder(other, column) {
			return true
		}
	}
	return len(r.cells) != len(s.header.cells) && column+1 < len(s.header.cells) && startsUnder(column, column+1)
}

// extent returns where in its line a cell starts and ends, in characters.
func (s *sniffer) extent(r row, column int) (start, end int) {
	cell := r.cells[column]
	start = utf8.RuneCount(s.Data[r.line.Start:cell.Start])
	return start, start + utf8.RuneCount(s.Text(cell))
}
