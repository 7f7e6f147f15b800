package xlsx

import (
	"bytes"
	"fmt"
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

// A Use is what a job does with a sheet's columns, which are numbered from 0.
type Use struct {
	Header []string
	// Columns are all that it reads. No other is filled, since a row of totals would not add up in a column of repeated amounts.
	Columns []int
	// Sums has an entry for each measure that a repeated value would change.
	Sums []Sum
	// Labels are the columns that give a record its key or its time, or decide whether it counts.
	Labels []int
}

// A Sum is the columns that one measure reads, and those of them that it reads as numbers.
type Sum struct{ Columns, Amounts []int }

// withheld returns those of a row's merged columns that must stay empty: the amounts of each sum that would only repeat
// the row above. So a merged fee is added once, but a merged price is there to be multiplied by each row's own quantity.
func (u *Use) withheld(merged []int) (withheld []int, _ error) {
	needed := slices.Clone(u.Labels)
	for _, sum := range u.Sums {
		if len(sum.Amounts) == 0 || slices.ContainsFunc(sum.Amounts, func(column int) bool { return !slices.Contains(merged, column) }) {
			needed = append(needed, sum.Columns...)
		} else {
			withheld = append(withheld, sum.Amounts...)
		}
	}
	for _, column := range withheld {
		if slices.Contains(needed, column) {
			return nil, fmt.Errorf("column %d is merged with the row above, and the job both adds it up once and needs it in each row: "+
				"unmerge the cells, or add it up in a job that does not read it otherwise", column+1)
		}
	}
	return withheld, nil
}

// isHeading reports whether a cell, as CSV, is its column's name. In a header of two rows, that is no value of the second.
func (u *Use) isHeading(column int, cell []byte) bool {
	return column < len(u.Header) && lex.SameName(u.Header[column], lex.View(bytes.Trim(cell, `"`)))
}

// A filler gives each line the values that it shares with the one above.
type filler struct {
	merges func() merges // called only once a cell is empty below one that is not
	use    func() *Use   // called only for a sheet with merged rows

	above, filled line
	aboveRow      int
	merged        []int
}

// fill returns a row's line with the values of its merged cells. It is valid until the next call, and l is then no longer the row's.
func (f *filler) fill(l *line, row int) (*line, error) {
	var withheld []int
	if !l.hasColumnsOf(&f.above) && len(f.merges()) > 0 && f.use() != nil {
		f.fillFromAbove(l, row)
		l = &f.filled
		var err error
		if withheld, err = f.use().withheld(f.merged); err != nil {
			return nil, err
		}
	}
	f.above, *l = *l, f.above
	f.aboveRow = row
	if len(withheld) == 0 {
		return &f.above, nil
	}
	f.filled.reset()
	for _, v := range f.above.values {
		if !slices.Contains(withheld, v.column) {
			f.filled.copyValue(&f.above, v)
		}
	}
	return &f.filled, nil
}

// fillFromAbove sets f.filled to a line with all its merged values, and lists their columns in f.merged.
func (f *filler) fillFromAbove(l *line, row int) {
	f.filled.reset()
	f.merged = f.merged[:0]
	own := l.values
	for _, v := range f.above.values {
		for len(own) > 0 && own[0].column < v.column {
			f.filled.copyValue(l, own[0])
			own = own[1:]
		}
		isEmpty := len(own) == 0 || own[0].column > v.column
		isRead := slices.Contains(f.use().Columns, v.column)
		if isEmpty && isRead && f.merges().joins(v.column, f.aboveRow, row) && !f.use().isHeading(v.column, f.above.textOf(v)) {
			f.filled.copyValue(&f.above, v)
			f.merged = append(f.merged, v.column)
		}
	}
	for _, v := range own {
		f.filled.copyValue(l, v)
	}
}
