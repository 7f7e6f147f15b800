// Package rows is the text to which Parquet files and chat exports are decoded.
// Their columns are known, so unlike CSV it leaves nothing to infer: each line
// after the header is one record, whatever its cells hold.
package rows

import (
	"bytes"
	"encoding/json"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/scan"
	"tally/internal/stamp"
)

// Table and Chat are chosen by the header alone, and are no values of --format.
var (
	Table = &parse.Format{Name: "rows", ChosenBy: never, AnyText: true, KeepsFences: true, Sniff: sniff, Accepts: accepts, NewReader: newReader}
	Chat  = &parse.Format{Name: "messages", ChosenBy: never, AnyText: true, KeepsFences: true, Sniff: sniff, Accepts: accepts, NewReader: newReader,
		OwnStamps: true, StampField: "time"}
)

func never(*job.Plan) bool { return false }

// FormatOf returns the format of a text that starts with a header, or nil.
func FormatOf(text []byte) *parse.Format {
	if !lex.HasPrefix(text, magic) {
		return nil
	}
	if header, _ := readHeader(text); header.IsChat {
		return Chat
	}
	return Table
}

// ChatID returns that of a text's header, and whether the text is a chat's rows at all.
func ChatID(text []byte) (id string, isChat bool) {
	if !lex.HasPrefix(text, magic) {
		return "", false
	}
	header, _ := readHeader(text) // sniffing tells of a damaged one
	return header.ChatID, header.IsChat
}

func readHeader(text []byte) (header Header, err error) {
	line, _, _ := bytes.Cut(text, []byte{'\n'})
	err = json.Unmarshal(line[min(len(line), len(magic)+originDigits):], &header)
	return header, err
}

// Place returns the column that a field names or numbers, or -1.
func Place(names []string, field string) int {
	if column := lex.IndexOfName(names, field); column >= 0 {
		return column
	}
	if column := lex.Position(field); column < len(names) {
		return column
	}
	return -1
}

func sniff(s *parse.Sniffer) error {
	header, err := readHeader(s.Data)
	if err != nil {
		return err
	}
	s.ListNames = func() []string { return header.Names }
	s.Body = int64(s.AfterLine(0))
	if header.HasPoints {
		s.Decimal = '.'
	}
	if header.IsChat {
		s.Style, s.Dates = "export", parse.DatedByStamp
	}
	for _, field := range s.Plan.Fields {
		cell := slices.Index(header.Kept, Place(header.Names, field))
		if cell < 0 {
			return parse.NoField(field, header.Names, "there is no column %s; the file has %s")
		}
		s.Columns = append(s.Columns, cell)
	}
	s.Width = len(header.Kept)
	return nil
}

func accepts(plan *job.Plan, d *parse.Dialect) bool {
	return d.Width > 0 && len(d.Columns) == len(plan.Fields) && !slices.ContainsFunc(d.Columns, func(cell int) bool { return cell < 0 || cell >= d.Width })
}

type reader struct {
	*parse.Layout
	stamps     *stamp.Reader // nil unless the rows date themselves
	ends       scan.Bitmap   // of cells
	hasEscapes bool          // in this chunk
	cells      []parse.Span
}

func newReader(l *parse.Layout) parse.Reader {
	r := &reader{Layout: l, cells: make([]parse.Span, l.Width)}
	if l.UsesOwnStamps() {
		r.stamps = stamp.NewReader(l.Plan.Calendar.Zone, "", "")
	}
	return r
}

func (r *reader) Begin(chunk parse.Chunk, _ *parse.LineFinder) {
	r.hasEscapes = bytes.IndexByte(chunk.Data, escape) >= 0
	if r.Width > 1 {
		r.ends = append(scan.Equal(r.ends, chunk.Data, CellEnd), 0)
		r.ends.Set(len(chunk.Data))
	}
}

func (r *reader) Read(b *parse.Batch, lines []parse.Span) {
	for _, line := range lines {
		if b.Data[line.End-1] != CellEnd {
			b.Skipped++
			continue
		}
		start, last := line.Start, len(r.cells)-1
		for i := range last {
			end := min(uint32(r.ends.Next(int(start))), line.End-1)
			r.cells[i] = parse.Span{Start: start, End: end}
			start = min(end+1, line.End-1)
		}
		r.cells[last] = parse.Span{Start: start, End: line.End - 1}
		b.Add(line.Start, r.cells, r.Columns)
		if r.stamps != nil {
			b.Times = append(b.Times, parse.OrUndated(r.stamps.Read(b.Bytes(r.cells[0]))))
		}
	}
	if r.hasEscapes {
		for _, column := range b.Columns {
			for i, cell := range column[:len(b.Starts)] {
				column[i] = unescape(&b.Text, cell)
			}
		}
	}
}

func unescape(t *parse.Text, cell parse.Span) parse.Span {
	text := t.Bytes(cell)
	if bytes.IndexByte(text, escape) < 0 {
		return cell
	}
	mark := len(t.Extra)
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == escape && i+1 < len(text) {
			i++
			c = text[i] ^ flipped
		}
		t.Extra = append(t.Extra, c)
	}
	return t.Since(mark)
}
