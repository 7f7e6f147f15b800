package xlsx

import (
	"bytes"
	"slices"
)

// A line is one row as CSV, without its line end.
type line struct {
	text   []byte
	cells  int
	values []value // of the cells that are not empty
}

// A value is the bytes [start, end) of a line.
type value struct{ column, start, end int }

func (l *line) reset() { l.text, l.cells, l.values = l.text[:0], 0, l.values[:0] }

func (l *line) textOf(v value) []byte { return l.text[v.start:v.end] }

// moveTo starts a column's cell, after empty ones for those that the row leaves out.
func (l *line) moveTo(column int) {
	for ; l.cells <= column; l.cells++ {
		if l.cells > 0 {
			l.text = append(l.text, ',')
		}
	}
}

var needsQuotes = [256]bool{',': true, '"': true, '\r': true, '\n': true, '\\': true}

// add puts a text into a column after the last.
func (l *line) add(column int, text []byte) {
	switch {
	case slices.ContainsFunc(text, func(c byte) bool { return needsQuotes[c] }):
		l.addCSV(column, []byte(`"`), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`)), []byte(`"`))
	case len(text) > 0:
		l.addCSV(column, text)
	}
}

// copyValue is add for a value of another line.
func (l *line) copyValue(from *line, v value) { l.addCSV(v.column, from.textOf(v)) }

func (l *line) addCSV(column int, pieces ...[]byte) {
	l.moveTo(column)
	start := len(l.text)
	for _, piece := range pieces {
		l.text = append(l.text, piece...)
	}
	l.values = append(l.values, value{column, start, len(l.text)})
}

// hasColumnsOf reports whether the line has a value in every column in which another has one.
func (l *line) hasColumnsOf(other *line) bool {
	wanted := other.values
	for _, v := range l.values {
		if len(wanted) > 0 && wanted[0].column == v.column {
			wanted = wanted[1:]
		}
	}
	return len(wanted) == 0
}
