package table

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/number"
)

// The foot of a pipe or a compressed file is not at hand when it is sniffed, so totals there are judged
// as they come. The dialect keeps the sums of the sample's columns, which a row of totals reaches and no
// single record does. Where sums cannot tell, as among negative numbers, the row is rejected.

const uncheckedTotals = "it looks like a row of totals, which cannot be added up this far into a pipe or a compressed file: give the plain file, or delete the row"

// floors returns a Dialect's Floors. They leave out a first summary, which may be the sum of all that follows.
func (t *tally) floors(columns int, summaries []*summary) []float64 {
	floors := slices.Clone(t.sums[:columns])
	if len(summaries) > 0 && !summaries[0].isSum {
		for _, a := range summaries[0].amounts {
			floors[a.column] -= a.value
		}
	}
	for column := range floors {
		if t.hasNegative[column] || math.IsInf(floors[column], 0) {
			floors[column] = -1
		}
	}
	if !slices.ContainsFunc(floors, func(floor float64) bool { return floor != 0 }) {
		return nil
	}
	return floors
}

// labelStarts are how a label for all of a table starts, in lower case.
var labelStarts = []string{"tot", "gra", "sub", "sum", "all", "ove", "ges", "ins", "raz", "cel", "top", "ито", "Ито", "ИТО", "все", "Все", "ВСЕ", "合", "总", "総", "합"}

// A lateTotals takes the rows of totals out of a batch.
type lateTotals struct {
	layout   *parse.Layout
	starts   [256]uint32 // a hash table of labelStarts, as keys
	notation number.Notation
}

// startKey returns the first three bytes in one case, and their place in a table.
func startKey(text []byte) (key uint32, place uint8) {
	key = (uint32(binary.LittleEndian.Uint16(text)) | uint32(text[2])<<16) | 0x202020
	return key, uint8(key * 0x9e3779b1 >> 24)
}

func newLateTotals(l *parse.Layout) *lateTotals {
	t := &lateTotals{layout: l, notation: number.Notation{Mark: l.FloorsMark}}
	for _, start := range labelStarts {
		key, place := startKey([]byte(start))
		for t.starts[place] != 0 && t.starts[place] != key {
			place++
		}
		t.starts[place] = key
	}
	return t
}

// startsWithLabel reports whether the first cell that has text may be a label.
func (t *lateTotals) startsWithLabel(row []byte) bool {
	for len(row) > 0 && (row[0] == t.layout.Delimiter || row[0] <= '\'') {
		row = row[1:]
	}
	if len(row) < 3 {
		return false
	}
	key, place := startKey(row)
	for t.starts[place] != 0 && t.starts[place] != key {
		place++
	}
	return t.starts[place] == key
}

// sift returns the rows that are records.
func (t *lateTotals) sift(b *parse.Batch, rows []parse.Span, fields *splitter) []parse.Span {
	hasSubtotals := len(t.layout.Totals) > 0
	return slices.DeleteFunc(rows, func(row parse.Span) bool {
		line := b.Data[row.Start:row.End]
		if !t.startsWithLabel(line) && (!hasSubtotals || !bytes.Contains(line, []byte("otal"))) {
			return false
		}
		cells := fields.cells(&b.Text, row)
		found := summaryOf(&b.Text, cells[:min(len(cells), len(t.layout.Floors))], t.notation)
		if found == nil || found.isNumbered || !found.isPlain() {
			return false
		}
		isSum := found.isGrand() || slices.ContainsFunc(found.amounts, func(a amount) bool {
			floor := t.layout.Floors[a.column]
			return floor > 0 && a.value >= floor-floor/1000 // each row's number may have been rounded
		})
		isOpen := hasSubtotals || slices.ContainsFunc(found.amounts, func(a amount) bool { return t.layout.Floors[a.column] < 0 })
		b.Skipped += lex.One(isSum)
		if !isSum && isOpen {
			b.Reject(row, uncheckedTotals)
		}
		return isSum || isOpen
	})
}
