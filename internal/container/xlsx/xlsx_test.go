package xlsx

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"tally/internal/budget"
	"testing/iotest"
)

// workbook has one sheet. Its styles, from 1, have the formats 14, 22, 21 and 46, and then two of its own.
func workbook(t *testing.T, properties, shared, rows string, after ...string) *Workbook {
	t.Helper()
	var raw bytes.Buffer
	z := zip.NewWriter(&raw)
	for name, text := range map[string]string{
		"_rels/.rels":     `<Relationships><Relationship Type="a/officeDocument" Target="xl/workbook.xml"/></Relationships>`,
		"xl/workbook.xml": `<workbook xmlns:r="r"><workbookPr ` + properties + `/><sheets><sheet name="One" sheetId="7" r:id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="a" Type="a/worksheet" Target="/xl/Sheet.xml"/>` +
			`<Relationship Type="a/styles" Target="looks.xml"/><Relationship Type="a/sharedStrings" Target="texts.xml"/></Relationships>`,
		"xl/looks.xml": `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="dd\.mm\.yyyy"/><numFmt numFmtId="165" formatCode="0.0 &quot;days&quot;"/></numFmts>` +
			`<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="22"/><xf numFmtId="21"/><xf numFmtId="46"/><xf numFmtId="164"/><xf numFmtId="165"/></cellXfs></styleSheet>`,
		"xl/_rels/sheet.xml.rels": `<Relationships><Relationship Type="a/table" Target="tables/1.xml"/></Relationships>`,
		"xl/tables/1.xml":         `<table ref="B18:C20" totalsRowCount="1"/>`,
		"xl/texts.xml":            `<sst>` + shared + `</sst>`,
		"xl/sheet.xml":            `<?xml version="1.0"?><worksheet><sheetData>` + rows + `</sheetData>` + strings.Join(after, "") + `</worksheet>`,
	} {
		part, _ := z.Create(name)
		_, _ = io.WriteString(part, text)
	}
	if err := z.Close(); err != nil {
		t.Fatal(err)
	}
	w, err := Open(bytes.NewReader(raw.Bytes()), int64(raw.Len()))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func csvOf(w *Workbook, decimal byte) string {
	use := Use{Header: []string{"k"}, Columns: []int{0, 1, 2, 3, 4}, Sums: []Sum{{Amounts: []int{3}}, {Amounts: []int{4}}}}
	var text strings.Builder
	out := bufio.NewWriter(&text)
	if err := errors.Join(w.Decode(out, w.Sheets[0], Reading{Decimal: decimal, Use: func() *Use { return &use }}), out.Flush()); err != nil {
		return err.Error()
	}
	return text.String()
}

func TestAZeroIsNoResultWhereFormulasAreStillToBeCalculated(t *testing.T) {
	const row = `<row><c><f>A2</f><v>0</v></c><c><f>A2</f><v>7</v></c><c><v>0</v></c></row>`
	for properties, want := range map[string]string{"": "0,7,0\n", `/><calcPr fullCalcOnLoad="1"`: uncalculated + ",7,0\n"} {
		if got := csvOf(workbook(t, properties, "", row), '.'); got != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
}

func TestTextsPastTheBudgetGoToAFile(t *testing.T) {
	usual := budget.Decoding
	defer func() { budget.Decoding = usual }()
	budget.Decoding = budget.New(2*pageSize, 1<<20)
	textOf := func(i int) string { return strings.Repeat(string(rune('a'+i%26)), i%7*500) }
	var list textList
	defer list.release()
	const count = 1500
	for i := range count {
		if err := list.add([]byte(textOf(i))); err != nil {
			t.Fatal(err)
		}
	}
	for i := range count {
		if text, err := list.get(i); err != nil || string(text) != textOf(i) {
			t.Fatalf("text %d: %d bytes, %v", i, len(text), err)
		}
	}
	if list.held == 0 || list.held > 3*pageSize {
		t.Errorf("%d bytes of %d pages are in memory", list.held, len(list.full))
	}
}

func TestCells(t *testing.T) {
	const shared = `<si><t>a &amp; b</t></si><si/><si><r><t xml:space="preserve">two </t></r><r><rPr><b/></rPr><t>runs</t></r><rPh><t>sound</t></rPh></si>` +
		`<si><t>x_x000D_y_x005F_x0041_</t></si>`
	for cell, want := range map[string]string{
		`<c t="s"><v>0</v></c>`: "a & b",
		`<c t="s"><v>2</v></c>`: "two runs",
		`<c t="s"><v>3</v></c>`: "\"x\ry_x0041_\"",
		`<c t="s"><v>4</v></c>`: `sheet "One": row 1: the workbook's list of texts: its XML is damaged`,
		`<c t="inlineStr"><is><t><![CDATA[<a>, "b"]]></t></is></c>`: `"<a>, ""b"""`,
		`<x:c t='b' r='C1'><x:v>1</x:v></x:c>`:                      ",,true",
		`<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`:                     "#DIV/0!",
		`<c><f>IF(A1&gt;1,2,3)</f><v/></c>`:                         uncalculated,
		`<c><v>19.989999999999998</v></c>`:                          "19.99",
		`<c><v>1.5E-3</v></c><c><v>2.0</v></c>`:                     "0.0015,2",
		`<c><v>9007199254740993</v></c>`:                            "9007199254740993",
		`<c s="1"><v>46095</v></c><c s="5"><v>46095.9</v></c>`:      "2026-03-14,2026-03-14",
		`<c s="1"><v>59</v></c><c s="1"><v>61</v></c>`:              "1900-02-28,1900-03-01",
		`<c s="2"><v>46095.416666666664</v></c>`:                    "2026-03-14 10:00:00",
		`<c s="3"><v>0.5</v></c><c s="4"><v>1.5</v></c>`:            "12:00:00,36:00:00",
		`<c s="6"><v>2.25</v></c><c s="1"/>`:                        "2.25",
		`<c r="B1"/><c r="A1"/>`:                                    `sheet "One": row 1: its cells are out of order`,
	} {
		if got := strings.TrimSuffix(csvOf(workbook(t, "", shared, "<row>"+cell+"</row>"), '.'), "\n"); got != want {
			t.Errorf("%s: %q, want %q", cell, got, want)
		}
	}
}

func TestLinesAreRows(t *testing.T) {
	w := workbook(t, `date1904="1"`, "", `<row r="2"><c s="1"><v>0</v></c><c><v>1.5</v></c></row><row/><row r="5"><c><v>1</v></c></row><row r="9"><c s="1"/></row>`)
	if got, want := csvOf(w, ','), "\n1904-01-01,\"1,5\"\n\n\n1,\n"; got != want {
		t.Errorf("%q, want %q", got, want)
	}
}

func TestATablesRowOfTotalsIsLeftOut(t *testing.T) {
	const cells = `<c><v>1</v></c><c><v>2</v></c><c><v>3</v></c><c><v>4</v></c>`
	w := workbook(t, "", "", `<row r="19">`+cells+`</row><row>`+cells+`</row>`)
	if got, want := strings.TrimSpace(csvOf(w, '.')), "1,2,3,4\n1,,,4"; got != want {
		t.Errorf("%q, want %q", got, want)
	}
}

func TestMergedCellsShareTheirValueButNotAnAmount(t *testing.T) {
	var rows strings.Builder
	for line := range strings.Lines("k|year|n|Paid\n||more\na,b|2025|1|10|7\n||2\n\n|2026|3|30\n||4\n|||\n||5\n") {
		rows.WriteString("<row>")
		for cell := range strings.SplitSeq(strings.TrimSpace(line), "|") {
			rows.WriteString(`<c t="inlineStr"><is><t>` + cell + `</t></is></c>`)
		}
		rows.WriteString("</row>")
	}
	merged := `<mergeCells><mergeCell ref="A3:A6"/><mergeCell ref="A1:A2"/><mergeCell ref="B3:B4"/><mergeCell ref="B6:B7"/>` +
		`<mergeCell ref="D3:D4"/><mergeCell ref="E3:E4"/><mergeCell ref="B8:B9"/></mergeCells>`
	const want = "k,year,n,Paid\n,,more,\n\"a,b\",2025,1,10,7\n\"a,b\",2025,2,,\n\n\"a,b\",2026,3,30,\n,2026,4,,\n\n,,5,,\n"
	if got := csvOf(workbook(t, "", "", rows.String(), merged), '.'); got != want {
		t.Errorf("%q, want %q", got, want)
	}
}

func TestDisplays(t *testing.T) {
	for want, codes := range map[display][]string{
		asNumber:   {"General", "0.00E+00", `#,##0.00\ [$kr.-406];[Red]-#,##0`, `0\ \m`, `0_);\(0\)`, "@", `0.0 "hours"`, "0.0 kWh", "0 USD", "Standard"},
		asDate:     {"yyyy-mm-dd", "mmm", `[$-F800]dddd\,\ mmmm\ dd\,\ yyyy`, "D.M.YY;@"},
		asClock:    {"h:mm AM/PM", "mm:ss.0"},
		asDateTime: {`yyyy\-mm\-dd"T"hh:mm:ss.000`},
		asElapsed:  {"[hh]:mm"},
	} {
		for _, code := range codes {
			if got := displayOf(code); got != want {
				t.Errorf("%s: %d, want %d", code, got, want)
			}
		}
	}
}

func TestTagsAreThoseOfEncodingXML(t *testing.T) {
	pieces := []string{`<c r="A1" t='a">b'>`, "<x:v\n s = \"1/\">", `<e/>`, `<e a="b" />`, `</c>`, `</x:v >`, `<!-- a > <b> -->`, `<![CDATA[ <&> ]]>`,
		`<?p q?>`, ` text > `, `&lt;&#65;&#x1F600;&amp;amp;&quot;`, strings.Repeat("long ", 60)}
	random := rand.New(rand.NewPCG(5, 6))
	var document, got, want strings.Builder
	for range 20000 {
		document.WriteString(pieces[random.IntN(len(pieces))])
	}
	document.WriteString("<end/>")

	decoder := xml.NewDecoder(strings.NewReader(document.String()))
	for token, err := decoder.RawToken(); err == nil; token, err = decoder.RawToken() {
		switch token := token.(type) {
		case xml.CharData:
			want.Write(token)
		case xml.EndElement:
			fmt.Fprintf(&want, "(/%s)", token.Name.Local)
		case xml.StartElement:
			fmt.Fprintf(&want, "(%s)", token.Name.Local)
			for _, a := range token.Attr {
				fmt.Fprintf(&want, "[%s %s]", a.Name.Local, a.Value)
			}
		}
	}
	r := tagReader{source: iotest.HalfReader(strings.NewReader(document.String()))}
	for text := []byte{}; r.next(&text); text = text[:0] {
		got.Write(text)
		if !r.isEnd {
			fmt.Fprintf(&got, "(%s)", r.name)
		}
		for name, value := r.nextAttribute(); name != nil; name, value = r.nextAttribute() {
			fmt.Fprintf(&got, "[%s %s]", name, value)
		}
		if r.isEnd || r.isEmpty {
			fmt.Fprintf(&got, "(/%s)", r.name)
		}
	}
	if got.String() != want.String() {
		t.Errorf("the readers disagree: %d and %d bytes", got.Len(), want.Len())
	}
}
