package join

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"sync"

	"tally/internal/dict"
	"tally/internal/expr"
	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/scan"
	"tally/internal/source"
)

// A fileTable is a file's text, with a span for each cell. Rows are found by the first column.
type fileTable struct {
	columns []string
	text    lex.Text
	cells   [][]lex.Span // by column, and then by row from NoRow on
	// pointMayGroup is as in number.Notation.
	pointMayGroup bool

	exact, lowered func() (*index, error)
}

func readTable(file source.File, column string, memory int) (*fileTable, error) {
	const spanSize, indexEntrySize = 8, 64
	memory = min(memory, math.MaxInt32) // what spans can address, with room for unquoted cells
	data, sample, err := readText(file, column, memory)
	if err != nil {
		return nil, err
	}
	t := &fileTable{text: lex.Text{Data: data}}
	if t.columns, err = columnsOf(sample, column); err != nil {
		return nil, err
	}
	lines := bytes.Count(data, []byte{'\n'}) + 1
	if len(data)+lines*(indexEntrySize+spanSize*len(t.columns)) > memory || lines > dict.MaxLen {
		return nil, errTooLarge
	}
	if err := t.parse(sample, lines); err != nil {
		return nil, err
	}
	t.exact = sync.OnceValues(func() (*index, error) { return t.newIndex(false) })
	t.lowered = sync.OnceValues(func() (*index, error) { return t.newIndex(true) })
	_, err = t.exact()
	return t, err
}

// readText returns all of a table's text, and its start as a sample.
func readText(file source.File, column string, memory int) (data []byte, sample source.Sample, err error) {
	sample.Name = file.Name
	var text io.Reader
	if file.Info.Mode().IsRegular() {
		decoded, start, err := decode(file, column)
		if err != nil {
			return nil, sample, err
		}
		defer decoded.Close()
		text, sample = decoded, start
	} else {
		pipe, err := os.Open(file.Name)
		if err != nil {
			return nil, sample, err
		}
		defer pipe.Close()
		text = source.NewPipe(pipe, "")
	}
	data, err = readAll(text, file, memory)
	sample.Data = data[:min(len(data), parse.SampleSize)]
	return data, sample, err
}

// decode opens a file, which may be a container. That is opened twice: to learn its columns, and to read them all.
func decode(file source.File, first string) (text io.ReadCloser, sample source.Sample, err error) {
	open := func(columns ...string) (*source.Input, error) {
		plan, err := planOf(columns)
		if err != nil {
			return nil, err
		}
		in, err := source.Open(file, source.Use{Plan: plan})
		if err == nil {
			sample, err = in.Sample(new(source.SampleBuffer))
		}
		return in, err
	}
	in, err := open(first)
	if err == nil && in.LeavesOutColumns() {
		var columns []string
		if columns, err = columnsOf(sample, first); err == nil {
			in, err = open(columns...)
		}
	}
	if err == nil {
		text, err = in.Text(nil)
	}
	return text, sample, err
}

// planOf returns a job whose key is some columns.
func planOf(columns []string) (*job.Plan, error) {
	definition := job.Definition{Name: "table"}
	for _, column := range columns {
		definition.Key = append(definition.Key, expr.QuoteName(column))
	}
	return definition.Compile()
}

// sniff settles how such a job would read the table.
func sniff(sample source.Sample, columns ...string) (*job.Plan, parse.Dialect, error) {
	plan, err := planOf(columns)
	if err != nil {
		return nil, parse.Dialect{}, err
	}
	reading, _, err := source.Sniff(plan, sample, source.Options{})
	return plan, reading.Dialect, err
}

// columnsOf returns the names of a table's columns, with one of them first. Without a header they are numbers.
func columnsOf(sample source.Sample, first string) ([]string, error) {
	var missing *parse.NoFieldError
	_, dialect, err := sniff(sample, first)
	if errors.As(err, &missing) {
		return nil, fmt.Errorf("there is no column %s among %s. In a table without a header, give the column's number", lex.Quote(first), lex.List(missing.Known))
	} else if err != nil {
		return nil, err
	}
	// Every format lists the names that it has when it is asked for one that it lacks.
	if _, _, err := sniff(sample, first, "no such column"); !errors.As(err, &missing) {
		return []string{first}, nil
	}
	hasNoHeader := dialect.Columns != nil && dialect.Body == 0
	columns := []string{first}
	for i, name := range missing.Known {
		if hasNoHeader {
			name = strconv.Itoa(i + 1)
		}
		if name != "" && !slices.Contains(columns, name) && !lex.SameName(name, first) {
			columns = append(columns, name)
		}
	}
	return columns, nil
}

// parse finds the cells. It leaves out the rows that have nothing to be found by.
func (t *fileTable) parse(sample source.Sample, lines int) error {
	plan, dialect, err := sniff(sample, t.columns...)
	if err != nil {
		return err
	}
	dialect.Subtotals = "" // a row that may be totals does no harm where rows are looked up
	parser, err := format.NewParser(plan, dialect)
	if err != nil {
		return err
	}
	t.pointMayGroup = parser.Notation(0).PointMayGroup
	for range t.columns {
		t.cells = append(t.cells, scan.Large[lex.Span](1 + lines)[:1])
	}
	var rows []int
	parser.Parse(parse.Chunk{Data: t.text.Data}, func(b *parse.Batch) {
		if len(b.Rejects) > 0 && err == nil {
			line := 1 + bytes.Count(b.Data[:b.Rejects[0].Offset], []byte{dialect.Newline})
			err = fmt.Errorf("line %d cannot be read: %s", line, b.Rejects[0].Reason)
		}
		rows = rows[:0]
		for row := range b.Starts {
			if len(bytes.TrimSpace(b.Bytes(b.Columns[0][row]))) > 0 {
				rows = append(rows, row)
			}
		}
		for column, cells := range t.cells {
			for _, row := range rows {
				cells = append(cells, t.keep(b, b.Columns[column][row]))
			}
			t.cells[column] = cells
		}
	})
	return err
}

// keep returns a span that outlasts its batch.
func (t *fileTable) keep(b *parse.Batch, cell lex.Span) lex.Span {
	if int(cell.End) <= len(b.Data) {
		return cell
	}
	start := len(t.text.Extra)
	t.text.Extra = append(t.text.Extra, b.Bytes(cell)...)
	return t.text.Since(start)
}

func (t *fileTable) cell(span lex.Span) []byte { return bytes.TrimSpace(t.text.Bytes(span)) }

func (t *fileTable) Columns() []string { return t.columns }

func (t *fileTable) Cells(cells []lex.Span, text *lex.Text, column int, rows []uint32) {
	for i, row := range rows { // a loop of its own, so that its cache misses overlap
		cells[i] = t.cells[column][row]
	}
	for i, cell := range cells {
		start := len(text.Extra)
		text.Extra = scan.Append(text.Extra, t.cell(cell))
		cells[i] = text.Since(start)
	}
}

func (t *fileTable) Spelling(column int) Spelling {
	const polled = 10_000
	s := SpellingOf(func(yield func([]byte) bool) {
		for _, cell := range t.cells[column][1:min(len(t.cells[column]), polled)] {
			if !yield(t.cell(cell)) {
				return
			}
		}
	})
	s.Notation.PointMayGroup = s.Notation.PointMayGroup || t.pointMayGroup
	return s
}
