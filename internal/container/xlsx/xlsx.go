// Package xlsx decodes a sheet of an Excel workbook (ECMA-376) to CSV, so that
// titles, headers and totals are found as in a sheet that was saved that way.
// Unlike there, numbers keep all their digits and dates are in ISO 8601.
//
// A workbook is a zip of XML files, its parts, which refer to each other by relationships (parts.go). A sheet's cell
// holds a number, or the number of a text in a list that all sheets share (shared.go). Only the cell's style tells a date from a number (styles.go).
package xlsx

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/zip"

	"tally/internal/container/archive"
	"tally/internal/lex"
)

// A Workbook is the list of sheets, and what they share.
type Workbook struct {
	Sheets []*Sheet

	parts      map[string]*zip.File // by their names in lower case
	sharedPart string
	displays   []display // by style
	is1904     bool
	// isUncalculated says that its writer leaves formulas to the program that opens it, and may store 0 as their results.
	isUncalculated bool
}

// A Sheet is one of a workbook's tabs.
type Sheet struct {
	Name     string
	IsHidden bool
	IsChart  bool
	part     string
	totals   []totalsRow
	merges   func() merges
}

// IsDocument reports whether a zip file is a workbook or another office document, and so no archive.
func IsDocument(files []*zip.File) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(files, func(f *zip.File) bool { return archive.CleanName(f.Name) == name })
	}
	return has("_rels/.rels") || has("mimetype") && has("content.xml")
}

// Open reads the parts of a workbook that describe it.
func Open(raw io.ReaderAt, size int64) (*Workbook, error) {
	files, err := archive.OpenZip(raw, size)
	if err != nil {
		return nil, err
	}
	w := &Workbook{parts: map[string]*zip.File{}}
	for _, f := range files {
		w.parts[strings.ToLower(archive.CleanName(f.Name))] = f
	}
	if !w.has(relationshipsPart("")) {
		return nil, ErrOtherDocument
	}
	top, err := w.relationships("")
	if err != nil {
		return nil, err
	}
	main := top.partOfType("officeDocument")
	if !strings.HasPrefix(strings.ToLower(main), "xl/") || !strings.HasSuffix(strings.ToLower(main), ".xml") {
		return nil, ErrOtherDocument
	}
	related, err := w.relationships(main)
	if err != nil {
		return nil, err
	}
	w.sharedPart = related.partOfType("sharedStrings")
	return w, errors.Join(w.readSheets(main, related), w.readStyles(related.partOfType("styles")))
}

// ErrOtherDocument is an Office file that is no xlsx workbook.
var ErrOtherDocument = errors.New("this is an Office or OpenDocument file, but no xlsx workbook: save it as xlsx or CSV")

// Named returns the sheet with a name, or else with a number from 1.
func (w *Workbook) Named(name string) (*Sheet, error) {
	i := lex.IndexOfName(Names(w.Sheets), name)
	if i < 0 {
		i = lex.Position(name)
	}
	switch {
	case i < 0 || i >= len(w.Sheets):
		return nil, fmt.Errorf("--sheet: there is no sheet %s; the workbook has %s", lex.Quote(name), lex.List(Names(w.Sheets)))
	case w.Sheets[i].IsChart:
		return nil, fmt.Errorf("--sheet: %s is a chart, and has no cells", lex.Quote(w.Sheets[i].Name))
	}
	return w.Sheets[i], nil
}

// Names returns the names of some sheets.
func Names(sheets []*Sheet) (names []string) {
	for _, sheet := range sheets {
		names = append(names, sheet.Name)
	}
	return names
}

func (w *Workbook) readSheets(part string, related relationships) error {
	book, err := unmarshal[struct {
		Properties struct {
			Is1904 string `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			IsDue string `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			ID    string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}](w, part)
	if err != nil {
		return err
	}
	w.is1904, _ = strconv.ParseBool(book.Properties.Is1904)
	w.isUncalculated, _ = strconv.ParseBool(book.Calculation.IsDue)
	byID := map[string]relationship{}
	for _, r := range related {
		byID[r.ID] = r
	}
	for _, listed := range book.Sheets {
		r := byID[listed.ID]
		sheet := &Sheet{Name: listed.Name, IsHidden: listed.State != "" && listed.State != "visible", IsChart: r.Type != "worksheet", part: r.Target}
		sheet.merges = sync.OnceValue(func() merges { return w.readMerges(sheet.part) })
		if !sheet.IsChart {
			if sheet.totals, err = w.readTotalsRows(sheet.part); err != nil {
				return err
			}
		}
		w.Sheets = append(w.Sheets, sheet)
	}
	return nil
}
