package format

import (
	"slices"

	"tally/internal/scan"
)

var fieldsFormat = format{
	name:    "fields",
	anyText: true,
	detect: func(s *sniffer) bool {
		return !s.needsHeader(maxColumns) ||
			slices.ContainsFunc(s.spacedRows(), func(r row) bool { return len(r.cells) > 1 && s.countNames(r) > 0 }) &&
				!slices.ContainsFunc(s.delimitedRows(',', 0), func(r row) bool { return s.countNames(r) > 0 })
	},
	sniff:     func(s *sniffer) error { return s.sniffHeader(s.spacedRows(), false) },
	accepts:   placesEveryField,
	newReader: func(l *layout) reader { return &fieldsReader{newTable(l)} },
}

// A fieldsReader reads a table whose delimiter is the first of a run of white space.
type fieldsReader struct{ table }

func (r *fieldsReader) begin(chunk Chunk, _ *lineFinder) {
	r.ends = scan.Space.Bitmap(r.ends, chunk.Data)
	var previous uint64
	ends := r.ends
	for w, spaces := range ends {
		ends[w], previous = spaces&^(spaces<<1|previous), spaces>>63
	}
}

func (r *fieldsReader) read(b *Batch, rows []Span) {
	data := b.Data
	for i := range rows {
		row := &rows[i] // it is not blank
		for isSpace(data[row.Start]) {
			row.Start++
		}
		for isSpace(data[row.End-1]) {
			row.End--
		}
	}
	r.table.read(b, rows)
	for field, column := range b.Columns {
		if r.columns[field] <= 0 {
			continue
		}
		for i := range b.Starts {
			for cell := &column[i]; cell.Start < cell.End && isSpace(data[cell.Start]); {
				cell.Start++
			}
		}
	}
}

// spacedRows returns the sample's first lines as columns between white space.
func (s *sniffer) spacedRows() []row {
	var rows []row
	var cells []Span
	for _, line := range s.head {
		first := len(cells)
		for i := line.Start; i < line.End; i++ {
			start := i
			for i < line.End && !isSpace(s.data[i]) {
				i++
			}
			if i > start {
				cells = append(cells, Span{start, i})
			}
		}
		rows = append(rows, s.newRow(line, cells[first:], func(_ *Text, cell Span) Span { return cell }))
		if len(rows) >= fewRows && len(cells) > manyCells {
			break
		}
	}
	return rows
}
