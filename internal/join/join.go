// Package join reads the tables that questions join keys with: any table that
// ingest reads, and MaxMind databases. A table stays with the asker, and is held in memory.
package join

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"tally/internal/lex"
	"tally/internal/scan"
	"tally/internal/source"
)

// A Table is rows of named columns, in which a value finds at most one row. It is safe for concurrent use.
type Table interface {
	Columns() []string
	// Finder returns what looks up a key's field. With lower, the key is in lower case and the table may not be.
	Finder(lower bool) (Finder, error)
	// Cells sets the span of each row's cell in a column, which it adds to text.
	Cells(cells []lex.Span, text *lex.Text, column int, rows []uint32)
	// Spelling returns how a column writes its values.
	Spelling(column int) Spelling
}

// NoRow is the row of a value that a table lacks. Its cells are empty.
const NoRow = 0

// A Finder finds rows by their values.
type Finder interface {
	// Find sets the row of each value.
	Find(rows []uint32, text *lex.Text, values []lex.Span)
}

// A Lister is a Finder whose rows are numbered from 1 to Len, and are each found by one value.
type Lister interface {
	Finder
	Len() int
	Value(row uint32) []byte
}

// A File is a table on disk. It is read when it is first needed, and again when it has changed.
type File struct {
	// Name is how messages and expressions call the table.
	Name         string
	Path, Column string

	mu    sync.Mutex
	info  os.FileInfo // of the file that table was read from
	table Table
}

// A Join is a table, and the field by which a key finds its row there. An empty Field is the key's first.
type Join struct {
	*File
	Field string
}

// Parse reads FILE:COLUMN[=FIELD]. The COLUMN of a MaxMind database may be left out.
func Parse(text string) (Join, error) {
	path, rest := cutPath(text)
	column, field, _ := strings.Cut(rest, "=")
	file := &File{Name: baseName(path), Path: path, Column: strings.TrimSpace(column)}
	if path == "" || file.Column == "" && !file.IsDatabase() {
		return Join{}, fmt.Errorf("%q is not FILE:COLUMN or FILE:COLUMN=FIELD, such as pages.csv:id", text)
	}
	return Join{file, strings.TrimSpace(field)}, nil
}

// cutPath cuts at the first colon or equals sign that follows the name of a file, since a path and a column may both hold one.
func cutPath(text string) (path, rest string) {
	for i := range text {
		if text[i] != ':' && text[i] != '=' {
			continue
		}
		if info, err := os.Stat(text[:i]); err == nil && !info.IsDir() {
			return text[:i], strings.TrimPrefix(text[i:], ":")
		}
	}
	if i := strings.LastIndexByte(text, ':'); i >= 0 {
		return text[:i], text[i+1:]
	}
	return text, ""
}

func baseName(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	return name
}

// IsDatabase reports whether the file is a MaxMind database, whose rows are found by address and not by a column.
func (f *File) IsDatabase() bool {
	return strings.EqualFold(filepath.Ext(f.Path), ".mmdb")
}

// Load returns the table as the file now has it, unless that takes more than some bytes of memory.
func (f *File) Load(memory int) (Table, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	file, err := source.PartAt(filepath.Clean(f.Path))
	if err != nil {
		return nil, err
	}
	info := file.Info
	if f.table != nil && (!info.Mode().IsRegular() || source.StampOf(info) == source.StampOf(f.info)) { // a pipe can be read only once
		return f.table, nil
	}
	f.table = nil
	var table Table
	if f.IsDatabase() {
		table, err = openDatabase(file, memory)
	} else {
		table, err = readTable(file, f.Column, memory)
	}
	if err != nil {
		return nil, err
	}
	f.info, f.table = info, table
	return table, nil
}

// readAll reads a file's text, which must fit some bytes of memory.
func readAll(text io.Reader, file source.File, memory int) ([]byte, error) {
	data := bytes.NewBuffer(scan.Large[byte](int(min(file.Info.Size(), int64(memory))) + 2*bytes.MinRead)[:0])
	_, err := data.ReadFrom(io.LimitReader(text, int64(memory)+1))
	if data.Len() > memory {
		return nil, errTooLarge
	}
	return data.Bytes(), err
}

var errTooLarge = errors.New("a table must fit a quarter of --memory: raise that, or leave columns or rows out of the file")
