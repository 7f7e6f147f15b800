package format

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"tally/internal/format/parse"
)

// A workload is lines in which {word}, {words}, {n} and {time} vary.
type workload struct{ name, job, line, timeLayout string }

const accessTemplate = `10.0.{n}.1 - - [{time}] "GET /{word}/{word} HTTP/1.1" 200 {n} "-" "Mozilla/5.0 (X11; Linux x86_64) Firefox/{n}.0"`

var workloads = []workload{
	{"lines", "wordcount", "{words}", ""},
	{"tsv", "youtube", "{word}\t{word}\t{n}\t{word}\t{n}\t{n}\t4.25\t{n}\t{n}" + strings.Repeat("\tabcdefghijk", 20), ""},
	{"csv", "hobbies", "{n},{word} {word},{word},{n},{word}", ""},
	{"quoted-csv", "format: csv, key: 2", "{n},\"{word}, \"\"{word}\"\"\",\"{words}\n{words}\"", ""},
	{"jsonl", "format: jsonl, key: user.name", `{"ts":"{time}","user":{"name":"{word}","id":{n}},"text":"{words}","ms":{n}}`, time.RFC3339Nano},
	{"jsonl-time", "format: jsonl, key: k, time: ts", `{"ts":"{time}","k":["{word}","\t"],"text":"{words}"}`, time.RFC3339Nano},
	{"jsonl-mixed", "format: jsonl, key: k", `{"{word}_":{n},"k":"{word}","text":"{words}","{word}_":true}`, ""},
	{"logfmt", "format: logfmt, key: user, time: ts, time-format: '%Y-%m-%dT%T'", `ts={time} user={word} msg="{words}" ms={n}`, "2006-01-02T15:04:05"},
	{"fields", "format: fields, key: 1", accessTemplate, "02/Jan/2006:15:04:05 -0700"},
	{"access", "format: access, key: path", accessTemplate, "02/Jan/2006:15:04:05 -0700"},
	{"chat", "chat", "[{time}] {word}:{words}", "03:04 pm"},
	{"chat-text", authorAndText, "{time} - {word}: {words}", "2/1/06, 15:04"},
	{"chat-days", "chat", "{time} <{word}> {words}", "15:04"},
	{"pattern", "pattern: '[%{time}] %{who}:%{text}', key: who", "[{time}] {word}:{words}", "03:04 pm"},
	{"regex", `regex: '\] (?P<who>\w+):', key: who`, "[{time}] {word}:{words}", "03:04 pm"},
}

func (w workload) generate(size int) (data []byte) {
	random, clock := rand.New(rand.NewPCG(4, 4)), time.Date(2026, 3, 20, 0, 0, 0, 0, time.UTC)
	word := func() string { return "w" + randomText(random, 9, "a", "e", "n", "s", "t") }
	parts := strings.SplitAfter(w.line+"\n", "}")
	for len(data) < size {
		clock = clock.Add(time.Duration(random.IntN(200)) * time.Millisecond)
		for _, part := range parts {
			at := max(strings.LastIndex(part, "{"), 0)
			switch data = append(data, part[:at]...); part[at:] {
			case "{n}":
				data = fmt.Append(data, random.IntN(5000))
			case "{time}":
				data = clock.AppendFormat(data, w.timeLayout)
			case "{words}":
				for range random.IntN(16) {
					data = append(data, word()+" "...)
				}
				fallthrough
			case "{word}":
				data = append(data, word()...)
			default:
				data = append(data, part[at:]...)
			}
		}
	}
	return data
}

// reader returns a function that cuts and parses all of data, and counts its rows.
func (w workload) reader(t testing.TB, data []byte) func() int {
	plan := compile(t, w.job)
	dialect, _, err := Sniff(plan, sampleOf("2026-03-20.log", data), parse.Options{})
	if err != nil {
		t.Fatal(err)
	}
	cutter, parser := open(t, plan, dialect)
	return func() (rows int) {
		eachChunk(cutter, data, 256<<10, func(chunk parse.Chunk) { parser.Parse(chunk, func(b *parse.Batch) { rows += len(b.Starts) }) })
		return rows
	}
}

func TestNoAllocationPerRecord(t *testing.T) {
	for _, w := range workloads {
		if w.name == "regex" { // package regexp allocates each match
			continue
		}
		data := w.generate(300 << 10)
		read, want := w.reader(t, data), bytes.Count(data, []byte("\n"))/strings.Count(w.line+"\n", "\n")
		if rows := read(); rows != want {
			t.Errorf("%s: %d rows, want %d", w.name, rows, want)
		}
		if allocations := testing.AllocsPerRun(1, func() { read() }); allocations > 2 {
			t.Errorf("%s: %v allocations for %d rows", w.name, allocations, want)
		}
	}
}

func BenchmarkCutAndParse(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			data := w.generate(8 << 20)
			read := w.reader(b, data)
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				read()
			}
		})
	}
}

func BenchmarkOpenASource(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			plan, sample := compile(b, w.job), sampleOf("", w.generate(2*parse.SampleSize))
			b.ReportAllocs()
			for b.Loop() {
				dialect, _, sniffErr := Sniff(plan, sample, parse.Options{})
				_, cutErr := NewCutter(plan, dialect)
				_, parseErr := NewParser(plan, dialect)
				if err := errors.Join(sniffErr, cutErr, parseErr); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
