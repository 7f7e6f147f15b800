// Package rows is the text to which Parquet files and chat exports are decoded.
// Their columns are known, so unlike CSV it leaves nothing to infer: each line
// after the header is one row, whatever its cells hold.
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
	Chat  = &parse.Format{
		Name: "messages", ChosenBy: never, AnyText: true, KeepsFences: true, Sniff: sniff, Accepts: accepts, NewReader: newReader,
		OwnStamps: true, StampField: "time",
	}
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
	stamps *stamp.Reader // nil unless the rows date themselves
	// These are of the chunk at hand.
	ends                   scan.Bitmap // of cells
	hasEscapes, hasWeights bool

	rests   []parse.Span // of each row, from the cell at hand to the end of its last
	cells   []parse.Span // one of each row
	weights []int64
}

func newReader(l *parse.Layout) parse.Reader {
	r := &reader{Layout: l}
	if l.UsesOwnStamps() {
		r.stamps = stamp.NewReader(l.Plan.Calendar.Zone, "", "")
	}
	return r
}

func (r *reader) Begin(chunk parse.Chunk, _ *parse.LineFinder) {
	r.hasEscapes = bytes.IndexByte(chunk.Data, escape) >= 0
	r.hasWeights = bytes.IndexByte(chunk.Data, weightMark) >= 0
	if r.Width > 1 {
		r.ends = append(scan.Equal(r.ends, chunk.Data, CellEnd), 0)
		r.ends.Set(len(chunk.Data))
	}
}

// Read goes through the rows once for each cell, so that no step has to wait for the one before.
func (r *reader) Read(b *parse.Batch, lines []parse.Span) {
	r.findRows(b, lines)
	if r.hasWeights {
		r.cutWeights(b)
	}
	for cell := range r.Width {
		cells := r.rests
		if cell < r.Width-1 {
			cells = r.cutCells()
		}
		for field, pick := range r.Columns {
			if pick == cell {
				copy(b.Columns[field], cells)
			}
		}
		for i := 0; cell == 0 && r.stamps != nil && i < len(cells); i++ {
			b.Times = append(b.Times, parse.OrUndated(r.stamps.Read(b.Bytes(cells[i]))))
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

func (r *reader) findRows(b *parse.Batch, lines []parse.Span) {
	data, starts, rests := b.Data, b.Starts[:len(lines)], scan.Resize(r.rests, len(lines))
	n := 0
	for _, line := range lines {
		starts[n] = line.Start
		rests[n] = parse.Span{Start: line.Start, End: line.End - 1}
		n += lex.One(data[line.End-1] == CellEnd) // any other is a notice
	}
	b.Starts, r.rests = starts[:n], rests[:n]
	b.Skipped += len(lines) - n
}

func (r *reader) cutWeights(b *parse.Batch) {
	r.weights = scan.Resize(r.weights, len(r.rests))
	for i := range r.rests {
		r.weights[i] = 1
		if rest := &r.rests[i]; rest.End-rest.Start >= 2 && b.Data[rest.Start] == weightMark {
			r.weights[i] <<= min(b.Data[rest.Start+1]-weightZero, MaxExponent)
			rest.Start += 2
		}
	}
	b.Weights = r.weights
}

// cutCells takes the first cell off each row.
func (r *reader) cutCells() []parse.Span {
	r.cells = scan.Resize(r.cells, len(r.rests))
	cells, ends := r.cells, r.ends
	for i := range r.rests {
		rest := &r.rests[i]
		end := min(uint32(ends.Next(int(rest.Start))), rest.End)
		cells[i] = parse.Span{Start: rest.Start, End: end}
		rest.Start = min(end+1, rest.End)
	}
	return cells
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
