package format

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tally/internal/format/parse"
)

const accessLine = `10.0.0.1 - ann [29/Jan/2024:21:05:11 +0100] "GET /a?b=1 HTTP/1.1" 200 512 "https://c.example/" "Agent \"X\" (a; b, c)" 0.003` + "\n"

var lineExamples = []example{
	{name: "logfmt with apostrophes", job: "format: logfmt, key: [a, b]", input: "a=1 b='x a=2'\na='tis b=3\n", want: "1|x a=2; 'tis|3"},
	{name: "logfmt with commas", job: "format: logfmt, key: [a, b]", input: "a=x, b=1,2\nb='y z', a=x\na=, b=,\n", want: "x|1,2; x|y z; |,"},
	{name: "lines", job: "format: lines", input: "a\r\n\n \t\n```\n\ufeffcaf\xe9\r\n\x00\x00 b", want: "a; ```; caf\xe9;  b", note: "none"},
	{name: "lines ended by CR", job: "wordcount", input: "a b\rc\r", want: "a b; c"},
	{name: "lines with CR in them", job: "format: lines", input: "1%\r2%\r3%\nb\n", want: "1%\r2%\r3%; b"},
	{name: "lines of any text", job: "wordcount", file: "a.json", input: "[\n{}\n]", want: "[; {}; ]"},

	{name: "fields", job: "format: fields, key: [3, 1]", input: "a b c\n  d\t\te   f  g\r\nh \n\ufeff i j k", want: "c|a; f|d; |h; k|i"},
	{name: "fields have no header unasked", job: "format: fields, key: 1", input: "k n\na 1\n", want: "k; a"},
	{name: "fields by header", job: "format: fields, key: user", input: "PID USER\n  1 root\nPID USER\n", want: "root"},
	{name: "fields by columns", job: "format: fields, columns: [a, b], min-columns: 2, key: b", input: "x y\nz \n", want: "y; rejected at 4: fewer than 2 columns"},

	{name: "access", job: "format: access, key: [client, user, time, method, url, path, protocol, status, bytes, referer, agent]", input: accessLine,
		want: `10.0.0.1|ann|29/Jan/2024:21:05:11 +0100|GET|/a?b=1|/a|HTTP/1.1|200|512|https://c.example/|Agent "X" (a; b, c) @2024-01-29 20:05:11`},
	{name: "access oddities", job: "format: access, key: [user, Path, 11]", refusal: `time would be "soon"`, tooFew: true,
		input: `::1 - Ann Lee [soon] "GET /a b HTTP/1.0" 404 -` + "\n" + `h - - [soon] "-" 408 0 "-" "cut sho` + "\nnot one\n" + `h - - [soon] "GET /\"" 200`,
		want:  "Ann Lee|/a b| @undated; -||cut sho @undated; rejected at 83: not an access log line; rejected at 91: not an access log line"},

	{name: "logfmt", job: "format: logfmt, key: [level, msg]", input: `at=1 Level=info msg="a \"b\" level=c\n\q" bare` + "\n" + `msg="open level=warn` + "\njust words\n",
		want: "info|a \"b\" level=c\n\\q; warn|\"open; rejected at 68: no key=value pair"},
	{name: "logfmt without the key", job: "format: logfmt, key: lvl", input: "level=info n=1\n", refusal: `"level", "n"`, tooFew: true},

	{name: "pattern", job: "pattern: '[%{time}] %{who}:%{text}', key: [who, text]", input: "[a]b] ann: x: y\nother\n[c] bo\n[] :\n", want: "ann| x: y; |; skipped 2"},
	{name: "pattern with an ending", job: "pattern: '%{} (%{n})', key: n", input: "a (b (c)) \na (d) e\n", want: "b (c); skipped 1"},
	{name: "regex", job: `regex: 'user=(?P<who>\w+)|by (?P<who>\w+)( again)?', key: [who, 3]`, input: "x user=ann y\nby bo again\nnone\n", want: "ann|; bo| again; skipped 1"},
}

func TestLineFormats(t *testing.T) { run(t, lineExamples) }

var detectionExamples = []example{
	{name: "by extension", job: "key: k", file: "a/B.TSV", input: "k\na,b\n", want: "a,b", note: "tsv, by its extension"},
	{name: "csv", job: "key: v", file: "a.txt", input: "k;v\na;b\n", want: "b", note: "csv, by its first lines"},
	{name: "csv by number", job: "key: 2", input: "a b,c\nd e,f\n", want: "c; f"},
	{name: "one column", job: "key: full name", input: "Full name\nAnn Lee\n", want: "Ann Lee"},
	{name: "tsv", job: "key: 1, measure: sum:2", input: "a b\t1\nc\t2\n", want: "a b|1; c|2", note: "tsv"},
	{name: "jsonl", job: "key: k", input: `{"k":"a","n":1}`, want: "a", note: "jsonl"},
	{name: "logfmt", job: "key: k", input: `k=a msg="b, c"`, want: "a", note: "logfmt"},
	{name: "access", job: "key: status", input: accessLine, want: "200 @2024-01-29 20:05:11", note: "access"},
	{name: "access by number", job: "key: 9", input: accessLine, want: "200", note: "fields"},
	{name: "access without the field", job: "key: ip", input: accessLine, refusal: `"client", "user"`},
	{name: "fields by name", job: "key: user", input: "PID USER\n1 root\n", want: "root", note: "fields"},
	{name: "lines", job: "key: line", input: "a, b\nc, d\n", want: "a, b; c, d", note: "lines"},
	{name: "nothing yet", job: "key: k", note: "none"},
	{name: "xlsx", job: "hobbies", input: "PK\x03\x04\x14\x00[Content_Types].xml", refusal: "a workbook"},
	{name: "zip", job: "wordcount", input: "PK\x03\x04\x14\x00a.txt", refusal: "a zip archive"},
	{name: "binary", job: "wordcount", input: "\x7fELF\x02\x01\x01\x00\x00\x00\x03\x00", refusal: "binary"},
	{name: "UTF-16 without a mark", job: "wordcount", input: "a\x00\n\x00a\x00\n\x00", refusal: "--encoding"},
	{name: "a hole in a log", job: "wordcount", input: "\x1b[1ma\n" + strings.Repeat("\x00", 99) + "b\n", want: "\x1b[1ma; b"},
	{name: "a bad option", job: "hobbies", options: parse.Options{Delimiter: '"'}, refusal: "--delimiter"},
}

func TestDetection(t *testing.T) { run(t, detectionExamples) }

var timeExamples = []example{
	{name: "usual forms", job: "format: csv, key: k, time: t, timezone: Asia/Kolkata",
		input: "k,t\na,2026-03-01T10:00:00.5Z\nb,2026-03-01 10:00:00\nc,1772359200000\nd,\ne,soon\nf,0000-01-01\n",
		want: `a @2026-03-01 10:00:00; b @2026-03-01 04:30:00; c @2026-03-01 10:00:00; d @the time is empty; ` +
			`e @"soon" is not a date and time in a known form: set --time-format; f @"0000-01-01" is not a date and time that exists`},
	{name: "settled order", job: "format: csv, key: k, time: t", input: "k,t\na,01/02/2024\nb,01/31/2024\n", want: "a @2024-01-02 00:00:00; b @2024-01-31 00:00:00", note: "month first"},
	{name: "open order", job: "format: csv, key: k, time: t", input: "k,t\na,01/01/2024\nb,01/02/2024\n", refusal: "--time-format", tooFew: true,
		want: `a @2024-01-01 00:00:00; b @"01/02/2024" could have its day or its month first: set --time-format`},
	{name: "given format", job: "format: jsonl, key: k, time: t, time-format: '%d/%m/%Y'", input: `{"k":"a","t":"01/02/2024"}` + "\n" + `{"k":"b","t":1}`,
		want: `a @2024-02-01 00:00:00; b @"1" does not match --time-format "%d/%m/%Y"`},
	{name: "day numbers", job: "format: csv, key: k, time: t", input: "k,t\na,45322\n", refusal: "spreadsheet"},
	{name: "years", job: "format: csv, key: k, time: t", input: "k,t\na,2024\n", refusal: "--time-format %Y"},
	{name: "digits with the day first", job: "format: csv, key: k, time: t", input: "k,t\na,14032026\n", refusal: "%d%m%Y"},
	{name: "a short year first", job: "format: csv, key: k, time: t", input: "k,t\na,17/06/09 23:59:00\nb,17/06/10 00:01:00\n", refusal: "year first or last"},
	{name: "short years last", job: "format: csv, key: k, time: t", input: "k,t\na,17/06/09 10:00\nb,17/06/10 10:00\nc,18/06/10 10:00\n", want: "…c @2010-06-18 10:00:00"},
	{name: "asked of an access log", job: "format: access, key: client, time: time", input: `h - - [] "-" 200 1`, want: "h @the time is empty"},
}

func TestTimes(t *testing.T) { run(t, timeExamples) }

func TestNumbers(t *testing.T) {
	const sum = "format: csv, key: k, measure: sum:n"
	column := func(delimiter string, values ...string) string {
		return "k" + delimiter + "n\n" + delimiter + `"` + strings.Join(values, "\"\n"+delimiter+`"`) + "\"\n"
	}
	run(t, []example{
		{name: "plain", job: sum, input: column(",", "1.234", " -2 ", "1e3", "", "-", "n/a", "NULL"), want: "|1.234; |-2; |1000; |none; |none; |none; |none", note: "none"},
		{name: "grouped", job: sum, input: column(",", "1,234", "1,234,567.5", "12,34,567", "1'234", "−1\u202f234"), want: "|1234; |1234567.5; |1234567; |1234; |-1234"},
		{name: "decimal commas", job: sum, input: column(";", "1,234", "1.234", "0,5", "1 234,5", "1,5E+03"), want: "|1.234; |1234; |0.5; |1234.5; |1500", note: "decimal comma"},
		{name: "not numbers", job: sum, input: column(",", "1.5", "2.5", "1,5", "1,2,3", "5 kg"),
			want: `|1.5; |2.5; |"1,5" is not a number where the decimal mark is '.' (--decimal); |"1,2,3" is not a number; |"5 kg" is not a number`},
		{name: "open", job: sum, input: column(",", "5", "1,234"), refusal: "--decimal", tooFew: true, want: "…set --decimal . or --decimal ,"},
		{name: "open between semicolons", job: sum, input: column(";", "1.234"), refusal: "--decimal", tooFew: true, want: "…--decimal ,"},
		{name: "given", job: sum, options: parse.Options{Decimal: ','}, input: column(",", "1,234"), want: "|1.234", note: "none"},
		{name: "by another column", job: sum, input: "k;n;price\na;1.234;2,50\n", want: "a|1234"},
		{name: "doubted by another column", job: sum, input: "k\tn\tprice\na\t1.234\t2,50\n", refusal: "--decimal", tooFew: true, want: "a|1.234"},
		{name: "before a euro sign", job: sum, input: column(",", "1.234 €"), refusal: "--decimal", tooFew: true, want: "…set --decimal . or --decimal ,"},
		{name: "JSON's own", job: "format: jsonl, key: k, measure: sum:n", input: `{"k":"a","n":"1,5"}` + "\n" + `{"k":"b","n":1.250}`, want: "…b|1.25"},
		{name: "another encoding", job: sum, input: column(";", "5 \x80"), want: "…give --encoding, such as windows-1252"},
		{name: "past the sample", job: sum, input: column(",", append(slices.Repeat([]string{"1,234"}, 9000), "1,5")...), want: "…|1.234; |1.5"},
		{name: "open only past the sample", job: sum, input: column(",", append(slices.Repeat([]string{"1234"}, 9000), "1,234")...), want: "…--decimal ,"},
	})
}

func TestCheck(t *testing.T) {
	for definition, want := range map[string]string{
		"format: xml, key: k":              "access, chat, csv, fields, journal, jsonl, lines, logfmt, syslog, tsv, w3c",
		"format: regex, key: k":            "is not one of",
		"format: chat, key: who":           `"time", "author", "text"`,
		"format: lines, key: 2":            `its fields are "line"`,
		"pattern: 'a', key: k":             "has no field",
		"pattern: '%{k', key: k":           "without its }",
		"pattern: '%{k}%{v}', key: k":      "some text between",
		"pattern: '%{k} %{k}', key: k":     "twice",
		"pattern: '%{k} %{v}', key: other": `"k", "v"`,
		"regex: '(', key: k":               "missing closing )",
		"regex: 'a', key: k":               "named group",
	} {
		if err := Check(compile(t, definition)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", definition, err, want)
		}
	}
}

func TestBadDialectsAreRefused(t *testing.T) {
	plan := compile(t, "key: 1")
	for _, d := range []parse.Dialect{
		{},
		{Format: "lines"},
		{Format: "lines", Newline: '\n', Body: -1},
		{Format: "lines", Newline: '\n', Dates: parse.DatedByDay},
		{Format: "lines", Newline: '\n', Decimal: 'x'},
		{Format: "lines", Newline: '\n', Order: "x"},
		{Format: "pattern", Newline: '\n'},
		{Format: "chat", Newline: '\n', Style: "x"},
		{Format: "fields", Newline: '\n', Columns: []int{-2}},
		{Format: "csv", Newline: '\n', Columns: []int{0}},
		{Format: "csv", Newline: '\n', Delimiter: ','},
		{Format: "csv", Newline: '\n', Delimiter: '"', Columns: []int{0}},
	} {
		_, parserErr := NewParser(plan, d)
		if _, err := NewCutter(plan, d); err == nil || parserErr == nil {
			t.Errorf("%+v: got %v and %v, want two errors", d, err, parserErr)
		}
	}
}

func TestAFailedReopenIsAnError(t *testing.T) {
	sample := parse.Sample{Data: []byte(`{"other":1}` + "\n"), Reopen: func() (io.ReadCloser, error) { return nil, io.ErrClosedPipe }}
	if _, _, err := Sniff(compile(t, "format: jsonl, key: k"), sample, parse.Options{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, want the error of Reopen", err)
	}
}

func TestALongLineIsCutBeforeItsLastWord(t *testing.T) {
	line := []byte(strings.Repeat("word ", 300_000))
	for definition, want := range map[string]int{"wordcount": len(line) - 5, "format: lines": 0} {
		cutter, _ := open(t, compile(t, definition), parse.Dialect{Format: "lines", Newline: '\n'})
		for _, data := range [][]byte{line, line[:len(line)-2]} {
			if got := cutter.Cut(data, 0); got != want {
				t.Errorf("%s: cut at %d, want %d", definition, got, want)
			}
		}
	}
}

func TestADialectHoldsAsASourceGrows(t *testing.T) {
	for _, w := range workloads {
		plan, data := compile(t, w.job), w.generate(8<<10)
		final, _, err := Sniff(plan, parse.Sample{Data: data}, parse.Options{})
		for size := 1 << 10; size < len(data) && err == nil; size += 999 {
			var early parse.Dialect
			if early, _, err = Sniff(plan, parse.Sample{Data: data[:size]}, parse.Options{}); !final.Continues(early) || early.Width != final.Width {
				t.Errorf("%s: %+v at %d bytes, but %+v later", w.name, early, size, final)
			}
		}
		if err != nil {
			t.Errorf("%s: %v", w.name, err)
		}
	}
}

var smallExamples = slices.Concat(lineExamples, detectionExamples, timeExamples, chatExamples)

// checkAnyText sniffs any text for an example's job, and holds the result to be the same wherever it is cut.
func checkAnyText(t *testing.T, index uint8, data []byte) {
	t.Helper()
	e := smallExamples[int(index)%len(smallExamples)]
	plan := compile(t, e.job)
	if dialect, _, err := Sniff(plan, sampleOf(e.file, data), parse.Options{}); err == nil || errors.Is(err, parse.ErrTooFewLines) {
		parseAnyCut(t, plan, dialect, data)
	}
}

func TestDamagedExamplesGiveTheSameRecordsWhereverCut(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for i, e := range smallExamples {
		for range 25 {
			text := e.input + "\n" + e.input
			for range 3 {
				from := random.IntN(len(text) + 1)
				to := min(from+random.IntN(12), len(text))
				text = text[:from] + randomText(random, 2, "\n", "\r", " ", "\t", `"`, ":", "]", ",", parse.BOM, "\u200e") + text[to:]
			}
			checkAnyText(t, uint8(i), []byte(text))
		}
	}
}

func FuzzAnyFormat(f *testing.F) {
	for i, e := range smallExamples {
		f.Add(uint8(i), []byte(e.input))
	}
	f.Fuzz(checkAnyText)
}
