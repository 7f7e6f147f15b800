package render

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/measure"
	"tally/internal/query"
	"tally/internal/rank"
)

// mostScraped bounds the bytes of an exposition, which is held whole since each metric's samples must stand together.
const mostScraped = 64 << 20

// An exposition is an answer in Prometheus's text format. The count and each column of
// numbers are a metric. The key's fields and the columns of text are the labels of all.
type exposition struct {
	totals  *query.Totals
	prefix  string
	labels  []string // of the key's fields, the columns and the time
	metrics []metric // of the count and the columns
	size    int
	seen    map[string]bool // a key may be asked for twice, but a scrape must have it once
}

type metric struct {
	name, kind, help string
	samples          []byte
}

func newExposition(t *query.Totals) *exposition {
	e := &exposition{totals: t, prefix: "tally_" + identifier(t.Plan.Name) + "_", seen: map[string]bool{}}
	// Prometheus sets the first two labels itself.
	e.labels = distinctNames(slices.Concat(t.Plan.Key, t.Columns, []string{"time"}), "job", "instance")
	e.metrics = []metric{{name: e.prefix + "records_total", kind: "counter", help: "Records counted."}}
	if t.Window != nil {
		e.metrics[0] = metric{name: e.prefix + "records", kind: "gauge", help: "Records counted in the window."}
	}
	for i, name := range distinctNames(t.Columns, "records", "records_total", "complete") {
		e.metrics = append(e.metrics, metric{name: e.prefix + name, kind: "gauge", help: "The column " + t.Columns[i] + "."})
	}
	return e
}

// identifier returns a name's ASCII letters and digits, with an underscore for each run of other characters.
func identifier(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r > 'z' || !lex.IsLetter(byte(r)) && !lex.IsDigit(byte(r)) }), "_")
}

// distinctNames returns an identifier for each name that starts with a letter, and is neither taken nor another's.
func distinctNames(names []string, taken ...string) []string {
	all := slices.Clone(taken)
	for _, name := range names {
		base := identifier(name)
		if base == "" || lex.IsDigit(base[0]) {
			base = strings.TrimSuffix("column_"+base, "_")
		}
		name = base
		for n := 2; slices.Contains(all, name); n++ {
			name = base + "_" + strconv.Itoa(n)
		}
		all = append(all, name)
	}
	return all[len(taken):]
}

var (
	helpEscapes  = strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	labelEscapes = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)
)

// isControlInLine picks what the format has no escape for, and a terminal would act on.
func isControlInLine(r rune) bool { return r != '\n' && isControl(r) }

func (e *exposition) labelsOf(row *rank.Row) string {
	var pairs []string
	add := func(label int, text string) {
		pairs = append(pairs, e.labels[label]+`="`+labelEscapes.Replace(string(appendEscaped(nil, []byte(text), isControlInLine)))+`"`)
	}
	for i, field := range fieldsOf(e.totals, row) {
		add(i, field)
	}
	for i, value := range valuesOf(e.totals, row) {
		if isLabel(value) {
			add(len(e.totals.Plan.Key)+i, value.String())
		}
	}
	if e.totals.Times != nil {
		add(len(e.labels)-1, e.totals.Times[row.Step].Format(time.RFC3339))
	}
	if len(pairs) == 0 {
		return ""
	}
	return "{" + strings.Join(pairs, ",") + "}"
}

// isLabel reports whether a value is text. A measure that is a time is a number of seconds.
func isLabel(value measure.Value) bool { return value.IsText() && !value.IsTime() }

func (e *exposition) add(row *rank.Row) error {
	labels := e.labelsOf(row)
	if e.seen[labels] {
		return nil
	}
	e.seen[labels] = true
	sample := func(m *metric, value string) {
		m.samples = fmt.Appendf(m.samples, "%s%s %s\n", m.name, labels, value)
		e.size += len(m.name) + len(labels) + len(value)
	}
	sample(&e.metrics[0], strconv.FormatInt(row.Count, 10))
	for i, value := range valuesOf(e.totals, row) {
		if !value.IsNull() && !isLabel(value) {
			sample(&e.metrics[i+1], value.Number().String())
		}
	}
	if e.size > mostScraped {
		return job.Mistakef("an answer for Prometheus has at most 64 MiB: ask for fewer rows, with top, --where or --group")
	}
	return nil
}

func (e *exposition) write(w io.Writer) error {
	complete := metric{name: e.prefix + "complete", kind: "gauge", help: "0 while a replay is running or was left unfinished."}
	complete.samples = fmt.Appendf(nil, "%s %d\n", complete.name, lex.One(e.totals.Complete))
	for _, m := range append(e.metrics, complete) {
		if len(m.samples) == 0 {
			continue
		}
		if _, err := fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n%s", m.name, helpEscapes.Replace(Safe(m.help)), m.kind, m.samples); err != nil {
			return err
		}
	}
	return nil
}
