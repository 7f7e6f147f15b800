// Package parquet decodes the columns that a job reads from a Parquet file.
// Flat columns become rows. If any is a list, a map or a struct, they become JSON lines.
//
// A file's schema is a tree, and only its leaves hold values (schema.go). Rows are stored in row groups. In each, a leaf's
// values lie together in compressed pages (page.go), often as indexes into a dictionary. Each entry of a page has two
// levels: its definition says how much of the leaf's path is not null, and its repetition which list it continues.
//
// A cursor steps through one leaf in one row group (cursor.go). The cursors of a group are joined into
// rows (group.go), into weighted rows that each stand for many equal ones (fold.go), or into JSON (nested.go).
package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"tally/internal/budget"
	"tally/internal/format/rows"
	"tally/internal/lex"
	"tally/internal/parallel"
)

// Is reports whether a file with that start is Parquet. A page's header follows the magic, or a footer if there are no rows.
func Is(head []byte) bool {
	return lex.HasAnyPrefix(head, "PAR1\x15", "PARE") && bytes.ContainsFunc(head, isControl)
}

func isControl(r rune) bool { return r < '\t' }

// A File is a Parquet file and what is wanted of it. It is immutable.
type File struct {
	*pq.File
	raw  io.ReaderAt
	root *node
	columnList
	kept    []int    // the columns that the job reads
	members []string // what JSON lines call each of those
	isFlat  bool     // none of them is or lies in a list or a map
	styles  []style  // for each leaf of the kept columns
	start   []byte   // the header of rows, or the opening of JSON lines

	mayFold  bool
	isSummed []bool // for each kept column, if they are flat
}

// Folding says whether equal rows may be written as one; see rowFolder.
type Folding struct {
	IsAllowed bool
	// Summed lists the fields of which the job needs only the sums.
	Summed []string
}

// Open keeps the columns that some fields name. It leaves it to the text's reader to refuse a field that names none.
func Open(raw io.ReaderAt, size int64, fields []string, folding Folding) (_ *File, err error) {
	defer recoverDamage(&err)
	f, err := readFooter(raw, size)
	if err != nil {
		return nil, err
	}
	f.keep(fields)
	hasPoints, err := f.chooseStyles()
	if err != nil {
		return nil, err
	}
	origin, err := f.firstRow()
	if err != nil {
		return nil, err
	}
	if f.isFlat {
		f.chooseSums(folding)
		f.start = rows.Header{Origin: origin, Names: f.names, Kept: f.kept, HasPoints: hasPoints}.Line()
	} else {
		f.start = f.opening(origin)
	}
	return f, nil
}

// Names returns the names of all the columns.
func (f *File) Names() []string { return f.names }

// PlainLines returns how many lines come before the first that may be folded, or 0 if none may be.
func (f *File) PlainLines() int64 {
	if !f.mayFold || f.NumRows() <= plainRows {
		return 0
	}
	return 1 + plainRows // with the header
}

// Decode writes the kept columns, with row groups decoded on all cores. As each is done, it calls progress with its share of the file's bytes.
func (f *File) Decode(out io.Writer, progress func(int64)) error {
	if !f.isFlat {
		out = &openingWriter{Writer: out, start: slices.Clip(f.start)}
	} else if _, err := out.Write(f.start); err != nil || len(f.kept) == 0 {
		return err
	}
	groups := f.RowGroups()
	before := make([]int64, len(groups)+1) // how many rows come before each group
	for i, group := range groups {
		before[i+1] = before[i] + group.NumRows()
	}
	lease := budget.Decoding.Lease()
	defer lease.Release()
	return parallel.Concat(out, len(groups), f.affordableCores(lease), func(i int, part *parallel.Part) (err error) {
		defer recoverDamage(&err)
		defer progress(f.Size() / int64(len(groups)))
		return f.decodeGroup(part, i, before[i])
	})
}

// recoverDamage turns a panic into an error. The library panics on some files that contradict themselves.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the Parquet file is damaged: %v", cause)
	}
}

func readFooter(raw io.ReaderAt, size int64) (*File, error) {
	var first, last [4]byte
	_, firstErr := raw.ReadAt(first[:], 0)
	_, lastErr := raw.ReadAt(last[:], max(0, size-4))
	switch err := errors.Join(firstErr, lastErr); {
	case err != nil:
		return nil, err
	case string(first[:]) == "PARE":
		return nil, errors.New("the Parquet file is encrypted: export it without encryption")
	case first != last:
		return nil, lex.CutShort("the Parquet file is cut short, or is still being written")
	}
	opened, err := pq.OpenFile(raw, size, pq.SkipPageIndex(true), pq.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("the Parquet file is damaged: %w", err)
	}
	elements := []format.SchemaElement(opened.Metadata().Schema)
	f := &File{File: opened, raw: raw, root: newNode(opened.Root(), &elements, 0, 0)}
	f.add(f.root, "")
	return f, nil
}

func (f *File) keep(fields []string) {
	for _, field := range fields {
		if column, member := f.place(field); column >= 0 && !slices.Contains(f.members, member) {
			f.kept = append(f.kept, column)
			f.members = append(f.members, member)
		}
	}
	f.isFlat = !slices.ContainsFunc(f.kept, func(column int) bool { return !f.nodes[column].isFlat() })
}

func (f *File) keptLeaves() (leaves []*node) {
	for _, column := range f.kept {
		leaves = append(leaves, f.nodes[column].leaves...)
	}
	return leaves
}

func (f *File) chooseStyles() (hasPoints bool, err error) {
	for _, column := range f.kept {
		if _, isVariant := f.nodes[column].element.LogicalType.Value.(*format.VariantType); isVariant {
			return false, unreadable(f.nodes[column], "VARIANT")
		}
	}
	for _, leaf := range f.keptLeaves() {
		n, err := converterOf(leaf)
		if err != nil {
			return false, err
		}
		f.styles = append(f.styles, style{n, f.isFlat})
		hasPoints = hasPoints || n.hasPoint
	}
	return hasPoints, nil
}

// chooseSums settles which columns are added up when rows are folded. One that the job also reads under another name is not.
func (f *File) chooseSums(folding Folding) {
	f.mayFold = folding.IsAllowed
	for i, column := range f.kept {
		isKeptOnce := slices.Index(f.kept, column) == i && !slices.Contains(f.kept[i+1:], column)
		f.isSummed = append(f.isSummed, isKeptOnce && f.styles[i].isAdditive && slices.Contains(folding.Summed, f.members[i]))
	}
}
