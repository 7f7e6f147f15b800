package parquet

import (
	"fmt"

	pq "github.com/parquet-go/parquet-go"

	"tally/internal/lex"
	"tally/internal/parallel"
	"tally/internal/scan"
)

var idleCursors parallel.Pool[cursor]

func (f *File) decodeGroup(part *parallel.Part, group pq.RowGroup) error {
	var cursors []*cursor
	for _, column := range f.kept {
		for _, leaf := range f.nodes[column].leaves {
			c := idleCursors.Get()
			c.open(leaf, group, f.styles[len(cursors)])
			cursors = append(cursors, c)
		}
	}
	defer func() {
		for _, c := range cursors {
			c.close()
			idleCursors.Put(c)
		}
	}()
	write := f.writeRecords
	if f.isFlat {
		write = writeRows
	}
	if err := write(part, cursors, group.NumRows()); err != nil {
		return err
	}
	for _, c := range cursors {
		if err := c.load(); err != nil {
			return err
		}
		if !c.isAtEnd {
			return fmt.Errorf("the column %s is damaged: it has too many values", lex.Quote(c.leaf.Name()))
		}
	}
	return nil
}

func writeRows(part *parallel.Part, cursors []*cursor, count int64) error {
	const batchRows = 512
	room := make([]lex.Span, batchRows*len(cursors))
	columns := make([]cells, len(cursors))
	for count > 0 {
		n := int(min(count, batchRows))
		for _, c := range cursors {
			if err := c.need(); err != nil {
				return err
			}
			n = min(n, c.entries-c.entry)
		}
		for i, c := range cursors {
			columns[i] = cells{c.data, c.take(n, room[i*batchRows:])}
		}
		for row := 0; row < n; {
			part.Text, row = appendRows(part.Text, columns, row)
			if err := part.FlushIfFull(); err != nil {
				return err
			}
		}
		count -= int64(n)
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
