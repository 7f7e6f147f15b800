package xlsx

import (
	"bytes"
	"slices"
	"sort"
	"strings"

	"tally/internal/lex"
)

// Cells that are merged over several rows show one value beside them all, but only the first holds it.
// The others get it too, or their rows would lose their key. An amount stays in the first, so that it is added up once.

// A rowRange is rows from 1, both ends included.
type rowRange struct{ first, last int }

// merges holds a sheet's ranges of merged rows, in order, by their first column.
type merges map[int][]rowRange

// readMerges takes a pass over a sheet's part, since the list comes after the rows. Decode reports any damage.
func (w *Workbook) readMerges(part string) merges {
	text, err := w.open(part)
	if err != nil {
		return nil
	}
	defer text.Close()
	r, all := tagReader{source: text}, merges{}
	r.skipTo("mergeCells")
	for r.nextStart("mergeCell", "worksheet") {
		for name, value := r.nextAttribute(); name != nil; name, value = r.nextAttribute() {
			first, last, isRange := strings.Cut(string(value), ":")
			if rows := (rowRange{rowOf(first), rowOf(last)}); string(name) == "ref" && isRange && rows.first < rows.last {
				column := columnOf([]byte(first))
				all[column] = append(all[column], rows)
			}
		}
	}
	for _, ranges := range all {
		slices.SortFunc(ranges, func(a, b rowRange) int { return a.first - b.first })
	}
	return all
}

// joins reports whether a column's cells in two rows are merged.
func (m merges) joins(column, above, below int) bool {
	ranges := m[column]
	i := sort.Search(len(ranges), func(i int) bool { return ranges[i].last >= below })
	return i < len(ranges) && ranges[i].first <= above
}

// A filler gives each line the values that it shares with the one above.
type filler struct {
	Reading
	merges func() merges // called only once a cell is empty below one that is not

	above, filled line
	aboveRow      int
	amounts       map[int]bool // the columns that are headed by one of Amounts
}

// fill returns a row's line with the values of its merged cells. It is valid until the next call, and l is then no longer the row's.
func (f *filler) fill(l *line, row int) *line {
	if !l.hasColumnsOf(&f.above) && len(f.merges()) > 0 {
		f.fillFromAbove(l, row)
		l = &f.filled
	}
	f.noteAmounts(l, row)
	f.above, *l = *l, f.above
	f.aboveRow = row
	return &f.above
}

func (f *filler) fillFromAbove(l *line, row int) {
	f.filled.reset()
	own := l.values
	for _, v := range f.above.values {
		for len(own) > 0 && own[0].column < v.column {
			f.filled.copyValue(l, own[0])
			own = own[1:]
		}
		isEmpty := len(own) == 0 || own[0].column > v.column
		// A name in a header of two rows is no value of the second.
		if isEmpty && f.merges().joins(v.column, f.aboveRow, row) && !f.isAmount(v.column) && !isAmong(f.Fields, f.above.textOf(v)) {
			f.filled.copyValue(&f.above, v)
		}
	}
	for _, v := range own {
		f.filled.copyValue(l, v)
	}
}

func (f *filler) isAmount(column int) bool {
	return f.amounts[column] || slices.ContainsFunc(f.Amounts, func(field string) bool { return lex.Position(field) == column })
}

// noteAmounts looks for the names of amounts in the rows that can be a header.
func (f *filler) noteAmounts(l *line, row int) {
	const lastHeader = 1000
	for i := 0; i < len(l.values) && row <= lastHeader; i++ {
		if v := l.values[i]; isAmong(f.Amounts, l.textOf(v)) {
			f.amounts[v.column] = true
		}
	}
}

// isAmong reports whether a cell, as CSV, is one of some names.
func isAmong(names []string, cell []byte) bool {
	return lex.IndexOfName(names, lex.View(bytes.Trim(cell, `"`))) >= 0
}
