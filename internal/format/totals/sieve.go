package totals

import (
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/number"
)

// A Sieve deals with the labelled rows that are not among a dialect's Totals.
//
// It must cost next to nothing, so in a file it looks only for the commonest labels. Those in other languages
// show at the foot. Where the sniffer did not see the foot, it also looks at the start of each row.
type Sieve struct {
	layout   *parse.Layout
	words    *wordList
	notation number.Notation
	cellsOf  func(*parse.Text, parse.Span) []parse.Span
	next     int // the offset in the chunk of the next common label
}

// NewSieve returns nil if a table's totals are all known.
func NewSieve(l *parse.Layout, cellsOf func(t *parse.Text, row parse.Span) []parse.Span) *Sieve {
	if l.Subtotals == "" || l.Subtotals == parse.SubtotalsCounted && len(l.Floors) == 0 {
		return nil
	}
	s := &Sieve{layout: l, words: labelWords(), notation: number.Notation{Mark: '.'}, cellsOf: cellsOf}
	if l.TotalsHaveComma {
		s.notation.Mark = ','
	}
	return s
}

// Begin starts on a chunk.
func (s *Sieve) Begin(data []byte) { s.next = s.words.common.Find(data, 0) }

// Sift returns the rows that are records. It must be given the chunk's rows in order.
func (s *Sieve) Sift(b *parse.Batch, rows []parse.Span) []parse.Span {
	if s.next >= int(rows[len(rows)-1].End) && len(s.layout.Floors) == 0 && s.layout.Subtotals != parse.SubtotalsSkipped {
		return rows
	}
	return slices.DeleteFunc(rows, func(row parse.Span) bool {
		if !s.mayHaveLabel(b.Data, row) {
			return false
		}
		cells := s.cellsOf(&b.Text, row)
		found := summaryOf(&b.Text, cells[:min(len(cells), s.layout.Width, summedColumns)], s.notation)
		switch {
		case found == nil:
			return false
		case s.isSum(found):
			b.Skipped++
		case s.isInDoubt(found):
			b.Reject(row, parse.DoubtedTotals)
		default:
			return false
		}
		return true
	})
}

func (s *Sieve) mayHaveLabel(data []byte, row parse.Span) bool {
	if s.next < int(row.Start) { // it was in a line that is no row
		s.next = s.words.common.Find(data, int(row.Start))
	}
	line := data[row.Start:row.End]
	if s.next < int(row.End) || s.layout.Subtotals == parse.SubtotalsSkipped {
		return MayBeIn(line)
	}
	if len(s.layout.Floors) == 0 {
		return false
	}
	for len(line) > 0 && (line[0] == s.layout.Delimiter || line[0] <= '*') {
		line = line[1:]
	}
	return s.words.starts.mayHave(line) && s.words.at(line) != nil
}

// isSum reports whether a row is surely one. No single record reaches the sum of all the first rows.
func (s *Sieve) isSum(row *summary) bool {
	if row.isGrand() || s.layout.Subtotals == parse.SubtotalsSkipped && !row.isCommon {
		return true
	}
	return row.mayBeLateSum() && !row.isMean && slices.ContainsFunc(row.amounts, func(a amount) bool {
		floor := s.floorOf(a)
		return floor > 0 && a.value >= floor-floor/1000 // each row's number may have been rounded
	})
}

// isInDoubt passes the labels that are known as records', and those that a list of words has: "total", "All".
func (s *Sieve) isInDoubt(row *summary) bool {
	if !row.mayBeLateSum() || s.layout.Subtotals == parse.SubtotalsCounted || slices.Contains(s.layout.Labels, lex.View(row.text)) {
		return false
	}
	isWord := row.text[0]-'a' < 26 || row.isCommon && !row.isMean
	return !isWord || slices.ContainsFunc(row.amounts, func(a amount) bool { return s.floorOf(a) == unknownFloor })
}

func (s *Sieve) floorOf(a amount) float64 {
	if a.column >= len(s.layout.Floors) {
		return 0
	}
	return s.layout.Floors[a.column]
}
