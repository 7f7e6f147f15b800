package xlsx

import (
	"bufio"
	"errors"
	"fmt"

	"tally/internal/job"
	"tally/internal/lex"
)

const (
	maxColumns = 16384
	maxRows    = 1 << 24 // sixteen times Excel's own limit, which not all writers keep to
	// uncalculated stands for a formula that has no result stored, so that a sum does not take it for an empty cell.
	uncalculated = "#UNCALCULATED"
)

// A Reading is what a job wants of a sheet.
type Reading struct {
	Decimal byte // the mark that numbers are written with
	// Use is called only for a sheet with merged rows. If it returns nil, their values stay in the first.
	Use func() *Use
}

// Decode writes a sheet as CSV, with a line for each row.
func (w *Workbook) Decode(out *bufio.Writer, sheet *Sheet, reading Reading) error {
	part, err := w.open(sheet.part)
	if err != nil {
		return err
	}
	defer part.Close()
	shared := sharedStrings{book: w}
	defer shared.close()
	r := sheetReader{Workbook: w, sheet: sheet, tagReader: tagReader{source: part}, shared: &shared, decimal: reading.Decimal}
	r.filler = filler{merges: sheet.merges, use: reading.Use}
	if err := r.decode(out); err != nil {
		return fmt.Errorf("sheet %s: %w", lex.Quote(sheet.Name), err)
	}
	return shared.finish()
}

type sheetReader struct {
	*Workbook
	tagReader
	sheet   *Sheet
	shared  *sharedStrings
	decimal byte

	line   line
	filler filler
	width  int // the most cells that any line has had

	value, digits []byte // of the cell at hand, as stored and as written
}

func (r *sheetReader) decode(out *bufio.Writer) error {
	row, written := 0, 0
	for r.nextStart("row", "sheetData") {
		row = max(row+1, r.rowNumber())
		if r.isEmpty {
			continue
		}
		if err := r.readRow(row); err != nil {
			return fmt.Errorf("row %d: %w", row, err)
		}
		if r.line.cells == 0 {
			continue // blank rows at the end are left out, so that more rows make a longer text with the same start
		}
		for written++; written < row; written++ {
			_ = out.WriteByte('\n') // the writer keeps its error
		}
		whole, err := r.filler.fill(&r.line, row)
		if err != nil {
			return fmt.Errorf("row %d: %w", row, err)
		}
		r.width = max(r.width, whole.cells)
		whole.moveTo(r.width - 1)
		whole.text = append(whole.text, '\n')
		if _, err := out.Write(whole.text); err != nil {
			return err
		}
	}
	if !r.closes("sheetData") {
		return r.failure()
	}
	return r.finish()
}

// rowNumber returns that which the row's tag gives, or -1. A sheet leaves out its empty rows.
func (r *sheetReader) rowNumber() int {
	for name, value := r.nextAttribute(); name != nil; name, value = r.nextAttribute() {
		if string(name) == "r" {
			return min(wholeNumber(value), maxRows)
		}
	}
	return -1
}

func (r *sheetReader) readRow(row int) error {
	r.line.reset()
	for column := -1; r.nextStart("c", "row"); {
		c := r.cellAttributes(column + 1)
		if c.column <= column || c.column >= maxColumns {
			return errors.New("its cells are out of order")
		}
		column = c.column
		if r.isEmpty || r.sheet.isTotal(row, column) {
			continue
		}
		if err := r.readCell(c); err != nil {
			return err
		}
		if len(r.line.text) > job.MaxRecord {
			return errors.New("it is over 16 MiB long")
		}
	}
	if !r.closes("row") {
		return r.failure()
	}
	return nil
}
