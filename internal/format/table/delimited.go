// Package table reads rows of columns, between delimiters or white space.
package table

import (
	"bytes"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/scan"
)

// CSV is --format csv.
var CSV = &parse.Format{
	Name:       "csv",
	Extensions: []string{".csv"},
	Detect:     func(s *parse.Sniffer) bool { d := newSniffer(s).evidentDelimiter(); return d != 0 && d != '\t' },
	Sniff:      func(s *parse.Sniffer) error { return sniffDelimited(newSniffer(s), ',') },
	FirstCells: firstCells,
	Accepts:    acceptsDelimited,
	NewReader:  newDelimitedReader,
	Cut:        cutDelimited,
}

// TSV is --format tsv.
var TSV = &parse.Format{
	Name:       "tsv",
	Extensions: []string{".tsv", ".tab"},
	Detect:     func(s *parse.Sniffer) bool { return newSniffer(s).evidentDelimiter() == '\t' },
	Sniff:      func(s *parse.Sniffer) error { return sniffDelimited(newSniffer(s), '\t') },
	FirstCells: firstCells,
	Accepts:    acceptsDelimited,
	NewReader:  newDelimitedReader,
	Cut:        cutDelimited,
}

func cutDelimited(l *parse.Layout, data []byte) int { return quoting{l.Delimiter, l.Newline}.cut(data) }

type delimitedReader struct {
	columns
	quoting
	hasQuotes bool // in this chunk
	quotes    scan.Bitmap
}

func acceptsDelimited(plan *job.Plan, d *parse.Dialect) bool {
	return d.Delimiter != 0 && placesEveryField(plan, d)
}

func newDelimitedReader(l *parse.Layout) parse.Reader {
	return &delimitedReader{columns: newColumns(l), quoting: quoting{l.Delimiter, l.Newline}}
}

func (r *delimitedReader) Begin(chunk parse.Chunk, s *parse.LineFinder) {
	data, breaks := chunk.Data, s.Breaks
	r.ends = scan.Equal(r.ends, data, r.delimiter)
	ends := r.ends[:len(breaks)]
	for w, word := range breaks {
		ends[w] |= word
	}
	if r.hasQuotes = bytes.IndexByte(data[s.Start:], '"') >= 0; !r.hasQuotes {
		return
	}
	r.quotes = scan.Equal(r.quotes, data, '"')
	r.quotes.Clear(0, s.Start)
	if len(data) <= job.MaxRecord && r.markInside(data, r.quotes, ends) {
		for w, inside := range r.quotes {
			ends[w] &^= inside
			breaks[w] &^= inside
		}
		return
	}
	for open, closer := range r.pairs(data, s.Start, true) {
		ends.Clear(open, closer)
		breaks.Clear(open, closer)
	}
}

func (r *delimitedReader) Read(b *parse.Batch, rows []parse.Span) {
	r.columns.Read(b, rows)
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
