//go:build unix

package main

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"
	"github.com/parquet-go/parquet-go"
)

// packed returns a container with the records of a text of some size.
func packed(name string, size int) string {
	kind, extension, _ := strings.Cut(name, ".")
	plain := input(kind, size)
	return cached(name, size, func(path string) {
		text := must(os.Open(plain))
		defer text.Close()
		create(path, func(file io.Writer) {
			out := bufio.NewWriter(file)
			pack(out, text, extension)
			check(out.Flush())
		})
	})
}

func pack(out *bufio.Writer, text *os.File, extension string) {
	tool := func(out io.Writer, name string, arguments ...string) {
		command := exec.Command(name, arguments...)
		command.Stdout = out
		run(command)
	}
	switch extension {
	case "json":
		writeDocument(out, text, "[", "]")
	case "object.json":
		writeDocument(out, text, `{"data":[`, "]}")
	case "chat.json":
		writeDocument(out, text, `{"name":"Club","type":"private_group","id":1,"messages":[`, "]}")
	case "zip":
		z := zip.NewWriter(out)
		must(io.Copy(must(z.Create("access.log")), text))
		check(z.Close())
	case "tar.gz":
		z := gzip.NewWriter(out)
		tool(z, "tar", "-c", "-C", filepath.Dir(text.Name()), filepath.Base(text.Name()))
		check(z.Close())
	case "xz":
		tool(out, "xz", "-1", "-T0", "-c", text.Name())
	case "parquet":
		writeParquet(out, text)
	case "xlsx":
		writeWorkbook(out, text)
	}
}

func writeDocument(out *bufio.Writer, text io.Reader, opening, closing string) {
	separator := opening
	for lines := bufio.NewScanner(text); lines.Scan(); separator = "," {
		fmt.Fprintf(out, "%s\n%s", separator, lines.Bytes())
	}
	must(out.WriteString(closing))
}

// eachRow reads the hobbies, with their header, until visit returns false.
func eachRow(text io.Reader, visit func(number int, cells []string) bool) {
	table := csv.NewReader(text)
	for number := 0; ; number++ {
		cells, err := table.Read()
		if errors.Is(err, io.EOF) || !visit(number, must(cells, err)) {
			return
		}
	}
}

// writeParquet has the defaults of Arrow's writer: snappy, dictionaries, and a million rows in a group.
func writeParquet(out io.Writer, text io.Reader) {
	type person struct {
		ID          int64
		Name        string
		Nationality string `parquet:",dict"`
		CountryCode int32  `parquet:",dict"`
		Hobby       string `parquet:",dict"`
	}
	w := parquet.NewGenericWriter[person](out, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(1<<20),
		parquet.DataPageVersion(1), parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain))
	eachRow(text, func(number int, cells []string) bool {
		if number > 0 {
			must(w.Write([]person{{int64(must(strconv.Atoi(cells[0]))), cells[1], cells[2], int32(must(strconv.Atoi(cells[3]))), cells[4]}}))
		}
		return true
	})
	check(w.Close())
}

// writeWorkbook writes up to a million rows as Excel does, with their texts in a shared list.
func writeWorkbook(out io.Writer, text io.Reader) {
	const (
		main      = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
		relations = `http://schemas.openxmlformats.org/officeDocument/2006/relationships`
	)
	z := zip.NewWriter(out)
	part := func(name string, write func(*bufio.Writer)) {
		w := bufio.NewWriter(must(z.Create(name)))
		write(w)
		check(w.Flush())
	}
	relate := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id=%q Type="%s/%s" Target=%q/>`, id, relations, kind, target)
	}
	for name, content := range map[string]string{
		"[Content_Types].xml":        `<Types/>`,
		"_rels/.rels":                "<Relationships>" + relate("a", "officeDocument", "xl/workbook.xml") + "</Relationships>",
		"xl/workbook.xml":            `<workbook ` + main + ` xmlns:r="` + relations + `"><sheets><sheet name="People" sheetId="1" r:id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": "<Relationships>" + relate("a", "worksheet", "worksheets/sheet1.xml") + relate("b", "sharedStrings", "sharedStrings.xml") + "</Relationships>",
	} {
		part(name, func(w *bufio.Writer) { must(w.WriteString(content)) })
	}
	var texts []string
	numbers := map[string]int{}
	part("xl/worksheets/sheet1.xml", func(w *bufio.Writer) {
		fmt.Fprintf(w, "<worksheet %s><sheetData>", main)
		eachRow(text, func(row int, cells []string) bool {
			fmt.Fprintf(w, `<row r="%d" spans="1:5">`, row+1)
			for column, cell := range cells {
				if _, err := strconv.Atoi(cell); err == nil {
					fmt.Fprintf(w, `<c r="%c%d"><v>%s</v></c>`, 'A'+column, row+1, cell)
					continue
				}
				if _, isKnown := numbers[cell]; !isKnown {
					numbers[cell] = len(texts)
					texts = append(texts, cell)
				}
				fmt.Fprintf(w, `<c r="%c%d" t="s"><v>%d</v></c>`, 'A'+column, row+1, numbers[cell])
			}
			fmt.Fprint(w, "</row>")
			return row < 1e6
		})
		fmt.Fprint(w, "</sheetData></worksheet>")
	})
	part("xl/sharedStrings.xml", func(w *bufio.Writer) {
		fmt.Fprintf(w, "<sst %s><si><t>%s</t></si></sst>", main, strings.Join(texts, "</t></si><si><t>"))
	})
	check(z.Close())
}
