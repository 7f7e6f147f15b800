package container

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"tally/internal/container/xlsx"
	"tally/internal/expr"
	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/job"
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
		return nil, parse.OtherKind(err)
	case err != nil:
		return nil, err
	case format.ReadsAnyText(r.Plan):
		return nil, needsColumns("a workbook", firstNames(book, r))
	}
	if r.Sheet == "" {
		return chooseSheet(book, r)
	}
	sheet, err := book.Named(r.Sheet)
	if err != nil {
		return nil, err
	}
	// Sheets that a job counts side by side are as many sources. The first that it can read has the file's own name.
	earlier, err := searchSheets(book, book.Sheets[:slices.Index(book.Sheets, sheet)], r)
	t := sheetTable(book, sheet, r)
	if len(earlier.fitting) > 0 || sheet.IsHidden {
		t.Part = sheet.Name
	}
	return t, err
}

// firstNames returns the header of the sheet that is asked for, or else of the first one that has any cells.
func firstNames(book *xlsx.Workbook, r Request) []string {
	sheets := book.Sheets
	if sheet, err := book.Named(r.Sheet); r.Sheet != "" && err == nil {
		sheets = []*xlsx.Sheet{sheet}
	}
	for _, sheet := range sheets {
		t := sheetTable(book, sheet, r)
		if sample, _ := t.sample(); len(sample.Data) > 0 && !sheet.IsHidden { // the names only add to another error
			return format.FieldNames(sample, t.Format)
		}
	}
	return nil
}

func sheetTable(book *xlsx.Workbook, sheet *xlsx.Sheet, r Request) *Table {
	t := &Table{Note: "read as a workbook, from the sheet " + lex.Quote(sheet.Name) + " (--sheet)", Extension: ".csv", Format: r.Format, NeedsEnd: true}
	if sheet.HasTotals() {
		t.Note += ", without its table's row of totals"
	}
	t.Format.IsDecoded = true
	t.Format.Delimiter, t.Format.Decimal = ',', cmp.Or(r.Format.Decimal, '.')
	decoderFor := func(use func() *xlsx.Use) decoder {
		return func(out *bufio.Writer, _ func(int64)) error {
			return book.Decode(out, sheet, xlsx.Reading{Decimal: t.Format.Decimal, Use: use})
		}
	}
	unfilled := *t
	unfilled.decode = decoderFor(func() *xlsx.Use { return nil })
	t.decode = decoderFor(sync.OnceValue(func() *xlsx.Use {
		sample, _ := unfilled.sample() // the sheet's own decoding meets the same error
		return useOf(format.PlaceFields(r.Plan, sample, unfilled.Format))
	}))
	return t
}

// useOf returns what a job does with the columns of a sheet. If one is missing it returns nil, so that the sheet is refused as it stands.
func useOf(p format.Placement) *xlsx.Use {
	if len(p.Columns) < len(p.Plan.Fields) || slices.Contains(p.Columns, -1) {
		return nil
	}
	use := &xlsx.Use{Header: p.Header, Columns: p.Columns}
	for _, e := range slices.Concat(p.Plan.Keys, p.Plan.Conditions) {
		for _, field := range job.FieldsOf(e) {
			use.Labels = append(use.Labels, p.Columns[field])
		}
	}
	if p.Plan.TimeField >= 0 {
		use.Labels = append(use.Labels, p.Columns[p.Plan.TimeField])
	}
	for i, m := range p.Plan.Measures {
		if m.ReadsText || m.TakesTimes { // a value that is repeated changes no distinct, min or max
			continue
		}
		var sum xlsx.Sum
		for _, field := range job.FieldsOf(p.Plan.Inputs[i]) {
			sum.Columns = append(sum.Columns, p.Columns[field])
			if p.Plan.Inputs[i].Reads(job.FirstField+field, expr.Number) || p.Plan.Inputs[i].Reads(job.FirstField+field, expr.Duration) {
				sum.Amounts = append(sum.Amounts, p.Columns[field])
			}
		}
		use.Sums = append(use.Sums, sum)
	}
	return use
}

// A sheetSearch lists the visible sheets that have cells, and those of them that have the job's columns.
type sheetSearch struct {
	filled, fitting []*xlsx.Sheet
	firstMiss       error // why the first of the others does not fit
}

func searchSheets(book *xlsx.Workbook, sheets []*xlsx.Sheet, r Request) (found sheetSearch, _ error) {
	for _, sheet := range sheets {
		if sheet.IsHidden || sheet.IsChart {
			continue
		}
		t := sheetTable(book, sheet, r)
		sample, err := t.sample()
		if err != nil {
			return found, err
		}
		if len(sample.Data) == 0 {
			continue
		}
		found.filled = append(found.filled, sheet)
		_, _, err = format.Sniff(r.Plan, sample, t.Format)
		if errors.Is(err, parse.ErrOtherKind) {
			found.firstMiss = cmp.Or(found.firstMiss, err)
		} else {
			found.fitting = append(found.fitting, sheet)
		}
	}
	return found, nil
}

// chooseSheet returns the one visible sheet that has the job's columns, or the only one with any cells.
func chooseSheet(book *xlsx.Workbook, r Request) (*Table, error) {
	found, err := searchSheets(book, book.Sheets, r)
	switch {
	case err != nil:
		return nil, err
	case len(found.fitting) == 1:
		return sheetTable(book, found.fitting[0], r), nil
	case len(found.fitting) > 1:
		return nil, fmt.Errorf("several sheets have the job's columns: give --sheet with one of %s", lex.List(xlsx.Names(found.fitting)))
	case len(found.filled) == 0:
		return nil, parse.OtherKind(errors.New("the workbook has no visible sheet with cells"))
	case len(found.filled) == 1:
		return sheetTable(book, found.filled[0], r), nil
	}
	return nil, fmt.Errorf("none of the sheets %s has the job's columns. In the first, %w", lex.List(xlsx.Names(found.filled)), found.firstMiss)
}
