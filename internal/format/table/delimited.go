// Package table reads rows of columns, between delimiters or white space.
package table

import (
	"tally/internal/format/parse"
	"tally/internal/job"
)

// CSV is --format csv.
var CSV = &parse.Format{
	Name:       "csv",
	Extensions: []string{".csv"},
	Detect:     func(s *parse.Sniffer) bool { d := newSniffer(s).evidentDelimiter(); return d != 0 && d != '\t' },
	Sniff:      func(s *parse.Sniffer) error { return sniffDelimited(newSniffer(s), ',') },
	FirstCells: firstCells,
	Accepts:    acceptsDelimited,
	IsAside:    isAside,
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
	IsAside:    isAside,
	NewReader:  newDelimitedReader,
	Cut:        cutDelimited,
}

func cutDelimited(l *parse.Layout, data []byte) int { return quotingOf(&l.Dialect).cut(data) }

func isAside(l *parse.Layout, line []byte) bool {
	return parse.IsAmong(line, l.Totals) || isComment(&l.Dialect, line)
}

type delimitedReader struct {
	columns  columns
	splitter splitter
}

func acceptsDelimited(plan *job.Plan, d *parse.Dialect) bool {
	return d.Delimiter != 0 && placesEveryField(plan, d)
}

func newDelimitedReader(l *parse.Layout) parse.Reader {
	return &delimitedReader{newColumns(l), splitter{quoting: quotingOf(&l.Dialect)}}
}

func (r *delimitedReader) Begin(chunk parse.Chunk, s *parse.LineFinder) {
	r.splitter.split(chunk.Data, s.Start, s.Breaks)
	r.columns.ends = r.splitter.ends
}

func (r *delimitedReader) Read(b *parse.Batch, rows []parse.Span) {
	r.columns.Read(b, rows)
	if r.splitter.isPlain {
		return
	}
	data, q := b.Data, r.splitter.quoting
	for _, column := range b.Columns {
		for i, field := range column[:len(b.Starts)] {
			if int(field.Start) < len(data) && (data[field.Start] == '"' || data[field.Start] == ' ' || q.escapes) {
				column[i] = q.unquote(&b.Text, field)
			}
		}
	}
}
