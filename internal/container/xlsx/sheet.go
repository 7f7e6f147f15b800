package xlsx

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"tally/internal/job"
	"tally/internal/lex"
)

const (
	maxColumns = 16384
	maxRows    = 1 << 24 // sixteen times Excel's own limit, which not all writers keep to
	// uncalculated stands for a formula that has no result stored, so that a sum does not take it for an empty cell.
	uncalculated = "#UNCALCULATED"
)

// Decode writes a sheet as CSV, with a line for each row, and numbers with the given decimal mark.
func (w *Workbook) Decode(out *bufio.Writer, sheet Sheet, decimal byte) error {
	part, err := w.open(sheet.part)
	if err != nil {
		return err
	}
	defer part.Close()
	shared := sharedStrings{book: w}
	defer shared.close()
	r := sheetReader{Workbook: w, tagReader: tagReader{source: part}, shared: &shared, decimal: decimal}
	if err := r.decode(out); err != nil {
		return fmt.Errorf("sheet %s: %w", lex.Quote(sheet.Name), err)
	}
	return shared.finish()
}

type sheetReader struct {
	*Workbook
	tagReader
	shared  *sharedStrings
	decimal byte

	line  []byte
	cells int // in the line
	width int // the most that any line has had

	value, digits []byte // of the cell at hand, as stored and as written
}

func (r *sheetReader) decode(out *bufio.Writer) error {
	row, written := 0, 0
	for r.nextStart("row", "sheetData") {
		row++
		for name, value := r.nextAttribute(); name != nil; name, value = r.nextAttribute() {
			if string(name) == "r" {
				row = max(row, min(wholeNumber(value), maxRows))
				break
			}
		}
		if r.isEmpty {
			continue
		}
		if err := r.readRow(); err != nil {
			return fmt.Errorf("row %d: %w", row, err)
		}
		if r.cells == 0 {
			continue // blank rows at the end are left out, so that more rows make a longer text with the same start
		}
		for written++; written < row; written++ {
			_ = out.WriteByte('\n') // the writer keeps its error
		}
		r.width = max(r.width, r.cells)
		r.moveTo(r.width - 1)
		r.line = append(r.line, '\n')
		if _, err := out.Write(r.line); err != nil {
			return err
		}
	}
	if !r.closes("sheetData") {
		return r.failure()
	}
	return r.finish()
}

// moveTo starts a column's cell, after empty ones for those that the row leaves out.
func (r *sheetReader) moveTo(column int) {
	for ; r.cells <= column; r.cells++ {
		if r.cells > 0 {
			r.line = append(r.line, ',')
		}
	}
}

func (r *sheetReader) readRow() error {
	r.line, r.cells = r.line[:0], 0
	for column := -1; r.nextStart("c", "row"); {
		c := r.cellAttributes(column + 1)
		if c.column <= column || c.column >= maxColumns {
			return errors.New("its cells are out of order")
		}
		column = c.column
		if r.isEmpty {
			continue
		}
		if err := r.readCell(c); err != nil {
			return err
		}
		if len(r.line) > job.MaxRecord {
			return errors.New("it is over 16 MiB long")
		}
	}
	if !r.closes("row") {
		return r.failure()
	}
	return nil
}

// What a cell's value is, by its attribute t.
type kind uint8

const (
	number kind = iota
	sharedString
	boolean
	text // a string of its own, a formula's, an error such as #N/A, or a date in ISO 8601
)

type cell struct {
	column  int
	kind    kind
	display display
}

func (r *sheetReader) cellAttributes(column int) cell {
	c := cell{column: column}
	style := 0
	for name, value := r.nextAttribute(); name != nil; name, value = r.nextAttribute() {
		switch string(name) {
		case "r":
			c.column = columnOf(value)
		case "s":
			style = wholeNumber(value)
		case "t":
			c.kind = kindOf(value)
		}
	}
	if uint(style) < uint(len(r.displays)) {
		c.display = r.displays[style]
	}
	return c
}

func kindOf(t []byte) kind {
	switch string(t) {
	case "n", "":
		return number
	case "s":
		return sharedString
	case "b":
		return boolean
	}
	return text
}

// columnOf returns the column, from 0, of a reference such as AB12.
func columnOf(reference []byte) int {
	column := 0
	for i := 0; i < len(reference) && lex.IsLetter(reference[i]) && column <= maxColumns; i++ {
		column = 26*column + int(reference[i]|0x20-'a') + 1
	}
	return column - 1
}

// wholeNumber returns -1 for anything else.
func wholeNumber(digits []byte) int {
	n, err := strconv.Atoi(lex.View(digits))
	if err != nil {
		return -1
	}
	return n
}

func (r *sheetReader) readCell(c cell) error {
	r.value = r.value[:0]
	isFormula := false
	for r.next(nil) && !r.closes("c") {
		switch {
		case r.opens("v"):
			r.next(&r.value)
			if c.kind == text {
				r.value = restoreControls(r.value, 0)
			}
		case r.opens("is"):
			r.value, _ = r.appendString(r.value[:0], "is")
			c.kind = text
		case string(r.name) == "f":
			isFormula = true
		}
	}
	if !r.closes("c") {
		return r.failure()
	}
	value := r.value
	if c.kind != text {
		value = bytes.TrimSpace(value)
	}
	switch {
	case isFormula && c.kind != text && (len(value) == 0 || r.isUncalculated && c.kind == number && string(value) == "0"):
		r.addText(c.column, []byte(uncalculated))
	case len(value) == 0:
	case c.kind == sharedString:
		value, err := r.shared.get(wholeNumber(value))
		r.addText(c.column, value)
		return err
	case c.kind == boolean:
		r.moveTo(c.column)
		r.line = strconv.AppendBool(r.line, string(value) == "1" || string(value) == "true")
	case c.kind == text:
		r.addText(c.column, value)
	default:
		r.addNumber(c, value)
	}
	return nil
}

func (r *sheetReader) addNumber(c cell, number []byte) {
	r.digits = r.appendNumber(r.digits[:0], number, c.display)
	if r.decimal == ',' && c.display == asNumber {
		if point := bytes.IndexByte(r.digits, '.'); point >= 0 {
			r.digits[point] = ','
		}
	}
	r.addText(c.column, r.digits)
}

var needsQuotes = [256]bool{',': true, '"': true, '\r': true, '\n': true, '\\': true}

func (r *sheetReader) addText(column int, value []byte) {
	if len(value) == 0 {
		return
	}
	r.moveTo(column)
	for _, c := range value {
		if needsQuotes[c] {
			r.line = append(r.line, '"')
			r.line = append(r.line, bytes.ReplaceAll(value, []byte(`"`), []byte(`""`))...)
			r.line = append(r.line, '"')
			return
		}
	}
	r.line = append(r.line, value...)
}
