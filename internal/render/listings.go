package render

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"tally/internal/bus"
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

// legible keeps bytes that are not UTF-8 apart in JSON.
func legible(text string) string { return string(appendEscaped(nil, []byte(text), isNever)) }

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
		plan, err := j.Compile()
		if err != nil {
			return err
		}
		cells := []string{j.Name, cmp.Or(plan.Format, j.Pattern, j.Regex, "any"), strings.Join(plan.Key, ","), strings.Join(plan.MeasureNames(), ","), number(j.Sources)}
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
		Kind     string   `json:"kind"`
		Bytes    int64    `json:"bytes"`
		Complete bool     `json:"complete"`
		Gone     bool     `json:"gone"`
		Records  records  `json:"records"`
		Notes    []string `json:"notes"`
	}
	document := struct {
		listing
		Sources []entry `json:"sources"`
	}{listing{all.Job, all.Complete, recordsOf(all.Records)}, []entry{}}
	g := newGrid("source", "name", "#bytes", "#read", "#counted", "#skipped", "#rejected", "state")
	for i := range all.Sources {
		source := &all.Sources[i]
		document.Sources = append(document.Sources, entry{
			source.ID.String(), legible(source.Name()), source.Kind.String(), source.CountedBytes(), source.IsComplete(), source.Gone,
			recordsOf(source.Total()), append([]string{}, source.Notes...),
		})
		state := completeness(source.IsComplete())
		if source.Gone {
			state += ", no longer at this name"
		}
		g.add(append(append([]string{source.ID.String(), source.Name(), number(source.CountedBytes())}, receiptCells(source.Total())...), state)...)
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
			document.Rejects = append(document.Rejects, entry{source.ID.String(), legible(source.Name()), reject.Line, legible(reject.Reason)})
			g.add(source.Name(), number(reject.Line), reject.Reason)
		}
	}
	return write(w, s, g, document)
}

// Status writes the workers, the partitions and the backlog.
func Status(w io.Writer, s Style, status *query.Status) error {
	type worker struct {
		Role       string   `json:"role"`
		Host       string   `json:"host"`
		PID        int      `json:"pid"`
		Partitions []int    `json:"partitions"`
		Jobs       []string `json:"jobs"`
	}
	type partition struct {
		Partition int    `json:"partition"`
		Reducer   string `json:"reducer,omitempty"`
		Behind    uint64 `json:"behind"`
	}
	type backlog struct {
		Messages uint64 `json:"messages"`
		Bytes    int64  `json:"bytes"`
		Limit    int64  `json:"limit"`
	}
	backlogOf := func(b bus.Backlog) backlog { return backlog{b.Messages, b.Bytes, b.Size} }
	document := struct {
		Cluster    bool        `json:"cluster"`
		Healthy    bool        `json:"healthy"`
		Workers    []worker    `json:"workers"`
		Partitions []partition `json:"partitions"`
		Queue      backlog     `json:"queue"`
		Log        backlog     `json:"log"`
	}{status.IsCluster, len(status.Missing()) == 0, []worker{}, nil, backlogOf(status.Queue), backlogOf(status.Log)}

	g := newGrid("what", "where", "state")
	for _, one := range status.Workers {
		entry := worker{one.Role, one.Host, one.PID, []int{}, append([]string{}, one.Jobs...)}
		for _, held := range one.Partitions {
			entry.Partitions = append(entry.Partitions, held.Partition)
		}
		state := "running"
		if len(one.Partitions) > 0 {
			state = "answers for " + Count(len(one.Partitions), "partition")
		} else if len(one.Jobs) > 0 {
			state = "replaying into " + strings.Join(one.Jobs, ", ")
		}
		document.Workers = append(document.Workers, entry)
		g.add(one.Role, one.Host+":"+strconv.Itoa(one.PID), state)
	}
	for i, p := range status.Partitions {
		entry, state := partition{Partition: i, Behind: p.Behind}, "MISSING"
		if p.Reducer != nil {
			entry.Reducer, state = p.Reducer.Host+":"+strconv.Itoa(p.Reducer.PID), Count(int64(p.Behind), "message")+" behind"
		}
		document.Partitions = append(document.Partitions, entry)
		g.add("partition "+number(i), entry.Reducer, state)
	}
	for i, b := range []bus.Backlog{status.Queue, status.Log} {
		g.add([]string{"queue", "log"}[i], "broker", fmt.Sprintf("%s, %s of %s", Count(int64(b.Messages), "message"), humanize.IBytes(uint64(b.Bytes)), humanize.IBytes(uint64(b.Size))))
	}
	return write(w, s, g, document)
}
