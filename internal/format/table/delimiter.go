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
	"tally/internal/format/totals"
	"tally/internal/lex"
	"tally/internal/number"
	"tally/internal/stamp"
)

// usualDelimiters are those that need no --delimiter, the least likely in text first.
const usualDelimiters = "\t;,|"

func sniffDelimited(s *sniffer, usual byte) error {
	declared, start := s.separatorLine()
	if declared != 0 {
		s.start = start
		s.AddHeading(s.Head[0])
	}
	if s.Delimiter = cmp.Or(s.Options.Delimiter, declared); s.Delimiter == 0 {
		s.Delimiter = s.chooseDelimiter(usual)
	}
	if s.mark != "" {
		s.rows = nil // they have the comments between them
	}
	if s.Delimiter != usual && s.Options.Delimiter == 0 {
		s.Note("columns are separated by %s (--delimiter)", strconv.QuoteRune(rune(s.Delimiter)))
	}
	s.Comment = s.mark
	if s.Apostrophes = s.hasApostrophes(); s.Apostrophes {
		s.Note("fields are quoted with '")
	}
	if s.Escapes = s.hasEscapes(); s.Escapes {
		s.Note("a backslash escapes a quote, a delimiter or a line break")
	}
	s.Body = int64(s.start)
	s.Width, _ = commonest(s.delimitedRows(s.Delimiter), func(r row) int { return len(r.cells) })
	q := quotingOf(&s.Dialect)
	rows := s.withCommentedHeader(q, s.firstRows(q))
	if err := s.sniffHeader(rows, true); err != nil {
		return err
	}
	if s.Delimiter != usual && s.Options.Delimiter == 0 && s.isAnotherTable(rows) {
		return parse.OtherKind(fmt.Errorf("this is not the job's table: it has no header, more than its %d columns, %s between them and numbers for the key. If it is, give --delimiter",
			len(s.Plan.Columns), strconv.QuoteRune(rune(s.Delimiter))))
	}
	s.settleEvenness(rows)
	if err := s.settleCues(rows); err != nil {
		return err
	}
	err := s.findTotals(rows)
	s.findFootnotes()
	return err
}

// quotingWith returns the quoting so far under a delimiter, while the table's width is not known.
func (s *sniffer) quotingWith(delimiter byte) quoting {
	q := quotingOf(&s.Dialect)
	q.delimiter, q.width = delimiter, 0
	return q
}

// evenness scores a way to read the sample by its rows of the usual width, less the others.
func (s *sniffer) evenness(q quoting) int {
	rows := slices.Collect(s.eachRow(q, s.Data, s.start))
	_, even := commonest(rows, func(r row) int { return len(r.cells) })
	return 2*even - len(rows)
}

// hasApostrophes reports whether ' quotes the sample's fields: it makes a better table, or encloses a field in most rows.
// A few titles in such quotes are text.
func (s *sniffer) hasApostrophes() bool {
	double := s.quotingWith(s.Delimiter)
	single := double.withApostrophes()
	lines, lastLine := 0, -1 // that have such a field
	for open, closer := range single.pairs(s.Data, s.start, true) {
		if line := lex.AfterLast(s.Data[:open], s.Newline); line > lastLine && closer > open {
			lines++
			lastLine = line
		}
	}
	if lines == 0 {
		return false
	}
	for range double.pairs(s.Data, s.start, true) {
		lines--
	}
	with, without := s.evenness(single), s.evenness(double)
	return lines > 0 && (with > without || with >= without && 2*lines >= bytes.Count(s.Data[s.start:], []byte{s.Newline}))
}

// hasEscapes reports whether the sample is a better table if backslashes escape. It is not if they end paths, as in "C:\".
func (s *sniffer) hasEscapes() bool {
	q := s.quotingWith(s.Delimiter)
	if !lex.ContainsAny(s.Data, `\`) || !lex.ContainsAny(s.Data, `\`+string(q.quote), `\`+string(s.Delimiter), "\\\n", "\\\r") {
		return false
	}
	plain := s.evenness(q)
	q.escapes = true
	escaped := s.evenness(q)
	return escaped > plain || escaped == plain && s.hasEscapedQuote()
}

// hasEscapedQuote reports whether a quoted field of the sample can only be read with escapes.
func (s *sniffer) hasEscapedQuote() bool {
	q := s.quotingWith(s.Delimiter)
	for open := range q.pairs(s.Data, s.start, true) {
		if _, escapes := q.close(s.Data, open, true); escapes {
			return true
		}
	}
	return false
}

// isAnotherTable reports whether rows with no header fit the job's --columns in nothing but being wide enough.
func (s *sniffer) isAnotherTable(rows []row) bool {
	return s.Body == 0 && len(s.Plan.KeyFields) > 0 && len(s.Plan.Columns) > 0 && usualWidth(rows) > len(s.Plan.Columns) && !slices.ContainsFunc(rows, func(r row) bool {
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

// delimitedRows returns the sample's first rows under a delimiter, after any comments.
func (s *sniffer) delimitedRows(delimiter byte) []row {
	return s.firstRows(s.quotingWith(delimiter))
}

// firstRows is rowsOf for the sample after any comments. Most questions are asked under one quoting, so it keeps the last answer.
func (s *sniffer) firstRows(q quoting) []row {
	key := q
	if bytes.IndexByte(s.Data, q.quote) < 0 && bytes.IndexByte(s.Data, '#') < 0 && s.mark == "" {
		key.width = 0 // it matters only to stray quotes and comments
	}
	if s.rows == nil || key != s.rowsQuoting {
		s.rows, s.rowsQuoting = s.rowsOf(q, s.Data, s.start), key
	}
	return s.rows
}

// rowsOf returns enough rows from data[start] on to tell a table by, without the comments between them.
func (s *sniffer) rowsOf(q quoting, data []byte, start int) []row {
	rows := make([]row, 0, parse.HeadLines)
	cells := 0
	for r := range s.eachRow(q, data, start) {
		rows = append(rows, r)
		if cells += len(r.cells); areEnough(len(rows), cells) {
			break
		}
	}
	return rows
}

// eachRow splits part of the sample as the reader would. It takes ever larger pieces, since most callers stop early.
func (s *sniffer) eachRow(q quoting, data []byte, start int) iter.Seq[row] {
	l := parse.Layout{Dialect: parse.Dialect{Newline: s.Newline, Delimiter: q.delimiter, Width: q.width, Comment: s.Comment}, Syntax: s.Syntax}
	return func(yield func(row) bool) {
		fields := splitter{quoting: q}
		cells := make([]parse.Span, 0, manyCells)
		for at, size := start, 4<<10; at < len(data); size *= 4 {
			piece := data
			if at+size < len(data) {
				piece = data[:at+q.cut(data[at:at+size])]
			}
			breaks := fields.splitAlone(piece, at)
			for at < len(piece) {
				end := breaks.Next(at)
				line, isRecord := l.Tidy(piece, parse.WithoutReturn(piece, at, end))
				isRow := isRecord && (at == start || !isComment(&l.Dialect, s.Text(line)))
				if first := len(cells); isRow {
					if cells = fields.appendCells(cells, &s.cells, line); !yield(s.newRow(line, cells[first:])) {
						return
					}
				}
				at = end + 1
			}
		}
	}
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
	r := candidate{delimiter: delimiter, rows: s.delimitedRows(delimiter)}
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
	if s.start > 0 {
		head = s.Data[s.start:]
	}
	var bestScore []int
	for _, delimiter := range []byte(usualDelimiters) {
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
func (s *sniffer) chooseDelimiter(usual byte) byte {
	best := s.bestCandidate(usual)
	if best.delimiter == usual || best.named {
		return best.delimiter
	}
	rows := s.delimitedRows(usual)
	// A single column may well have commas or semicolons in it.
	isColumn := len(rows) > 0 && s.countNames(rows[0]) > 0 ||
		usual == '\t' && s.Plan.MinColumns < 2 && slices.Equal(s.Plan.Fields, []string{"1"})
	if best.delimiter == 0 || isColumn {
		return usual
	}
	return best.delimiter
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
	if best.named || !s.WantsLines() && (best.delimiter == '\t' || 4*best.even >= 3*len(best.rows) && !s.isText(best)) {
		return best.delimiter
	}
	return 0
}

// isText reports whether most rows are prose or a log's messages, in which the delimiter is only punctuation.
func (s *sniffer) isText(c candidate) bool {
	texts := 0
	for _, r := range c.rows {
		line := s.Text(r.line)
		var date stamp.Stamp
		n := date.Scan(line)
		rest, _, _ := bytes.Cut(line[n:], []byte{c.delimiter})
		isLog := date.HasClock && lex.HasPrefix(rest, " ") && len(bytes.Fields(rest)) >= 2
		isProse := line[0] != '"' && len(bytes.Fields(rest)) >= 4 &&
			bytes.Count(line, []byte{c.delimiter}) == bytes.Count(line, []byte{c.delimiter, ' '})
		texts += lex.One(isLog || isProse)
	}
	return c.delimiter != '|' && 2*texts > len(c.rows)
}

func onlyBetweenDigits(text []byte, c byte) bool {
	for i, b := range text {
		if b == c && (i == 0 || i+1 == len(text) || !lex.IsDigit(text[i-1]) || !lex.IsDigit(text[i+1])) {
			return false
		}
	}
	return true
}

// findTotals has the rows of totals skipped, given the table's first rows.
func (s *sniffer) findTotals(rows []row) error {
	s.FirstCells = s.cellsOf(rows)
	hasNumbers := false
	for cell := range s.FirstCells {
		if hasNumbers = slices.ContainsFunc(cell, lex.IsDigit) && number.Is(cell); hasNumbers {
			break
		}
	}
	return totals.Find(s.Sniffer, hasNumbers)
}

// cellsOf yields the cells of those of some rows that are records.
func (s *sniffer) cellsOf(rows []row) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, r := range rows {
			for column := range r.filled {
				if int64(r.line.Start) >= s.Body && !yield(s.cell(r, column)) {
					return
				}
			}
		}
	}
}
