package table

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"slices"
	"sync"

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
	return regexp.MustCompile(`(?i)(^|[ (])((sub-?)?totals?|totale|totaal|totalt|sum|summe|summa|suma|gesamt\pL*|insgesamt|razem|celkem|toplam|итого|всего)($|[ :)])|合計|合计|总计|総計|합계`)
})

// mayHaveLabel is a quick test that all text with a totalsLabel passes, unless it is in odd case.
func mayHaveLabel(text []byte) bool {
	return lex.ContainsAny(text, "ota", "OTA", "Sum", "SUM", "sum", "esamt", "ESAMT", "azem", "elkem", "oplam", "того", "ТОГО", "сего", "計", "计", "합계")
}

// A summary is a row that looks like totals.
type summary struct {
	line    string
	isGrand bool
	amounts []amount
	isSum   bool
}

type amount struct {
	column    int
	value     float64
	lastDigit float64 // the worth of one
}

// A tally holds each column's sum over some rows.
type tally struct {
	sums [summedColumns]float64
	rows int
}

// addsUpTo reports whether a summary has one of the sums, times a factor. Each row's number may have been rounded.
func (t *tally) addsUpTo(s *summary, factor float64) bool {
	return slices.ContainsFunc(s.amounts, func(a amount) bool {
		slack := min(a.lastDigit*float64(t.rows)/2, math.Abs(a.value)/1000)
		return a.value != 0 && math.Abs(t.sums[a.column]-factor*a.value) <= slack
	})
}

// findTotals has a table's rows of totals and subtotals skipped.
func (s *sniffer) findTotals() {
	if s.Width < 2 || !s.hasSummary(s.Data[s.Body:]) && !s.hasSummary(s.Sample.End[lex.FindFar(s.Sample.End, 0, s.Newline):]) {
		return
	}
	summaries := s.addUp()
	for i, row := range summaries {
		switch {
		case (row.isSum || row.isGrand) && len(s.Totals) < maxTotals:
			if s.Totals = append(s.Totals, parse.FingerprintOf([]byte(row.line))); len(s.Totals) == 1 {
				s.Note("rows of totals are skipped, such as %s", lex.Quote(row.line))
			}
		case i == len(summaries)-1 && s.isLastRow(row.line):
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
	if !mayHaveLabel(lines) {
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

// addUp reads the whole table, and returns its summaries.
func (s *sniffer) addUp() (summaries []*summary) {
	var all, group tally // of the rows that are no sums, and of those since the last that is one
	notation := s.notation()
	s.Survey(s.firstColumns(), func(b *parse.Batch) bool {
		for row := range b.Starts {
			if found := s.summaryIn(b, row, notation); found != nil {
				summaries = append(summaries, found)
				if found.isSum = group.addsUpTo(found, 1) || all.addsUpTo(found, 1); found.isSum {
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
				}
			}
		}
		return len(summaries) > 4*maxTotals
	}, func() bool { return true })
	// Totals may also stand above their rows, and are then half of the sum so far.
	if len(summaries) > 0 && !summaries[0].isSum {
		summaries[0].isSum = all.addsUpTo(summaries[0], 2)
	}
	return summaries
}

// summaryIn returns a row that has a label and then only numbers, or nil.
func (s *sniffer) summaryIn(b *parse.Batch, row int, notation number.Notation) *summary {
	var found *summary
	for column, cells := range b.Columns {
		cell := bytes.TrimSpace(b.Bytes(cells[row]))
		if number.IsMissing(cell) {
			continue
		}
		if found == nil {
			if len(cell) > 64 || lex.IsDigit(cell[0]) && number.Is(cell) || !mayHaveLabel(cell) || !totalsLabel().Match(cell) {
				return nil
			}
			start := int(b.Starts[row])
			line := parse.WithoutReturn(b.Data, start, lex.FindFar(b.Data, start, s.Newline))
			found = &summary{line: string(b.Bytes(line)), isGrand: bytes.EqualFold(bytes.TrimRight(cell, ":"), []byte("grand total"))}
			continue
		}
		n, _, err := notation.Read(cell)
		if err != nil {
			return nil
		}
		_, scale, _ := n.Unscaled()
		found.amounts = append(found.amounts, amount{column, n.Over(1), math.Pow10(-int(scale))})
	}
	if found == nil || len(found.amounts) == 0 {
		return nil
	}
	return found
}
