package web

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"tally/internal/job"
	"tally/internal/join"
	"tally/internal/query"
	"tally/internal/rank"
	"tally/internal/render"
)

// mostRows bounds n. A dump has every key.
const mostRows = 10_000

// An endpoint is one kind of question.
type endpoint struct {
	path       string
	parameters string // with spaces between them
	// write writes the answer, and reports whether it is complete.
	write func(context.Context, *query.Client, *question, io.Writer) (bool, error)
}

// The parameters that several endpoints share.
const (
	rankingParameters = "n by asc per match exclude "
	stepParameters    = "join all where group total counts show having since until wait output"
)

// repeatable lists the parameters that may be given more than once.
var repeatable = []string{"key", "join", "where", "group", "show", "having", "by"}

var endpoints = []endpoint{
	{"/v1/jobs", "output watch", writeJobs},
	{"/v1/jobs/{job}", "output watch", writeJobs},
	{"/v1/jobs/{job}/top", rankingParameters + stepParameters + " watch", writeTop},
	{"/v1/jobs/{job}/get", "key " + stepParameters + " watch", writing((*query.Client).Get)},
	{"/v1/jobs/{job}/series", "key step " + stepParameters + " watch", writing((*query.Client).Series)},
	{"/v1/jobs/{job}/trending", rankingParameters + stepParameters + " watch", writing((*query.Client).Trending)},
	{"/v1/jobs/{job}/sources", "output watch", listing(render.Sources)},
	{"/v1/jobs/{job}/rejects", "output watch", listing(render.Rejects)},
	{"/v1/status", "output watch", writeStatus},
}

// dumpEndpoint is streamed to each asker, and not written once for all.
var dumpEndpoint = endpoint{path: "/v1/jobs/{job}/dump", parameters: "by asc " + stepParameters}

func writing(ask query.Asker) func(context.Context, *query.Client, *question, io.Writer) (bool, error) {
	return func(ctx context.Context, client *query.Client, q *question, w io.Writer) (bool, error) {
		totals, err := ask(client, ctx, q.Request)
		if err != nil {
			return false, err
		}
		return totals.Complete, render.Totals(w, q.style, totals)
	}
}

// writeTop lets a ranking be watched before its job has begun, as on the command line.
func writeTop(ctx context.Context, client *query.Client, q *question, w io.Writer) (bool, error) {
	isComplete, err := writing((*query.Client).Top)(ctx, client, q, w)
	if q.watch && isUnknownJob(err) {
		return true, render.Totals(w, q.style, query.Nothing(q.Job))
	}
	return isComplete, err
}

func listing(write func(io.Writer, render.Style, *query.Sources) error) func(context.Context, *query.Client, *question, io.Writer) (bool, error) {
	return func(ctx context.Context, client *query.Client, q *question, w io.Writer) (bool, error) {
		sources, err := client.Sources(ctx, q.Job)
		if err != nil {
			return false, err
		}
		return sources.Complete, write(w, q.style, sources)
	}
}

func writeJobs(ctx context.Context, client *query.Client, q *question, w io.Writer) (bool, error) {
	jobs, err := client.Jobs(ctx, q.Job)
	if err != nil {
		return false, err
	}
	return !slices.ContainsFunc(jobs, func(j query.Job) bool { return !j.Complete }), render.Jobs(w, q.style, jobs)
}

func writeStatus(ctx context.Context, client *query.Client, q *question, w io.Writer) (bool, error) {
	status, err := client.Status(ctx)
	if err != nil {
		return false, err
	}
	return true, render.Status(w, q.style, status)
}

// A question is a checked request. Those with the same id have the same answer.
type question struct {
	*endpoint
	query.Request
	id          string
	style       render.Style
	wait, watch bool
}

var contentTypes = map[render.Format]string{
	render.JSON: jsonType,
	render.CSV:  "text/csv; charset=utf-8",
	render.TSV:  "text/tab-separated-values; charset=utf-8",

	render.Prometheus: "text/plain; version=0.0.4; charset=utf-8",
}

// parse refuses a parameter that it would not act on: a mistyped filter must not pass for an answer.
func (e *endpoint) parse(r *http.Request, tables []join.Join) (*question, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, job.Mistakef("the parameters cannot be read, so percent-encode them: %w", err)
	}
	known := strings.Fields(e.parameters)
	for name, given := range values {
		if !slices.Contains(known, name) {
			return nil, job.Mistakef("there is no parameter %q here, only %s", name, strings.Join(known, ", "))
		}
		if len(given) > 1 && !slices.Contains(repeatable, name) {
			return nil, job.Mistakef("%s is given %d times: give it once", name, len(given))
		}
	}
	q := &question{
		endpoint: e, id: r.URL.EscapedPath() + "?" + values.Encode(),
		style: render.Style{Format: cmp.Or(render.Format(values.Get("output")), render.JSON)},
		Request: query.Request{
			Job: r.PathValue("job"), Since: values.Get("since"), Until: values.Get("until"), Step: values.Get("step"), Keys: values["key"],
			Where: values["where"], Group: values["group"], Show: values["show"], Having: values["having"],
			Question: rank.Question{Per: values.Get("per"), Match: values.Get("match"), Exclude: values.Get("exclude")},
		},
	}
	q.By = slices.DeleteFunc(values["by"], func(by string) bool { return by == "" })
	for _, text := range values["join"] {
		offered, err := findTable(tables, text)
		if err != nil {
			return nil, err
		}
		q.Join = append(q.Join, offered)
	}
	for name, flag := range map[string]*bool{"asc": &q.Asc, "all": &q.All, "total": &q.Total, "counts": &q.Counts, "wait": &q.wait, "watch": &q.watch} {
		if *flag, err = strconv.ParseBool(cmp.Or(values.Get(name), strconv.FormatBool(values.Has(name)))); err != nil {
			return nil, job.Mistakef("%s is true or false, and true without a value; not %q", name, values.Get(name))
		}
	}
	switch q.N, err = strconv.Atoi(cmp.Or(values.Get("n"), "10")); {
	case err != nil || q.N < 1 || q.N > mostRows:
		return nil, job.Mistakef("n is a number from 1 to %d, not %q: `query dump` has every key", mostRows, values.Get("n"))
	case contentTypes[q.style.Format] == "":
		return nil, job.Mistakef("output is json, csv, tsv or prometheus, not %q", q.style.Format)
	case q.style.Format == render.Prometheus && !slices.Contains(known, "where"):
		return nil, job.Mistakef("output=prometheus is for answers about keys; /metrics has the pipeline's own")
	case q.watch && q.style.Format != render.JSON:
		return nil, job.Mistakef("watch sends JSON, so output=%s does not apply", q.style.Format)
	}
	return q, nil
}

// findTable reads NAME or NAME=FIELD. A request can name only what the server offers, and never a file.
func findTable(tables []join.Join, text string) (join.Join, error) {
	name, field, _ := strings.Cut(text, "=")
	var names []string
	for _, offered := range tables {
		if offered.Name == name {
			offered.Field = cmp.Or(field, offered.Field)
			return offered, nil
		}
		names = append(names, offered.Name)
	}
	if len(names) == 0 {
		return join.Join{}, job.Mistakef("this server has no table to join: start it with --table NAME=FILE:COLUMN")
	}
	return join.Join{}, job.Mistakef("there is no table %q here, only %s: write join=NAME or join=NAME=FIELD", name, strings.Join(names, ", "))
}
