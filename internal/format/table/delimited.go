// Package table reads rows of columns, between delimiters or white space.
//
// The sniffer (sniffer.go) looks at a source's first rows and fills in its dialect: the delimiter and quoting, then
// the header and the job's columns, then the rows that are no records, such as totals and footnotes.
//
// The reader (reader.go) works by that dialect and the last header alone, so that any chunk can be read by itself.
// It marks the end of each field in a bitmap (split.go, fields.go), takes out later headers (joined.go) and
// rows of totals (package totals), and then picks each of the job's columns for a whole batch (columns.go).
package table

import (
	"math/bits"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/scan"
)

// CSV is --format csv, and TSV is --format tsv. They differ only in the delimiter that they expect.
var (
	CSV = delimited("csv", ',', ".csv")
	TSV = delimited("tsv", '\t', ".tsv", ".tab")
)

func delimited(name string, usual byte, extensions ...string) *parse.Format {
	return &parse.Format{
		Name:       name,
		Extensions: extensions,
		Detect: func(s *parse.Sniffer) bool {
			found := newSniffer(s).evidentDelimiter()
			return found != 0 && (found == '\t') == (usual == '\t')
		},
		Sniff:      func(s *parse.Sniffer) error { return sniffDelimited(newSniffer(s), usual) },
		Accepts:    func(plan *job.Plan, d *parse.Dialect) bool { return d.Delimiter != 0 && placesEveryField(plan, d) },
		IsAside:    isAside,
		AsideMarks: "#(=+\x1a",
		NewReader:  func(l *parse.Layout) parse.Reader { return newReader(l, newDelimitedReader(l)) },
		NewTracker: newTracker,
		Cut:        func(l *parse.Layout, data []byte) int { return quotingOf(&l.Dialect).cut(data) },
	}
}

func isAside(l *parse.Layout, line []byte) bool {
	return parse.IsAmong(line, l.Totals) || isComment(&l.Dialect, line) || isToolsLine(&l.Dialect, line) || isLaterRule(l, line)
}

type delimitedReader struct {
	layout   *parse.Layout
	columns  columns
	splitter splitter
	widths   *widthCheck // nil if rows are not checked
	quoted   []uint32    // rows
}

func newDelimitedReader(l *parse.Layout) *delimitedReader {
	r := &delimitedReader{layout: l, columns: newColumns(l), splitter: splitter{quoting: quotingOf(&l.Dialect)}}
	r.place(l.PlacingOf(0))
	return r
}

func (r *delimitedReader) place(p parse.Placing) {
	r.columns.place(p)
	r.widths = newWidthCheck(r.layout, p)
}

func (r *delimitedReader) cellsOf(t *parse.Text, row parse.Span) []parse.Span {
	return r.splitter.appendCells(nil, t, row)
}

func (r *delimitedReader) Begin(chunk parse.Chunk, s *parse.LineFinder) {
	r.splitter.split(chunk.Data, s.Start, s.Breaks)
	r.columns.ends = r.splitter.ends
}

func (r *delimitedReader) Read(b *parse.Batch, rows []parse.Span) {
	r.columns.Read(b, rows)
	// Wide rows are rare, and cheapest to find from where the columns end. So their batch is read twice.
	if r.widths != nil && r.columns.anyIsWider(rows, r.widths.width) {
		b.Starts = b.Starts[:0]
		r.columns.Read(b, r.widths.sift(b, rows, &r.splitter))
	}
	if r.splitter.isPlain && !r.splitter.isMended {
		return
	}
	for _, column := range b.Columns {
		r.unquote(&b.Text, column[:len(b.Starts)])
	}
}

func (r *delimitedReader) unquote(t *parse.Text, fields []parse.Span) {
	s := &r.splitter
	if s.escapes || s.isMended {
		for i, field := range fields {
			fields[i] = s.unquote(t, field)
		}
		return
	}
	r.quoted = listQuoted(scan.Resize(r.quoted, len(fields)), fields, t.Data, s.quote)
	for _, i := range r.quoted {
		switch field := fields[i]; {
		case !s.isRegular || field.End-field.Start < 2 || t.Data[field.Start] != s.quote || t.Data[field.End-1] != s.quote:
			fields[i] = s.unquote(t, field)
		case uint32(bits.TrailingZeros64(^s.quotes.Ahead(int(field.Start)))) == field.End-1-field.Start: // no quote is doubled
			fields[i] = parse.Span{Start: field.Start + 1, End: field.End - 1}
		default:
			fields[i] = s.unescape(t, parse.Span{Start: field.Start + 1, End: field.End - 1}, true, false)
		}
	}
}

// listQuoted lists the fields that may start with a quote or a space. Which do cannot be predicted, so there is no branch on that.
//
//go:noinline
func listQuoted(dst []uint32, fields []parse.Span, data []byte, quote byte) []uint32 {
	n, kept := 0, ^(quote ^ ' ') // the bits in which the two agree
	for i := range fields {
		if start := int(fields[i].Start); start < len(data) {
			dst[n] = uint32(i)
			n += lex.One(data[start]&kept == ' ')
		}
	}
	return dst[:n]
}
