package table

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"tally/internal/format/access"
	"tally/internal/format/parse"
	"tally/internal/lex"
)

func sniffDelimited(s *sniffer, usual byte) error {
	declared, start := s.separatorLine()
	var rows []row
	if s.Delimiter = cmp.Or(s.Options.Delimiter, declared); s.Delimiter == 0 {
		s.Delimiter, rows = s.chooseDelimiter(usual)
	} else {
		rows = s.delimitedRows(s.Delimiter, start)
	}
	if s.Delimiter != usual && s.Options.Delimiter == 0 {
		s.Note("columns are separated by %s (--delimiter)", strconv.QuoteRune(rune(s.Delimiter)))
	}
	if declared != 0 {
		s.Body = int64(start)
		s.AddHeading(s.Head[0])
	}
	if err := s.sniffHeader(rows, true); err != nil {
		return err
	}
	if s.Delimiter != usual && s.Options.Delimiter == 0 && s.isAnotherTable(rows) {
		return fmt.Errorf("this is not the job's table: it has no header, more than its %d columns, %s between them and numbers for the key. If it is, give --delimiter",
			len(s.Plan.Columns), strconv.QuoteRune(rune(s.Delimiter)))
	}
	s.noteFooter()
	return nil
}

// isAnotherTable reports whether rows with no header fit the job's --columns in nothing but being wide enough.
func (s *sniffer) isAnotherTable(rows []row) bool {
	return s.Body == 0 && len(s.Plan.Columns) > 0 && usualWidth(rows) > len(s.Plan.Columns) && !slices.ContainsFunc(rows, func(r row) bool {
		key := s.cell(r, s.Columns[s.Plan.KeyFields[0]])
		return len(key) > 0 && !isQuantity(key)
	})
}

// separatorLine reads Excel's first line "sep=;", and returns the offset after it.
func (s *sniffer) separatorLine() (delimiter byte, end int) {
	if len(s.Head) == 0 {
		return 0, 0
	}
	line := s.Text(s.Head[0])
	if len(line) > 2 && line[0] == '"' && line[len(line)-1] == '"' {
		line = line[1 : len(line)-1]
	}
	if len(line) < 5 || !bytes.EqualFold(line[:4], []byte("sep=")) || !parse.IsDelimiter(line[4]) || !parse.IsBlank(line[5:], line[4]) {
		return 0, 0
	}
	return line[4], s.AfterLine(int(s.Head[0].End))
}

// delimitedRows returns the sample's first rows from start on.
func (s *sniffer) delimitedRows(delimiter byte, start int) []row {
	q := quoting{delimiter, s.Newline}
	l := parse.Layout{Dialect: parse.Dialect{Newline: s.Newline, Delimiter: delimiter}, Syntax: s.Syntax}
	var rows []row
	var cells []parse.Span
	end := start
	for line := range l.Lines(s.Data, start) {
		if int(line.Start) < end { // it is within the last row's quotes
			continue
		}
		first := len(cells)
		for end = int(line.Start); ; end++ {
			cell := q.cellAt(s.Data, end)
			cells, end = append(cells, cell), int(cell.End)
			if end == len(s.Data) || s.Data[end] == s.Newline {
				break
			}
		}
		rows = append(rows, s.newRow(parse.WithoutReturn(s.Data, int(line.Start), end), cells[first:], q.unquote))
		if len(rows) == parse.HeadLines || len(rows) >= fewRows && len(cells) > manyCells {
			break
		}
	}
	return rows
}

// cellAt returns the field that starts at an offset, with its quotes.
func (q quoting) cellAt(data []byte, start int) parse.Span {
	end := start
	for end < len(data) && data[end] == ' ' && q.delimiter != ' ' {
		end++
	}
	if end < len(data) && data[end] == '"' {
		end = max(end, q.close(data, end, true))
	}
	for end < len(data) && data[end] != q.delimiter && data[end] != q.newline {
		end++
	}
	return parse.SpanOf(start, end)
}

// A candidate is the sample's first rows under one delimiter, and how much like a table they are.
type candidate struct {
	delimiter byte
	rows      []row
	named     bool // a row names one of the job's fields
	split     int  // rows of several columns
	even      int  // rows of the usual width
	width     int
}

func (s *sniffer) readWith(delimiter byte) candidate {
	r := candidate{delimiter: delimiter, rows: s.delimitedRows(delimiter, 0)}
	r.width, r.even = commonest(r.rows, func(r row) int { return len(r.cells) })
	for _, row := range r.rows {
		if len(row.cells) > 1 {
			r.split++
			r.named = r.named || s.countNames(row) > 0
		}
	}
	return r
}

func (r candidate) isTable() bool { return r.named || 2*r.split > len(r.rows) }

// bestCandidate tries each common delimiter that the first lines have.
func (s *sniffer) bestCandidate(usual byte) (best candidate) {
	if len(s.Head) == 0 {
		return best
	}
	head := s.Data[:s.Head[len(s.Head)-1].End]
	var bestScore []int
	for _, delimiter := range []byte{'\t', ';', ',', '|'} {
		if bytes.IndexByte(head, delimiter) < 0 {
			continue
		}
		r := s.readWith(delimiter)
		if !r.isTable() {
			continue
		}
		separates := delimiter != ',' || !onlyBetweenDigits(head, ',')
		share := func(n int) int { return 100 * n / len(r.rows) }
		score := []int{lex.One(r.named), lex.One(delimiter == '\t' && usual == '\t'), share(r.split), share(r.even), lex.One(separates), r.width}
		if slices.Compare(score, bestScore) > 0 {
			best, bestScore = r, score
		}
	}
	return best
}

// chooseDelimiter keeps to the format's usual delimiter unless the rows speak for another.
func (s *sniffer) chooseDelimiter(usual byte) (byte, []row) {
	best := s.bestCandidate(usual)
	if best.delimiter == usual || best.named {
		return best.delimiter, best.rows
	}
	rows := s.delimitedRows(usual, 0)
	// A single column may well have commas or semicolons in it.
	isColumn := len(rows) > 0 && s.countNames(rows[0]) > 0 ||
		usual == '\t' && s.Plan.MinColumns < 2 && slices.Equal(s.Plan.Fields, []string{"1"})
	if best.delimiter == 0 || isColumn {
		return usual, rows
	}
	return best.delimiter, best.rows
}

// evidentDelimiter returns the delimiter of a source that is plainly a table for the job, or 0.
func (s *sniffer) evidentDelimiter() byte {
	if declared, _ := s.separatorLine(); s.Options.Delimiter != 0 || declared != 0 {
		return cmp.Or(s.Options.Delimiter, declared)
	}
	if s.FirstLines(access.IsLine) {
		return 0
	}
	best := s.bestCandidate(',')
	if best.named || !s.WantsLines() && (best.delimiter == '\t' || 4*best.even >= 3*len(best.rows)) {
		return best.delimiter
	}
	return 0
}

func onlyBetweenDigits(text []byte, c byte) bool {
	for i, b := range text {
		if b == c && (i == 0 || i+1 == len(text) || !lex.IsDigit(text[i-1]) || !lex.IsDigit(text[i+1])) {
			return false
		}
	}
	return true
}

func firstCells(core *parse.Sniffer) iter.Seq[[]byte] {
	s := newSniffer(core)
	return func(yield func([]byte) bool) {
		for _, r := range s.delimitedRows(s.Delimiter, int(s.Body)) {
			for column := range r.filled {
				if !yield(s.cell(r, column)) {
					return
				}
			}
		}
	}
}
