package commands

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/rogpeppe/go-internal/testscript"
)

// pack OUT FILE... writes a container, of the kind that its extension names. A FILE may be NAME=PATH.
// A workbook has a sheet for each CSV file, in which a cell ^ is merged with the one above.
// Parquet has the rows of one with the columns k, v and tags.
func pack(ts *testscript.TestScript, _ bool, args []string) {
	var files []entry
	for _, argument := range args[1:] {
		name, path, isRenamed := strings.Cut(argument, "=")
		if !isRenamed {
			path = name
		}
		files = append(files, entry{name, ts.ReadFile(path)})
	}
	var out bytes.Buffer
	switch filepath.Ext(args[0]) {
	case ".zip":
		writeZip(ts, &out, files)
	case ".damaged": // a zip whose last member has a wrong checksum
		writeZip(ts, &out, files)
		out.Bytes()[bytes.LastIndex(out.Bytes(), []byte("PK\x01\x02"))+16]++
	case ".xlsx":
		writeZip(ts, &out, workbookParts(files))
	case ".gz":
		packed := gzip.NewWriter(&out)
		fmt.Fprint(packed, files[0].text)
		ts.Check(packed.Close())
	case ".tgz":
		writeTar(ts, &out, files)
	case ".parquet":
		writeParquet(ts, &out, files[0].text)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), out.Bytes(), 0o600))
}

type entry struct{ name, text string }

func writeZip(ts *testscript.TestScript, out io.Writer, files []entry) {
	z := zip.NewWriter(out)
	for _, file := range files {
		w, err := z.Create(file.name)
		ts.Check(err)
		fmt.Fprint(w, file.text)
	}
	ts.Check(z.Close())
}

func writeTar(ts *testscript.TestScript, out io.Writer, files []entry) {
	packed := gzip.NewWriter(out)
	w := tar.NewWriter(packed)
	for _, file := range files {
		ts.Check(w.WriteHeader(&tar.Header{Name: file.name, Size: int64(len(file.text))}))
		fmt.Fprint(w, file.text)
	}
	ts.Check(w.Close())
	ts.Check(packed.Close())
}

func workbookParts(sheets []entry) (parts []entry) {
	var list, related string
	for i, sheet := range sheets {
		var cells, merges strings.Builder
		for row, line := range strings.Split(strings.TrimSuffix(sheet.text, "\n"), "\n") {
			cells.WriteString("<row>")
			for column, cell := range strings.Split(strings.TrimSpace(line), ",") {
				if cell == "^" {
					cells.WriteString("<c/>")
					fmt.Fprintf(&merges, `<mergeCell ref="%c%d:%[1]c%[3]d"/>`, 'A'+column, row, row+1)
				} else if _, err := strconv.ParseFloat(cell, 64); err == nil {
					cells.WriteString("<c><v>" + cell + "</v></c>")
				} else {
					cells.WriteString(`<c t="inlineStr"><is><t>` + cell + "</t></is></c>")
				}
			}
			cells.WriteString("</row>")
		}
		xml := fmt.Sprintf("<worksheet><sheetData>%s</sheetData><mergeCells>%s</mergeCells></worksheet>", &cells, &merges)
		parts = append(parts, entry{fmt.Sprintf("xl/%d.xml", i), xml})
		list += fmt.Sprintf(`<sheet name=%q r:id="%d"/>`, sheet.name, i)
		related += fmt.Sprintf(`<Relationship Id="%d" Type="worksheet" Target="%[1]d.xml"/>`, i)
	}
	return append(parts,
		entry{"_rels/.rels", `<Relationships><Relationship Type="officeDocument" Target="xl/workbook.xml"/></Relationships>`},
		entry{"xl/workbook.xml", `<workbook xmlns:r="r"><sheets>` + list + "</sheets></workbook>"},
		entry{"xl/_rels/workbook.xml.rels", "<Relationships>" + related + "</Relationships>"})
}

func writeParquet(ts *testscript.TestScript, out io.Writer, text string) {
	type row struct {
		K    string   `parquet:"k,optional,dict"`
		V    float64  `parquet:"v"`
		Tags []string `parquet:"tags,list"`
	}
	var table []row
	for line := range strings.Lines(text) {
		cells := strings.Split(strings.TrimSpace(line), ",")
		if v, err := strconv.ParseFloat(cells[1], 64); err == nil {
			table = append(table, row{strings.ReplaceAll(cells[0], `\n`, "\n"), v, cells[2:]})
		}
	}
	ts.Check(parquet.Write(out, table))
}
