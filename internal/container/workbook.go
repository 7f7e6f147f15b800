package container

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"

	"tally/internal/container/xlsx"
	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/lex"
)

func openWorkbook(f File, r Request) (*Table, error) {
	raw, err := f.Bytes()
	if err != nil {
		return nil, err
	}
	book, err := xlsx.Open(raw, raw.Size())
	switch {
	case errors.Is(err, xlsx.ErrOtherDocument):
		return nil, notForJob{err}
	case err != nil:
		return nil, err
	case format.ReadsAnyText(r.Plan):
		return nil, needsColumns("a workbook")
	case r.Sheet == "":
		return chooseSheet(book, r)
	}
	sheet, err := book.Named(r.Sheet)
	if err != nil {
		return nil, err
	}
	return sheetTable(book, sheet, r), nil
}

func sheetTable(book *xlsx.Workbook, sheet xlsx.Sheet, r Request) *Table {
	t := &Table{Note: "read as a workbook, from the sheet " + lex.Quote(sheet.Name) + " (--sheet)", Extension: ".csv", Format: r.Format}
	t.Format.Delimiter, t.Format.Decimal = ',', cmp.Or(r.Format.Decimal, '.')
	t.decode = func(out *bufio.Writer) error { return book.Decode(out, sheet, t.Format.Decimal) }
	return t
}

// chooseSheet returns the one visible sheet that has the job's columns, or the only one with any cells.
func chooseSheet(book *xlsx.Workbook, r Request) (*Table, error) {
	var filled, fitting []xlsx.Sheet
	var firstMiss error
	for _, sheet := range book.Sheets {
		if sheet.IsHidden || sheet.IsChart {
			continue
		}
		t := sheetTable(book, sheet, r)
		start, err := t.start(format.SampleSize)
		if err != nil {
			return nil, err
		}
		if len(start) == 0 {
			continue
		}
		filled = append(filled, sheet)
		_, _, err = format.Sniff(r.Plan, format.Sample{Name: t.Extension, Data: start, Whole: len(start) < format.SampleSize}, t.Format)
		if missing := (*parse.NoFieldError)(nil); errors.As(err, &missing) {
			firstMiss = cmp.Or(firstMiss, err)
		} else {
			fitting = append(fitting, sheet)
		}
	}
	switch {
	case len(fitting) == 1:
		return sheetTable(book, fitting[0], r), nil
	case len(fitting) > 1:
		return nil, fmt.Errorf("several sheets have the job's columns: give --sheet with one of %s", lex.List(xlsx.Names(fitting)))
	case len(filled) == 0:
		return nil, notForJob{errors.New("the workbook has no visible sheet with cells")}
	case len(filled) == 1:
		return sheetTable(book, filled[0], r), nil
	}
	return nil, notForJob{fmt.Errorf("none of the sheets %s has the job's columns. In the first, %w", lex.List(xlsx.Names(filled)), firstMiss)}
}
