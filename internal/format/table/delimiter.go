package table

import (
	"bytes"
	"cmp"
	"slices"

	"tally/internal/format/access"
	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/stamp"
)

// usualDelimiters are those that need no --delimiter, the least likely in text first.
const usualDelimiters = "\t;,|"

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
