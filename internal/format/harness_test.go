package format

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"tally/internal/format/parse"
	"tally/internal/job"
)

// compile takes a built-in job's name, or a definition in YAML's flow style.
func compile(t testing.TB, definition string) *job.Plan {
	t.Helper()
	d, builtin := job.Builtin(definition)
	if !builtin {
		all, err := job.ParseYAML([]byte("{name: test, " + definition + "}"))
		if err != nil {
			t.Fatal(err)
		}
		d = all[0]
	}
	plan, err := d.Compile()
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func sampleOf(name string, data []byte) parse.Sample {
	return parse.Sample{
		Name: name, Data: data[:min(len(data), parse.SampleSize)], Whole: len(data) <= parse.SampleSize,
		Modified: time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC),
		Reopen:   func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
	}
}

// open returns a cutter and a parser for a dialect that has been through JSON.
func open(t testing.TB, plan *job.Plan, dialect parse.Dialect) (*parse.Cutter, *parse.Parser) {
	t.Helper()
	text, err := json.Marshal(dialect)
	if err != nil {
		t.Fatal(err)
	}
	var sent parse.Dialect
	if err := json.Unmarshal(text, &sent); err != nil {
		t.Fatal(err)
	}
	cutter, err := NewCutter(plan, sent)
	if err != nil {
		t.Fatal(err)
	}
	parser, err := NewParser(plan, sent)
	if err != nil {
		t.Fatal(err)
	}
	return cutter, parser
}

// eachChunk cuts data as it arrives, step bytes at a time.
func eachChunk(cutter *parse.Cutter, data []byte, step int, visit func(parse.Chunk)) {
	var chunk parse.Chunk
	for start, end := 0, 0; end < len(data); start += len(chunk.Data) {
		end = min(end+step, len(data))
		if chunk.Data, chunk.Offset = data[start:end], int64(start); end < len(data) {
			chunk.Data = chunk.Data[:cutter.Cut(chunk.Data, chunk.Offset)]
		}
		visit(chunk)
		chunk.Context = cutter.Advance(chunk.Context, chunk.Data)
	}
}

// An outcome is all that parsing says of a source. A row reads "key|field @time".
type outcome struct {
	rows    []string
	starts  []int64
	skipped int
	rejects []string
}

func (o outcome) String() string {
	lines := slices.Concat(o.rows, o.rejects)
	if o.skipped > 0 {
		lines = append(lines, fmt.Sprint("skipped ", o.skipped))
	}
	return strings.Join(lines, "; ")
}

func parseInSteps(t testing.TB, plan *job.Plan, dialect parse.Dialect, data []byte, step int) (o outcome) {
	t.Helper()
	cutter, parser := open(t, plan, dialect)
	eachChunk(cutter, data, step, func(chunk parse.Chunk) {
		parser.Parse(chunk, func(b *parse.Batch) {
			for row, start := range b.Starts {
				o.rows, o.starts = append(o.rows, describeRow(plan, parser, b, row)), append(o.starts, chunk.Offset+int64(b.Origin(start)))
			}
			for _, reject := range b.Rejects {
				o.rejects = append(o.rejects, fmt.Sprintf("rejected at %d: %s", chunk.Offset+int64(reject.Offset), reject.Reason))
			}
			o.skipped += b.Skipped
		})
	})
	return o
}

func describeRow(plan *job.Plan, parser *parse.Parser, b *parse.Batch, row int) string {
	var fields []string
	for field, column := range b.Columns {
		text := string(b.Bytes(column[row]))
		if field == plan.TimeField {
			continue
		}
		if plan.IsNumeric(field) {
			switch n, present, err := parser.Notation(field).Read([]byte(text)); {
			case err != nil:
				text = err.Error()
			case present:
				text = n.String()
			default:
				text = "none"
			}
		}
		fields = append(fields, text)
	}
	for _, array := range b.Arrays {
		if array.Row == row {
			var elements []string
			for _, element := range array.Elements {
				elements = append(elements, string(b.Bytes(element)))
			}
			fields[plan.KeyFields[len(plan.KeyFields)-1]] = "<" + strings.Join(elements, "><") + ">"
		}
	}
	text := strings.Join(fields, "|")
	switch {
	case len(b.Times) == 0:
		return text
	case b.Times[row] == parse.Undated:
		return text + " @undated"
	case b.Times[row] == parse.BadTime:
		return text + " @" + parser.TimeError(b.Bytes(b.Columns[plan.TimeField][row])).Error()
	}
	return text + " @" + time.Unix(b.Times[row], 0).UTC().Format(time.DateTime)
}

// parseAnyCut parses data whole, and fails if cutting it makes any difference.
func parseAnyCut(t testing.TB, plan *job.Plan, dialect parse.Dialect, data []byte) outcome {
	t.Helper()
	whole := parseInSteps(t, plan, dialect, data, len(data))
	steps := []int{1, 2, 7, 61}
	if len(data) > 4<<10 {
		steps = []int{len(data)/7 + 1}
	}
	for _, step := range steps {
		if cut := parseInSteps(t, plan, dialect, data, step); cut.String() != whole.String() || !slices.Equal(cut.starts, whole.starts) {
			t.Fatalf("%.500q as %+v\nwhole:   %.500q\nstep %d: %.500q", data, dialect, whole, step, cut)
		}
	}
	return whole
}

// An example is a source and what becomes of it.
type example struct {
	name, job, file string
	options         parse.Options
	input           string

	want    string // the outcome
	note    string // part of the notes, or "none"
	refusal string // part of the error
	tooFew  bool
}

func run(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			plan := compile(t, e.job)
			if err := Check(plan); err != nil {
				t.Fatal(err)
			}
			dialect, notes, err := Sniff(plan, sampleOf(e.file, []byte(e.input)), e.options)
			if (err != nil) != (e.refusal != "") || err != nil && !strings.Contains(err.Error(), e.refusal) {
				t.Fatalf("got the error %v, want %q", err, e.refusal)
			}
			if errors.Is(err, parse.ErrTooFewLines) != e.tooFew {
				t.Fatalf("%v: want parse.ErrTooFewLines to be %v", err, e.tooFew)
			}
			if err != nil && !e.tooFew {
				return
			}
			if said := cmp.Or(strings.Join(notes, "\n"), "none"); !strings.Contains(said, e.note) {
				t.Errorf("got the notes %q, want %q", said, e.note)
			}
			// Long examples give only how they end.
			got := parseAnyCut(t, plan, dialect, []byte(e.input)).String()
			if ending, long := strings.CutPrefix(e.want, "…"); got != e.want && (!long || !strings.HasSuffix(got, ending)) {
				t.Errorf("got  %q\nwant %q", got[max(0, len(got)-600):], e.want)
			}
		})
	}
}
