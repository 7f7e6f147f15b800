package expr

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func allRows(n int) []uint32 {
	rows := make([]uint32, n)
	for i := range rows {
		rows[i] = uint32(i)
	}
	return rows
}

// evaluate checks an expression against some records, and returns its value for each.
func evaluate(text string, records ...record) (values []string, err error) {
	scope := Scope{IsOpen: true}
	e, err := scope.ParseAs(text, Text)
	if err != nil {
		return nil, err
	}
	batch, rows := batchOf(scope.Fields, records), allRows(len(records))
	err = e.Check(Reading{}, batch, rows, []string{"x", "y"})
	for _, span := range e.NewEvaluator(Reading{}).Eval(batch, rows).Spans {
		values = append(values, string(batch.Text.Bytes(span)))
	}
	return values, err
}

// linesOf returns the lines of a file in testdata, cut at tabs.
func linesOf(t testing.TB, name string) (lines [][]string) {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimRight(line, "\r\n"); line != "" && line[0] != '#' {
			lines = append(lines, append(strings.Split(line, "\t"), "", "", ""))
		}
	}
	return lines
}

func TestValues(t *testing.T) {
	for _, c := range linesOf(t, "values.tsv") {
		if got, err := evaluate(c[0], record{"x": c[2], "y": c[3]}); len(got) != 1 || got[0] != strings.TrimPrefix(c[1], "(none)") {
			t.Errorf("%s of %q and %q: got %q and %v, want %q", c[0], c[2], c[3], got, err, c[1])
		}
	}
}

func TestPartCutsAtTabs(t *testing.T) {
	if got, err := evaluate(`part(x, "\t", 2)`, record{"x": "a\tb"}); !slices.Equal(got, []string{"b"}) {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range linesOf(t, "refusals.tsv") {
		var records []record
		for _, x := range strings.Split(c[2], ";") {
			records = append(records, record{"x": x, "y": "7"})
		}
		_, err := evaluate(c[0], records...)
		if got := fmt.Sprint(err); !strings.Contains(got, c[1]) {
			t.Errorf("%s of %q: got %s, want %s", c[0], c[2], got, c[1])
		}
	}
}

func TestOneRecordLiftsASuspicion(t *testing.T) {
	_, err := evaluate("x=a*", record{"x": "ab"})
	var refusal *Error
	if !errors.As(err, &refusal) || refusal.Unless == nil {
		t.Fatalf("got %v", err)
	}
	batch := batchOf([]Field{{Name: "x"}}, []record{{"x": "ab"}, {"x": "a*"}})
	if got := refusal.Unless.NewEvaluator(Reading{}).Filter(batch, allRows(2)); !slices.Equal(got, []uint32{1}) {
		t.Errorf("got the rows %v", got)
	}
}

func TestLists(t *testing.T) {
	got := Split(`a,part(b,",",1) as p,n>1,000,"x,y",it's`)
	if want := []string{"a", `part(b,",",1) as p`, "n>1,000", `"x,y"`, "it's"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if expression, name := CutName(`x=" as " AS big one`); expression != `x=" as "` || name != "big one" {
		t.Errorf("got %q and %q", expression, name)
	}
}

func TestLimits(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("(", MaxDepth+1) + "x" + strings.Repeat(")", MaxDepth+1): "64 levels",
		strings.Repeat("not ", 4000) + "x":                                      "64 levels",
		strings.Repeat("x+", 4000) + "x":                                        "64 levels",
		"x=" + strings.Repeat("a", MaxLength):                                   "16384 bytes",
		strings.Repeat("x=a or ", 2000) + "x=b":                                 "<nil>",
		"x in (" + strings.Repeat("a,", 8000) + "b)":                            "<nil>",
	} {
		if _, err := evaluate(text, record{"x": "b"}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
}

func TestAFullMemoStillGivesTheRightValues(t *testing.T) {
	scope := Scope{IsOpen: true}
	e, _ := scope.ParseAs("upper(x)", Text)
	evaluator, padding := e.NewEvaluator(Reading{}), strings.Repeat("p", 2000)
	for round := range 3 * usualMemoBytes / (2 * 100 * len(padding)) {
		records := make([]record, 300)
		for row := range records {
			records[row] = record{"x": fmt.Sprint(padding, round*100+row)}
		}
		batch := batchOf(scope.Fields, records)
		for row, span := range evaluator.Eval(batch, allRows(len(records))).Spans {
			if got := string(batch.Text.Bytes(span)); got != strings.ToUpper(records[row]["x"]) {
				t.Fatalf("round %d, row %d: got %s", round, row, strings.TrimLeft(got, "P"))
			}
		}
	}
}

func TestEvaluatingAllocatesNothing(t *testing.T) {
	scope := Scope{IsOpen: true}
	e, _ := scope.ParseAs(`if(x*2/3>1 and hour(y)<12, domain(z), date(y))`, Text)
	records := slices.Repeat([]record{{"x": "2.5", "y": "2026-03-14 09:30:00", "z": "https://www.example.org/"}, {"x": "1", "y": "2026-03-15"}}, 50)
	evaluator, batch, rows := e.NewEvaluator(Reading{}), batchOf(scope.Fields, records), allRows(len(records))
	extra := len(batch.Text.Extra)
	allocations := testing.AllocsPerRun(10, func() {
		evaluator.Eval(batch, rows)
		batch.Text.Extra = batch.Text.Extra[:extra]
	})
	if allocations > 0 {
		t.Errorf("got %v allocations for a batch", allocations)
	}
}

func TestTheManualListsEveryFunction(t *testing.T) {
	page, err := os.ReadFile("../../docs/expressions.md")
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	for _, f := range Functions {
		fmt.Fprintf(&table, "| `%s` | %s |\n", f.Usage(), strings.ReplaceAll(f.Summary, "*", `\*`))
	}
	if !strings.Contains(string(page), table.String()) {
		t.Errorf("docs/expressions.md needs these rows:\n%s", table.String())
	}
}

// FuzzParse expects any text to be refused at a place within it, or to run.
func FuzzParse(f *testing.F) {
	for _, c := range slices.Concat(linesOf(f, "values.tsv"), linesOf(f, "refusals.tsv")) {
		f.Add(c[0], c[2])
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		Split(text)
		CutName(text)
		for _, scope := range []Scope{{IsOpen: true}, {Fields: []Field{{Name: "x"}, {Name: "y"}, {Name: "a*b"}}, Now: time.Unix(2e9, 0), HasTotals: true}} {
			e, err := scope.Parse(text)
			var refusal *Error
			if err != nil && (!errors.As(err, &refusal) || refusal.Error() == "") {
				t.Fatalf("got %#v", err)
			}
			for kind := Text; err == nil && kind <= Condition; kind++ {
				if as, err := e.As(kind); err == nil {
					batch := batchOf(scope.Fields, []record{{"x": value, "y": "3"}, {}})
					_ = fmt.Sprint(as.Check(Reading{}, batch, allRows(2), []string{"x"}))
					as.NewEvaluator(Reading{}).Eval(batch, allRows(2))
				}
			}
		}
	})
}
