package render

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/query"
)

func number[N int | int64 | uint64](n N) string { return fmt.Sprint(n) }

func receiptCells(r ledger.Receipt) []string {
	return []string{number(r.Read()), number(r.Counted), number(r.Skipped), number(r.Rejected)}
}

func completeness(isComplete bool) string {
	if isComplete {
		return "complete"
	}
	return "unfinished"
}

// escapeInvalid writes bytes that are not UTF-8 as \xNN. JSON would turn them all into one replacement character.
func escapeInvalid(text string) string { return string(appendEscaped(nil, []byte(text), escapesNone)) }

// Jobs writes definitions and their totals.
func Jobs(w io.Writer, s Style, jobs []query.Job) error {
	type entry struct {
		job.Definition
		Builtin  bool    `json:"builtin"`
		Stored   bool    `json:"stored"`
		Complete bool    `json:"complete"`
		Sources  int     `json:"sources"`
		Records  records `json:"records"`
	}
	var document struct {
		Jobs []entry `json:"jobs"`
	}
	g := newGrid("job", "format", "key", "measures", "#sources", "#read", "#counted", "#skipped", "#rejected", "state")
	for _, j := range jobs {
		document.Jobs = append(document.Jobs, entry{j.Definition, j.IsBuiltin, j.IsStored, j.Complete, j.Sources, recordsOf(j.Records)})
		state := completeness(j.Complete)
		if !j.IsStored {
			state = "built in"
		}
		format, key, measures := j.Format, []string(j.Key), []string(j.Measure) // as written, if that does not compile
		if plan, err := j.Compile(); err == nil {
			format, key, measures = plan.Format, plan.Key, plan.MeasureNames()
		}
		cells := []string{j.Name, cmp.Or(format, j.Pattern, j.Regex, "any"), strings.Join(key, ","), strings.Join(measures, ","), number(j.Sources)}
		g.add(append(append(cells, receiptCells(j.Records)...), state)...)
	}
	return write(w, s, g, document)
}

// listing is what the answers about a job's sources share.
type listing struct {
	Job      string  `json:"job"`
	Complete bool    `json:"complete"`
	Records  records `json:"records"`
}

// Sources writes each input's receipt.
func Sources(w io.Writer, s Style, all *query.Sources) error {
	type entry struct {
		ID       string   `json:"id"`
		Name     string   `json:"name"`
		Host     string   `json:"host"`
		Kind     string   `json:"kind"`
		Bytes    int64    `json:"bytes"`
		Complete bool     `json:"complete"`
		Gone     bool     `json:"gone"`
		Records  records  `json:"records"`
		Notes    []string `json:"notes"`
		Dropped  int64    `json:"dropped,omitempty"`
	}
	document := struct {
		listing
		Sources []entry `json:"sources"`
	}{listing{all.Job, all.Complete, recordsOf(all.Records)}, []entry{}}
	g := newGrid("source", "name", "#bytes", "#read", "#counted", "#skipped", "#rejected", "state", "host")
	for i := range all.Sources {
		source := &all.Sources[i]
		document.Sources = append(document.Sources, entry{
			source.ID.String(), escapeInvalid(source.Name()), escapeInvalid(source.Host), source.Kind.String(), source.CountedBytes(), source.IsComplete(), source.Gone,
			recordsOf(source.Total()), append([]string{}, source.Notes...), source.Dropped(),
		})
		state := completeness(source.IsComplete())
		if source.Dropped() > 0 {
			state += ", " + number(source.Dropped()) + " dropped unread"
		}
		if source.Gone {
			state += ", no longer at this name"
		}
		g.add(append(append([]string{source.ID.String(), source.Name(), number(source.CountedBytes())}, receiptCells(source.Total())...), state, source.Host)...)
	}
	return write(w, s, g, document)
}

// Rejects writes the records that could not be read.
func Rejects(w io.Writer, s Style, all *query.Sources) error {
	type entry struct {
		Source string `json:"source"`
		File   string `json:"file"`
		Line   int64  `json:"line"`
		Reason string `json:"reason"`
	}
	document := struct {
		listing
		Rejects []entry `json:"rejects"`
	}{listing{all.Job, all.Complete, recordsOf(all.Records)}, []entry{}}
	g := newGrid("file", "#line", "reason")
	for i := range all.Sources {
		source := &all.Sources[i]
		for _, reject := range source.Rejects() {
			document.Rejects = append(document.Rejects, entry{source.ID.String(), escapeInvalid(source.Name()), reject.Line, escapeInvalid(reject.Reason)})
			g.add(source.Name(), number(reject.Line), reject.Reason)
		}
	}
	return write(w, s, g, document)
}
