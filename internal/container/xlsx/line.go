package xlsx

import "bytes"

// A line is one row as CSV, without its line end.
type line struct {
	text  []byte
	cells int
}

func (l *line) reset() { l.text, l.cells = l.text[:0], 0 }

// moveTo starts a column's cell, after empty ones for those that the row leaves out.
func (l *line) moveTo(column int) {
	for ; l.cells <= column; l.cells++ {
		if l.cells > 0 {
			l.text = append(l.text, ',')
		}
	}
}

var needsQuotes = [256]bool{',': true, '"': true, '\r': true, '\n': true, '\\': true}

// add puts a value into a column after the last.
func (l *line) add(column int, value []byte) {
	if len(value) == 0 {
		return
	}
	l.moveTo(column)
	for _, c := range value {
		if needsQuotes[c] {
			l.text = append(l.text, '"')
			l.text = append(l.text, bytes.ReplaceAll(value, []byte(`"`), []byte(`""`))...)
			l.text = append(l.text, '"')
			return
		}
	}
	l.text = append(l.text, value...)
}
