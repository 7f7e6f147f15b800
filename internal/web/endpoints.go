package web

import (
	"context"
	"io"
	"slices"

	"tally/internal/query"
	"tally/internal/render"
)

// An endpoint is one path of the API.
type endpoint struct {
	path string
	// kind is set for the questions about keys.
	kind *query.Kind
	// write is nil for a dump, which is streamed to each asker and not written once for all.
	write writer
}

// A writer writes the answer to a question, and reports whether it is complete.
type writer func(context.Context, *query.Client, *question, io.Writer) (bool, error)

func endpoints() []endpoint {
	all := []endpoint{{path: "/v1/jobs", write: writeJobs}, {path: "/v1/jobs/{job}", write: writeJobs}}
	for _, kind := range []*query.Kind{&query.Top, &query.Get, &query.Series, &query.Trending} {
		all = append(all, endpoint{"/v1/jobs/{job}/" + kind.Name, kind, writeTotals})
	}
	return append(all,
		endpoint{path: "/v1/jobs/{job}/dump", kind: &query.Dump},
		endpoint{path: "/v1/jobs/{job}/sources", write: listing(render.Sources)},
		endpoint{path: "/v1/jobs/{job}/rejects", write: listing(render.Rejects)},
		endpoint{path: "/v1/status", write: writeStatus})
}

func writeTotals(ctx context.Context, client *query.Client, q *question, w io.Writer) (bool, error) {
	totals, err := q.kind.Ask(client, ctx, q.Request)
	if q.watch && q.kind == &query.Top && isUnknownJob(err) { // a ranking can be watched before its job has begun
		totals, err = query.Nothing(q.Job), nil
	}
	if err != nil {
		return false, err
	}
	return totals.Complete, render.Totals(w, q.style, totals)
}

func listing(write func(io.Writer, render.Style, *query.Sources) error) writer {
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
