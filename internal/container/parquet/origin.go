package parquet

import (
	"errors"
	"fmt"
	"io"
	"slices"

	pq "github.com/parquet-go/parquet-go"
	"github.com/zeebo/xxh3"

	"tally/internal/budget"
)

// The text has only the job's columns, in which two files may well agree. So it starts with a hash of the file's first row, its origin.

// firstRow returns the first values of the first columns, whether the job reads them or not. They stay the same in a longer export.
func (f *File) firstRow() (row []byte, _ error) {
	const mostColumns = 8
	i := slices.IndexFunc(f.RowGroups(), func(g pq.RowGroup) bool { return g.NumRows() > 0 })
	if i < 0 {
		return nil, nil
	}
	c := idleCursors.Get()
	defer idleCursors.Put(c)
	for _, leaf := range f.root.leaves[:min(len(f.root.leaves), mostColumns)] {
		f.openCursor(c, leaf, i, style{})
		// Damage matters only in a column that the job reads. But the text must not depend on how much memory there is.
		err := c.need()
		if errors.Is(err, budget.ErrExceeded) {
			return nil, err
		}
		if err == nil && c.definition() == leaf.definition {
			row = append(row, c.firstBytes()...)
		}
		row = append(row, 0)
	}
	return row, nil
}

// opening returns the start of the first JSON line. It does for those what a header does
// for rows: it holds the origin, and the other columns' names for a message about a misspelt field.
func (f *File) opening(origin []byte) []byte {
	text := fmt.Appendf(nil, `{"":"%016x",`, xxh3.Hash(origin))
	for _, n := range f.root.children {
		if !slices.ContainsFunc(f.kept, func(column int) bool { return slices.Contains(n.leaves, f.nodes[column].leaves[0]) }) {
			text = append(appendQuoted(text, n.Name()), ":null,"...)
		}
	}
	return text
}

// An openingWriter writes the opening of the first JSON line in the place of its brace.
type openingWriter struct {
	io.Writer
	start []byte
}

func (o *openingWriter) Write(text []byte) (int, error) {
	if o.start == nil || len(text) == 0 {
		return o.Writer.Write(text)
	}
	_, err := o.Writer.Write(append(o.start, text[1:]...))
	o.start = nil
	return len(text), err
}
