package xlsx

import (
	"bytes"
	"strconv"
	"strings"

	"tally/internal/lex"
)

// A kind is what a cell's value is, by its attribute t.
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

// cellAttributes reads the tag of a cell, which is in the given column unless it says otherwise.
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

// rowOf returns the row, from 1, of such a reference.
func rowOf(reference string) int {
	return wholeNumber([]byte(strings.TrimLeft(reference, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")))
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
	isPlaceholder := r.isUncalculated && c.kind == number && string(value) == "0"
	switch {
	case isFormula && c.kind != text && (len(value) == 0 || isPlaceholder):
		r.line.add(c.column, []byte(uncalculated))
	case len(value) == 0:
	case c.kind == sharedString:
		value, err := r.shared.get(wholeNumber(value))
		r.line.add(c.column, value)
		return err
	case c.kind == boolean:
		r.line.add(c.column, strconv.AppendBool(r.value[:0], string(value) == "1" || string(value) == "true"))
	case c.kind == text:
		r.line.add(c.column, value)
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
	r.line.add(c.column, r.digits)
}
