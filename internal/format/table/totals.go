package table

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/number"
)

// A sheet's row of totals would double every sum, but Total is also a company. So a row is
// one only if it has a label, nothing but numbers after that, and one of them adds up.

const (
	maxTotals     = 256 // bounds a dialect's size
	summedColumns = 64
)

var totalsLabel = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[ (])((sub-?)?totals?|all|overall|totale|totaal|totalt|sum|summe|summa|suma|gesamt\pL*|insgesamt|razem|celkem|toplam|итого|всего)($|[ :)])|合計|合计|总计|総計|합계`)
})

// labelStems has a part of each totalsLabel, in the usual cases.
var labelStems = []string{"ota", "OTA", "All", "ALL", "verall", "Sum", "SUM", "sum", "esamt", "ESAMT", "zem", "kem", "plam", "того", "ТОГО", "сего", "計", "计", "합계"}

// MayHaveTotals reports whether text has a word that labels totals. It is far quicker than the expression.
func MayHaveTotals(text []byte) bool {
	for _, stem := range labelStems {
		for rest := text; ; {
			at := bytes.Index(rest, []byte(stem))
			if at < 0 {
				break
			}
			start := bytes.LastIndexFunc(rest[:at], isNoLetter) + 1
			end := len(rest)
			if n := bytes.IndexFunc(rest[at:], isNoLetter); n >= 0 {
				end = at + n
			}
			if totalsLabel().Match(rest[start:end]) {
				return true
			}
			rest = rest[end:]
		}
	}
	return false
}

func isNoLetter(r rune) bool { return r < utf8.RuneSelf && !lex.IsLetter(byte(r)) }

// A summary is a row that looks like totals.
type summary struct {
	line       string
	label      []byte
	isNumbered bool // a number stands before the label, such as the row's or a year
	amounts    []amount
	isSum      bool
}

// isPlain reports whether the label ends in the word for a total, unlike "Total Recall".
func (s *summary) isPlain() bool {
	return totalsLabel().Match(s.label[lex.AfterLast(s.label, ' '):])
}

func (s *summary) isGrand() bool {
	return bytes.EqualFold(bytes.TrimRight(s.label, ":"), []byte("grand total"))
}

type amount struct {
	column    int
	value     float64
	lastDigit float64 // the worth of one
}

// A tally holds each column's sum over some rows.
type tally struct {
	sums        [summedColumns]float64
	hasNegative [summedColumns]bool
	rows        int
}

// addsUpTo reports whether a summary has one of the sums, times a factor. Each row's number may have been rounded.
func (t *tally) addsUpTo(s *summary, factor float64) bool {
	return (t.rows > 1 || s.isPlain()) && slices.ContainsFunc(s.amounts, func(a amount) bool {
		slack := min(a.lastDigit*float64(t.rows)/2, math.Abs(a.value)/1000)
		return a.value != 0 && math.Abs(t.sums[a.column]-factor*a.value) <= slack
	})
}

// findTotals has a table's rows of totals and subtotals skipped.
func (s *sniffer) findTotals() {
	if s.Width < 2 {
		return
	}
	// Totals stand at a table's top or foot, and so does the last of its subtotals.
	const topSize = 1 << 10
	top, foot := s.Data[s.Body:], s.Sample.End
	if s.Sample.Whole {
		foot = top[max(len(top)-parse.EndSize, 0):]
	}
	if len(foot) > 0 && len(top) > topSize {
		top = top[:lex.FindFar(top, topSize, s.Newline)]
	}
	isAtFoot := s.hasSummary(foot[lex.FindFar(foot, 0, s.Newline):])
	isFootUnseen := len(foot) == 0 && !s.Sample.Whole
	if !isAtFoot && !isFootUnseen && !s.hasSummary(top) && len(s.Sample.Before.Totals) == 0 {
		return
	}
	summaries, all := s.addUp(isAtFoot)
	// Where many rows, or each year's, are totals, they are one of the table's categories, which a job may ask for.
	if len(summaries) > maxTotals || len(summaries) > 1 && summaries[0].isNumbered {
		if slices.ContainsFunc(summaries, func(row *summary) bool { return row.isSum }) {
			s.Note("rows such as %s are counted, though they may be totals (--where leaves them out)", lex.Quote(summaries[0].line))
		}
		return
	}
	hasAllRows := !s.Sample.IsPiped && all.rows > bytes.Count(s.Data, []byte{s.Newline})
	if isFootUnseen && !hasAllRows {
		s.Floors = all.floors(min(s.Width, summedColumns), summaries)
	}
	if s.Floors != nil {
		s.FloorsMark = s.notation().Mark
	}
	for i, row := range summaries {
		switch {
		case row.isSum || row.isGrand():
			if s.Totals = append(s.Totals, parse.FingerprintOf([]byte(row.line))); len(s.Totals) == 1 {
				s.Note("rows of totals are skipped, such as %s", lex.Quote(row.line))
			}
		case i == len(summaries)-1 && !row.isNumbered && row.isPlain() && s.isLastRow(row.line):
			s.Note("the last row, %s, is counted, since it is not the sum of the others (--where leaves it out)", lex.Quote(row.line))
		}
	}
}

func (s *sniffer) isLastRow(line string) bool {
	end := s.Sample.End
	if s.Sample.Whole {
		end = s.Data
	}
	padding := " \r\n" + string(s.Delimiter)
	return bytes.HasSuffix(bytes.TrimRight(end, padding), bytes.TrimRight([]byte(line), padding))
}

// firstColumns returns the layout under which each of the table's first columns is a field.
func (s *sniffer) firstColumns() parse.Layout {
	l := s.Layout
	l.Columns = make([]int, min(s.Width, summedColumns))
	for i := range l.Columns {
		l.Columns[i] = i
	}
	l.Plan = &job.Plan{Fields: make([]string, len(l.Columns)), TimeField: -1}
	return l
}

// hasSummary reports whether some whole lines have a row that looks like totals.
func (s *sniffer) hasSummary(lines []byte) (found bool) {
	if !MayHaveTotals(lines) {
		return false
	}
	l := s.firstColumns()
	l.Body = 0
	notation := s.notation()
	parse.NewParser(&l).Parse(parse.Chunk{Data: lines}, func(b *parse.Batch) {
		for row := 0; row < len(b.Starts) && !found; row++ {
			found = s.summaryIn(b, row, notation) != nil
		}
	})
	return found
}

func (s *sniffer) notation() number.Notation {
	return number.Notation{Mark: cmp.Or(s.Decimal, s.MarkOfTable(), '.')}
}

// addUp returns the table's summaries, and the tally of the rows that are no sums.
// It reads past the sample only if there is a sign of totals.
func (s *sniffer) addUp(isAtFoot bool) (summaries []*summary, all tally) {
	matters := isAtFoot
	var group tally // of the rows since the last sum
	notation := s.notation()
	s.Survey(s.firstColumns(), func(b *parse.Batch) bool {
		for row := range b.Starts {
			if found := s.summaryIn(b, row, notation); found != nil {
				summaries = append(summaries, found)
				found.isSum = group.addsUpTo(found, 1) || all.addsUpTo(found, 1)
				matters = matters || found.isSum || all.rows == 0 && found.isPlain()
				if found.isSum {
					group = tally{}
					continue
				}
			}
			all.rows++
			group.rows++
			for column, cells := range b.Columns {
				if n, present, _ := notation.Read(b.Bytes(cells[row])); present {
					all.sums[column] += n.Over(1)
					group.sums[column] += n.Over(1)
					all.hasNegative[column] = all.hasNegative[column] || n.Sign() < 0
				}
			}
		}
		return len(summaries) > maxTotals
	}, func() bool { return matters })
	// Totals may also stand above their rows, and are then half of the sum so far.
	if len(summaries) > 0 && !summaries[0].isSum && summaries[0].isPlain() && (matters || s.Sample.Whole) {
		summaries[0].isSum = all.addsUpTo(summaries[0], 2)
	}
	return summaries, all
}

// summaryIn is summaryOf for a row of firstColumns.
func (s *sniffer) summaryIn(b *parse.Batch, row int, notation number.Notation) *summary {
	start := int(b.Starts[row])
	line := b.Bytes(parse.WithoutReturn(b.Data, start, lex.FindFar(b.Data, start, s.Newline)))
	if !MayHaveTotals(line) {
		return nil
	}
	cells := make([]parse.Span, len(b.Columns))
	for i, column := range b.Columns {
		cells[i] = column[row]
	}
	found := summaryOf(&b.Text, cells, notation)
	if found != nil {
		found.line = string(line)
	}
	return found
}

// summaryOf returns a row that has only labels and numbers, with some of the numbers after a label, or nil.
func summaryOf(t *parse.Text, cells []parse.Span, notation number.Notation) *summary {
	const longestLabel = 64
	var found summary
	for column, span := range cells {
		cell := bytes.TrimSpace(t.Bytes(span))
		switch n, present, err := notation.Read(cell); {
		case present && found.label == nil:
			found.isNumbered = true
		case present:
			_, scale, _ := n.Unscaled()
			found.amounts = append(found.amounts, amount{column, n.Over(1), math.Pow10(-int(scale))})
		case err == nil:
		case len(cell) > longestLabel || !totalsLabel().Match(cell):
			return nil
		case found.label == nil:
			found.label = bytes.Clone(cell)
		}
	}
	if len(found.amounts) == 0 {
		return nil
	}
	return &found
}
