// Package w3c reads logs that name their columns in a directive: the W3C extended
// format of IIS, CloudFront and Exchange (#Fields:), and Zeek's (#fields).
package w3c

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"time"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/scan"
	"tally/internal/stamp"
)

// Format is --format w3c. A table that has the directive is read as one too.
var Format = &parse.Format{
	Name:       "w3c",
	OwnStamps:  true,
	StampField: "time",
	Overrides:  []string{"csv", "tsv", "fields"},
	Detect:     func(s *parse.Sniffer) bool { return !s.WantsLines() && firstDirective(s) >= 0 },
	Sniff:      sniff,
	Accepts: func(plan *job.Plan, d *parse.Dialect) bool {
		return d.Delimiter != 0 && d.Width <= lex.MaxColumns && len(d.Columns) == len(plan.Fields)+stampColumns &&
			slices.Min(d.Columns) >= -1 && slices.Max(d.Columns) < d.Width
	},
	NewReader:  newReader,
	NewTracker: func(l *parse.Layout) parse.Tracker { return tracker{layout: l} },
}

// firstDirective returns the place among the sample's first lines of the one that names the columns, or -1.
func firstDirective(s *parse.Sniffer) int {
	return slices.IndexFunc(s.Head, func(line parse.Span) bool { return isDirective(withoutColours(s.Text(line))) })
}

func sniff(s *parse.Sniffer) error {
	first := firstDirective(s)
	if first < 0 {
		s.Delimiter = ' '
		s.Columns = place(s.Plan, nil).Columns
		if len(s.Head) == 0 {
			return nil
		}
		return parse.Unproven(errors.New("no #Fields line at its start names the columns: use --format fields, with --columns or the columns' numbers"))
	}
	directive := withoutColours(s.Text(s.Head[first]))
	names := namesIn(directive)
	h := place(s.Plan, names)
	s.Width, s.Columns = h.Width, h.Columns
	s.Delimiter = cmp.Or(s.Options.Delimiter, delimiterOf(s, directive))
	s.Body = int64(s.AfterLine(int(s.Head[first].End)))
	s.IsLocal = bytes.Contains(s.Data[:s.Body], []byte("#Time Format: Local"))
	if slices.ContainsFunc(s.Head[:first], func(line parse.Span) bool { return !isRemark(s.Text(line)) }) {
		s.Body = 0 // the end of a log, as tail gives it, has rows before its next directive
	}
	s.ListNames = func() []string { return names }
	for i, field := range s.Plan.Fields {
		if s.Columns[i] < 0 && !s.Finds(i) {
			return parse.TooFewLines(parse.NoField(field, names, "there is no column %s; the #Fields line has %s"))
		}
	}
	return nil
}

// delimiterOf goes by the first row, since CloudFront has spaces in its directive and tabs in its rows.
func delimiterOf(s *parse.Sniffer, directive []byte) byte {
	for line := range s.Lines(0) {
		if row := s.Text(line); !isRemark(row) {
			if bytes.IndexByte(row, '\t') >= 0 {
				return '\t'
			}
			break
		}
	}
	return separatorIn(directive)
}

type reader struct {
	layout *parse.Layout
	header parse.Placing
	ends   scan.Bitmap // of the chunk's fields and lines
	cells  []parse.Span
	picks  []int // of cells

	stamps *stamp.Reader // nil where --time dates the rows
	stamp  []byte
}

func newReader(l *parse.Layout) parse.Reader {
	r := &reader{layout: l}
	if l.UsesOwnStamps() {
		zone := time.UTC // as the format says
		if l.IsLocal {
			zone = l.Plan.Calendar.Zone
		}
		r.stamps = stamp.NewReader(zone, "", "")
	}
	return r
}

func (r *reader) Begin(chunk parse.Chunk, s *parse.LineFinder) {
	r.ends = append(scan.Equal(r.ends, chunk.Data, r.layout.Delimiter), 0)
	for w, breaks := range s.Breaks {
		r.ends[w] |= breaks
	}
	r.use(chunk.Context)
}

// use reads the rows that follow under another header. The cell after the last stands for the columns that it lacks.
func (r *reader) use(context parse.Context) {
	r.header = r.layout.PlacingOf(context)
	r.cells = scan.Resize(r.cells, r.header.Width+1)
	r.cells[r.header.Width] = parse.Span{}
	r.picks = r.picks[:0]
	for _, column := range r.header.Columns {
		if column < 0 {
			column = r.header.Width
		}
		r.picks = append(r.picks, column)
	}
}

func (r *reader) Read(b *parse.Batch, lines []parse.Span) {
	fields := len(r.layout.Plan.Fields)
	for _, line := range lines {
		switch text := b.Bytes(line); {
		case isRemark(text):
			if text = withoutColours(text); isDirective(text) {
				r.use(contextOf(r.layout, text))
			}
		case r.header.Width == 0:
			b.Reject(line, "the columns have changed, and the job reads too many of them to follow: cut the file at its #Fields lines")
		case !r.split(b.Data[:line.End], int(line.Start)):
			b.Reject(line, "not as many columns as the #Fields line names")
		default:
			b.Add(line.Start, r.cells, r.picks[:fields])
			if r.stamps != nil {
				b.Times = append(b.Times, r.date(b, r.picks[fields:]))
			}
		}
	}
}

// split fills the cells, and reports whether the row has just so many.
func (r *reader) split(data []byte, start int) bool {
	delimiter := r.layout.Delimiter
	for i := range r.header.Width {
		if start > len(data) {
			return false
		}
		end := min(r.ends.Next(start), len(data))
		r.cells[i] = parse.SpanOf(start, end)
		if start < end && data[start] == '"' && delimiter != '\t' {
			if closer := closingQuote(data, start, delimiter); closer > 0 {
				r.cells[i] = parse.SpanOf(start+1, closer)
				end = closer + 1
			}
		}
		start = end + 1
	}
	return start >= len(data) || parse.IsBlank(data[start:], 0)
}

// closingQuote returns the offset of the quote that ends a quoted field, or 0.
func closingQuote(data []byte, open int, delimiter byte) int {
	for i := lex.Find(data, open+1, '"'); i < len(data); i = lex.Find(data, i+2, '"') {
		if i+1 == len(data) || data[i+1] == delimiter {
			return i
		}
	}
	return 0
}

func (r *reader) date(b *parse.Batch, picks []int) int64 {
	r.stamp = append(r.stamp[:0], b.Bytes(r.cells[picks[0]])...)
	if clock := b.Bytes(r.cells[picks[1]]); len(clock) > 0 {
		r.stamp = append(append(r.stamp, ' '), clock...)
	}
	return parse.OrUndated(r.stamps.Read(r.stamp))
}
