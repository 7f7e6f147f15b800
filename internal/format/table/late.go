package table

import (
	"math"
	"math/bits"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/number"
	"tally/internal/scan"
)

// The foot of a pipe or a compressed file is not at hand when it is sniffed, so totals there are judged
// as they come. The dialect keeps the sums of the sample's columns, which a row of totals reaches and no
// single record does. Where sums cannot tell, as among negative numbers or for a row that is
// only larger than any record so far, the row is rejected.

const uncheckedTotals = "it looks like a row of totals, which cannot be added up this far into a pipe or a compressed file: give the plain file, or delete the row"

// expectLateTotals puts in the dialect what the first rows show of the totals that may follow.
// A column's floor is its sum over those rows, and its peak is their largest number.
func (s *sniffer) expectLateTotals(a *audit, sums int) {
	floors := slices.Clone(a.all.sums[:min(s.Width, summedColumns)])
	if len(a.summaries) > 0 && !a.summaries[0].isSum { // it may be the sum of all that follows
		for _, amount := range a.summaries[0].amounts {
			floors[amount.column] -= amount.value
		}
	}
	for column := range floors {
		if a.hasNegative[column] || math.IsInf(floors[column], 0) {
			floors[column] = -1
		}
	}
	if slices.ContainsFunc(floors, func(floor float64) bool { return floor != 0 }) {
		s.Floors = floors
		for _, peak := range a.peaks[:len(floors)] {
			s.Peaks = append(s.Peaks, min(peak, math.MaxFloat64))
		}
	}
	switch {
	case sums > 0 && sums == len(a.summaries):
		s.Subtotals = parse.SubtotalsSkipped
	case a.count(func(row *summary) bool { return !row.isSum && row.isPlain && !row.isBare }) > 0:
		s.Subtotals = parse.SubtotalsCounted
	}
}

// A lateTotals takes the rows of totals out of a batch.
type lateTotals struct {
	layout   *parse.Layout
	words    *wordList
	notation number.Notation

	capitals scan.Bitmap
	labels   []int // the offsets in the chunk of "Total" at the end of a cell, from the batch at hand on
}

// newLateTotals returns nil if a table's totals are all known.
func newLateTotals(l *parse.Layout) *lateTotals {
	if len(l.Floors) == 0 && l.Subtotals != parse.SubtotalsSkipped {
		return nil
	}
	return &lateTotals{layout: l, words: labelWords(), notation: number.Notation{Mark: l.FloorsMark}}
}

// begin finds the chunk's labels such as "East Total", without a look at each cell.
func (t *lateTotals) begin(data []byte, ends scan.Bitmap) {
	const size = len("Total")
	t.labels = t.labels[:0]
	t.capitals = scan.Equal(t.capitals, data, 'T')
	for w, word := range t.capitals[:len(t.capitals)-1] {
		if word == 0 {
			continue
		}
		after := ends[w]>>size | ends[w+1]<<(64-size)
		afterQuote := ends[w]>>(size+1) | ends[w+1]<<(64-size-1)
		for word &= after | afterQuote; word != 0; word &= word - 1 {
			if at := 64*w + bits.TrailingZeros64(word); t.words.at(data[at:]) != nil {
				t.labels = append(t.labels, at)
			}
		}
	}
}

// hasLabel reports whether a row may have a label. It must be asked of the rows in order.
func (t *lateTotals) hasLabel(data []byte, row parse.Span) bool {
	found := false
	for len(t.labels) > 0 && t.labels[0] < int(row.End) {
		found = true
		t.labels = t.labels[1:]
	}
	line := data[row.Start:row.End]
	if found || t.layout.Subtotals == parse.SubtotalsSkipped {
		return found || MayHaveTotals(line)
	}
	for len(line) > 0 && (line[0] == t.layout.Delimiter || line[0] <= '*') {
		line = line[1:]
	}
	return t.words.starts.mayHave(line) && t.words.at(line) != nil
}

// sift returns the rows that are records.
func (t *lateTotals) sift(b *parse.Batch, rows []parse.Span, fields *splitter) []parse.Span {
	return slices.DeleteFunc(rows, func(row parse.Span) bool {
		if !t.hasLabel(b.Data, row) {
			return false
		}
		cells := fields.appendCells(nil, &b.Text, row)
		found := summaryOf(&b.Text, cells[:min(len(cells), t.layout.Width, summedColumns)], t.notation)
		if found == nil {
			return false
		}
		isSum, isOpen := t.judge(found)
		b.Skipped += lex.One(isSum)
		if !isSum && isOpen {
			b.Reject(row, uncheckedTotals)
		}
		return isSum || isOpen
	})
}

// judge reports whether a summary is surely a sum, or else whether it could be one.
func (t *lateTotals) judge(row *summary) (isSum, isOpen bool) {
	l := t.layout
	switch {
	case row.isGrand() || l.Subtotals == parse.SubtotalsSkipped && !row.isCommon:
		return true, false
	case row.isQualified || !row.isPlain || row.isMean || len(l.Floors) == 0:
		return false, false
	}
	large := 0
	for _, a := range row.amounts {
		floor := l.Floors[a.column]
		isSum = isSum || floor > 0 && a.value >= floor-floor/1000 // each row's number may have been rounded
		isOpen = isOpen || floor < 0
		large += lex.One(a.column < len(l.Peaks) && floor > 0 && a.value > 2*l.Peaks[a.column])
	}
	isOpen = isOpen || !row.isCommon && 2*large > len(row.amounts)
	isSubtotal := !row.isBare && !row.isCommon && l.Subtotals != parse.SubtotalsCounted
	return isSum, isOpen || isSubtotal
}
