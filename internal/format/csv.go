package format

import (
	"bytes"

	"tally/internal/job"
	"tally/internal/scan"
)

var csvFormat = format{
	name:       "csv",
	extensions: []string{".csv"},
	detect:     func(s *sniffer) bool { d := s.evidentDelimiter(); return d != 0 && d != '\t' },
	sniff:      func(s *sniffer) error { return sniffDelimited(s, ',') },
	accepts:    acceptsDelimited,
	newReader:  newDelimitedReader,
	cut:        cutDelimited,
}

var tsvFormat = format{
	name:       "tsv",
	extensions: []string{".tsv", ".tab"},
	detect:     func(s *sniffer) bool { return s.evidentDelimiter() == '\t' },
	sniff:      func(s *sniffer) error { return sniffDelimited(s, '\t') },
	accepts:    acceptsDelimited,
	newReader:  newDelimitedReader,
	cut:        cutDelimited,
}

func isDelimiter(c byte) bool { return c != 0 && c < 0x80 && c != '"' && c != '\n' && c != '\r' }

func cutDelimited(l *layout, data []byte) int { return quoting{l.Delimiter, l.Newline}.cut(data) }

type delimitedReader struct {
	table
	quoting
	hasQuotes bool // in this chunk
	quotes    scan.Bitmap
}

func acceptsDelimited(plan *job.Plan, d *Dialect) bool {
	return d.Delimiter != 0 && placesEveryField(plan, d)
}

func newDelimitedReader(l *layout) reader {
	return &delimitedReader{table: newTable(l), quoting: quoting{l.Delimiter, l.Newline}}
}

func (r *delimitedReader) begin(chunk Chunk, s *lineFinder) {
	data, breaks := chunk.Data, s.breaks
	r.ends = scan.Equal(r.ends, data, r.delimiter)
	ends := r.ends[:len(breaks)]
	for w, word := range breaks {
		ends[w] |= word
	}
	if r.hasQuotes = bytes.IndexByte(data[s.start:], '"') >= 0; !r.hasQuotes {
		return
	}
	r.quotes = scan.Equal(r.quotes, data, '"')
	r.quotes.Clear(0, s.start)
	if len(data) <= job.MaxRecord && r.markInside(data, r.quotes, ends) {
		for w, inside := range r.quotes {
			ends[w] &^= inside
			breaks[w] &^= inside
		}
		return
	}
	for open, closer := range r.pairs(data, s.start, true) {
		ends.Clear(open, closer)
		breaks.Clear(open, closer)
	}
}

func (r *delimitedReader) read(b *Batch, rows []Span) {
	r.table.read(b, rows)
	if !r.hasQuotes {
		return
	}
	data := b.Data
	for _, column := range b.Columns {
		for i, field := range column[:len(b.Starts)] {
			if int(field.Start) < len(data) && (data[field.Start] == '"' || data[field.Start] == ' ') {
				column[i] = r.unquote(&b.Text, field)
			}
		}
	}
}
