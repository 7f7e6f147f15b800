package format

import (
	"bytes"
	"encoding/csv"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tally/internal/format/parse"
	"tally/internal/job"
)

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const kv, rows = "format: csv, key: [k, v]", "a|x; b|y"
	run(t, []example{
		{name: "clean", job: kv, input: "k,v\na,x\nb,y\n", want: rows, note: "none"},
		{name: "CRLF", job: kv, input: "k,v\r\na,x\r\nb,\"y\"\r\n", want: rows},
		{name: "CR", job: kv, input: "k,v\ra,x\rb,y", want: rows},
		{name: "CR with LF in a cell", job: kv, input: "k,v\ra,\"x\ny\"\rb,y\r", want: "a|x\ny; b|y"},
		{name: "blank rows", job: kv, input: "\n,\nk,v\n\na,x\n  \n , ,\nb,y\n\n", want: rows},
		{name: "titles", job: kv, input: "K\nMade, today\n\nk,v,w\na,x,1\nb,y,2\n", want: rows, note: "line 4"},
		{name: "a title that is the name", job: "format: csv, key: k", input: "K,\nk,v\na,x\nb,y\n", want: "a; b"},
		{name: "a title with a stray quote", job: kv, input: "5\" disks,,\nk,v\n\"a\",x\nb,y\n", want: rows},
		{name: "semicolons", job: kv, input: "k;v\na;x\nb;y\n", want: rows, note: "';'"},
		{name: "tabs", job: kv, input: "k\tv\na\tx\nb\ty\n", want: rows, note: `'\t'`},
		{name: "bars", job: kv, input: "k|v\na|x\nb|y\n", want: rows},
		{name: "Markdown table", job: kv, input: "|k|v|\n|---|:-:|\n|a|x|\n|b|y|\n", want: rows},
		{name: "fences", job: kv, input: "```csv\nk,v\na,x\nb,y\n```\n", want: rows},
		{name: "sep line", job: kv, input: "sep=:\nk:v\na:x\nb:y\n", want: rows},
		{name: "sep line without a header", job: "format: csv, key: 2", input: "sep=;\na;x\nb;y\n", want: "x; y"},
		{name: "given delimiter", job: kv, options: parse.Options{Delimiter: ' '}, input: "k v\n\"a\" x\nb \"y\"\n", want: rows, note: "none"},
		{name: "other order and case", job: kv, input: "id, V ,K\n1,x,a\n2,y,b\n", want: rows},
		{name: "decomposed name", job: "format: csv, key: café", input: "n,CAFE\u0301\n1,a\n", want: "a"},
		{name: "exact name first", job: "format: csv, key: [t, T]", input: "T,t\na,b\n", want: "b|a"},
		{name: "joined files", job: kv, input: "Title\nk,v\na,x\n\ufeffTitle\nk,v\r\n\ufeff\"b\",y\n", want: rows},
		{name: "quoted header", job: "format: csv, key: k", input: "\"k\",\"v\"\na,1\n", want: "a"},
		{name: "header of two lines", job: "format: csv, key: v", input: "\"k\nk\",v\na,x\n\"k\nk\",v\n", want: "x"},
		{name: "quoted marks", job: kv, input: "k,v\n\"a,\"\"1\"\"\",\"x\r\n\r\ny\"\n\"\",\"\"\"\"\n", want: "a,\"1\"|x\r\n\r\ny; |\""},
		{name: "spaces around quotes", job: kv, input: "k, v\na, \"x, y\" \n", want: "a|x, y"},
		{name: "unclosed quotes", job: kv, input: "k,v\na,\"x\nb,y\nc,\"z\n", want: `a|"x; b|y; c|"z`},
		{name: "quotes within a field", job: kv, input: "k,v\n5\" a,x\n\"b\" c,6\"\n", want: `5" a|x; "b" c|6"`},
		{name: "short rows", job: kv, input: "k,v\na\nb,y,z\n", want: "a|; b|y"},
		{name: "long field", job: "format: tsv, key: k", input: "k\tv\na\t" + strings.Repeat("x", 70_000) + "\nb\t1\n", want: "a; b"},
		{name: "long header", job: "format: csv, key: k", input: strings.Repeat("x", 70_000) + ",k\n1,a\n", want: "a"},
		{name: "one column with separators", job: "format: csv, key: k", input: "k\na;b\nc;d\n", want: "a;b; c;d"},
		{name: "decimal commas are no delimiter", job: "format: csv, key: 1", input: "1,5;2,5\n3,5;4,5\n", want: "1,5; 3,5"},
		{name: "commas in a TSV key", job: "format: tsv, key: 1", input: "a,b\nc,d\n", want: "a,b; c,d"},
		{name: "empty", job: kv, input: "", note: "none"},
		{name: "blank", job: kv, input: " \n\n", note: "none"},
		{name: "header alone", job: kv, input: "k,v"},
	})
}

func TestHeaderRule(t *testing.T) {
	const ann = "1,Ann,French,33,Chess\n"
	run(t, []example{
		{name: "none", job: "hobbies", input: ann + ann, want: "Chess; Chess", note: "none"},
		{name: "one line", job: "hobbies", input: ann, want: "Chess"},
		{name: "by name", job: "hobbies", input: "Hobby,a,b,c,d\nChess,e,f,g,h\n", want: "Chess", note: "none"},
		{name: "above numbers", job: "hobbies", input: "n,who,from,code,Pastime\n" + ann, want: "Chess", note: `column 5 is used: "Pastime"`},
		{name: "above dates", job: "format: csv, key: 2", input: "when,who\n2024-01-31,a\n", want: "a", note: "--no-header"},
		{name: "one bad value among numbers", job: "format: csv, key: 1", input: "a,oops,2,3\nb,1,2,3\n", want: "a; b"},
		{name: "a name that is a number", job: "format: csv, key: [1, 2016]", input: "c,2015,2016\na,5,6\n", want: "a|6"},
		{name: "a small number as a name", job: "format: csv, key: [k, 1]", input: "k,1\na,b\n", want: "a|b"},
		{name: "a small number as a value", job: "format: csv, key: 2", input: "1,2\n3,4\n", want: "2; 4"},
		{name: "forced", job: "format: csv, key: 1", options: parse.Options{Header: true}, input: "k\na\n", want: "a"},
		{name: "forbidden", job: "format: csv, key: 1", options: parse.Options{NoHeader: true}, input: "k,n\na,1\n", want: "k; a"},
		{name: "title without a header", job: "hobbies", input: "Our club,,,,\n,,,,\n" + ann, want: "Chess", note: "title"},
		{name: "comments above a ragged table", job: "format: tsv, key: 1", input: "# By: Ann\n# On: Monday\na\t1\t2\nb\t1\t2\t3\n", want: "a; b"},
		{name: "too few columns", job: "hobbies", input: "7\n" + ann + "2,Bo,\"a,b\",4\n3,,,,\n",
			want: "Chess; ; rejected at 0: fewer than 5 columns; rejected at 24: fewer than 5 columns"},
		{name: "saved with commas", job: "youtube", input: "a,b,1,Music,2,3,4.5\n", want: "Music"},
		{name: "one column twice", job: "format: csv, key: [k, 1, K]", input: "k,v\na,b\n", want: "a|a|a"},
		{name: "no such name", job: "format: csv, key: kk", input: "k,n\na,1\n", refusal: `no column "kk"; the header has "k", "n"`},
		{name: "a name in another encoding", job: "format: csv, key: café", input: "caf\xe9,n\na,1\n", refusal: "--encoding"},
		{name: "a value is no name", job: "format: csv, key: error", input: "level,n\nerror,1\ninfo,2\n", refusal: `"level", "n"`},
		{name: "no header for a name", job: "format: csv, key: k", input: "a,b\nc,d\n", refusal: "--columns"},
		{name: "only a title so far", job: "format: csv, key: k", input: "Report\n", refusal: `no column "k"`, tooFew: true},
		{name: "no such number", job: "format: csv, key: 3", input: "a,b\n", refusal: "at most 2", tooFew: true},
		{name: "a late wide row", job: "format: csv, key: 3", input: strings.Repeat("a,b\n", 40) + "a,b,c\n", want: "…; c"},
	})
}

var threeColumns = parse.Dialect{Format: "csv", Newline: '\n', Delimiter: ',', Columns: []int{0, 1, 2}}

func firstThree(record []string) string { return strings.Join(append(record, "", "")[:3], "|") }

// obviousRows reads delimited text by the rule for quotes, one field at a time.
func obviousRows(text string) (rows []string) {
	var record []string
	for line, rest := text, text; line != ""; {
		field := plainField.FindString(rest)
		value := field
		if parts := quotedField.FindStringSubmatch(rest); parts != nil {
			field, value = parts[1], strings.ReplaceAll(parts[2], `""`, `"`)
		} else if !strings.HasPrefix(rest[len(field):], ",") {
			value = strings.TrimSuffix(field, "\r")
		}
		record, rest = append(record, value), rest[len(field):]
		var more bool
		if rest, more = strings.CutPrefix(rest, ","); more {
			continue
		}
		if strings.Trim(line[:len(line)-len(rest)], ", \t\v\f\r") != "" {
			rows = append(rows, firstThree(record))
		}
		rest = strings.TrimPrefix(rest, "\n")
		line, record = rest, nil
	}
	return rows
}

var (
	quotedField = regexp.MustCompile(`^( *"((?:[^"]|"")*)"[ \r]*)(?:[,\n]|$)`)
	plainField  = regexp.MustCompile(`^[^,\n]*`)
)

func checkCSV(t *testing.T, plan *job.Plan, text string) {
	t.Helper()
	got := parseAnyCut(t, plan, threeColumns, []byte(text)).rows
	if strings.ContainsAny(text, "\x00`\ufeff\\#") {
		return // the references know nothing of marks, fences, escapes and comments
	}
	if want := obviousRows(text); !slices.Equal(got, want) {
		t.Fatalf("%q: got %q, want %q", text, got, want)
	}

	reader := csv.NewReader(strings.NewReader(text))
	reader.FieldsPerRecord = -1
	records, err := reader.ReadAll()
	if err != nil || strings.Contains(text, "\r") { // encoding/csv changes CRLF within quotes
		return
	}
	var want []string
	for _, record := range records {
		want = append(want, firstThree(record))
	}
	isEmpty := func(row string) bool { return strings.Trim(row, "| \t\v\f") == "" }
	if got, want = slices.DeleteFunc(got, isEmpty), slices.DeleteFunc(want, isEmpty); !slices.Equal(got, want) {
		t.Fatalf("%q: got %q, but encoding/csv has %q", text, got, want)
	}
}

func randomText(random *rand.Rand, most int, pieces ...string) string {
	var text strings.Builder
	for range random.IntN(most + 1) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestCSVMatchesReferences(t *testing.T) {
	plan, random := compile(t, "format: csv, key: [1, 2, 3]"), rand.New(rand.NewPCG(1, 1))
	for range 500 {
		checkCSV(t, plan, randomText(random, 90, `"`, `"`, ",", ",", "\n", "\r\n", " ", "a", "é", `,"b",`, "long enough"))

		var valid bytes.Buffer
		writer := csv.NewWriter(&valid)
		for range random.IntN(12) {
			record := make([]string, 1+random.IntN(5))
			for i := range record {
				record[i] = randomText(random, 5, `"`, ",", "\n", " ", "a", "b", "long enough")
			}
			if err := writer.Write(record); err != nil {
				t.Fatal(err)
			}
		}
		writer.Flush()
		checkCSV(t, plan, valid.String())
	}
}

func FuzzCSV(f *testing.F) {
	f.Add("a,\"b\"\"\n\",c\r\n \"d\" ,e\"\n\"f")
	f.Add(strings.Repeat("\"a,\",b\n", 20))
	plan := compile(f, "format: csv, key: [1, 2, 3]")
	f.Fuzz(func(t *testing.T, text string) { checkCSV(t, plan, text) })
}

func TestAQuoteSpansAtMostARecord(t *testing.T) {
	cutter, parser := open(t, compile(t, "format: csv, key: [1, 2, 3]"), threeColumns)
	line := strings.Repeat("x", 1<<20-1) + "\n"
	for lines, want := range map[int]int{15: 1, 16: 17} {
		data, rows := []byte("a,\""+strings.Repeat(line, lines)+"\"\n"), 0
		parser.Parse(parse.Chunk{Data: data}, func(b *parse.Batch) { rows += len(b.Starts) })
		if rows != want {
			t.Errorf("a quote closed after %d MiB gives %d rows, want %d", lines, rows, want)
		}
		if cut := cutter.Cut(data[:len(data)-2], 0); (cut > 0) != (want > 1) {
			t.Errorf("a quote still open after %d MiB is cut at %d", lines, cut)
		}
	}
}

// Rows of one width are read in another way, which a few odd ones among them must not mislead.
func TestEvenTablesMatchReferences(t *testing.T) {
	plan, random := compile(t, "format: csv, key: [1, 2, 3]"), rand.New(rand.NewPCG(3, 3))
	for range 400 {
		var text strings.Builder
		width := 2 + random.IntN(3)
		for range 1 + random.IntN(8) {
			cells := make([]string, width+random.IntN(3)*random.IntN(2)*random.IntN(2)-random.IntN(2)*random.IntN(2)*random.IntN(2))
			for i := range cells {
				cells[i] = randomText(random, 1, "a", "bc", `"d,"`, `"e""f"`, `""`)
			}
			text.WriteString(strings.Join(cells, ",") + randomText(random, 1, "\r", "\n") + "\n")
		}
		checkCSV(t, plan, text.String())
	}
}
