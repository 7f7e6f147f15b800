// Package jsondoc finds the records in a JSON document, and writes them as JSON lines.
package jsondoc

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"tally/internal/lex"
)

// Top is the path of a document's top value.
const Top = "."

// Decode writes a line for each element of the arrays at a path, such as data.rows. A path goes
// through each element of an array on its way. At Top, an object is a record too. Documents may follow one another.
//
// A line depends on its record alone, so a longer export decodes to a longer text with the same start.
func Decode(lines *bufio.Writer, document io.Reader, path string) error {
	return (&decoder{Scanner: NewScanner(document), lines: lines}).decode(path)
}

// DecodeOnly is Decode for a path that Find has returned. It fails if the first document has other arrays of objects.
func DecodeOnly(lines *bufio.Writer, document io.Reader, path string) error {
	d := decoder{Scanner: NewScanner(document), lines: lines, outline: newOutline(nil)}
	d.outline.arrays = []array{{path: path}}
	return d.decode(path)
}

func (d *decoder) decode(path string) error {
	steps := strings.TrimPrefix(strings.ReplaceAll(path, "[]", ""), ".") // jq's spelling will do
	for {
		first, err := d.Peek()
		switch {
		case errors.Is(err, io.EOF) && !d.hasFoundPath:
			return fmt.Errorf("--records: the document has no array at %s", lex.Quote(path))
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case first != '{' && first != '[':
			err = d.unexpected()
		case first == '{' && steps == "":
			d.hasFoundPath = true
			err = d.record()
		default:
			err = d.follow("", steps)
		}
		if err == nil && d.outline != nil {
			_, err = d.outline.onlyArray()
			d.outline = nil
		}
		if err != nil {
			return err
		}
	}
}

type decoder struct {
	*Scanner
	lines        *bufio.Writer
	hasFoundPath bool
	// outline gathers what lies off the path, while it has to be shown that there is no other array of objects. Otherwise it is nil.
	outline *outline
}

// follow moves past a value, and writes the records that the rest of the path leads to. Prefix is the value's own path, with a last dot.
func (d *decoder) follow(prefix, path string) error {
	first, err := d.next()
	switch {
	case err != nil:
		return err
	case first == '[' && path == "":
		d.hasFoundPath = true
		return d.Array(d.records)
	case first == '[':
		return d.Array(func() error { return d.follow(prefix, path) })
	case first != '{' || path == "":
		return d.Skip()
	}
	return d.Object(func(name string) error {
		if path == name {
			return d.follow("", "")
		}
		if rest, isOnPath := strings.CutPrefix(path, name+"."); isOnPath {
			return d.follow(prefix+name+".", rest)
		}
		if d.outline != nil {
			return d.outline.readMember(d.Scanner, prefix+name)
		}
		return d.Skip()
	})
}

// records writes an array's next elements. As long as the window holds a whole object and the comma after it, it takes
// them in a tight loop. It then writes one more the usual way, so that it ends after a value, as Array expects.
func (d *decoder) records() error {
	lines := d.lines.AvailableBuffer()
	for {
		d.at = lex.SkipSpace(d.window, d.at)
		if d.at == len(d.window) || d.window[d.at] != '{' {
			break
		}
		end := d.closingBracket()
		if end < 0 || end == len(d.window) || d.window[end] != ',' || end-d.at >= cap(lines)-len(lines) {
			break
		}
		lines = d.appendLine(lines, d.at, end)
		d.at = end + 1
	}
	_, _ = d.lines.Write(lines) // the writer keeps its error
	return d.record()
}

// record writes a value on one line. Whoever parses that checks it.
func (d *decoder) record() error {
	value, err := d.Value()
	if err == nil {
		_, err = d.lines.Write(d.appendLine(d.lines.AvailableBuffer(), d.at-len(value), d.at))
	}
	return err
}

// appendLine appends a part of the window, with one space for each line break and the white space after it.
func (d *decoder) appendLine(lines []byte, start, end int) []byte {
	for {
		next := d.nextBreak(start, end)
		lines = append(lines, d.window[start:next]...)
		if next == end {
			return append(lines, '\n')
		}
		lines = append(lines, ' ')
		start = lex.SkipSpace(d.window[:end], next)
	}
}
