// Package jsondoc finds the records in a JSON document, and writes them as JSON lines.
package jsondoc

import (
	"bufio"
	"bytes"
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
	d := decoder{Scanner: NewScanner(document), lines: lines}
	steps := strings.TrimPrefix(strings.ReplaceAll(path, "[]", ""), ".") // jq's spelling will do
	for {
		first, err := d.Peek()
		switch {
		case errors.Is(err, io.EOF) && !d.hasArrived:
			return fmt.Errorf("--records: the document has no array at %s", lex.Quote(path))
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case first != '{' && first != '[':
			err = d.unexpected()
		case first == '{' && steps == "":
			d.hasArrived = true
			err = d.record()
		default:
			err = d.follow(steps)
		}
		if err != nil {
			return err
		}
	}
}

type decoder struct {
	*Scanner
	lines      *bufio.Writer
	hasArrived bool // at the path's end
}

// follow moves past a value, and writes the records that the rest of the path leads to.
func (d *decoder) follow(path string) error {
	first, err := d.next()
	switch {
	case err != nil:
		return err
	case first == '[' && path == "":
		d.hasArrived = true
		return d.Array(d.record)
	case first == '[':
		return d.Array(func() error { return d.follow(path) })
	case first != '{' || path == "":
		return d.Skip()
	}
	return d.Object(func(name string) error {
		if path == name {
			return d.follow("")
		}
		if rest, isOnPath := strings.CutPrefix(path, name+"."); isOnPath {
			return d.follow(rest)
		}
		return d.Skip()
	})
}

// record writes a value on one line. Whoever parses that checks it.
func (d *decoder) record() error {
	value, err := d.Value()
	if err != nil {
		return err
	}
	breaks := "\n" // one byte is much faster to find
	if d.hasReturns {
		breaks = "\r\n"
	}
	for {
		end := bytes.IndexAny(value, breaks)
		if end < 0 {
			break
		}
		_, _ = d.lines.Write(value[:end]) // the writer keeps its error
		_ = d.lines.WriteByte(' ')
		value = value[lex.SkipSpace(value, end):]
	}
	_, _ = d.lines.Write(value)
	return d.lines.WriteByte('\n')
}
