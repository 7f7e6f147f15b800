package table

import (
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/scan"
)

// Fields is --format fields.
var Fields = &parse.Format{
	Name:        "fields",
	AnyText:     true,
	KeepsFences: true,
	Detect: func(core *parse.Sniffer) bool {
		s := newSniffer(core)
		return !s.NeedsHeader(lex.MaxColumns) ||
			slices.ContainsFunc(s.spacedRows(), func(r row) bool { return len(r.cells) > 1 && s.countNames(r) > 0 }) &&
				!slices.ContainsFunc(s.delimitedRows(','), func(r row) bool { return s.countNames(r) > 0 })
	},
	Sniff: func(core *parse.Sniffer) error {
		s := newSniffer(core)
		// Without a header, comments are lines like any other, as they are to awk.
		if s.mark != "" && s.NeedsHeader(lex.MaxColumns) && !s.Options.NoHeader {
			s.Comment = s.mark
		}
		if err := s.settleAlignment(); err != nil {
			return err
		}
		return s.settleSpacedRows()
	},
	IsAside: func(l *parse.Layout, line []byte) bool {
		return parse.IsAmong(line, l.Totals) || isSpacedComment(l, line) || isLaterRule(l, line)
	},
	Accepts:    placesEveryField,
	NewTracker: newTracker,
	NewReader: func(l *parse.Layout) parse.Reader {
		r := &fieldsReader{newColumns(l), l.HasGaps}
		r.place(l.PlacingOf(0))
		return newReader(l, r)
	},
}

// settleSpacedRows looks for the rows that are no records. A job that has no use for names or numbers gets every line, as from awk.
func (s *sniffer) settleSpacedRows() error {
	rows := s.spacedRows()
	readsNumbers := false
	for field := range s.Plan.Fields {
		readsNumbers = readsNumbers || s.Plan.IsNumeric(field)
	}
	if len(rows) == 0 || !readsNumbers && s.header.filled == 0 {
		return nil
	}
	s.Width = max(usualWidth(rows), s.header.filled)
	if err := s.settleCues(rows); err != nil {
		return err
	}
	err := s.findTotals(rows)
	s.findClosingLines()
	return err
}

// A fieldsReader reads a table whose delimiter is the first of a run of white space.
type fieldsReader struct {
	columns
	hasGaps bool // it takes two spaces to separate columns
}

func (r *fieldsReader) cellsOf(t *parse.Text, row parse.Span) []parse.Span {
	return appendSpacedCells(nil, t.Data, row, r.hasGaps)
}

func (r *fieldsReader) Begin(chunk parse.Chunk, s *parse.LineFinder) {
	r.ends = scan.Space.Bitmap(r.ends, chunk.Data)
	var previous uint64
	ends := r.ends
	if r.hasGaps {
		for w := range ends[:len(ends)-1] {
			ends[w] &= ends[w]>>1 | ends[w+1]<<63 | s.Breaks[w]
		}
	}
	for w, spaces := range ends {
		ends[w], previous = spaces&^(spaces<<1|previous), spaces>>63
	}
}

func (r *fieldsReader) Read(b *parse.Batch, rows []parse.Span) {
	data := b.Data
	for i := range rows {
		row := &rows[i] // it is not blank
		for lex.IsSpace(data[row.Start]) {
			row.Start++
		}
		for lex.IsSpace(data[row.End-1]) {
			row.End--
		}
	}
	r.columns.Read(b, rows)
	for field, column := range b.Columns {
		if r.places[field] <= 0 {
			continue
		}
		for i := range b.Starts {
			for cell := &column[i]; cell.Start < cell.End && lex.IsSpace(data[cell.Start]); {
				cell.Start++
			}
		}
	}
}

// spacedRows returns the sample's first lines as columns between white space.
func (s *sniffer) spacedRows() []row {
	var rows []row
	var cells []parse.Span
	start := s.start * lex.One(s.NeedsHeader(lex.MaxColumns))
	for line := range s.Lines(start) {
		first := len(cells)
		cells = appendSpacedCells(cells, s.Data, line, s.HasGaps)
		rows = append(rows, s.newRow(line, cells[first:]))
		if areEnough(len(rows), len(cells)) {
			break
		}
	}
	return rows
}

// appendSpacedCells appends the cells of a line.
func appendSpacedCells(cells []parse.Span, data []byte, line parse.Span, hasGaps bool) []parse.Span {
	endsCell := func(i uint32) bool {
		return lex.IsSpace(data[i]) && (!hasGaps || i+1 == line.End || lex.IsSpace(data[i+1]))
	}
	for i := line.Start; i < line.End; i++ {
		if lex.IsSpace(data[i]) {
			continue
		}
		start := i
		for i < line.End && !endsCell(i) {
			i++
		}
		cells = append(cells, parse.Span{Start: start, End: i})
	}
	return cells
}
