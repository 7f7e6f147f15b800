package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"tally/internal/job"
	"tally/internal/join"
	"tally/internal/query"
	"tally/internal/render"
)

// mostRows bounds n. A dump has every key.
const mostRows = 10_000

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
	q := &question{endpoint: e, id: r.URL.EscapedPath() + "?" + values.Encode(), Request: query.Request{Job: r.PathValue("job")}}
	p := &parameters{given: values}
	q.read(p, tables)
	for name := range values {
		if !slices.Contains(p.known, name) {
			return nil, job.Mistakef("there is no parameter %q here, only %s", name, strings.Join(p.known, ", "))
		}
	}
	switch {
	case p.err != nil:
		return nil, p.err
	case contentTypes[q.style.Format] == "":
		return nil, job.Mistakef("output is json, csv, tsv or prometheus, not %q", q.style.Format)
	case q.style.Format == render.Prometheus && e.kind == nil:
		return nil, job.Mistakef("output=prometheus is for answers about keys; /metrics has the pipeline's own")
	case q.watch && q.style.Format != render.JSON:
		return nil, job.Mistakef("watch sends JSON, so output=%s does not apply", q.style.Format)
	}
	return q, nil
}

// read takes the parameters that the question's endpoint has.
func (q *question) read(p *parameters, tables []join.Join) {
	if q.kind != nil {
		q.readAboutKeys(p, tables)
	}
	q.style.Format = render.Format(cmp.Or(p.one("output"), string(render.JSON)))
	if q.write != nil {
		p.BoolVar(&q.watch, "watch", false, "")
	}
}

func (q *question) readAboutKeys(p *parameters, tables []join.Join) {
	if q.kind.IsRanking {
		n := cmp.Or(p.one("n"), "10")
		if q.N, _ = strconv.Atoi(n); q.N < 1 || q.N > mostRows {
			p.fail(job.Mistakef("n is a number from 1 to %d, not %q: `query dump` has every key", mostRows, n))
		}
	}
	if q.kind.TakesKeys {
		q.Keys = p.all("key")
	}
	for _, text := range p.all("join") {
		offered, err := findTable(tables, text)
		p.fail(err)
		q.Join = append(q.Join, offered)
	}
	q.kind.Bind(&q.Request, p)
	q.By = slices.DeleteFunc(q.By, func(by string) bool { return by == "" }) // as a form sends a field that was left empty
	p.BoolVar(&q.wait, "wait", false, "")
}

// parameters gives a URL's values to those who ask for them, as query.Parameters. It remembers its first failure.
type parameters struct {
	given url.Values
	known []string // the names that were asked for
	err   error
}

func (p *parameters) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *parameters) all(name string) []string {
	p.known = append(p.known, name)
	return p.given[name]
}

func (p *parameters) one(name string) string {
	if values := p.all(name); len(values) > 1 {
		p.fail(job.Mistakef("%s is given %d times: give it once", name, len(values)))
	}
	return p.given.Get(name)
}

func (p *parameters) StringVar(to *string, name, _, _ string) { *to = p.one(name) }

func (p *parameters) StringArrayVar(to *[]string, name string, _ []string, _ string) {
	*to = p.all(name)
}

func (p *parameters) BoolVar(to *bool, name string, _ bool, _ string) {
	var err error
	if *to, err = strconv.ParseBool(cmp.Or(p.one(name), strconv.FormatBool(p.given.Has(name)))); err != nil {
		p.fail(job.Mistakef("%s is true or false, and true without a value; not %q", name, p.given.Get(name)))
	}
}

// parameterNames lists the parameters that an endpoint takes.
func (e *endpoint) parameterNames() []string {
	var p parameters
	(&question{endpoint: e}).read(&p, nil)
	return p.known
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
