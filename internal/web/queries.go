package web

import (
	"bytes"
	"context"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/sync/semaphore"

	"tally/internal/bus"
	"tally/internal/join"
	"tally/internal/query"
)

// What one server takes at once.
const (
	mostQuestions = 512  // different ones being answered
	mostWatched   = 256  // different ones being watched
	mostWatchers  = 4096 // and requests that wait for a replay
	mostDumps     = 16
)

// waitTime bounds the wait for a replay.
const waitTime = 10 * time.Minute

var errStillReplaying = refusal{http.StatusServiceUnavailable, "the replay and the queue were not done within " + waitTime.String() + ": look at /v1/status, or ask again"}

// completeHeader tells in every format whether an answer is complete.
const completeHeader = "Tally-Complete"

type queries struct {
	*service
	tables []join.Join
	// stopping ends when the server stops, and with it the requests that would not end by themselves.
	stopping        context.Context
	rounds          rounds
	feeds           feeds
	watchers, dumps *semaphore.Weighted
}

// ServeQueries serves the API and the page until ctx ends. Questions may join the tables, by their names.
func (s *Server) ServeQueries(ctx context.Context, b *bus.Bus, tables ...join.Join) error {
	handler := newQueries(ctx, s.config, query.New(b))
	handler.tables = tables
	return s.serve(ctx, "queries", handler)
}

func newQueries(ctx context.Context, config Config, client *query.Client) *queries {
	s := &queries{service: newService(config, client), stopping: ctx, watchers: semaphore.NewWeighted(mostWatchers), dumps: semaphore.NewWeighted(mostDumps)}
	s.rounds, s.feeds = rounds{compute: s.compute, next: map[string]*round{}}, feeds{follow: s.follow, byID: map[string]*feed{}}
	for _, e := range endpoints() {
		s.addEndpoint(&e)
	}
	s.addPage()
	probe := client.Probe()
	probe.IsObserver = true
	probe.Register(s.mux)
	return s
}

func (s *queries) addEndpoint(e *endpoint) {
	s.route("GET "+e.path, func(w http.ResponseWriter, r *http.Request) error {
		q, err := e.parse(r, s.tables)
		if err != nil {
			return err
		}
		if q.wait {
			if err := s.asWatcher(r.Context(), func(ctx context.Context) error { return s.awaitReplay(ctx, q.Job) }); err != nil {
				return err
			}
		}
		if q.watch && r.Method != http.MethodHead {
			return s.asWatcher(r.Context(), func(ctx context.Context) error { return s.watch(ctx, w, q) })
		}
		if e.write == nil {
			return s.dump(r.Context(), w, q)
		}
		return s.answer(r.Context(), w, q)
	})
}

// asWatcher runs a part of a request that may last long. It counts against the limit on watchers, and ends when the server stops.
func (s *queries) asWatcher(ctx context.Context, run func(context.Context) error) error {
	if !s.watchers.TryAcquire(1) {
		return tooMany("watchers", mostWatchers)
	}
	defer s.watchers.Release(1)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.stopping, func() { cancel(errStopping) })()
	return run(ctx)
}

func (s *queries) awaitReplay(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, waitTime, errStillReplaying)
	defer cancel()
	return s.client.Wait(ctx, name)
}

func (s *queries) answer(ctx context.Context, w http.ResponseWriter, q *question) error {
	a, err := s.rounds.ask(ctx, q)
	if err != nil {
		return err
	}
	w.Header().Set(completeHeader, strconv.FormatBool(a.isComplete))
	reply(w, http.StatusOK, contentTypes[q.style.Format], a.body)
	return nil
}

// compute belongs to no one request, so only its time-out ends it.
func (s *queries) compute(q *question) (body []byte, isComplete bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), s.Timeout)
	defer cancel()
	var written bytes.Buffer
	isComplete, err = q.write(ctx, s.client, q, &written)
	return written.Bytes(), isComplete, s.explain(ctx, err)
}
