package xlsx

import (
	"slices"
	"strings"
)

// A range of cells that is formatted as a table may end in a row of totals. That has any label, and any function
// such as an average, so its cells need not give it away. But the workbook says where it is.

// A totalsRow has its number from 1, and its first and last column from 0.
type totalsRow struct{ row, first, last int }

// readTotalsRows returns those of the tables in a sheet's part.
func (w *Workbook) readTotalsRows(part string) (totals []totalsRow, _ error) {
	if !w.has(relationshipsPart(part)) {
		return nil, nil
	}
	related, err := w.relationships(part)
	if err != nil {
		return nil, err
	}
	for _, r := range related {
		if r.Type != "table" {
			continue
		}
		table, err := unmarshal[struct {
			Range      string `xml:"ref,attr"` // as in A1:C9
			TotalsRows int    `xml:"totalsRowCount,attr"`
		}](w, r.Target)
		if err != nil {
			return nil, err
		}
		if first, last, isRange := strings.Cut(table.Range, ":"); isRange && table.TotalsRows > 0 {
			totals = append(totals, totalsRow{rowOf(last), columnOf([]byte(first)), columnOf([]byte(last))})
		}
	}
	return totals, nil
}

// HasTotals reports whether the sheet has a table with a row of totals, which Decode leaves out.
func (s *Sheet) HasTotals() bool { return len(s.totals) > 0 }

func (s *Sheet) isTotal(row, column int) bool {
	return slices.ContainsFunc(s.totals, func(t totalsRow) bool { return t.row == row && t.first <= column && column <= t.last })
}
