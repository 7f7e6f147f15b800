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
		return s.settleAlignment()
	},
	IsAside:   isSpacedComment,
	Accepts:   placesEveryField,
	NewReader: func(l *parse.Layout) parse.Reader { return &fieldsReader{newColumns(l), l.HasGaps} },
}

// A fieldsReader reads a table whose delimiter is the first of a run of white space.
type fieldsReader struct {
	columns
	hasGaps bool // it takes two spaces to separate columns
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
		cells = s.spacedCells(cells, line)
		rows = append(rows, s.newRow(line, cells[first:]))
		if areEnough(len(rows), len(cells)) {
			break
		}
	}
	return rows
}

// spacedCells appends the cells of a line.
func (s *sniffer) spacedCells(cells []parse.Span, line parse.Span) []parse.Span {
	endsCell := func(i uint32) bool {
		return lex.IsSpace(s.Data[i]) && (!s.HasGaps || i+1 == line.End || lex.IsSpace(s.Data[i+1]))
	}
	for i := line.Start; i < line.End; i++ {
		if lex.IsSpace(s.Data[i]) {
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
