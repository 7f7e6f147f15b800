package parquet

import (
	"errors"

	"tally/internal/lex"
	"tally/internal/parallel"
	"tally/internal/scan"
)

const (
	// batchRows is how many rows go through one loop.
	batchRows = 1024
	// plainRows is how many of a file's first rows are never folded. So a small file has a line for each row,
	// and grows as a text does. And the start of a large one, which tells how to read it, comes quickly.
	plainRows = 100_000
)

var (
	idleCursors    parallel.Pool[cursor]
	idleRowFolders parallel.Pool[rowFolder]
)

// decodeGroup writes a row group, given how many rows come before it.
func (f *File) decodeGroup(part *parallel.Part, group int, before int64) (err error) {
	var cursors []*cursor
	for i, leaf := range f.keptLeaves() {
		c := idleCursors.Get()
		defer idleCursors.Put(c)
		f.openCursor(c, leaf, group, f.styles[i])
		cursors = append(cursors, c)
	}
	if count := f.Metadata().RowGroups[group].NumRows; f.isFlat {
		err = f.writeRows(part, cursors, before, before+count)
	} else {
		err = f.writeRecords(part, cursors, count)
	}
	for _, c := range cursors {
		if err == nil {
			err = c.load()
		}
		if err == nil && !c.isAtEnd {
			err = c.explain(errors.New("it has too many values"))
		}
	}
	return err
}

// writeRows writes the file's rows from one number up to another.
func (f *File) writeRows(part *parallel.Part, cursors []*cursor, row, end int64) error {
	folder := idleRowFolders.Get()
	defer idleRowFolders.Put(folder)
	folder.start(cursors, f.isSummed)
	plain := plainWriter{room: make([]lex.Span, batchRows*len(cursors)), columns: make([]cells, len(cursors))}
	for row < end {
		n := int(min(end-row, batchRows))
		for _, c := range cursors {
			if err := c.need(); err != nil {
				return err
			}
			n = min(n, c.entries-c.entry)
		}
		var err error
		if f.mayFold && row >= plainRows && folder.accepts(end-row) {
			err = folder.add(n)
		} else {
			err = plain.write(part, cursors, n)
		}
		if err == nil && folder.isFull() {
			err = folder.flush(part)
		}
		if err != nil {
			return err
		}
		row += int64(n)
	}
	return folder.flush(part)
}

// A plainWriter writes a line for each row.
type plainWriter struct {
	room    []lex.Span
	columns []cells
}

func (w plainWriter) write(part *parallel.Part, cursors []*cursor, n int) error {
	for i, c := range cursors {
		if err := c.writeTexts(); err != nil {
			return err
		}
		w.columns[i] = cells{c.data, take(c, n, c.spans, c.null, w.room[i*batchRows:])}
	}
	for row := 0; row < n; {
		part.Text, row = appendRows(part.Text, w.columns, row)
		if err := part.FlushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

// cells are one column of some rows.
type cells struct {
	data  []byte
	spans []lex.Span
}

// appendRows appends rows from the first on, until they end or the block is full. It returns the next row.
func appendRows(text []byte, columns []cells, first int) (_ []byte, row int) {
	for row = first; row < len(columns[0].spans) && len(text) < parallel.BlockSize; row++ {
		for i := range columns {
			c := &columns[i]
			cell := c.spans[row]
			if size := int(cell.End - cell.Start); size <= scan.Short && cap(text)-len(text) >= scan.Short {
				scan.CopyShort(text[len(text):], c.data[cell.Start:])
				text = text[:len(text)+size]
			} else {
				text = append(text, c.data[cell.Start:cell.End]...)
			}
		}
		text = append(text, '\n')
	}
	return text, row
}

func (f *File) writeRecords(part *parallel.Part, cursors []*cursor, count int64) error {
	labels := make([][]byte, len(f.members))
	for i, member := range f.members {
		labels[i] = append(appendQuoted([]byte{','}, member), ':')
	}
	labels[0][0] = '{'
	for range count {
		a := assembler{text: part.Text, start: len(part.Text)}
		rest := cursors
		for i, column := range f.kept {
			n := f.nodes[column]
			a.text = append(a.text, labels[i]...)
			a.field(n, rest[:len(n.leaves)])
			rest = rest[len(n.leaves):]
		}
		if a.err != nil {
			return a.err
		}
		part.Text = append(a.text, "}\n"...)
		if err := part.FlushIfFull(); err != nil {
			return err
		}
	}
	return nil
}
