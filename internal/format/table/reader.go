package table

import (
	"slices"

	"tally/internal/format/parse"
	"tally/internal/format/totals"
)

// A rowReader splits rows, at delimiters or at white space, and picks the job's columns.
type rowReader interface {
	parse.Reader
	parse.ChunkReader
	// place has it read the rows that follow under another header.
	place(parse.Placing)
	cellsOf(t *parse.Text, row parse.Span) []parse.Span
}

// A reader takes later headers and rows of totals out of a table, and leaves the records to a rowReader.
type reader struct {
	layout *parse.Layout
	rows   rowReader
	// Each of these is nil where it has nothing to look for.
	headers *headerFinder
	totals  *totals.Sieve

	ahead   []laterHeader // those of the chunk that are yet to be reached
	context parse.Context
	misfit  string // why the rows under the present header are rejected, if they are
}

func newReader(l *parse.Layout, rows rowReader) parse.Reader {
	return &reader{layout: l, rows: rows, headers: newHeaderFinder(l), totals: totals.NewSieve(l, rows.cellsOf)}
}

func (r *reader) Begin(chunk parse.Chunk, lines *parse.LineFinder) {
	r.ahead = nil
	if r.headers != nil && !chunk.IsSteady {
		for header := range r.headers.headersIn(chunk.Data[lines.Start:]) {
			header.line = parse.SpanOf(lines.Start+int(header.line.Start), lines.Start+int(header.line.End))
			r.ahead = append(r.ahead, header)
		}
	}
	r.enter(chunk.Context)
	r.rows.Begin(chunk, lines)
	if r.totals != nil {
		r.totals.Begin(chunk.Data)
	}
}

func (r *reader) enter(context parse.Context) {
	if context == r.context {
		return
	}
	p := r.layout.PlacingOf(context)
	r.context = context
	if r.misfit = misfit(r.layout, p); r.misfit == "" {
		r.rows.place(p)
	}
}

func (r *reader) Read(b *parse.Batch, rows []parse.Span) {
	if len(r.ahead) == 0 {
		r.readRecords(b, rows)
		return
	}
	for len(rows) > 0 {
		if len(r.ahead) > 0 && r.ahead[0].line.Start <= rows[0].Start {
			r.enter(r.headers.contextOf(r.ahead[0]))
			if rows[0].Start < r.ahead[0].line.End { // a copy of the first header is no row anyway
				rows = rows[1:]
			}
			r.ahead = r.ahead[1:]
			continue
		}
		n := slices.IndexFunc(rows, func(row parse.Span) bool { return len(r.ahead) > 0 && r.ahead[0].line.Start <= row.Start })
		if n < 0 {
			n = len(rows)
		}
		b.AddPart(func(part *parse.Batch) { r.readRecords(part, rows[:n]) })
		rows = rows[n:]
	}
}

// readRecords is Read for rows under one header.
func (r *reader) readRecords(b *parse.Batch, rows []parse.Span) {
	if r.misfit != "" {
		reason := "it is under a second header, which " + r.misfit
		for _, row := range rows {
			b.Reject(row, reason)
		}
		return
	}
	if r.totals != nil {
		rows = r.totals.Sift(b, rows)
	}
	r.rows.Read(b, rows)
}
